package debeziumcodec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

const maxDecimalDigits = 38

// wireType is a node of a Kafka Connect schema.
type wireType struct {
	Type       string            `json:"type"`
	Field      string            `json:"field,omitempty"`
	Optional   bool              `json:"optional"`
	Name       string            `json:"name,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Fields     []wireType        `json:"fields,omitempty"`
	Items      *wireType         `json:"items,omitempty"`
	Keys       *wireType         `json:"keys,omitempty"`
	Values     *wireType         `json:"values,omitempty"`
}

// semantic returns the semantic type's name without its package.
func (w *wireType) semantic() string {
	for _, prefix := range [...]string{"io.debezium.time.", "io.debezium.data.", "org.apache.kafka.connect.data."} {
		if name, ok := strings.CutPrefix(w.Name, prefix); ok {
			return name
		}
	}
	return ""
}

func (w *wireType) parameter(name string, fallback int) int {
	if n, err := strconv.Atoi(w.Parameters[name]); err == nil {
		return n
	}
	return fallback
}

var (
	units          = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}
	timeUnits      = map[string]arrow.TimeUnit{"Time": arrow.Millisecond, "MicroTime": arrow.Microsecond, "NanoTime": arrow.Nanosecond}
	timestampUnits = map[string]arrow.TimeUnit{"Timestamp": arrow.Millisecond, "MicroTimestamp": arrow.Microsecond, "NanoTimestamp": arrow.Nanosecond}
)

var semanticTypes = map[string]schema.Type{
	"Date":                     {Kind: schema.Date},
	"IsoDate":                  {Kind: schema.Date},
	"Time":                     {Kind: schema.Time, Precision: 3},
	"Timestamp":                {Kind: schema.Timestamp, Precision: 3},
	"MicroTimestamp":           {Kind: schema.Timestamp, Precision: 6},
	"IsoTimestamp":             {Kind: schema.Timestamp, Precision: 6},
	"NanoTimestamp":            {Kind: schema.Timestamp, Precision: 9},
	"ZonedTimestamp":           {Kind: schema.TimestampLTZ, Precision: 6},
	"StructuredDate":           {Kind: schema.Date},
	"StructuredTimestamp":      {Kind: schema.Timestamp, Precision: 6},
	"StructuredZonedTimestamp": {Kind: schema.TimestampLTZ, Precision: 6},
	"StructuredZonedTime":      infer.String,
	"StructuredDuration":       infer.String,
	// TIME holds milliseconds only, and DECIMAL one scale only.
	"MicroTime":            infer.String,
	"StructuredTime":       infer.String,
	"NanoTime":             infer.String,
	"VariableScaleDecimal": infer.String,
}

var plainTypes = map[string]schema.Type{
	"boolean": {Kind: schema.Boolean},
	"int8":    {Kind: schema.TinyInt},
	"int16":   {Kind: schema.SmallInt},
	"int32":   {Kind: schema.Int},
	"int64":   {Kind: schema.BigInt},
	"float":   {Kind: schema.Float},
	"float32": {Kind: schema.Float},
	"double":  {Kind: schema.Double},
	"float64": {Kind: schema.Double},
	"string":  infer.String,
	"bytes":   {Kind: schema.VarBinary, Length: schema.MaxLength},
}

// columnType returns a nullable type that holds every value of w.
func (w *wireType) columnType() (schema.Type, error) {
	if t, ok := semanticTypes[w.semantic()]; ok {
		return t, nil
	}
	if w.semantic() == "Decimal" {
		return decimalType(w.parameter("connect.decimal.precision", maxDecimalDigits), w.parameter("scale", 0)), nil
	}
	if t, ok := plainTypes[w.Type]; ok {
		return t, nil
	}
	switch {
	case w.Type == "array" && w.Items != nil:
		element, err := w.Items.columnType()
		return schema.Type{Kind: schema.Array, Elem: &element}, err
	case w.Type == "map" && w.Keys != nil && w.Values != nil:
		key, err := w.Keys.columnType()
		if err != nil {
			return key, err
		}
		item, err := w.Values.columnType()
		return schema.Type{Kind: schema.Map, Key: &key, Elem: &item}, err
	case w.Type == "struct":
		fields, err := fieldsOf(w.Fields)
		return schema.Type{Kind: schema.Row, Fields: fields}, err
	}
	return schema.Type{}, fmt.Errorf("unknown type %.40q in the schema wrapper", w.Type)
}

func decimalType(precision, scale int) schema.Type {
	if precision > maxDecimalDigits || precision < 1 || scale < 0 || scale > precision {
		return infer.String
	}
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func fieldsOf(columns []wireType) ([]schema.Field, error) {
	fields := make([]schema.Field, len(columns))
	for i, w := range columns {
		t, err := w.columnType()
		if err != nil {
			return nil, rows.In(w.Field, err)
		}
		fields[i] = schema.Field{Name: w.Field, Type: t}
	}
	return fields, nil
}
