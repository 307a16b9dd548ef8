// Package wire reads and writes values in Thrift's binary and compact protocols.
//
// It allocates nothing, and checks every length against the bytes that are left.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

// Type tells how a value is laid out. The numbers are the binary protocol's.
type Type uint8

// The types. Stop ends a struct.
const (
	Stop   Type = 0
	Bool   Type = 2
	I8     Type = 3
	Double Type = 4
	I16    Type = 6
	I32    Type = 8
	I64    Type = 10
	Bytes  Type = 11
	Struct Type = 12
	Map    Type = 13
	Set    Type = 14
	List   Type = 15
	UUID   Type = 16

	unknown Type = 255
)

// The compact protocol's codes that its hot paths name.
const (
	compactTrue, compactFalse = 1, 2
	compactI16, compactI64    = 4, 6
	compactDouble             = 7
	compactBytes              = 8
)

var (
	fromCompact = [16]Type{unknown, Bool, Bool, I8, I16, I32, I64, Double, Bytes, List, Set, Map, Struct, UUID, unknown, unknown}
	toCompact   = [256]byte{Bool: 1, I8: 3, I16: 4, I32: 5, I64: 6, Double: 7, Bytes: 8, List: 9, Set: 10, Map: 11, Struct: 12, UUID: 13}
	// widths are those of the binary protocol, or 0 if they vary.
	widths = [256]uint8{Bool: 1, I8: 1, Double: 8, I16: 2, I32: 4, I64: 8, UUID: 16}

	errNumber = errors.New("an integer is too large for its type")
	errLength = errors.New("a length is negative")
)

// Reader walks one record. Its first error stands, and from then on it reads
// zeros, empty containers and ends of structs.
type Reader struct {
	Compact bool

	data    []byte
	at      int
	err     error
	pending byte // the header's code of a compact bool field
}

// Reset starts on data.
func (r *Reader) Reset(data []byte) { r.data, r.at, r.err, r.pending = data, 0, nil, 0 }

// Offset counts the bytes read.
func (r *Reader) Offset() int { return r.at }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

func (r *Reader) failType() {
	protocol := "binary"
	if r.Compact {
		protocol = "compact"
	}
	r.fail(fmt.Errorf("an unknown type code before byte %d: is this Thrift's %s protocol?", r.at, protocol))
}

var zeros [16]byte

// Fixed returns the next n bytes, at most 16.
func (r *Reader) Fixed(n int) []byte {
	if len(r.data)-r.at < n {
		r.fail(record.ErrShort)
		return zeros[:n]
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *Reader) varint() uint64 {
	v, n := binary.Uvarint(r.data[r.at:])
	r.at += n
	if n == 0 {
		r.fail(record.ErrShort)
	} else if n < 0 {
		r.fail(errNumber)
	}
	return v
}

// Bool reads a field's value or an element.
func (r *Reader) Bool() bool {
	code := r.pending
	if r.pending = 0; code == 0 {
		code = r.Fixed(1)[0]
	}
	return code == 1
}

// Int reads an I8, I16, I32 or I64.
func (r *Reader) Int(t Type) int64 {
	switch {
	case t == I8:
		return int64(int8(r.Fixed(1)[0]))
	case r.Compact:
		v := r.varint()
		if v>>(8*widths[t]) != 0 {
			r.fail(errNumber)
			return 0
		}
		return int64(v>>1) ^ -int64(v&1)
	case t == I64:
		return int64(binary.BigEndian.Uint64(r.Fixed(8)))
	case t == I32:
		return int64(int32(binary.BigEndian.Uint32(r.Fixed(4))))
	}
	return int64(int16(binary.BigEndian.Uint16(r.Fixed(2))))
}

// Double reads a double.
func (r *Reader) Double() float64 {
	if r.Compact {
		return math.Float64frombits(binary.LittleEndian.Uint64(r.Fixed(8)))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(r.Fixed(8)))
}

// length reads a count of things that take at least one byte each.
func (r *Reader) length() int {
	var n uint64
	if r.Compact {
		n = r.varint()
	} else {
		n = uint64(binary.BigEndian.Uint32(r.Fixed(4)))
	}
	switch {
	case n > math.MaxInt32:
		r.fail(errLength)
	case n > limits.RowBytes:
		r.fail(record.ErrLong)
	case int(n) > len(r.data)-r.at:
		r.fail(record.ErrShort)
	default:
		return int(n)
	}
	return 0
}

// Bytes returns a string or binary value, as part of the data.
func (r *Reader) Bytes() []byte {
	n := r.length()
	r.at += n
	return r.data[r.at-n : r.at]
}

// List reads the header of a list or a set.
func (r *Reader) List() (elem Type, count int) {
	header := r.Fixed(1)[0]
	switch {
	case !r.Compact:
		return Type(header), r.length()
	case header>>4 == 15:
		return fromCompact[header&15], r.length()
	}
	return fromCompact[header&15], int(header >> 4)
}

// Map reads the header of a map. An empty one may lack its types.
func (r *Reader) Map() (key, value Type, count int) {
	if !r.Compact {
		types := r.Fixed(2)
		return Type(types[0]), Type(types[1]), r.length()
	}
	if count = r.length(); count == 0 {
		return Stop, Stop, 0
	}
	types := r.Fixed(1)[0]
	return fromCompact[types>>4], fromCompact[types&15], count
}

// Field reads the header of the field that follows the one with the id last.
func (r *Reader) Field(last int16) (t Type, id int16) {
	header := r.Fixed(1)[0]
	switch {
	case header == 0:
		return Stop, 0
	case !r.Compact:
		return Type(header), int16(r.Int(I16))
	case header>>4 == 0:
		id = int16(r.Int(I16))
	default:
		id = last + int16(header>>4)
	}
	if t = fromCompact[header&15]; t == Bool {
		r.pending = header & 15
	}
	return t, id
}
