package jsonschema

import (
	"fmt"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

// FromColumns returns the schema of the rows that package jsonl writes for
// columns. Objects are closed, so that a registry takes an added column as a
// compatible change.
func FromColumns(title string, columns []schema.Field) *Schema {
	text := jsontext.AppendString([]byte(`{"$schema":"http://json-schema.org/draft-07/schema#","title":`), title)
	return &Schema{text: append(appendProperties(append(text, `,"type":"object"`...), columns), '}')}
}

func appendProperties(dst []byte, fields []schema.Field) []byte {
	dst = append(dst, `,"additionalProperties":false,"properties":{`...)
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendType(append(jsontext.AppendString(dst, f.Name), ':'), f.Type)
	}
	return append(dst, '}')
}

func appendType(dst []byte, t schema.Type) []byte {
	names, rest := `"string"`, []byte(nil)
	switch t.Kind {
	case schema.Boolean:
		names = `"boolean"`
	case schema.TinyInt, schema.SmallInt, schema.Int, schema.BigInt:
		names = `"integer"`
	case schema.Float, schema.Double:
		names, rest = `"number","string"`, []byte(`,"pattern":"^(NaN|[-+]?Inf(inity)?)$"`)
	case schema.Date:
		rest = []byte(`,"format":"date"`)
	case schema.TimestampLTZ:
		rest = []byte(`,"format":"date-time"`)
	case schema.Array:
		names, rest = `"array"`, appendType([]byte(`,"items":`), *t.Elem)
	case schema.Row:
		names, rest = `"object"`, appendProperties(nil, t.Fields)
	case schema.Map, schema.Multiset:
		key, value := t.Key, t.Elem
		if t.Kind == schema.Multiset {
			key, value = t.Elem, &schema.Type{Kind: schema.Int}
		}
		if names = `"array"`; key.Kind < schema.Array { // else pairs
			names, rest = `"object"`, appendType([]byte(`,"additionalProperties":`), *value)
		}
	}
	if rows.IsBytes(t.Kind) {
		rest = []byte(`,"contentEncoding":"base64"`)
	}
	if !t.NotNull {
		names += `,"null"`
	}
	dst = fmt.Appendf(dst, `{"type":[%s]%s`, names, rest)
	if t.NotNull = false; t.Kind != schema.Array && t.Kind != schema.Row {
		dst = jsontext.AppendString(append(dst, `,"`+typeKeyword+`":`...), t.String())
	}
	return append(dst, '}')
}
