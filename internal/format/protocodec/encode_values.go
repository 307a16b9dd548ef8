package protocodec

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// encodeValue appends one value of a field, without tag or length.
func encodeValue(f protoreflect.FieldDescriptor, s *record.Source) (record.Encode, error) {
	if m := f.Message(); m != nil && formAt(m, s.Node) != asBytes {
		return encodeForm(m, s)
	}
	t := scalars[f.Kind()].wire
	if t == protowire.BytesType && spelled(s.Node.Type.Kind) {
		return encodeText(s), nil
	}
	if t == protowire.BytesType || t == protowire.StartGroupType {
		return func(dst []byte, i int) ([]byte, error) { return append(dst, s.Bytes(i)...), nil }, nil
	}
	bitsOf := numberBits(f, s)
	return func(dst []byte, i int) ([]byte, error) {
		switch v, err := bitsOf(i); {
		case err != nil:
			return nil, s.Fail(err)
		case t == protowire.VarintType:
			return protowire.AppendVarint(dst, v), nil
		case t == protowire.Fixed32Type:
			return protowire.AppendFixed32(dst, uint32(v)), nil
		default:
			return protowire.AppendFixed64(dst, v), nil
		}
	}, nil
}

func encodeText(s *record.Source) record.Encode {
	t := s.Node.Type.Arrow()
	if s.Node.Type.Kind == schema.Decimal {
		return func(dst []byte, i int) ([]byte, error) {
			return value.AppendText(dst, t, value.Value{Valid: true, Decimal: s.Decimal(i)}), nil
		}
	}
	return func(dst []byte, i int) ([]byte, error) { return value.AppendText(dst, t, value.Int(s.Int(i))), nil }
}

func numberBits(f protoreflect.FieldDescriptor, s *record.Source) func(i int) (uint64, error) {
	switch f.Kind() {
	case protoreflect.BoolKind:
		return func(i int) (uint64, error) { return protowire.EncodeBool(s.Bool(i)), nil }
	case protoreflect.EnumKind:
		return enumBits(f.Enum(), s)
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return func(i int) (uint64, error) { return protowire.EncodeZigZag(s.Int(i)), nil }
	case protoreflect.FloatKind:
		return func(i int) (uint64, error) { return uint64(math.Float32bits(float32(s.Float(i)))), nil }
	case protoreflect.DoubleKind:
		return func(i int) (uint64, error) { return math.Float64bits(s.Float(i)), nil }
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return func(i int) (uint64, error) {
			if v := uint64(s.Int(i)); v <= math.MaxUint32 {
				return v, nil
			}
			return 0, fmt.Errorf("%d does not fit %s", s.Int(i), f.Kind())
		}
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return func(i int) (uint64, error) {
			if v := s.Decimal(i); v.HighBits() == 0 {
				return v.LowBits(), nil
			}
			return 0, fmt.Errorf("%s does not fit %s", s.Decimal(i).BigInt(), f.Kind())
		}
	}
	return func(i int) (uint64, error) { return uint64(s.Int(i)), nil }
}

func enumBits(enum protoreflect.EnumDescriptor, s *record.Source) func(i int) (uint64, error) {
	numbers := map[string]uint64{}
	for i := range enum.Values().Len() {
		numbers[string(enum.Values().Get(i).Name())] = uint64(enum.Values().Get(i).Number())
	}
	return func(i int) (uint64, error) {
		if number, ok := numbers[string(s.Bytes(i))]; ok {
			return number, nil
		}
		number, err := strconv.ParseInt(string(s.Bytes(i)), 10, 32)
		if err != nil {
			return 0, fmt.Errorf("%.40q is not a value of the enum %s", s.Bytes(i), enum.FullName())
		}
		return uint64(number), nil
	}
}

func encodeForm(m protoreflect.MessageDescriptor, s *record.Source) (record.Encode, error) {
	switch formOf(m) {
	case asTimestamp:
		return encodeTimestamp(s), nil
	case asDuration:
		return encodeDuration(s), nil
	case asJSON:
		return encodeJSON(jsonMessages[m.FullName()](), s), nil
	case asWrapped:
		return encodeMessage(m, []*record.Source{s})
	}
	return encodeMessage(m, s.Fields)
}

func appendSecondsAndNanos(dst []byte, seconds, nanos int64) []byte {
	for i, v := range [...]int64{seconds, nanos} {
		if v != 0 {
			dst = protowire.AppendVarint(protowire.AppendTag(dst, protowire.Number(i+1), protowire.VarintType), uint64(v))
		}
	}
	return dst
}

func encodeTimestamp(s *record.Source) record.Encode {
	perSecond := int64(nanosPerSecond)
	if s.Node.Type.Precision == microDigits {
		perSecond = 1_000_000
	}
	return func(dst []byte, i int) ([]byte, error) {
		seconds, ticks := s.Int(i)/perSecond, s.Int(i)%perSecond
		if ticks < 0 {
			seconds, ticks = seconds-1, ticks+perSecond
		}
		return appendSecondsAndNanos(dst, seconds, ticks*(nanosPerSecond/perSecond)), nil
	}
}

func encodeDuration(s *record.Source) record.Encode {
	return func(dst []byte, i int) ([]byte, error) {
		sign, size := int64(s.Decimal(i).Sign()), s.Decimal(i).Abs()
		seconds, nanos := bits.Div64(uint64(size.HighBits()), size.LowBits(), nanosPerSecond) // 21 digits cannot overflow it
		return appendSecondsAndNanos(dst, sign*int64(seconds), sign*int64(nanos)), nil
	}
}

func encodeJSON(m proto.Message, s *record.Source) record.Encode {
	return func(dst []byte, i int) ([]byte, error) {
		if err := protojson.Unmarshal(s.Bytes(i), m); err != nil {
			return nil, s.Fail(err)
		}
		dst, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
		return dst, s.Fail(err)
	}
}
