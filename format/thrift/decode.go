package thrift

import (
	"encoding/hex"
	"errors"
	"strconv"

	"github.com/tablestore/tablestore/format/thrift/internal/idl"
	"github.com/tablestore/tablestore/format/thrift/internal/wire"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

var (
	errAbsent   = errors.New("the field is required, but the record lacks it or gives it another type")
	errElements = errors.New("the record's elements have another type than in the IDL")
	errUnion    = errors.New("a union can hold only one field")
)

// target is a type of the IDL that is bound to a column.
type target struct {
	plan   *record.Plan
	idl    *idl.Type
	kind   idl.Kind
	wire   wire.Type
	packed bool
	// room is about the bytes that a value takes in a batch however short it is
	// in the record, as a struct whose fields are all absent does.
	room int

	key, elem *target
	fields    []*target
	wanted    *wire.Wanted
	watched   []*target // the fields that are required or have a default
	visit     uint64    // counts the structs read

	givenIn  uint64 // the last visit of its struct that had this field
	required bool
	fallback *wire.Reader // rereads constant
	constant []byte
}

func newTarget(p *record.Plan) *target {
	if p == nil {
		return nil
	}
	of := typeOf(p.Node)
	t := &target{plan: p, idl: of, kind: of.Kind, wire: layout(of), packed: packed(p.Node), room: 1, key: newTarget(p.Key), elem: newTarget(p.Elem)}
	if of.Kind != idl.Struct || t.packed {
		return t
	}
	t.wanted = &wire.Wanted{}
	for i, plan := range p.Fields {
		if plan == nil {
			continue
		}
		f, field := of.Fields[i], newTarget(plan)
		if field.required = f.Required; f.Default != nil && !of.Union && !f.Required {
			var w wire.Writer
			writeConstant(&w, f.Type, f.Default)
			field.fallback, field.constant = &wire.Reader{}, w.Data
		}
		if field.required || field.fallback != nil {
			t.watched = append(t.watched, field)
		}
		t.wanted.Add(f.ID, len(t.fields))
		t.fields = append(t.fields, field)
		t.room += 8 + field.room + len(field.constant)
	}
	return t
}

type decoder struct {
	room    int // left for the open record
	scratch []byte
}

func (l *layer) NewDecoder(p *record.Plan) (record.Decode, error) {
	var d decoder
	root, r := newTarget(p), &wire.Reader{Compact: l.protocol == Compact}
	return func(data []byte) (int, error) {
		r.Reset(data)
		d.room = limits.RowBytes
		err := d.structure(r, root, 1)
		if r.Err() != nil { // what was read after it means nothing
			err = r.Err()
		}
		return r.Offset(), err
	}, nil
}

// value reads what lies within depth structs and containers.
func (d *decoder) value(r *wire.Reader, t *target, depth int) error {
	switch t.kind {
	case idl.Bool:
		return t.plan.Bool(r.Bool())
	case idl.I8, idl.I16, idl.I32, idl.I64:
		return t.plan.Int(r.Int(t.wire))
	case idl.Double:
		return t.plan.Float(r.Double())
	case idl.String, idl.Binary:
		return t.plan.Bytes(r.Bytes())
	case idl.UUID:
		d.scratch = appendUUID(d.scratch[:0], r.Fixed(16))
	case idl.Enum:
		n := r.Int(wire.I32)
		if d.scratch = append(d.scratch[:0], t.idl.Labels[int32(n)]...); len(d.scratch) == 0 {
			d.scratch = strconv.AppendInt(d.scratch, n, 10)
		}
		if d.room -= len(d.scratch); d.room < 0 {
			return record.ErrLong
		}
	case idl.Struct:
		if !t.packed {
			return d.structure(r, t, depth+1)
		}
		w := wire.Writer{Compact: true, Data: d.scratch[:0]}
		w.Copy(r, wire.Struct, depth)
		d.scratch = w.Data
	default:
		return d.container(r, t, depth+1)
	}
	return t.plan.Bytes(d.scratch)
}

func appendUUID(text, id []byte) []byte {
	for _, group := range [...]int{4, 2, 2, 2} {
		text, id = append(hex.AppendEncode(text, id[:group]), '-'), id[group:]
	}
	return hex.AppendEncode(text, id)
}

func (d *decoder) structure(r *wire.Reader, t *target, depth int) error {
	set := 0
	t.visit++
	for given, id, i := r.Seek(t.wanted, 0, depth); given != wire.Stop; given, id, i = r.Seek(t.wanted, id, depth) {
		field := t.fields[i]
		if given != field.wire {
			r.Skip(given, depth)
			continue
		}
		if field.givenIn == t.visit {
			field.plan.Drop()
		} else if set++; set > 1 && t.idl.Union {
			return t.plan.Fail(errUnion)
		}
		field.givenIn = t.visit
		if err := d.value(r, field, depth); err != nil {
			return err
		}
	}
	for _, field := range t.watched {
		if field.givenIn == t.visit {
			continue
		}
		if field.required {
			return field.plan.Fail(errAbsent)
		}
		if err := field.plan.Spend(len(field.constant)); err != nil {
			return err
		}
		field.fallback.Reset(field.constant)
		if err := errors.Join(d.value(field.fallback, field, depth), field.fallback.Err()); err != nil {
			return err
		}
	}
	return t.plan.EndRow()
}

func (d *decoder) container(r *wire.Reader, t *target, depth int) error {
	var key, elem wire.Type
	var count int
	room := t.elem.room
	if t.key != nil {
		key, elem, count = r.Map()
		room += t.key.room
	} else {
		elem, count = r.List()
	}
	if count > 0 && (elem != t.elem.wire || t.key != nil && key != t.key.wire) {
		return t.plan.Fail(errElements)
	}
	if count > d.room/room {
		return record.ErrLong
	}
	d.room -= count * room
	for ; count > 0 && r.Err() == nil; count-- {
		if t.key != nil {
			if err := d.value(r, t.key, depth); err != nil {
				return err
			}
		}
		if err := d.value(r, t.elem, depth); err != nil {
			return err
		}
	}
	return t.plan.EndList()
}
