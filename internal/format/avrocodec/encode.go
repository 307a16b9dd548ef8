package avrocodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

var (
	errNull     = errors.New("it is null, which its Avro type does not allow")
	errNotNull  = errors.New("it has a value, but its Avro type is null")
	errOneOf    = errors.New("exactly one member of a union must be set")
	errResolved = errors.New("a resolved schema only reads: write with the writer's or the reader's")
)

func (r *resolution) NewEncoder(s *record.Source) (record.Encode, error) {
	if r.writer != r.reader {
		return nil, errResolved
	}
	return encoder(r.writer, s)
}

func encoder(t *wireType, s *record.Source) (record.Encode, error) {
	value, err := valueEncoder(t, s)
	return func(dst []byte, i int) ([]byte, error) {
		switch {
		case !s.IsNull(i):
			return value(dst, i)
		case t.null >= 0:
			return binary.AppendVarint(dst, int64(t.null)), nil
		case t.kind == kindNull:
			return dst, nil
		}
		return dst, s.Fail(errNull)
	}, err
}

// valueEncoder writes values that are not null.
func valueEncoder(t *wireType, s *record.Source) (record.Encode, error) {
	switch t.kind {
	case kindUnion:
		return unionEncoder(t, s)
	case kindRecord:
		return recordEncoder(t, s)
	case kindArray, kindMap:
		return listEncoder(t, s)
	case kindEnum:
		return enumEncoder(t, s), nil
	case kindBytes, kindString, kindFixed:
		return bytesEncoder(t, s), nil
	case kindBoolean:
		return func(dst []byte, i int) ([]byte, error) { return appendBool(dst, s.Bool(i)), nil }, nil
	case kindFloat:
		return func(dst []byte, i int) ([]byte, error) {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(s.Float(i)))), nil
		}, nil
	case kindDouble:
		return func(dst []byte, i int) ([]byte, error) {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(s.Float(i))), nil
		}, nil
	case kindInt, kindLong:
		factor := int64(1)
		if t.node.Type.Kind == schema.Time && t.kind == kindLong {
			factor = 1000
		}
		return func(dst []byte, i int) ([]byte, error) { return binary.AppendVarint(dst, s.Int(i)*factor), nil }, nil
	}
	return func(dst []byte, _ int) ([]byte, error) { return dst, s.Fail(errNotNull) }, nil
}

func unionEncoder(t *wireType, s *record.Source) (record.Encode, error) {
	type choice struct {
		branch int64
		source *record.Source
		encode record.Encode
	}
	var choices []choice
	for i, branch := range t.branches {
		source := s
		if i != t.null && t.tagged() {
			source = s.Fields[t.member(i)]
		}
		if i == t.null || source == nil {
			continue
		}
		encode, err := valueEncoder(branch, source)
		if err != nil {
			return nil, err
		}
		choices = append(choices, choice{int64(i), source, encode})
	}
	return func(dst []byte, i int) (_ []byte, err error) {
		set := 0
		for _, c := range choices {
			if c.source.IsNull(i) {
				continue
			}
			if dst, err = c.encode(binary.AppendVarint(dst, c.branch), i); err != nil {
				return dst, err
			}
			set++
		}
		if set != 1 {
			return dst, s.Fail(errOneOf)
		}
		return dst, nil
	}, nil
}

func recordEncoder(t *wireType, s *record.Source) (_ record.Encode, err error) {
	fields := make([]record.Encode, len(t.fields))
	for i, field := range t.fields {
		if s.Fields[i] != nil {
			if fields[i], err = encoder(field, s.Fields[i]); err != nil {
				return nil, err
			}
			continue
		}
		data, ok := t.appendFieldDefault(nil, i, 0)
		if !ok {
			data, ok = field.appendDefault(nil, nil, 0)
		}
		if !ok {
			return nil, s.Fail(fmt.Errorf("the Avro field %q has no column and no default, and cannot be null", t.source.Fields[i].Name))
		}
		fields[i] = func(dst []byte, _ int) ([]byte, error) { return append(dst, data...), nil }
	}
	return func(dst []byte, i int) (_ []byte, err error) {
		for _, encode := range fields {
			if dst, err = encode(dst, i); err != nil {
				break
			}
		}
		return dst, err
	}, nil
}

func listEncoder(t *wireType, s *record.Source) (record.Encode, error) {
	item, err := encoder(t.items, s.Elem)
	return func(dst []byte, i int) (_ []byte, err error) {
		start, end := s.Range(i)
		if start < end {
			dst = binary.AppendVarint(dst, int64(end-start))
		}
		for j := start; j < end && err == nil; j++ {
			if s.Key != nil {
				dst = appendBytes(dst, s.Key.Bytes(j))
			}
			dst, err = item(dst, j)
		}
		return append(dst, 0), err
	}, err
}

func enumEncoder(t *wireType, s *record.Source) record.Encode {
	positions := map[string]int64{}
	for i, symbol := range t.source.Symbols {
		positions[symbol] = int64(i)
	}
	return func(dst []byte, i int) ([]byte, error) {
		position, ok := positions[string(s.Bytes(i))]
		if !ok {
			return dst, s.Fail(fmt.Errorf("%.40q is not a symbol of the enum %s", s.Bytes(i), t.name))
		}
		return binary.AppendVarint(dst, position), nil
	}
}

func bytesEncoder(t *wireType, s *record.Source) record.Encode {
	switch {
	case t.isDecimal():
		return decimalEncoder(t, s)
	case t.isUUID():
		return func(dst []byte, i int) ([]byte, error) {
			id, err := uuid.ParseBytes(s.Bytes(i))
			return append(dst, id[:]...), s.Fail(err)
		}
	case t.kind == kindFixed:
		return func(dst []byte, i int) ([]byte, error) {
			if n := len(s.Bytes(i)); n != t.source.Size {
				return dst, s.Fail(fmt.Errorf("it has %d bytes, but the Avro type %s has %d", n, t.name, t.source.Size))
			}
			return append(dst, s.Bytes(i)...), nil
		}
	}
	return func(dst []byte, i int) ([]byte, error) { return appendBytes(dst, s.Bytes(i)), nil }
}

func decimalEncoder(t *wireType, s *record.Source) record.Encode {
	return func(dst []byte, i int) ([]byte, error) {
		var wide [16]byte
		n := s.Decimal(i)
		binary.BigEndian.PutUint64(wide[:], uint64(n.HighBits()))
		binary.BigEndian.PutUint64(wide[8:], n.LowBits())
		digits, sign := wide[:], byte(n.HighBits()>>63)
		for len(digits) > 1 && digits[0] == sign && digits[1]&0x80 == sign&0x80 {
			digits = digits[1:]
		}
		if t.kind == kindBytes {
			return appendBytes(dst, digits), nil
		}
		if len(digits) > t.source.Size {
			return dst, s.Fail(fmt.Errorf("it does not fit the %d bytes of the Avro type %s", t.source.Size, t.name))
		}
		for range t.source.Size - len(digits) {
			dst = append(dst, sign)
		}
		return append(dst, digits...), nil
	}
}

func appendBytes(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}
