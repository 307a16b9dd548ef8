package protocodec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

const nanosPerSecond = 1_000_000_000

// newStore returns what gives p one value of a field. A varint is not cut to 32
// bits, so that one from a schema with a wider field is kept or refused.
func newStore(f protoreflect.FieldDescriptor, p *record.Plan) func(item) error {
	switch f.Kind() {
	case protoreflect.BoolKind:
		return func(v item) error { return p.Bool(v.bits != 0) }
	case protoreflect.EnumKind:
		return storeEnum(f.Enum().Values(), p)
	case protoreflect.Int32Kind, protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return func(v item) error { return p.Int(int64(v.bits)) }
	case protoreflect.Sfixed32Kind:
		return func(v item) error { return p.Int(int64(int32(v.bits))) }
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return func(v item) error { return p.Int(protowire.DecodeZigZag(v.bits)) }
	case protoreflect.FloatKind:
		return func(v item) error { return p.Float(float64(math.Float32frombits(uint32(v.bits)))) }
	case protoreflect.DoubleKind:
		return func(v item) error { return p.Float(math.Float64frombits(v.bits)) }
	case protoreflect.StringKind, protoreflect.BytesKind:
		emptyIsNull := spelled(p.Node.Type.Kind)
		return func(v item) error {
			if emptyIsNull && len(v.data) == 0 {
				return p.Null()
			}
			return p.Bytes(v.data)
		}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return storeMessage(f.Message(), p)
	}
	return func(v item) error { return p.Uint(v.bits) }
}

func storeEnum(values protoreflect.EnumValueDescriptors, p *record.Plan) func(item) error {
	labels := map[int32][]byte{}
	for i := values.Len() - 1; i >= 0; i-- { // of aliases, the first wins
		labels[int32(values.Get(i).Number())] = []byte(values.Get(i).Name())
	}
	var digits []byte
	return func(v item) error {
		if label, ok := labels[int32(v.bits)]; ok {
			return p.Text(label)
		}
		digits = strconv.AppendInt(digits[:0], int64(int32(v.bits)), 10)
		return p.Text(digits)
	}
}

func storeMessage(m protoreflect.MessageDescriptor, p *record.Plan) func(item) error {
	switch formAt(m, p.Node) {
	case asBytes:
		return func(v item) error { return p.Bytes(v.data) }
	case asTimestamp:
		return func(v item) error { return storeTimestamp(p, v.data) }
	case asDuration:
		return storeDuration(p)
	case asJSON:
		return storeJSON(jsonMessages[m.FullName()](), p)
	case asWrapped:
		d := newMessageDecoder(m, []*record.Plan{p}, p.Fail)
		return func(v item) error { return d.decode(v.data) }
	}
	d := newMessageDecoder(m, p.Fields, p.Fail)
	return func(v item) error {
		if err := d.decode(v.data); err != nil {
			return err
		}
		return p.EndRow()
	}
}

// secondsAndNanos reads a Timestamp or a Duration.
func secondsAndNanos(data []byte) (seconds, nanos int64, err error) {
	for len(data) > 0 {
		number, t, n := protowire.ConsumeTag(data)
		if n < 0 {
			return 0, 0, malformed(n)
		}
		v, length := consume(number, t, data[n:])
		switch {
		case length < 0:
			return 0, 0, malformed(length)
		case number <= 2 && t != protowire.VarintType:
			return 0, 0, errMalformed
		case number == 1:
			seconds = int64(v.bits)
		case number == 2:
			nanos = int64(int32(v.bits))
		}
		data = data[n+length:]
	}
	if nanos <= -nanosPerSecond || nanos >= nanosPerSecond {
		return 0, 0, fmt.Errorf("%d nanoseconds are not a fraction of a second", nanos)
	}
	return seconds, nanos, nil
}

// storeTimestamp counts in microseconds where it can, since those reach further.
func storeTimestamp(p *record.Plan, data []byte) error {
	const nanoReach, microReach = math.MaxInt64 / nanosPerSecond, math.MaxInt64 / 1_000_000
	switch seconds, nanos, err := secondsAndNanos(data); {
	case err != nil:
		return p.Fail(err)
	case -nanoReach < seconds && seconds < nanoReach:
		return p.Ticks(seconds*nanosPerSecond+nanos, 9)
	case -microReach < seconds && seconds < microReach && nanos%1000 == 0:
		return p.Ticks(seconds*1_000_000+nanos/1000, 6)
	default:
		return p.Fail(fmt.Errorf("no column holds the time %d.%09d s after 1970", seconds, nanos))
	}
}

func storeDuration(p *record.Plan) func(item) error {
	unscaled := make([]byte, 16)
	return func(v item) error {
		seconds, nanos, err := secondsAndNanos(v.data)
		if err != nil {
			return p.Fail(err)
		}
		n := decimal128.FromI64(seconds).Mul(decimal128.FromI64(nanosPerSecond)).Add(decimal128.FromI64(nanos))
		binary.BigEndian.PutUint64(unscaled, uint64(n.HighBits()))
		binary.BigEndian.PutUint64(unscaled[8:], n.LowBits())
		return p.Decimal(unscaled)
	}
}

func storeJSON(m proto.Message, p *record.Plan) func(item) error {
	var compact bytes.Buffer // protojson varies its spaces on purpose
	return func(v item) error {
		if err := (proto.UnmarshalOptions{RecursionLimit: limits.RecordDepth}).Unmarshal(v.data, m); err != nil {
			return p.Fail(err)
		}
		text, err := protojson.Marshal(m)
		if compact.Reset(); err == nil {
			err = json.Compact(&compact, text)
		}
		if err != nil {
			return p.Fail(err)
		}
		return p.Text(compact.Bytes())
	}
}
