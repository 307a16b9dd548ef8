package filter

import (
	"cmp"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/tablestore/tablestore/internal/value"
)

// columnPair compares two columns of one row.
type columnPair struct {
	left, right columnRef
	accept      outcomes
	order       orderFunc
}

type orderFunc func(a, b value.Value) int

func (p *columnPair) narrow(column columnFunc, rows []int32) []int32 {
	a, b := column(p.left.index), column(p.right.index)
	rows = keepNullness(b, keepNullness(a, rows, false), false)
	return keep(rows, func(row int) bool { return p.accept.has(p.order(value.At(a, row), value.At(b, row))) })
}

func (p *columnPair) mayMatch(stats statsFunc) bool {
	_, _, someLeft := p.left.bounds(stats)
	_, _, someRight := p.right.bounds(stats)
	return someLeft && someRight
}

func (p *columnPair) appendColumns(dst []int) []int { return append(dst, p.left.index, p.right.index) }

// orderBetween returns nil if values of the two types cannot be compared.
func orderBetween(s, t arrow.DataType) orderFunc {
	switch x, y := s.ID(), t.ID(); {
	case arrow.IsNested(x):
		return nil
	case arrow.TypeEqual(s, t), arrow.IsSignedInteger(x) && arrow.IsSignedInteger(y), arrow.IsFloating(x) && arrow.IsFloating(y):
		return func(a, b value.Value) int { return order(s, a, b) }
	case isInstant(x) && isInstant(y):
		return func(a, b value.Value) int { return instant(s, a).Compare(instant(t, b)) }
	case !isNumeric(x) || !isNumeric(y):
		return nil
	case arrow.IsFloating(x):
		return func(a, b value.Value) int { return -orderWithFloat(t, b, a.Float) }
	case arrow.IsFloating(y):
		return func(a, b value.Value) int { return orderWithFloat(s, a, b.Float) }
	}
	return func(a, b value.Value) int { return scaledUp(s, a, scaleOf(t)).Cmp(scaledUp(t, b, scaleOf(s))) }
}

func instant(t arrow.DataType, v value.Value) time.Time {
	if t, ok := t.(*arrow.TimestampType); ok {
		return arrow.Timestamp(v.Int).ToTime(t.Unit)
	}
	return time.Unix(v.Int*int64(tickOf(t)/time.Second), 0)
}

// orderWithFloat compares an integer exactly, and a decimal as its nearest double.
func orderWithFloat(t arrow.DataType, v value.Value, f float64) int {
	if t.ID() == arrow.DECIMAL128 {
		var digits [48]byte
		nearest, _ := value.ParseFloat(value.AppendText(digits[:0], t, v), 64) // 38 digits always fit
		return orderFloats(nearest, f)
	}
	if rough := orderFloats(float64(v.Int), f); rough != 0 {
		return rough
	}
	if f >= 1<<63 {
		return -1
	}
	return cmp.Compare(v.Int, int64(f))
}

func scaleOf(t arrow.DataType) int32 {
	if d, ok := t.(*arrow.Decimal128Type); ok {
		return d.Scale
	}
	return 0
}

// scaledUp returns the digits of an integer or decimal, followed by zeros.
func scaledUp(t arrow.DataType, v value.Value, zeros int32) decimal256.Num {
	if t.ID() != arrow.DECIMAL128 {
		v.Decimal = decimal128.FromI64(v.Int)
	}
	return decimal256.FromDecimal128(v.Decimal).IncreaseScaleBy(zeros)
}
