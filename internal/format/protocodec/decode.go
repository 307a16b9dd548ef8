package protocodec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

const (
	// denseNumbers is below which a field is found by index.
	denseNumbers = 2048
)

var (
	errMalformed = errors.New("the record is not Protobuf of this schema")
	errCut       = errors.New("a field runs past the end of its message")
	errRequired  = errors.New("a required field is missing")
	errEntries   = fmt.Errorf("a map has more than %d entries", limits.RecordItems)
)

// item is one value on the wire: a number's bits, or bytes.
type item struct {
	bits uint64
	data []byte
}

func consume(number protowire.Number, t protowire.Type, data []byte) (v item, n int) {
	switch t {
	case protowire.VarintType:
		v.bits, n = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		v.data, n = protowire.ConsumeBytes(data)
	case protowire.Fixed64Type:
		v.bits, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		v.bits = uint64(bits)
	case protowire.StartGroupType:
		v.data, n = protowire.ConsumeGroup(number, data)
	default:
		n = protowire.ConsumeFieldValue(number, t, data)
	}
	return v, n
}

func malformed(code int) error {
	if errors.Is(protowire.ParseError(code), io.ErrUnexpectedEOF) {
		return errCut
	}
	return errMalformed
}

// messageDecoder reads a message in two steps, since a later value of a field
// replaces an earlier one: scan finds each field's value, and finish stores them.
type messageDecoder struct {
	fields []*fieldDecoder // those that have a column
	dense  []*fieldDecoder // by number
	sparse map[protowire.Number]*fieldDecoder
	chosen []*fieldDecoder // by oneof
	fail   func(error) error
}

type fieldDecoder struct {
	plan  *record.Plan // nil for a member of a oneof that has no column
	wire  protowire.Type
	oneof int // -1 if it is in none
	store func(item) error

	list, merges, required bool
	zero, null             bool // what an absent value is stored as; neither, for "_op"
	entries                *mapDecoder

	present bool
	value   item
	merged  []byte // a message that came in several parts
}

func (w *wire) NewDecoder(p *record.Plan) (record.Decode, error) {
	d := newMessageDecoder(w.message, p.Fields, p.Fail)
	return func(data []byte) (int, error) {
		if err := d.decode(data); err != nil {
			return 0, err
		}
		return len(data), p.EndRow()
	}, nil
}

// newMessageDecoder takes a plan, or nil, for each field of m.
func newMessageDecoder(m protoreflect.MessageDescriptor, plans []*record.Plan, fail func(error) error) *messageDecoder {
	d := &messageDecoder{sparse: map[protowire.Number]*fieldDecoder{}, chosen: make([]*fieldDecoder, m.Oneofs().Len()), fail: fail}
	for i, p := range plans {
		field := m.Fields().Get(i)
		f := newFieldDecoder(field, p)
		if p != nil {
			d.fields = append(d.fields, f)
		} else if f.oneof < 0 {
			continue
		}
		if number := int(field.Number()); number < denseNumbers {
			d.dense = append(d.dense, make([]*fieldDecoder, max(0, number+1-len(d.dense)))...)
			d.dense[number] = f
		} else {
			d.sparse[field.Number()] = f
		}
	}
	return d
}

func newFieldDecoder(field protoreflect.FieldDescriptor, p *record.Plan) *fieldDecoder {
	f := &fieldDecoder{plan: p, wire: scalars[field.Kind()].wire, oneof: -1}
	if oneof := field.ContainingOneof(); oneof != nil && oneof.Fields().Len() > 1 {
		f.oneof = oneof.Index()
	}
	switch {
	case p == nil:
	case field.IsMap():
		f.entries = newMapDecoder(field, p)
	case field.IsList():
		f.list, f.store = true, newStore(field, p.Elem)
	default:
		f.store, f.merges = newStore(field, p), field.Message() != nil
		f.required = field.Cardinality() == protoreflect.Required
		if field.Name() != schema.KindColumn {
			f.zero, f.null = !field.HasPresence(), field.HasPresence()
		}
	}
	return f
}

func (d *messageDecoder) decode(data []byte) error {
	if err := d.scan(data); err != nil {
		return err
	}
	return d.finish()
}

