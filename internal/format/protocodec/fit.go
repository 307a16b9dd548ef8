package protocodec

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/identity"
	"github.com/tablestore/tablestore/schema"
)

const microDigits = 6

// spelled tells whether Protobuf lacks a kind, so that it travels as a string.
func spelled(k schema.Kind) bool {
	return k == schema.Decimal || k == schema.Date || k == schema.Time || k == schema.Timestamp
}

// Fit returns the schema as it is for a table with these columns.
func (w *wire) Fit(columns []schema.Field) record.Schema {
	return &wire{w.message, fit(w.root, schema.Type{Kind: schema.Row, Fields: columns})}
}

// fit returns a copy of n whose strings have the types that they spell in t, and
// whose times count microseconds if t needs no more, since nanoseconds end in 2262.
// What does not match is left for package record to refuse.
func fit(n *record.Node, t schema.Type) *record.Node {
	n = new(*n)
	switch same := n.Type.Kind == t.Kind; {
	case n.Wire == protoreflect.StringKind && spelled(t.Kind):
		n.Type = t
	case same && t.Kind == schema.TimestampLTZ && t.Precision <= microDigits:
		n.Type.Precision = microDigits
	case same && t.Kind == schema.Array:
		n.Elem = fit(n.Elem, *t.Elem)
	case same && t.Kind == schema.Map:
		n.Key, n.Elem = fit(n.Key, *t.Key), fit(n.Elem, *t.Elem)
	case same && t.Kind == schema.Row:
		n.Fields = fitFields(n.Fields, t.Fields)
	}
	return n
}

func fitFields(fields []*record.Field, columns []schema.Field) []*record.Field {
	names := make([]schema.Field, len(fields))
	for i, f := range fields {
		names[i] = schema.Field{Name: f.Name, WireID: f.ID, Aliases: f.Aliases}
	}
	found, err := identity.Match("", columns, names)
	if err != nil {
		return fields
	}
	fields = slices.Clone(fields)
	for i, column := range found {
		if column >= 0 {
			fields[i] = new(*fields[i])
			fields[i].Node = fit(fields[i].Node, columns[column].Type)
		}
	}
	return fields
}

// codec fits its schema to each table.
type codec struct {
	format.Codec
	schema *Schema
}

func (c codec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	columns, err := schema.FromArrow(s)
	if err != nil {
		return nil, err
	}
	return record.NewCodec(record.Bare(c.schema.wire.Fit(columns))).NewEncoder(s, primaryKey)
}
