package filter

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/value"
)

// A columnRef is the table column that a leaf of a condition reads.
type columnRef struct {
	index    int
	dataType arrow.DataType
}

func (c columnRef) appendColumns(dst []int) []int { return append(dst, c.index) }

// pins reports whether an equality on c fixes the stored value of a column,
// which it does not for floats, with their two zeros.
func (c columnRef) pins(column int) bool {
	return c.index == column && !arrow.IsFloating(c.dataType.ID())
}

// bounds returns limits, not Valid if unknown, on the column's values. It
// returns false if all of them are null.
func (c columnRef) bounds(stats statsFunc) (low, high value.Value, some bool) {
	s, known := stats(c.index)
	if !known {
		return low, high, true
	}
	if arrow.IsFloating(c.dataType.ID()) {
		// Writers leave NaN out of their bounds, or let it spoil them.
		s.Min.Valid = s.Min.Valid && !math.IsNaN(s.Min.Float) && !math.IsNaN(s.Max.Float)
	}
	return s.Min, s.Max, s.Rows <= 0 || s.Nulls != s.Rows
}

// mayCompare reports whether some value within the bounds, or a NaN that they
// leave out, can compare with v in an accepted way.
func (c columnRef) mayCompare(low, high value.Value, accept outcomes, v value.Value) bool {
	if arrow.IsFloating(c.dataType.ID()) {
		if accept.has(orderFloats(math.NaN(), v.Float)) {
			return true
		}
		high.Valid = high.Valid && !math.IsNaN(high.Float) && low.Valid
	}
	lowest, highest := -1, 1
	if low.Valid {
		lowest = order(c.dataType, low, v)
	}
	if high.Valid {
		highest = order(c.dataType, high, v)
	}
	return accept&less != 0 && lowest < 0 || accept&greater != 0 && highest > 0 ||
		accept&equal != 0 && lowest <= 0 && highest >= 0
}

// order compares two values of one type as SQL does.
func order(t arrow.DataType, a, b value.Value) int {
	if arrow.IsFloating(t.ID()) {
		return orderFloats(a.Float, b.Float)
	}
	return value.Compare(t, a, b)
}

// orderFloats puts NaN last, where cmp.Compare puts it first.
func orderFloats(a, b float64) int { return cmp.Compare(-b, -a) }

// nullTest is IS NULL or IS NOT NULL.
type nullTest struct {
	columnRef
	null bool
}

func (n *nullTest) narrow(column columnFunc, rows []int32) []int32 {
	return keepNullness(column(n.index), rows, n.null)
}

func (n *nullTest) mayMatch(stats statsFunc) bool {
	if n.null {
		s, known := stats(n.index)
		return !known || s.Nulls != 0
	}
	_, _, some := n.bounds(stats)
	return some
}

// compare tests a column against one value of its own type.
type compare struct {
	columnRef
	accept outcomes
	value  value.Value
}

func (c *compare) narrow(column columnFunc, rows []int32) []int32 {
	a := column(c.index)
	return keepCompared(a, keepNullness(a, rows, false), c.accept, c.value)
}

func (c *compare) mayMatch(stats statsFunc) bool {
	low, high, some := c.bounds(stats)
	return some && c.mayCompare(low, high, c.accept, c.value)
}

// member is IN or NOT IN over values of the column's own type.
type member struct {
	columnRef
	set     valueSet
	negated bool
	ints    []int64 // the set again, in the forms that the loops search
	texts   []string
}

func newMember(c columnRef, values []value.Value, negated bool) *member {
	m := &member{columnRef: c, set: newValueSet(c.dataType, values), negated: negated}
	for _, v := range m.set.values {
		m.ints, m.texts = append(m.ints, v.Int), append(m.texts, v.Bytes)
	}
	return m
}

func (m *member) narrow(column columnFunc, rows []int32) []int32 {
	a := column(m.index)
	return m.keepMembers(a, keepNullness(a, rows, false))
}

func (m *member) mayMatch(stats statsFunc) bool {
	low, high, some := m.bounds(stats)
	if !some {
		return false
	}
	values, next := m.set.values, 0
	if low.Valid {
		next, _ = m.set.search(low)
	}
	if m.negated {
		return next == len(values) || m.mayCompare(low, high, less|greater, values[next])
	}
	// The last value stands for NaN, which the bounds do not cover.
	return next < len(values) && m.mayCompare(low, high, equal, values[next]) ||
		m.mayCompare(low, high, equal, values[len(values)-1])
}

// A valueSet holds distinct values in ascending order.
type valueSet struct {
	dataType arrow.DataType
	values   []value.Value
}

func newValueSet(t arrow.DataType, values []value.Value) valueSet {
	slices.SortFunc(values, func(a, b value.Value) int { return order(t, a, b) })
	return valueSet{t, slices.CompactFunc(values, func(a, b value.Value) bool { return order(t, a, b) == 0 })}
}

func (s valueSet) search(v value.Value) (int, bool) {
	return slices.BinarySearchFunc(s.values, v, func(a, b value.Value) int { return order(s.dataType, a, b) })
}

func (s valueSet) has(v value.Value) bool {
	_, found := s.search(v)
	return found
}

func (s valueSet) intersect(other valueSet) valueSet {
	return valueSet{s.dataType, slices.DeleteFunc(slices.Clone(s.values), func(v value.Value) bool { return !other.has(v) })}
}
