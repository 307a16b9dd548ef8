package protocodec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// kindNumber is that of "_op": the last with a tag of two bytes.
const kindNumber = 2047

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]`)

func identifier(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// FromColumns returns a proto3 message that holds the columns, as the first of
// its file. A field has the number that its column was read by, or else the
// column's id plus one, so that it lasts through changes to the table.
func FromColumns(name string, columns []schema.Field) (*Schema, error) {
	var d deriver
	body := d.message(identifier(name), columns, "")
	if d.err != nil {
		return nil, d.err
	}
	text := "syntax = \"proto3\";\n\n"
	if d.timestamps {
		text += "import \"google/protobuf/timestamp.proto\";\n\n"
	}
	s, err := Parse(text+body, "", nil)
	if err != nil {
		return nil, fmt.Errorf("the columns make no Protobuf message: %w", err)
	}
	s.text = text + body
	s.wire = s.wire.Fit(columns).(*wire)
	return s, nil
}

type deriver struct {
	timestamps bool
	err        error
}

func (d *deriver) message(name string, columns []schema.Field, indent string) string {
	var fields, nested strings.Builder
	inner := indent + "  "
	for i, number := range fieldNumbers(columns) {
		column := columns[i]
		field, options := identifier(column.Name), ""
		if field != column.Name {
			options = " [json_name = " + strconv.Quote(column.Name) + "]"
		}
		fmt.Fprintf(&fields, "%s%s %s = %d%s;\n", inner, d.field(column, &nested, inner), field, number, options)
	}
	return indent + "message " + name + " {\n" + fields.String() + nested.String() + indent + "}\n"
}

func fieldNumbers(columns []schema.Field) []int {
	numbers, taken := make([]int, len(columns)), map[int]bool{kindNumber: true}
	for i, c := range columns {
		if c.Name == schema.KindColumn {
			numbers[i] = kindNumber
		} else if c.WireID != nil && *c.WireID > 0 && !taken[int(*c.WireID)] {
			numbers[i], taken[int(*c.WireID)] = int(*c.WireID), true
		}
	}
	for i, c := range columns {
		for next := c.ID + 1; numbers[i] == 0; next++ {
			if !taken[next] && (next < int(protowire.FirstReservedNumber) || next > int(protowire.LastReservedNumber)) {
				numbers[i], taken[next] = next, true
			}
		}
	}
	return numbers
}

// field returns a field's label and type, and declares what it needs in nested.
func (d *deriver) field(column schema.Field, nested *strings.Builder, indent string) string {
	value := func(t schema.Type) string { return d.value(column.Name, t, nested, indent) }
	key := func(t schema.Type) string {
		switch t.Kind {
		case schema.Float, schema.Double, schema.Binary, schema.VarBinary, schema.TimestampLTZ, schema.Array, schema.Map, schema.Multiset, schema.Row:
			d.err = errs.Newf(errs.Invalid, "column %q: a Protobuf map cannot have keys of type %s", column.Name, t)
		}
		return value(t)
	}
	switch t := column.Type; t.Kind {
	case schema.Array:
		return "repeated " + value(*t.Elem)
	case schema.Map:
		return "map<" + key(*t.Key) + ", " + value(*t.Elem) + ">"
	case schema.Multiset:
		return "map<" + key(*t.Elem) + ", int32>"
	case schema.Row, schema.TimestampLTZ:
		return value(t)
	}
	return "optional " + value(column.Type)
}

func (d *deriver) value(column string, t schema.Type, nested *strings.Builder, indent string) string {
	name := identifier(column)
	name = strings.ToUpper(name[:1]) + name[1:]
	switch t.Kind {
	case schema.Boolean:
		return "bool"
	case schema.TinyInt, schema.SmallInt, schema.Int:
		return "int32"
	case schema.BigInt:
		return "int64"
	case schema.Float:
		return "float"
	case schema.Double:
		return "double"
	case schema.Binary, schema.VarBinary:
		return "bytes"
	case schema.TimestampLTZ:
		d.timestamps = true
		return ".google.protobuf.Timestamp"
	case schema.Row:
		nested.WriteString(d.message(name+"Row", t.Fields, indent))
		return name + "Row"
	case schema.Array, schema.Map, schema.Multiset:
		nested.WriteString(d.message(name+wrapperSuffix, []schema.Field{{Name: "values", Type: t}}, indent))
		return name + wrapperSuffix
	}
	return "string"
}
