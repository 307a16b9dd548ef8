package avrocodec

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/tablestore/tablestore/internal/limits"
)

// appendFieldDefault encodes the default of a record's field, if it has one.
func (t *wireType) appendFieldDefault(dst []byte, field, depth int) ([]byte, bool) {
	f := &t.source.Fields[field]
	if !f.HasDefault {
		return dst, false
	}
	return t.fields[field].appendDefault(dst, f.Default, depth+1)
}

// appendDefault encodes v, which the schema's parser gave as a default, if it is of type t.
func (t *wireType) appendDefault(dst []byte, v any, depth int) ([]byte, bool) {
	if depth > limits.RecordDepth || len(dst) > limits.RowBytes {
		return dst, false
	}
	for i, branch := range t.branches {
		if data, ok := branch.appendDefault(binary.AppendVarint(dst, int64(i)), v, depth); ok {
			return data, true
		}
	}
	switch v := v.(type) {
	case nil:
		return dst, t.kind == kindNull
	case bool:
		return appendBool(dst, v), t.kind == kindBoolean
	case int32:
		return binary.AppendVarint(dst, int64(v)), t.kind == kindInt
	case int64:
		return binary.AppendVarint(dst, v), t.kind == kindLong
	case float32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(v)), t.kind == kindFloat
	case float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v)), t.kind == kindDouble
	case string:
		if i := slices.Index(t.source.Symbols, v); i >= 0 && t.kind == kindEnum {
			return binary.AppendVarint(dst, int64(i)), true
		}
		return appendBytes(dst, []byte(v)), t.kind == kindString
	case []byte:
		if t.kind == kindFixed {
			return append(dst, v...), len(v) == t.source.Size
		}
		return appendBytes(dst, v), t.kind == kindBytes
	case []any:
		ok := t.kind == kindArray
		for i := 0; ok && i < len(v); i++ {
			dst, ok = t.items.appendDefault(binary.AppendVarint(dst, 1), v[i], depth+1)
		}
		return append(dst, 0), ok
	case map[string]any:
		return t.appendObject(dst, v, depth+1)
	}
	return dst, false
}

func (t *wireType) appendObject(dst []byte, object map[string]any, depth int) (_ []byte, ok bool) {
	if t.kind == kindMap {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			if dst, ok = t.items.appendDefault(appendBytes(binary.AppendVarint(dst, 1), []byte(key)), object[key], depth); !ok {
				return dst, false
			}
		}
		return append(dst, 0), true
	}
	for i, field := range t.fields {
		if v, given := object[t.source.Fields[i].Name]; given {
			dst, ok = field.appendDefault(dst, v, depth)
		} else {
			dst, ok = t.appendFieldDefault(dst, i, depth)
		}
		if !ok {
			return dst, false
		}
	}
	return dst, t.kind == kindRecord
}
