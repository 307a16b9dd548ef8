package filter

import "slices"

// all is AND. With no children it is always true.
type all []predicate

// either is OR. With no children it is never true.
type either []predicate

func constant(truth bool) predicate {
	if truth {
		return all{}
	}
	return either{}
}

func (a all) narrow(column columnFunc, rows []int32) []int32 {
	for _, p := range a {
		if len(rows) == 0 {
			break
		}
		rows = p.narrow(column, rows)
	}
	return rows
}

func (e either) narrow(column columnFunc, rows []int32) []int32 {
	scratch := make([]int32, 2*len(rows))
	undecided, trial := append(scratch[:0], rows...), scratch[len(rows):len(rows)]
	for _, p := range e {
		if len(undecided) == 0 {
			break
		}
		undecided = without(undecided, p.narrow(column, append(trial, undecided...)))
	}
	return without(rows, undecided)
}

// without removes, in place, an ascending subset from ascending rows.
func without(rows, subset []int32) []int32 {
	kept := 0
	for i, row := range rows {
		if len(subset) == 0 {
			return rows[:kept+copy(rows[kept:], rows[i:])]
		}
		if rows[kept] = row; row == subset[0] {
			subset = subset[1:]
		} else {
			kept++
		}
	}
	return rows[:kept]
}

func (a all) mayMatch(stats statsFunc) bool {
	return !slices.ContainsFunc(a, func(p predicate) bool { return !p.mayMatch(stats) })
}

func (e either) mayMatch(stats statsFunc) bool {
	return slices.ContainsFunc(e, func(p predicate) bool { return p.mayMatch(stats) })
}

func (a all) appendColumns(dst []int) []int {
	for _, p := range a {
		dst = p.appendColumns(dst)
	}
	return dst
}

func (e either) appendColumns(dst []int) []int { return all(e).appendColumns(dst) }