func (d *messageDecoder) scan(data []byte) error {
	for _, f := range d.fields {
		if f.present = false; f.entries != nil {
			f.entries.list = f.entries.list[:0]
		}
	}
	clear(d.chosen)
	for len(data) > 0 {
		number, t, n := protowire.Number(data[0]>>3), protowire.Type(data[0]&7), 1
		if data[0] >= 0x80 || number == 0 {
			if number, t, n = protowire.ConsumeTag(data); n < 0 {
				return d.fail(malformed(n))
			}
		}
		v, length := consume(number, t, data[n:])
		if length < 0 {
			return d.fail(malformed(length))
		}
		data = data[n+length:]
		var f *fieldDecoder
		if int(number) < len(d.dense) {
			f = d.dense[number]
		} else if number >= denseNumbers {
			f = d.sparse[number]
		}
		if f == nil {
			continue
		}
		if f.oneof >= 0 {
			if last := d.chosen[f.oneof]; last != nil && last != f {
				last.present = false
			}
			d.chosen[f.oneof] = f
		}
		if err := f.take(number, t, v); err != nil {
			return err
		}
	}
	return nil
}

func (f *fieldDecoder) take(number protowire.Number, t protowire.Type, v item) error {
	switch {
	case f.plan == nil:
	case t != f.wire && f.list && t == protowire.BytesType && f.wire != protowire.StartGroupType:
		return f.unpack(v.data)
	case t != f.wire:
		return f.plan.Fail(fmt.Errorf("field %d has wire type %d, where its schema says %d: was its type changed?", number, t, f.wire))
	case f.list:
		return f.store(v)
	case f.entries != nil:
		return f.entries.add(v.data)
	case f.merges && f.present:
		if f.value.bits == 0 { // it has had one part so far
			f.merged = append(f.merged[:0], f.value.data...)
		}
		f.merged = append(f.merged, v.data...)
		f.value = item{bits: 1, data: f.merged}
	default:
		f.present, f.value = true, v
	}
	return nil
}

func (f *fieldDecoder) unpack(data []byte) error {
	for len(data) > 0 {
		v, n := consume(0, f.wire, data)
		if n < 0 {
			return f.plan.Fail(malformed(n))
		}
		if err := f.store(v); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

func (d *messageDecoder) finish() (err error) {
	for _, f := range d.fields {
		switch {
		case f.present:
			err = f.store(f.value)
		case f.zero:
			err = f.store(item{})
		case f.list:
			err = f.plan.EndList()
		case f.entries != nil:
			err = f.entries.finish()
		case f.required:
			err = f.plan.Fail(errRequired)
		case f.null:
			err = f.plan.Null()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mapDecoder stores entries in the order of their keys, the last of each.
type mapDecoder struct {
	plan  *record.Plan
	entry *messageDecoder
	list  []mapEntry
}

type mapEntry struct {
	key  item
	data []byte
}

func newMapDecoder(field protoreflect.FieldDescriptor, p *record.Plan) *mapDecoder {
	entry := newMessageDecoder(field.Message(), []*record.Plan{p.Key, p.Elem}, p.Fail)
	for _, f := range entry.fields {
		f.zero = true
	}
	return &mapDecoder{plan: p, entry: entry}
}

func (m *mapDecoder) add(data []byte) error {
	if len(m.list) == limits.RecordItems {
		return m.plan.Fail(errEntries)
	}
	err := m.entry.scan(data)
	e := mapEntry{data: data}
	if key := m.entry.fields[0]; key.present {
		e.key = key.value
	}
	m.list = append(m.list, e)
	return err
}

func compareKeys(a, b mapEntry) int {
	return cmp.Or(cmp.Compare(int64(a.key.bits), int64(b.key.bits)), bytes.Compare(a.key.data, b.key.data))
}

func (m *mapDecoder) finish() error {
	slices.SortStableFunc(m.list, compareKeys)
	for i, e := range m.list {
		if i+1 < len(m.list) && compareKeys(e, m.list[i+1]) == 0 {
			continue
		}
		if err := m.entry.decode(e.data); err != nil {
			return err
		}
	}
	return m.plan.EndList()
}
