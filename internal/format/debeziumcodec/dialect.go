package debeziumcodec

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/format/jsontext"
)

// dialect spells values. The empty one does as JSON lines do.
type dialect string

func (d dialect) object(fields []arrow.Field, column func(int) arrow.Array) jsontext.Encoder {
	columns := make([]jsontext.Encoder, len(fields))
	for i := range fields {
		columns[i] = d.encoder(column(i))
	}
	return jsontext.NewObjectEncoder(fields, columns)
}

func (d dialect) encoder(a arrow.Array) jsontext.Encoder {
	present := d.special(a)
	if present == nil {
		return jsontext.NewEncoder("", a)
	}
	return func(dst []byte, i int) []byte {
		if a.IsNull(i) {
			return append(dst, "null"...)
		}
		return present(dst, i)
	}
}

// special returns nil where the dialect agrees with JSON lines.
func (d dialect) special(a arrow.Array) jsontext.Encoder {
	if d == "" {
		return nil
	}
	switch a := a.(type) {
	case *array.Map:
		var key jsontext.Encoder
		if t := a.Keys().DataType().ID(); arrow.IsNested(t) || d == dialectDebezium && t != arrow.STRING {
			key = d.encoder(a.Keys())
		}
		return jsontext.NewMapEncoder(a, key, d.encoder(a.Items()))
	case array.ListLike:
		return jsontext.NewListEncoder(a, '[', d.encoder(a.ListValues()))
	case *array.Struct:
		return d.object(a.DataType().(*arrow.StructType).Fields(), a.Field)
	case *array.Decimal128:
		if d == dialectFlink {
			return jsontext.NewTextEncoder("", a)
		}
		return unscaledEncoder(a)
	case *array.Float32:
		if d == dialectFlink {
			return quoteMinusZero(a, a.Float32Values())
		}
	case *array.Float64:
		if d == dialectFlink {
			return quoteMinusZero(a, a.Float64Values())
		}
	case *array.Timestamp:
		return d.timestamp(a)
	case *array.Date32:
		if d == dialectDebezium {
			return countEncoder(a.Date32Values())
		}
	case *array.Time32:
		if d == dialectDebezium {
			return countEncoder(a.Time32Values())
		}
	}
	return nil
}

// quoteMinusZero keeps a sign that Flink loses by reading numbers as integers or decimals.
func quoteMinusZero[T float32 | float64](a arrow.Array, values []T) jsontext.Encoder {
	number := jsontext.NewEncoder("", a)
	return func(dst []byte, i int) []byte {
		if values[i] == 0 && math.Signbit(float64(values[i])) {
			return append(dst, `"-0.0"`...)
		}
		return number(dst, i)
	}
}

func countEncoder[T ~int32 | ~int64](values []T) jsontext.Encoder {
	return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(values[i]), 10) }
}

func (d dialect) timestamp(a *array.Timestamp) jsontext.Encoder {
	t, text := a.DataType().(*arrow.TimestampType), jsontext.NewEncoder("", a)
	switch {
	case d == dialectFlink:
		return func(dst []byte, i int) []byte {
			start := len(dst)
			dst = text(dst, i)
			dst[start+bytes.IndexByte(dst[start:], 'T')] = ' '
			return dst
		}
	case d == dialectArroyo:
		// Text keeps the digits that milliseconds would drop.
		perMilli := perSecond(t.Unit) / 1000
		return func(dst []byte, i int) []byte {
			if ticks := int64(a.Value(i)); perMilli > 0 && ticks%perMilli == 0 {
				return strconv.AppendInt(dst, ticks/perMilli, 10)
			}
			return text(dst, i)
		}
	case t.TimeZone == "":
		return countEncoder(a.TimestampValues())
	}
	return nil
}

// unscaledEncoder prints the shortest big-endian two's complement, in base64.
func unscaledEncoder(a *array.Decimal128) jsontext.Encoder {
	return func(dst []byte, i int) []byte {
		var whole [16]byte
		binary.BigEndian.PutUint64(whole[:], uint64(a.Value(i).HighBits()))
		binary.BigEndian.PutUint64(whole[8:], a.Value(i).LowBits())
		b := whole[:]
		for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
			b = b[1:]
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
	}
}

var (
	wireNames = map[arrow.Type]string{
		arrow.BOOL: "boolean", arrow.INT8: "int8", arrow.INT16: "int16", arrow.INT32: "int32", arrow.INT64: "int64",
		arrow.FLOAT32: "float", arrow.FLOAT64: "double", arrow.BINARY: "bytes",
	}
	timestampNames = map[arrow.TimeUnit]string{arrow.Millisecond: "Timestamp", arrow.Microsecond: "MicroTimestamp", arrow.Nanosecond: "NanoTimestamp"}
)

// wireOf declares a field as Debezium's dialect spells it.
func wireOf(f arrow.Field) wireType {
	const times = "io.debezium.time."
	w := wireType{Field: f.Name, Optional: f.Nullable, Type: cmp.Or(wireNames[f.Type.ID()], "string")}
	inner := func(f arrow.Field) *wireType {
		w := wireOf(arrow.Field{Type: f.Type, Nullable: f.Nullable})
		return &w
	}
	switch t := f.Type.(type) {
	case *arrow.MapType:
		w.Type, w.Keys, w.Values = "map", inner(t.KeyField()), inner(t.ItemField())
	case arrow.ListLikeType:
		w.Type, w.Items = "array", inner(t.ElemField())
	case *arrow.StructType:
		w.Type = "struct"
		for _, f := range t.Fields() {
			w.Fields = append(w.Fields, wireOf(f))
		}
	case *arrow.Decimal128Type:
		w.Type, w.Name = "bytes", "org.apache.kafka.connect.data.Decimal"
		w.Parameters = map[string]string{"scale": strconv.Itoa(int(t.Scale)), "connect.decimal.precision": strconv.Itoa(int(t.Precision))}
	case *arrow.Date32Type:
		w.Type, w.Name = "int32", times+"Date"
	case *arrow.Time32Type:
		w.Type, w.Name = "int32", times+"Time"
	case *arrow.TimestampType:
		if w.Name = times + "ZonedTimestamp"; t.TimeZone == "" {
			w.Type, w.Name = "int64", times+timestampNames[t.Unit]
		}
	}
	return w
}
