package wire

import (
	"encoding/binary"
	"math/bits"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

// Wanted is a set of field ids, each with a position.
type Wanted struct {
	low  [256]int32 // the position + 1
	high map[int16]int32
}

// Add puts an id in the set.
func (w *Wanted) Add(id int16, position int) {
	if uint16(id) < 256 {
		w.low[id] = int32(position + 1)
		return
	}
	if w.high == nil {
		w.high = map[int16]int32{}
	}
	w.high[id] = int32(position + 1)
}

// find returns the position of an id, or -1.
func (w *Wanted) find(id int16) int {
	if uint16(id) < 256 {
		return int(w.low[id]) - 1
	}
	return int(w.high[id]) - 1
}

var nothing Wanted

// Seek skips to the value of the next wanted field of a struct at the given
// depth, or past the struct's end, where t is Stop.
func (r *Reader) Seek(w *Wanted, last int16, depth int) (t Type, id int16, position int) {
	if t, id = r.peek(last); t > Bool && uint16(id) < 256 && w.low[id] != 0 {
		if r.at++; !r.Compact {
			r.at += 2
		}
		return t, id, int(w.low[id]) - 1
	}
	for id = last; ; {
		if r.Compact {
			id = r.passCompact(w, id)
		} else {
			r.passBinary(w)
		}
		if t, id = r.Field(id); t == Stop {
			return Stop, 0, 0
		}
		if position = w.find(id); position >= 0 {
			return t, id, position
		}
		r.Skip(t, depth)
	}
}

// peek returns the next field's header if it has the usual form, or else Stop.
func (r *Reader) peek(last int16) (Type, int16) {
	switch next := r.data[r.at:]; {
	case len(next) < 3 || r.Compact && next[0] < 16:
		return Stop, 0
	case r.Compact:
		return fromCompact[next[0]&15], last + int16(next[0]>>4)
	default:
		return Type(next[0]), int16(next[1])<<8 | int16(next[2])
	}
}

// passBinary passes a run of unwanted scalars. Whatever is unusual, or near
// the end of the data, it leaves to Skip.
func (r *Reader) passBinary(w *Wanted) {
	data, at := r.data, r.at
	for at+8 <= len(data) {
		next := binary.BigEndian.Uint64(data[at:])
		t, id := Type(next>>56), uint16(next>>40)
		if id >= 256 || w.low[id] != 0 {
			break
		}
		// Branches on constants let the processor run ahead, which a table of widths would not.
		end := at + 3
		switch t {
		case I64, Double:
			end += 8
		case I32:
			end += 4
		case Bytes:
			end += 4 + int(next>>8&0xffffffff)
		case Bool, I8:
			end++
		case I16:
			end += 2
		default:
			r.at = at
			return
		}
		if end > len(data) || end < at {
			break
		}
		at = end
	}
	r.at = at
}

// passCompact is passBinary for the compact protocol. It returns the last id passed.
func (r *Reader) passCompact(w *Wanted, last int16) int16 {
	data, at := r.data, r.at
	for at+17 <= len(data) {
		window := (*[17]byte)(data[at:])
		id, code := uint16(last)+uint16(window[0]>>4), window[0]&15
		if window[0] < 16 || id >= 256 || w.low[id] != 0 {
			break
		}
		const stops = 0x8080808080808080
		switch {
		case code >= compactI16 && code <= compactI64:
			if ends := ^binary.LittleEndian.Uint64(window[1:]) & stops; ends != 0 {
				at += 2 + bits.TrailingZeros64(ends)>>3
			} else if window[9]&window[10] < 0x80 {
				at += 10 + int(window[9]>>7)
			} else {
				r.at = at
				return last
			}
		case code == compactBytes && window[1] < 0x80 && at+2+int(window[1]) <= len(data):
			at += 2 + int(window[1])
		case code == compactDouble:
			at += 9
		case code == compactTrue || code == compactFalse:
			at++
		default:
			r.at = at
			return last
		}
		last = int16(id)
	}
	r.at = at
	return last
}

// Skip passes a value that lies within depth structs and containers.
func (r *Reader) Skip(t Type, depth int) {
	switch t {
	case Bool:
		r.Bool()
	case I8, Double, UUID:
		r.Fixed(int(widths[t]))
	case I16, I32, I64:
		r.Int(t)
	case Bytes:
		r.Bytes()
	case Struct:
		if r.enter(depth) {
			r.Seek(&nothing, 0, depth+1)
		}
	case List, Set:
		for elem, n := r.List(); n > 0 && r.enter(depth); n-- {
			r.Skip(elem, depth+1)
		}
	case Map:
		for key, value, n := r.Map(); n > 0 && r.enter(depth); n-- {
			r.Skip(key, depth+1)
			r.Skip(value, depth+1)
		}
	default:
		r.failType()
	}
}

func (r *Reader) enter(depth int) bool {
	if depth >= limits.RecordDepth {
		r.fail(record.ErrDeep)
	}
	return r.err == nil
}
