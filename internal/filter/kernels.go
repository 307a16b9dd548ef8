package filter

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablestore/tablestore/internal/value"
)

// keep narrows rows in place. It is small enough to be inlined along with its
// test, and has no branch that depends on the data.
func keep(rows []int32, test func(row int) bool) []int32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += bit(test(int(row)))
	}
	return rows[:kept]
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func keepNullness(a arrow.Array, rows []int32, null bool) []int32 {
	if a.NullN() == 0 {
		return rows[:len(rows)*bit(!null)]
	}
	valid, offset := a.NullBitmapBytes(), a.Data().Offset()
	return keep(rows, func(row int) bool { return bitutil.BitIsSet(valid, offset+row) != null })
}

func keepCompared(a arrow.Array, rows []int32, accept outcomes, v value.Value) []int32 {
	switch a := a.(type) {
	case *array.Int8:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Int16:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Int32:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Int64:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Date32:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Time32:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Timestamp:
		return keepInts(a.Values(), rows, accept, v.Int)
	case *array.Float32:
		return keepFloats(a.Values(), rows, accept, v.Float)
	case *array.Float64:
		return keepFloats(a.Values(), rows, accept, v.Float)
	case *array.Decimal128:
		return keepDecimals(a.Values(), rows, accept, v.Decimal)
	case *array.Boolean:
		return keep(rows, func(row int) bool { return accept.has(bit(a.Value(row)) - int(v.Int)) })
	case *array.String:
		if accept == equal || accept == less|greater {
			return keep(rows, func(row int) bool { return (a.Value(row) == v.Bytes) == (accept == equal) })
		}
		return keep(rows, func(row int) bool { return accept.has(strings.Compare(a.Value(row), v.Bytes)) })
	default:
		return keep(rows, func(row int) bool { return accept.has(strings.Compare(value.At(a, row).Bytes, v.Bytes)) })
	}
}

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64
}

// keepInts makes one comparison per row: whatever is accepted is a range that may wrap around.
func keepInts[T integer](values []T, rows []int32, accept outcomes, n int64) []int32 {
	low, high := n, n
	switch {
	case accept == less|greater:
		low, high = n+1, n-1
	case accept == 0, accept == less && n == math.MinInt64, accept == greater && n == math.MaxInt64:
		return rows[:0]
	case accept == anyOutcome:
		return rows
	case accept&less != 0:
		low, high = math.MinInt64, n-int64(bit(accept == less))
	case accept&greater != 0:
		low, high = n+int64(bit(accept == greater)), math.MaxInt64
	}
	span := uint64(high - low)
	return keep(rows, func(row int) bool { return uint64(int64(values[row])-low) <= span })
}

// keepDecimals subtracts, since a branch on the order would be mispredicted.
func keepDecimals(values []decimal128.Num, rows []int32, accept outcomes, n decimal128.Num) []int32 {
	const sign = 1 << 63
	low, high := n.LowBits(), uint64(n.HighBits())^sign
	kept := 0
	for _, row := range rows {
		lowGap, borrow := bits.Sub64(values[row].LowBits(), low, 0)
		highGap, below := bits.Sub64(uint64(values[row].HighBits())^sign, high, borrow)
		rows[kept] = row
		kept += bit(accept.has(bit(lowGap|highGap != 0) - 2*int(below)))
	}
	return rows[:kept]
}

// keepFloats negates the opposite test where NaN, the greatest value, must pass.
func keepFloats[T float32 | float64](values []T, rows []int32, accept outcomes, f float64) []int32 {
	if !math.IsNaN(f) {
		switch accept {
		case less:
			return keep(rows, func(row int) bool { return float64(values[row]) < f })
		case less | equal:
			return keep(rows, func(row int) bool { return float64(values[row]) <= f })
		case greater:
			return keep(rows, func(row int) bool { return !(float64(values[row]) <= f) })
		case greater | equal:
			return keep(rows, func(row int) bool { return !(float64(values[row]) < f) })
		case equal, less | greater:
			return keep(rows, func(row int) bool { return (float64(values[row]) == f) == (accept == equal) })
		}
	}
	return keep(rows, func(row int) bool { return accept.has(orderFloats(float64(values[row]), f)) })
}

func (m *member) keepMembers(a arrow.Array, rows []int32) []int32 {
	switch a := a.(type) {
	case *array.Int32:
		return keepIntMembers(a.Values(), rows, m)
	case *array.Int64:
		return keepIntMembers(a.Values(), rows, m)
	case *array.Date32:
		return keepIntMembers(a.Values(), rows, m)
	case *array.String:
		return keep(rows, func(row int) bool {
			_, found := slices.BinarySearch(m.texts, a.Value(row))
			return found != m.negated
		})
	default:
		return keep(rows, func(row int) bool { return m.set.has(value.At(a, row)) != m.negated })
	}
}

func keepIntMembers[T integer](values []T, rows []int32, m *member) []int32 {
	return keep(rows, func(row int) bool {
		_, found := slices.BinarySearch(m.ints, int64(values[row]))
		return found != m.negated
	})
}
