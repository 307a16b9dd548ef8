package jsontext

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

var (
	errPair    = errors.New("a map entry must be a [key, value] pair")
	errNoField = errors.New("the row type has no such field")
)

// ErrNotObject refuses a record that is another kind of JSON value.
var ErrNotObject = errors.New("a record must be a JSON object")

// Decoder appends JSON values to one column.
type Decoder struct {
	Column   *rows.Column
	Children []*Decoder // as in Column
	// Convert, if set, consumes and appends every value but null.
	Convert func(*Scanner) error

	names rows.Names
}

// NewDecoder returns a decoder of the spellings that Encoder prints.
func NewDecoder(c *rows.Column) *Decoder {
	d := &Decoder{Column: c}
	for _, child := range c.Children {
		d.Children = append(d.Children, NewDecoder(child))
	}
	if c.Type.Kind == schema.Row {
		d.names = rows.NewNames(c.Children)
	}
	return d
}

// Whole appends the one value that is all of the scanner's text.
func (d *Decoder) Whole(s *Scanner) error {
	if err := d.value(s); err != nil {
		return err
	}
	if s.Peek(); s.Pos < len(s.Data) {
		return s.unexpected("nothing more")
	}
	return nil
}

func (d *Decoder) value(s *Scanner) error {
	if s.Null() {
		return d.Column.Null()
	}
	return d.present(s)
}

// plain reports whether the next value was plainly written, and so appended.
func (d *Decoder) plain(s *Scanner) bool {
	quoted, kind := s.Peek() == '"', d.Column.Type.Kind
	return d.Convert == nil && (rows.IsNumber(kind) || quoted && rows.IsTimestamp(kind)) && s.Plain(quoted, d.Column.Plain)
}

func (d *Decoder) present(s *Scanner) error {
	if d.Convert != nil {
		return d.Convert(s)
	}
	c, next := d.Column, s.Peek()
	switch kind := c.Type.Kind; {
	case !c.Nested():
		return Scalar(s, c)
	case kind == schema.Row && next == '{':
		return d.row(s)
	case kind == schema.Array && next == '[':
		return d.endList(s.Elements(func() error { return d.Children[0].value(s) }))
	case kind == schema.Row || kind == schema.Array:
	case next == '{':
		return d.endList(s.Members(func(name []byte) error { return d.entry(s, name) }))
	case next == '[':
		return d.endList(s.Elements(func() error { return d.pair(s) }))
	}
	return mismatch(next, c)
}

// Scalar appends the next value to a column that is not nested. A text column
// takes any value, as written.
func Scalar(s *Scanner, c *rows.Column) error {
	next := s.Peek()
	if next != '"' && !rows.IsText(c.Type.Kind) && (next == '{' || next == '[' || rows.IsBytes(c.Type.Kind)) {
		return mismatch(next, c)
	}
	text, _, err := s.Scalar()
	if err != nil {
		return err
	}
	return c.Text(text)
}

func mismatch(first byte, c *rows.Column) error {
	found := "number"
	switch first {
	case '{':
		found = "object"
	case '[':
		found = "array"
	case '"':
		found = "string"
	case 't', 'f':
		found = "boolean"
	}
	return fmt.Errorf("a JSON %s does not fit %s", found, c.Type)
}

func (d *Decoder) endList(err error) error {
	if err == nil {
		d.Column.EndList()
	}
	return err
}

func (d *Decoder) entry(s *Scanner, name []byte) error {
	key := d.Children[0].Column
	if key.Nested() {
		return errPair
	}
	if err := key.Text(name); err != nil {
		return err
	}
	return d.Children[1].value(s)
}

func (d *Decoder) pair(s *Scanner) error {
	if s.Peek() != '[' {
		return errPair
	}
	n := 0
	err := s.Elements(func() error {
		if n++; n > 2 {
			return errPair
		}
		return d.Children[n-1].value(s)
	})
	if err == nil && n != 2 {
		return errPair
	}
	return err
}

func (d *Decoder) row(s *Scanner) error {
	err := s.Members(func(name []byte) error {
		i := d.names.Find(name)
		if i < 0 {
			return rows.In(string(name), errNoField)
		}
		field := d.Children[i]
		if field.Column.Len() > d.Column.Len() {
			return rows.In(field.Column.Name, rows.ErrRepeated)
		}
		if err := field.value(s); err != nil {
			return rows.In(field.Column.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.Column.EndRow()
}

// Row appends the members of JSON objects to a builder's open row.
type Row struct {
	Columns []*Decoder
	// Intercept, if set, is offered each value, and reports whether it took it.
	Intercept func(column int, s *Scanner) (bool, error)
	// Lenient passes over a null that has no column.
	Lenient bool

	builder *rows.Builder
	names   rows.Names
	order   Order[int]
}

const kindMember = -1

// NewRow returns a decoder of b's rows.
func NewRow(b *rows.Builder) *Row {
	r := &Row{builder: b, names: rows.NewNames(b.Columns)}
	for _, c := range b.Columns {
		r.Columns = append(r.Columns, NewDecoder(c))
	}
	return r
}

// Find returns the position of the named column, or -1.
func (r *Row) Find(name string) int { return r.names.Find([]byte(name)) }

// Read consumes an object and returns the kind that its "_op" names. It leaves
// the row open.
func (r *Row) Read(s *Scanner) (schema.RowKind, error) { return r.read(s, false) }

// ReadKey is Read for the primary key alone.
func (r *Row) ReadKey(s *Scanner) error {
	_, err := r.read(s, true)
	return err
}

func (r *Row) read(s *Scanner, keyOnly bool) (kind schema.RowKind, err error) {
	if s.Peek() != '{' {
		return kind, ErrNotObject
	}
	for position := 0; ; position++ {
		i, more, err := r.order.Next(s, position, r.member)
		switch {
		case !more && r.Lenient && errors.Is(err, rows.ErrUnknown) && s.Null():
			continue
		case !more:
			return kind, err
		case i == kindMember:
			kind, err = readKind(s)
		case keyOnly && !r.builder.IsKey(i):
			err = s.skip(0)
		case r.builder.Has(i):
			err = rows.In(r.Columns[i].Column.Name, rows.ErrRepeated)
		case r.Columns[i].plain(s):
		case s.Null():
			r.builder.Null(i)
		default:
			if err = r.present(i, s); err != nil {
				err = rows.In(r.Columns[i].Column.Name, err)
			}
		}
		if err != nil {
			return kind, err
		}
	}
}

func (r *Row) present(i int, s *Scanner) error {
	if r.Intercept != nil {
		if taken, err := r.Intercept(i, s); taken {
			return err
		}
	}
	return r.Columns[i].present(s)
}

func (r *Row) member(name []byte) (int, error) {
	i := r.names.Find(name)
	if i < 0 && !strings.EqualFold(string(name), schema.KindColumn) {
		return 0, rows.In(string(name), rows.ErrUnknown)
	}
	return i, nil
}

func readKind(s *Scanner) (schema.RowKind, error) {
	if s.Null() {
		return rows.ParseKind(nil)
	}
	text, _, err := s.Scalar()
	if err != nil {
		return 0, err
	}
	return rows.ParseKind(text)
}
