package avrocodec

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"

	"github.com/tablestore/tablestore/internal/format/record"
)

// A step reads one value into the plan that it was compiled for.
type step func(*cursor) error

func (r *resolution) NewDecoder(p *record.Plan) (record.Decode, error) {
	read, c := compile(r.writer, r.reader, p, 0), new(cursor)
	if p.Fields != nil && !slices.ContainsFunc(p.Fields, func(f *record.Plan) bool { return f != nil }) {
		read = compile(r.writer, nil, nil, 0)
	}
	return func(data []byte) (int, error) {
		*c = cursor{data: data}
		err := read(c)
		return c.at, err
	}, nil
}

// compile returns the step that reads a value of type w as type r into p, or
// skips it if p is nil.
func compile(w, r *wireType, p *record.Plan, depth int) step {
	switch {
	case p == nil:
		return func(c *cursor) error { return c.skip(w, depth) }
	case w.kind == kindUnion:
		steps := make([]step, len(w.branches))
		for i, branch := range w.branches {
			steps[i] = compile(branch, r, p, depth)
		}
		return func(c *cursor) error {
			i, err := c.choice(len(steps))
			if err != nil {
				return p.Fail(err)
			}
			return steps[i](c)
		}
	case r.kind == kindUnion:
		return compileBranch(w, r, p, depth)
	case !promotes(w, r):
		return unreadable(w, p)
	case w.kind == kindRecord:
		return compileRecord(w, r, p, depth+1)
	case w.kind == kindArray, w.kind == kindMap:
		return compileList(w, r, p, depth+1)
	case w.kind == kindInt, w.kind == kindLong:
		return compileInteger(w, r, p)
	case w.kind == kindEnum:
		return compileEnum(w, r, p)
	}
	return compileLeaf(w, p)
}

func unreadable(w *wireType, p *record.Plan) step {
	err := p.Fail(fmt.Errorf("the reader's schema has no place for the writer's %s", w.name))
	return func(*cursor) error { return err }
}

// promotes reports whether r can read w, contents aside.
func promotes(w, r *wireType) bool {
	switch {
	case w.isDecimal() && r.isDecimal() && w.node.Type.Scale != r.node.Type.Scale:
		return false
	case w.kind >= kindInt && w.kind <= kindDouble:
		return r.kind >= w.kind && r.kind <= kindDouble
	case w.kind == kindBytes, w.kind == kindString:
		return r.kind == kindBytes || r.kind == kindString
	}
	return w.kind == r.kind
}

// branchFor returns the position in the union r of the best branch for w, or -1.
func branchFor(w, r *wireType) int {
	named := w.kind == kindRecord || w.kind == kindEnum || w.kind == kindFixed
	for _, fits := range []func(*wireType) bool{
		func(b *wireType) bool { return b == w },
		func(b *wireType) bool {
			return b.kind == w.kind && b.name == w.name && b.source.Namespace == w.source.Namespace
		},
		func(b *wireType) bool {
			return b.kind == w.kind && (b.name == w.name || slices.ContainsFunc(b.source.Aliases, func(a string) bool { return shortName(a) == w.name }))
		},
		func(b *wireType) bool { return !named && promotes(w, b) },
	} {
		if i := slices.IndexFunc(r.branches, fits); i >= 0 {
			return i
		}
	}
	return -1
}

func compileBranch(w, r *wireType, p *record.Plan, depth int) step {
	i := branchFor(w, r)
	switch {
	case i < 0:
		return unreadable(w, p)
	case i == r.null || !r.tagged():
		return compile(w, r.branches[i], p, depth)
	}
	read := compile(w, r.branches[i], p.Fields[r.member(i)], depth)
	return func(c *cursor) error {
		if err := read(c); err != nil {
			return err
		}
		return p.EndRow()
	}
}

