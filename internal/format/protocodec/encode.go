package protocodec

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/record"
)

var errNullElement = errors.New("a list or a map of Protobuf cannot hold a null")

func (w *wire) NewEncoder(s *record.Source) (record.Encode, error) {
	return encodeMessage(w.message, s.Fields)
}

// encodeMessage takes a source, or nil, for each field of m.
func encodeMessage(m protoreflect.MessageDescriptor, sources []*record.Source) (record.Encode, error) {
	var steps []record.Encode
	for i := range m.Oneofs().Len() {
		if oneof := m.Oneofs().Get(i); oneof.Fields().Len() > 1 {
			steps = append(steps, checkOneof(oneof, sources))
		}
	}
	for i, s := range sources {
		f := m.Fields().Get(i)
		if s == nil && f.Cardinality() == protoreflect.Required {
			return nil, errs.Newf(errs.Invalid, "the required field %s has no column", f.FullName())
		} else if s == nil {
			continue
		}
		step, err := encodeField(f, s)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return func(dst []byte, i int) (_ []byte, err error) {
		for _, step := range steps {
			if dst, err = step(dst, i); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}, nil
}

func checkOneof(oneof protoreflect.OneofDescriptor, sources []*record.Source) record.Encode {
	var members []*record.Source
	for i := range oneof.Fields().Len() {
		if s := sources[oneof.Fields().Get(i).Index()]; s != nil {
			members = append(members, s)
		}
	}
	return func(dst []byte, i int) ([]byte, error) {
		taken := false
		for _, s := range members {
			if !s.IsNull(i) && taken {
				return nil, s.Fail(fmt.Errorf("another field of the oneof %s has a value too", oneof.Name()))
			}
			taken = taken || !s.IsNull(i)
		}
		return dst, nil
	}
}

func encodeField(f protoreflect.FieldDescriptor, s *record.Source) (record.Encode, error) {
	switch {
	case f.IsMap():
		return encodeMap(f, s)
	case f.IsList():
		return encodeList(f, s)
	}
	value, err := encodeValue(f, s)
	value = tagged(f, value)
	required, implicit, tagLength := f.Cardinality() == protoreflect.Required, !f.HasPresence(), protowire.SizeTag(f.Number())
	return func(dst []byte, i int) ([]byte, error) {
		if s.IsNull(i) && required {
			return nil, s.Fail(errRequired)
		} else if s.IsNull(i) {
			return dst, nil
		}
		out, err := value(dst, i)
		// Every type's zero, and nothing else, is encoded as zero bytes.
		if err == nil && implicit && !slices.ContainsFunc(out[len(dst)+tagLength:], func(b byte) bool { return b != 0 }) {
			out = out[:len(dst)]
		}
		return out, err
	}, err
}

func encodeList(f protoreflect.FieldDescriptor, s *record.Source) (record.Encode, error) {
	element, err := encodeValue(f, s.Elem)
	if !f.IsPacked() {
		return each(s, tagged(f, element)), err
	}
	packed := delimited(f.Number(), each(s, element))
	return func(dst []byte, i int) ([]byte, error) {
		if start, end := s.Range(i); start == end || s.IsNull(i) {
			return dst, nil
		}
		return packed(dst, i)
	}, err
}

func encodeMap(f protoreflect.FieldDescriptor, s *record.Source) (record.Encode, error) {
	key, keyErr := encodeValue(f.MapKey(), s.Key)
	value, err := encodeValue(f.MapValue(), s.Elem)
	key, value = tagged(f.MapKey(), key), tagged(f.MapValue(), value)
	return each(s, delimited(f.Number(), func(dst []byte, i int) ([]byte, error) {
		dst, err := key(dst, i)
		if err != nil {
			return nil, err
		}
		return value(dst, i)
	})), errors.Join(keyErr, err)
}

// each encodes the contents of a list or a map.
func each(s *record.Source, element record.Encode) record.Encode {
	return func(dst []byte, i int) (_ []byte, err error) {
		if s.IsNull(i) {
			return dst, nil
		}
		for j, end := s.Range(i); j < end; j++ {
			if s.Elem.IsNull(j) {
				return nil, s.Fail(errNullElement)
			}
			if dst, err = element(dst, j); err != nil {
				return nil, err
			}
		}
		return dst, nil
	}
}

// tagged frames a value as the field f.
func tagged(f protoreflect.FieldDescriptor, value record.Encode) record.Encode {
	number, t := f.Number(), scalars[f.Kind()].wire
	if t == protowire.BytesType {
		return delimited(number, value)
	}
	return func(dst []byte, i int) ([]byte, error) {
		dst, err := value(protowire.AppendTag(dst, number, t), i)
		if t == protowire.StartGroupType {
			dst = protowire.AppendTag(dst, number, protowire.EndGroupType)
		}
		return dst, err
	}
}

// delimited leaves one byte for the length, and moves a value that needs more.
func delimited(number protowire.Number, value record.Encode) record.Encode {
	return func(dst []byte, i int) ([]byte, error) {
		dst = append(protowire.AppendTag(dst, number, protowire.BytesType), 0)
		start := len(dst)
		dst, err := value(dst, i)
		if err != nil {
			return nil, err
		}
		length := uint64(len(dst) - start)
		if more := protowire.SizeVarint(length) - 1; more > 0 {
			dst = append(dst, make([]byte, more)...)
			copy(dst[start+more:], dst[start:])
		}
		protowire.AppendVarint(dst[:start-1], length)
		return dst, nil
	}
}
