// Package filter parses SQL conditions and applies them to Arrow columns and
// to the statistics of files.
//
// A row is selected only where the condition is TRUE under SQL's three-valued
// logic, and MayMatch never rules out such a row. Literals compare exactly,
// even with a column that cannot hold them; only a float column takes the
// nearest value of its own type. NaN equals itself and is above every number,
// and -0 equals 0. An Expr or Filter is immutable and safe to share.
package filter

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/value"
)

// Filter is a condition bound to the columns of one schema.
type Filter struct {
	conjuncts all
	columns   []int
}

// A predicate is a bound condition. Binding pushes every NOT into the leaves,
// so FALSE and UNKNOWN need not be told apart.
type predicate interface {
	// narrow keeps, in place, the ascending rows for which it is TRUE.
	narrow(column columnFunc, rows []int32) []int32
	mayMatch(stats statsFunc) bool
	appendColumns(dst []int) []int
}

type (
	columnFunc = func(i int) arrow.Array
	statsFunc  = func(column int) (value.Stats, bool)
)

func newFilter(conjuncts all) *Filter {
	columns := conjuncts.appendColumns(nil)
	slices.Sort(columns)
	return &Filter{conjuncts, slices.Clip(slices.Compact(columns))}
}

// Columns returns the table columns that the filter reads, in ascending order.
func (f *Filter) Columns() []int { return slices.Clone(f.columns) }

// Select appends to dst the positions, below rows, at which the condition is
// TRUE. column returns the array of a table column, in the schema's type.
func (f *Filter) Select(column func(i int) arrow.Array, rows int, dst []int32) []int32 {
	start := len(dst)
	dst = slices.Grow(dst, rows)
	candidates := dst[start : start+rows]
	for i := range candidates {
		candidates[i] = int32(i)
	}
	return dst[:start+len(f.conjuncts.narrow(column, candidates))]
}

// MayMatch returns false only if no row with these statistics can match. stats
// returns false for a column of which nothing is known.
func (f *Filter) MayMatch(stats func(column int) (value.Stats, bool)) bool {
	return f.conjuncts.mayMatch(stats)
}

// Only returns the conjuncts that read no other columns than these, or nil if
// there are none. It selects at least the rows that f does.
func (f *Filter) Only(columns []int) *Filter {
	outside := func(column int) bool { return !slices.Contains(columns, column) }
	kept := slices.DeleteFunc(slices.Clone(f.conjuncts), func(p predicate) bool {
		return slices.ContainsFunc(p.appendColumns(nil), outside)
	})
	if len(kept) == 0 {
		return nil
	}
	return newFilter(kept)
}

// Points returns, distinct and ascending, the only values that the column can
// have in a matching row, or false if = and IN do not pin it down.
func (f *Filter) Points(column int) ([]value.Value, bool) {
	pinned, ok := points(f.conjuncts, column)
	return slices.Clone(pinned.values), ok
}

// Tuples returns every combination of the columns' Points, or false if one is
// not pinned down or there are more than limit.
func (f *Filter) Tuples(columns []int, limit int) ([][]value.Value, bool) {
	tuples := [][]value.Value{nil}
	for _, column := range columns {
		values, pinned := f.Points(column)
		if !pinned || len(tuples)*len(values) > limit {
			return nil, false
		}
		var longer [][]value.Value
		for _, tuple := range tuples {
			for _, v := range values {
				longer = append(longer, append(slices.Clip(tuple), v))
			}
		}
		tuples = longer
	}
	return tuples, true
}

// points returns a set without a type if it is empty.
func points(p predicate, column int) (set valueSet, pinned bool) {
	switch p := p.(type) {
	case *compare:
		return valueSet{p.dataType, []value.Value{p.value}}, p.accept == equal && p.pins(column)
	case *member:
		return p.set, !p.negated && p.pins(column)
	case all:
		for _, child := range p {
			if other, ok := points(child, column); ok && pinned {
				set = set.intersect(other)
			} else if ok {
				set, pinned = other, true
			}
		}
		return set, pinned
	case either:
		for _, child := range p {
			other, ok := points(child, column)
			if !ok {
				return valueSet{}, false
			}
			if len(other.values) > 0 {
				set = valueSet{other.dataType, append(set.values, other.values...)}
			}
		}
		return newValueSet(set.dataType, set.values), true
	}
	return valueSet{}, false
}
