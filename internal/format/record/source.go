package record

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

// Source gives the values of the column that is bound to one Node, already
// converted to the Node's type. A ROW's fields share its index; the contents of
// an ARRAY or a MAP lie at the indexes that Range returns.
type Source struct {
	Node      *Node
	Key, Elem *Source
	// Fields lie as Node.Fields do. A nil one has no column, and is left out or
	// written as its default.
	Fields []*Source

	path   string
	member int         // the column's position in its batch or ROW
	stored schema.Type // the column's type

	offset  int
	valid   []byte // nil if nothing is null
	data    []byte
	offsets []int32
	width   int
}

// Fail blames err, unless it is nil, on the source's column.
func (s *Source) Fail(err error) error {
	if err == nil || s.path == "" {
		return err
	}
	return &rows.Error{Column: s.path, Err: err}
}

// IsNull reports whether value i is null.
func (s *Source) IsNull(i int) bool {
	return s.valid != nil && bitutil.BitIsNotSet(s.valid, s.offset+i)
}

// Bool returns a BOOLEAN.
func (s *Source) Bool(i int) bool { return bitutil.BitIsSet(s.data, s.offset+i) }

// Int returns an integer, a DATE in days, a TIME in milliseconds, or a timestamp
// in the milli-, micro- or nanoseconds that the Node's precision calls for.
func (s *Source) Int(i int) int64 {
	switch at := s.data[(s.offset+i)*s.width:]; s.width {
	case 8:
		return int64(binary.LittleEndian.Uint64(at))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(at)))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(at)))
	default:
		return int64(int8(at[0]))
	}
}

// Float returns a FLOAT or a DOUBLE.
func (s *Source) Float(i int) float64 {
	if s.width == 4 {
		return float64(math.Float32frombits(uint32(s.Int(i))))
	}
	return math.Float64frombits(uint64(s.Int(i)))
}

// Decimal returns the digits of a DECIMAL at the Node's scale.
func (s *Source) Decimal(i int) decimal128.Num {
	return arrow.Decimal128Traits.CastFromBytes(s.data)[s.offset+i]
}

// Bytes returns a string or binary value, which lasts as long as the batch.
func (s *Source) Bytes(i int) []byte {
	start, end := s.Range(i)
	return s.data[start:end]
}

// Range returns where the contents of an ARRAY or a MAP lie in Key and Elem.
func (s *Source) Range(i int) (start, end int) {
	return int(s.offsets[s.offset+i]), int(s.offsets[s.offset+i+1])
}
