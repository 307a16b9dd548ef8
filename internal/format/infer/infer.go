// Package infer chooses column types from the values that it is shown.
//
// The chosen type holds every one of them exactly, whatever their order; text
// is the last resort. Memory depends on the number of columns alone.
package infer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Objects that are wider or deeper than this are data rather than structure,
// and are kept as JSON text.
const (
	maxFields = 256
	maxDepth  = 8
)

// String is the type STRING.
var String = schema.Type{Kind: schema.VarChar, Length: schema.MaxLength}

type sightings uint16

const (
	sawText sightings = 1 << iota
	sawBoolean
	sawInteger
	sawFraction
	sawNonFinite
	sawDate
	sawTime
	sawZoneless
	sawZoned
	sawArray
	sawObject
)

// Column gathers evidence about one column. The zero value has seen only nulls.
type Column struct {
	seen           sightings
	whole, scale   int  // most digits before and after the point
	wide           bool // an integer needs more than 64 bits
	inexact        bool // a double would round a number
	nanos, distant bool // a timestamp needs nanoseconds; one is out of their range
	element        *Column
	fields         Table
}

// Type returns a nullable type for what the column has seen.
func (c *Column) Type() schema.Type {
	switch {
	case c.seen == sawArray:
		element := c.element.Type()
		return schema.Type{Kind: schema.Array, Elem: &element}
	case c.seen == sawObject && len(c.fields.names) > 0:
		return schema.Type{Kind: schema.Row, Fields: c.fields.List()}
	}
	return c.scalarType()
}

func (c *Column) json(s *jsontext.Scanner, depth int) error {
	next := s.Peek()
	switch {
	case s.Null():
		return nil
	case c.IsText():
		_, err := s.Raw()
		return err
	case next == '"' && s.Plain(true, c.PlainTimestamp), next != '"' && s.Plain(false, c.PlainNumber):
		return nil
	case depth > maxDepth:
	case next == '[':
		if c.seen |= sawArray; c.element == nil {
			c.element = new(Column)
		}
		return s.Elements(func() error { return c.element.json(s, depth+1) })
	case next == '{':
		c.seen |= sawObject
		return s.Members(func(name []byte) error { return c.member(s, name, depth) })
	}
	text, quoted, err := s.Scalar()
	switch {
	case err != nil:
	case quoted:
		c.quoted(text)
	default:
		c.Text(text)
	}
	return err
}

func (c *Column) member(s *jsontext.Scanner, name []byte, depth int) error {
	if field := c.fields.column(name, maxFields); field != nil {
		return field.json(s, depth+1)
	}
	c.seen |= sawText
	_, err := s.Raw()
	return err
}

// Table gathers evidence about named columns, in order of first appearance.
type Table struct {
	names   []string
	columns map[string]*Column
	order   jsontext.Order[*Column]
}

// column returns nil if the name is blank or one too many.
func (t *Table) column(name []byte, limit int) *Column {
	if c, ok := t.columns[string(name)]; ok {
		return c
	}
	if len(t.names) == limit || strings.TrimSpace(string(name)) == "" {
		return nil
	}
	if t.columns == nil {
		t.columns = map[string]*Column{}
	}
	c := new(Column)
	t.names, t.columns[string(name)] = append(t.names, string(name)), c
	return c
}

// Object consumes a JSON object as one row.
func (t *Table) Object(s *jsontext.Scanner) error {
	if s.Peek() != '{' {
		return jsontext.ErrNotObject
	}
	for position := 0; ; position++ {
		c, more, err := t.order.Next(s, position, t.member)
		if !more {
			return err
		}
		if err := c.json(s, 1); err != nil {
			return err
		}
	}
}

func (t *Table) member(name []byte) (*Column, error) {
	if c := t.column(name, limits.Columns); c != nil {
		return c, nil
	}
	return nil, stream.Stop(fmt.Errorf("%.40q cannot be a column: a table has at most %d, each with a name", name, limits.Columns))
}

// List returns the columns seen so far.
func (t *Table) List() []schema.Field {
	fields := make([]schema.Field, len(t.names))
	for i, name := range t.names {
		fields[i] = schema.Field{Name: name, Type: t.columns[name].Type()}
	}
	return fields
}

// Fields returns the columns of the named input, without "_op".
func (t *Table) Fields(input string) ([]schema.Field, error) { return Checked(t.List(), input) }

// Checked drops "_op" from fields, and fails if no others are left.
func Checked(fields []schema.Field, input string) ([]schema.Field, error) {
	var kept []schema.Field
	for _, f := range fields {
		if !strings.EqualFold(f.Name, schema.KindColumn) {
			kept = append(kept, f)
		}
	}
	if len(kept) == 0 {
		return nil, &format.Error{File: input, Err: errors.New("there are no rows to infer columns from")}
	}
	return kept, nil
}
