package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// Targets of fields that are not table columns.
const (
	unknownField = -1 - iota
	kindField
	unnamedField
)

var errNoColumn = errors.New("the header lacks this NOT NULL column")

// NewReader reads rows of the table with schema s. Fields are matched to
// columns by name.
func NewReader(r io.Reader, s *schema.Schema, d Options, o format.Options) (format.Reader, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	f := &file{layout: layout{Options: d, typed: true}, name: o.Name, table: rows.NewBuilder(s)}
	f.columns = rows.NewNames(f.table.Columns)
	return stream.NewReader(stream.NewSource(r, o.Name, o.Eager), s, f, o), nil
}

// file binds a layout to a table.
type file struct {
	layout
	name    string
	table   *rows.Builder // describes the columns; stays empty
	columns rows.Names
	targets []int // each field's column
}

func (f *file) Start(source *stream.Source) (stream.Split, error) {
	err := f.readHeader(source, func(samples [][]sampled, final bool) (*sampled, error) {
		return chooseByNames(samples, final, func(name string) bool { return f.target(name) >= 0 })
	})
	if err != nil {
		return nil, err
	}
	if column, err := f.bind(); err != nil {
		return nil, &format.Error{File: f.name, Line: f.line, Column: column, Err: err}
	}
	data, atEOF := source.Pending()
	f.findMarks(data, atEOF, f.fieldsOf(rows.IsNumber))
	f.findOrders(data, atEOF, f.fieldsOf(hasDate))
	return f.split, nil
}

func (f *file) fieldsOf(wanted func(schema.Kind) bool) func(position int) bool {
	return func(i int) bool { return f.targets[i] >= 0 && wanted(f.table.Columns[f.targets[i]].Type.Kind) }
}

func hasDate(k schema.Kind) bool { return k == schema.Date || rows.IsTimestamp(k) }

func (f *file) target(name string) int {
	trimmed := strings.TrimSpace(name)
	for _, spelling := range [...]string{name, trimmed, strings.Join(strings.Fields(name), "_"), strings.ReplaceAll(trimmed, "_", " ")} {
		if i := f.columns.Find([]byte(spelling)); i >= 0 {
			return i
		}
	}
	switch strings.ToLower(trimmed) {
	case schema.KindColumn:
		return kindField
	case "":
		return unnamedField
	}
	return unknownField
}

func (f *file) bind() (column string, err error) {
	for _, name := range f.names {
		target := f.target(name)
		switch {
		case target == unknownField:
			return name, rows.ErrUnknown
		case target != unnamedField && slices.Contains(f.targets, target):
			return name, rows.ErrRepeated
		}
		f.targets = append(f.targets, target)
	}
	mayRetract := slices.Contains(f.targets, kindField)
	for i, c := range f.table.Columns {
		if f.table.Required(i) && (f.table.IsKey(i) || !mayRetract) && !slices.Contains(f.targets, i) {
			return c.Name, errNoColumn
		}
	}
	return "", nil
}

type parser struct {
	*file
	scanner scanner
	rows    *rows.Builder
	nested  []*jsontext.Decoder // by column
	json    jsontext.Scanner
	respelt [64]byte
	ends    *plain.Ends
	direct  []*rows.Column // by field; nil unless plain values may go straight there
	kind    schema.RowKind // of the open row
}

func (f *file) NewParser(b *rows.Builder) stream.Parse {
	p := &parser{file: f, scanner: f.newScanner(), rows: b, nested: make([]*jsontext.Decoder, len(b.Columns))}
	for i, c := range b.Columns {
		if c.Nested() {
			p.nested[i] = jsontext.NewDecoder(c)
		}
	}
	p.ends, p.direct = f.plainEnds(), make([]*rows.Column, len(f.targets))
	for position, i := range f.targets {
		if i < 0 {
			continue
		}
		if kind := b.Columns[i].Type.Kind; rows.IsTimestamp(kind) || rows.IsNumber(kind) && (kind != schema.Double || f.pointIsDecimal()) {
			p.direct[position] = b.Columns[i]
		}
	}
	return p.parse
}