func compileRecord(w, r *wireType, p *record.Plan, depth int) step {
	written := make(map[string]int, len(w.fields))
	steps := make([]step, len(w.fields))
	for i, f := range w.source.Fields {
		written[f.Name], steps[i] = i, compile(w.fields[i], nil, nil, depth)
	}
	for i, f := range r.source.Fields {
		if p.Fields[i] == nil {
			continue
		}
		at, ok := written[f.Name]
		for j := 0; !ok && j < len(f.Aliases); j++ {
			at, ok = written[f.Aliases[j]]
		}
		if ok {
			steps[at] = compile(w.fields[at], r.fields[i], p.Fields[i], depth)
		} else if data, ok := r.appendFieldDefault(nil, i, 0); ok {
			read, fallback := compile(r.fields[i], r.fields[i], p.Fields[i], depth), new(cursor)
			steps = append(steps, func(*cursor) error {
				if err := p.Fields[i].Spend(len(data)); err != nil {
					return err
				}
				*fallback = cursor{data: data}
				return read(fallback)
			})
		}
	}
	return func(c *cursor) error {
		for _, read := range steps {
			if err := read(c); err != nil {
				return err
			}
		}
		return p.EndRow()
	}
}

func compileList(w, r *wireType, p *record.Plan, depth int) step {
	item := compile(w.items, r.items, p.Elem, depth)
	var key step
	if w.kind == kindMap {
		key = compileBytes(p.Key, p.Key.Bytes)
	}
	return func(c *cursor) error {
		for {
			count, err := c.block(w)
			if err != nil {
				return p.Fail(err)
			}
			if count == 0 {
				return p.EndList()
			}
			for range count {
				if key != nil {
					if err := key(c); err != nil {
						return err
					}
				}
				if err := item(c); err != nil {
					return err
				}
			}
		}
	}
}

func compileInteger(w, r *wireType, p *record.Plan) step {
	put := p.Int
	switch digits := r.digits; {
	case r.kind == kindFloat:
		put = func(v int64) error { return p.Float(float64(float32(v))) }
	case r.kind == kindDouble:
		put = func(v int64) error { return p.Float(float64(v)) }
	case digits > 0:
		if w.digits > 0 {
			digits = w.digits
		}
		put = func(v int64) error { return p.Ticks(v, digits) }
	}
	return func(c *cursor) error {
		v, err := c.long()
		if err != nil {
			return p.Fail(err)
		}
		return put(v)
	}
}

func compileEnum(w, r *wireType, p *record.Plan) step {
	known := map[string]bool{}
	for _, symbol := range r.source.Symbols {
		known[symbol] = true
	}
	labels := make([][]byte, len(w.source.Symbols))
	for i, symbol := range w.source.Symbols {
		if known[symbol] {
			labels[i] = []byte(symbol)
		} else if r.source.HasEnumDefault {
			labels[i] = []byte(r.source.EnumDefault)
		}
	}
	return func(c *cursor) error {
		i, err := c.choice(len(labels))
		switch {
		case err != nil:
			return p.Fail(err)
		case labels[i] == nil:
			return p.Fail(fmt.Errorf("the reader's schema lacks the symbol %s", w.source.Symbols[i]))
		}
		return p.Bytes(labels[i])
	}
}

func compileLeaf(w *wireType, p *record.Plan) step {
	put, size := p.Bytes, w.source.Size
	switch {
	case w.kind == kindNull:
		return func(*cursor) error { return p.Null() }
	case w.kind == kindBoolean:
		size, put = 1, func(b []byte) error {
			if b[0] > 1 {
				return p.Fail(fmt.Errorf("the byte %d is not a boolean", b[0]))
			}
			return p.Bool(b[0] == 1)
		}
	case w.kind == kindFloat:
		size, put = 4, func(b []byte) error { return p.Float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))) }
	case w.kind == kindDouble:
		size, put = 8, func(b []byte) error { return p.Float(math.Float64frombits(binary.LittleEndian.Uint64(b))) }
	case p.Node.Type.Precision > 0:
		put = p.Decimal
	case w.isUUID():
		text := make([]byte, 0, 36)
		put = func(b []byte) error { return p.Bytes(appendUUID(text, b)) }
	}
	if w.kind == kindBytes || w.kind == kindString {
		return compileBytes(p, put)
	}
	return func(c *cursor) error {
		b, err := c.take(int64(size))
		if err != nil {
			return p.Fail(err)
		}
		return put(b)
	}
}

func compileBytes(p *record.Plan, put func([]byte) error) step {
	return func(c *cursor) error {
		b, err := c.bytes()
		if err != nil {
			return p.Fail(err)
		}
		return put(b)
	}
}

func appendUUID(dst, b []byte) []byte {
	for _, n := range [...]int{4, 2, 2, 2} {
		dst, b = append(hex.AppendEncode(dst, b[:n]), '-'), b[n:]
	}
	return hex.AppendEncode(dst, b)
}
