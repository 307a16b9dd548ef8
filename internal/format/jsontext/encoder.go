package jsontext

import (
	"math"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// Encoder appends the text of row i of the array that it was made for.
type Encoder func(dst []byte, i int) []byte

// NewTextEncoder prints a column's values without quotes, and nested ones as
// JSON. The caller deals with nulls.
func NewTextEncoder(name string, a arrow.Array) Encoder {
	if kinds, ok := a.(*array.Int8); ok && name == schema.KindColumn {
		return func(dst []byte, i int) []byte { return append(dst, schema.RowKind(kinds.Value(i)).String()...) }
	}
	if nested := nestedEncoder(a); nested != nil {
		return nested
	}
	switch a := a.(type) {
	case *array.Int64:
		return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, a.Value(i), 10) }
	case *array.Int32:
		return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(a.Value(i)), 10) }
	case *array.String:
		return func(dst []byte, i int) []byte { return append(dst, a.Value(i)...) }
	case *array.Float64:
		return func(dst []byte, i int) []byte { return value.AppendFloat(dst, a.Value(i), 64) }
	case *array.Timestamp:
		t := a.DataType().(*arrow.TimestampType)
		return func(dst []byte, i int) []byte { return value.AppendTimestamp(dst, int64(a.Value(i)), t) }
	case *array.Dictionary:
		values := NewTextEncoder("", a.Dictionary())
		return func(dst []byte, i int) []byte { return values(dst, a.GetValueIndex(i)) }
	case *array.Boolean, *array.Int8, *array.Int16, *array.Float32, *array.Decimal128,
		*array.Binary, *array.Date32, *array.Time32:
		t := a.DataType()
		return func(dst []byte, i int) []byte { return value.AppendText(dst, t, value.At(a, i)) }
	}
	// No table has such a column, but a query's result may.
	return func(dst []byte, i int) []byte { return append(dst, a.ValueStr(i)...) }
}

// NewEncoder prints a column's values as JSON.
func NewEncoder(name string, a arrow.Array) Encoder {
	present := presentEncoder(name, a)
	if a.NullN() == 0 {
		return present
	}
	return func(dst []byte, i int) []byte {
		if IsNull(a, i) {
			return append(dst, "null"...)
		}
		return present(dst, i)
	}
}

// IsNull is a.IsNull, which is wrong for arrays of the null type.
func IsNull(a arrow.Array, i int) bool { return a.IsNull(i) || a.NullN() == a.Len() }

func presentEncoder(name string, a arrow.Array) Encoder {
	if nested := nestedEncoder(a); nested != nil {
		return nested
	}
	text := NewTextEncoder(name, a)
	switch a := a.(type) {
	case *array.String:
		return func(dst []byte, i int) []byte { return AppendString(dst, a.Value(i)) }
	case *array.Dictionary:
		values := NewEncoder("", a.Dictionary())
		return func(dst []byte, i int) []byte { return values(dst, a.GetValueIndex(i)) }
	case *array.Timestamp:
		return func(dst []byte, i int) []byte { return append(text(append(dst, '"'), i), '"') }
	case *array.Float32:
		return floatEncoder(a.Float32Values(), text)
	case *array.Float64:
		return floatEncoder(a.Float64Values(), text)
	}
	id := a.DataType().ID()
	if id == arrow.BOOL || arrow.IsInteger(id) && (id != arrow.INT8 || name != schema.KindColumn) {
		return text
	}
	return quoted(text)
}

func floatEncoder[T float32 | float64](values []T, text Encoder) Encoder {
	special := quoted(text)
	return func(dst []byte, i int) []byte {
		if f := float64(values[i]); math.IsNaN(f) || math.IsInf(f, 0) {
			return special(dst, i)
		}
		return text(dst, i)
	}
}

func quoted(text Encoder) Encoder {
	var scratch []byte
	return func(dst []byte, i int) []byte {
		scratch = text(scratch[:0], i)
		return appendString(dst, scratch)
	}
}

// nestedEncoder returns nil if a is not nested.
func nestedEncoder(a arrow.Array) Encoder {
	switch a := a.(type) {
	case *array.Map:
		return NewMapEncoder(a, nestedEncoder(a.Keys()), NewEncoder("", a.Items()))
	case array.ListLike:
		return NewListEncoder(a, '[', NewEncoder("", a.ListValues()))
	case *array.Struct:
		columns := make([]Encoder, a.NumField())
		for i := range columns {
			columns[i] = NewEncoder("", a.Field(i))
		}
		return NewObjectEncoder(a.DataType().(*arrow.StructType).Fields(), columns)
	}
	return nil
}

// NewMapEncoder prints pairs if it is given an encoder of keys, or else an
// object whose names are their text.
func NewMapEncoder(a *array.Map, key, item Encoder) Encoder {
	if key != nil {
		return NewListEncoder(a, '[', func(dst []byte, i int) []byte {
			dst = append(key(append(dst, '['), i), ',')
			return append(item(dst, i), ']')
		})
	}
	key = quoted(NewTextEncoder("", a.Keys()))
	return NewListEncoder(a, '{', func(dst []byte, i int) []byte { return item(append(key(dst, i), ':'), i) })
}

// NewListEncoder prints each list's elements between opener and its closing bracket.
func NewListEncoder(a array.ListLike, opener byte, element Encoder) Encoder {
	return func(dst []byte, i int) []byte {
		dst = append(dst, opener)
		start, end := a.ValueOffsets(i)
		for j := start; j < end; j++ {
			if j > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(j))
		}
		return append(dst, opener+2)
	}
}

// NewObjectEncoder prints one value of each column as an object's members.
func NewObjectEncoder(fields []arrow.Field, columns []Encoder) Encoder {
	labels := make([][]byte, len(fields))
	for i, f := range fields {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i] = append(AppendString(labels[i], f.Name), ':')
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, column := range columns {
			dst = column(append(dst, labels[i]...), row)
		}
		return append(dst, '}')
	}
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	return appendString(dst, unsafe.Slice(unsafe.StringData(text), len(text)))
}

func appendString(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n := plainEnd(text, 0)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return append(dst, '"')
		}
		switch c := text[n]; c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		text = text[n+1:]
	}
}