func (p *parser) parse(data []byte, at int) (int, int, error) {
	if end, ok := p.goodRow(data, at); ok {
		return at, end, nil
	}
	p.rows.Rollback(p.rows.Rows())
	start, end, err := p.scanner.next(data, at)
	if err == nil && start < end {
		err = p.row()
	}
	return start, end, err
}

// goodRow converts fields while it scans them. It gives up on a record that is
// blank or bad, which only the whole record explains.
func (p *parser) goodRow(data []byte, i int) (end int, ok bool) {
	p.scanner.data, p.kind = data, schema.Insert
	blank, more := true, true
	for position, c := range p.direct {
		if !more {
			return 0, false
		}
		if end = i; c != nil {
			end += p.plain(c, data[i:])
		}
		if end > i {
			blank = false
		} else {
			f, next, err := p.scanner.field(data, i)
			if err != nil || p.field(position, f) != nil {
				return 0, false
			}
			end, blank = next, blank && isBlank(data[f.start:f.end])
		}
		i, more = p.scanner.step(data, end)
	}
	return i, !more && !blank && p.rows.End(p.kind) == nil
}

var quoteEnds = plain.Ends{'"': true}

// plain appends the field at the start of text if it is a plain value, bare or
// in quotes, and returns its length.
func (p *parser) plain(c *rows.Column, text []byte) int {
	if len(text) == 0 || text[0] != '"' {
		return c.Plain(text, p.ends)
	}
	// The quote is looked past first, since a value cannot be taken back.
	if n := bytes.IndexByte(text[1:], '"') + 2; n > 2 && n < len(text) && p.ends[text[n]] && c.Plain(text[1:], &quoteEnds) > 0 {
		return n
	}
	return 0
}

func (p *parser) row() error {
	if len(p.scanner.fields) != len(p.targets) {
		return p.checkWidth(len(p.scanner.fields))
	}
	p.kind = schema.Insert
	for position, f := range p.scanner.fields {
		if err := p.field(position, f); err != nil {
			return err
		}
	}
	return p.rows.End(p.kind)
}

func (p *parser) field(position int, f field) (err error) {
	switch i, text := p.targets[position], p.scanner.text(f); {
	case i >= 0:
		if err := p.value(i, text, f.quoted); err != nil {
			return rows.In(p.rows.Columns[i].Name, err)
		}
	case i == kindField:
		p.kind, err = rows.ParseKind(p.unguard(text))
	case !isBlank(text):
		return errUnnamed(position)
	}
	return err
}

func (p *parser) value(i int, text []byte, quoted bool) error {
	c := p.rows.Columns[i]
	switch kind := c.Type.Kind; {
	case !quoted && p.isNull(text):
	case rows.IsText(kind) || rows.IsBytes(kind):
		return c.Text(p.unguard(text))
	case isBlank(text):
	default:
		// Programs that quote every field quote their null marker too.
		if err := p.typedValue(i, p.unguard(text)); err == nil || !p.isNull(text) {
			return err
		}
	}
	p.rows.Null(i)
	return nil
}

func (p *parser) typedValue(i int, text []byte) error {
	c := p.rows.Columns[i]
	if c.Nested() {
		p.json.Reset(text)
		return p.nested[i].Whole(&p.json)
	}
	var respelt []byte
	var err error
	switch kind := c.Type.Kind; {
	case hasDate(kind):
		respelt, err = p.yearFirst(p.respelt[:0], bytes.TrimSpace(text))
	case !rows.IsNumber(kind):
	case p.pointIsDecimal() && c.Text(text) == nil:
		return nil
	default:
		respelt, err = p.plainNumber(p.respelt[:0], text)
	}
	switch {
	case err != nil:
		return err
	case respelt != nil:
		return c.Text(respelt)
	}
	return hintNull(c.Text(text), text)
}

// hintNull adds the mend to an error about what is commonly written for null.
func hintNull(err error, text []byte) error {
	if err != nil && standsForNull(text) {
		return fmt.Errorf("%w; if it means null, say so with --null", err)
	}
	return err
}
