package avrocodec

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

type object = map[string]any

var (
	validName   = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notInName   = regexp.MustCompile(`^[0-9]|^$|[^A-Za-z0-9_]`)
	simpleTypes = map[schema.Kind]any{
		schema.Boolean: "boolean", schema.TinyInt: "int", schema.SmallInt: "int", schema.Int: "int", schema.BigInt: "long",
		schema.Float: "float", schema.Double: "double", schema.Char: "string", schema.VarChar: "string",
		schema.Binary: "bytes", schema.VarBinary: "bytes",
		schema.Date: object{"type": "int", "logicalType": "date"},
		schema.Time: object{"type": "int", "logicalType": "time-millis"},
	}
)

// FromColumns returns a schema that holds the columns. The record takes the
// given name, with "_" for what Avro does not allow in one.
func FromColumns(name string, columns []schema.Field) (*Schema, error) {
	root, err := taken{}.record(notInName.ReplaceAllString(name, "_"), columns)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	return Parse(string(text))
}

// taken holds the names that records have been given.
type taken map[string]bool

func (used taken) record(name string, columns []schema.Field) (any, error) {
	for _, keyword := kinds[name]; used[name] || keyword; keyword = false {
		name += "_"
	}
	used[name] = true
	fields := make([]object, len(columns))
	for i, f := range columns {
		if !validName.MatchString(f.Name) {
			return nil, errs.Newf(errs.Invalid, "column %q: an Avro field's name has only letters, digits and _, and no digit first: rename it", f.Name)
		}
		t, err := used.nullable(name+"_"+f.Name, f.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		if fields[i] = (object{"name": f.Name, "type": t}); !f.Type.NotNull {
			fields[i]["default"] = nil
		}
		if f.Description != "" {
			fields[i]["doc"] = f.Description
		}
	}
	return object{"type": "record", "name": name, "fields": fields}, nil
}

func (used taken) nullable(name string, t schema.Type) (any, error) {
	bare, err := used.bare(name, t)
	if t.NotNull {
		return bare, err
	}
	return []any{"null", bare}, err
}

func (used taken) bare(name string, t schema.Type) (any, error) {
	switch t.Kind {
	case schema.Decimal:
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}, nil
	case schema.Timestamp, schema.TimestampLTZ:
		logical := "local-timestamp-" + [...]string{"millis", "micros", "nanos"}[max(t.Precision-1, 0)/3]
		if t.Kind == schema.TimestampLTZ {
			logical = strings.TrimPrefix(logical, "local-")
		}
		return object{"type": "long", "logicalType": logical}, nil
	case schema.Row:
		return used.record(name, t.Fields)
	case schema.Array:
		items, err := used.nullable(name, *t.Elem)
		return object{"type": "array", "items": items}, err
	case schema.Multiset:
		return used.bare(name, schema.Type{Kind: schema.Map, Key: t.Elem, Elem: &schema.Type{Kind: schema.Int, NotNull: true}})
	case schema.Map:
		if !rows.IsText(t.Key.Kind) {
			return nil, errs.Newf(errs.Invalid, "the keys of an Avro map are strings, not %s", t.Key.Kind)
		}
		values, err := used.nullable(name, *t.Elem)
		return object{"type": "map", "values": values}, err
	}
	return simpleTypes[t.Kind], nil
}
