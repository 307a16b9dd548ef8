package arrowcheck

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Fits reports whether a range of rows of a validated batch takes at most limit
// bytes once its dictionaries, runs and views are spelled out.
func Fits(b arrow.RecordBatch, from, to, limit int64) bool {
	left := room(limit)
	for _, column := range b.Columns() {
		if !left.take(column, int(from), int(to)) {
			return false
		}
	}
	return true
}

// room is spent on every step, which bounds the time of a walk too.
type room int64

func (r *room) spend(n, width int) bool {
	if n < 0 || int64(n) > int64(*r)/int64(max(width, 1)) {
		return false
	}
	*r -= room(n * max(width, 1))
	return true
}

func (r *room) take(a arrow.Array, from, to int) bool {
	if from >= to {
		return true
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return r.take(a.Storage(), from, to)
	case *array.Dictionary:
		words := a.Dictionary()
		return r.each(a, from, to, func(i int) bool {
			word := a.GetValueIndex(i)
			return word < 0 || word >= words.Len() || r.take(words, word, word+1)
		})
	case *array.RunEndEncoded:
		return r.each(a, from, to, func(i int) bool {
			run := a.GetPhysicalIndex(i)
			return r.take(a.Values(), run, run+1)
		})
	case interface{ ValueOffsets() []int32 }:
		return r.spend(int(a.ValueOffsets()[to]-a.ValueOffsets()[from]), 1) && r.spend(to-from, 1)
	case interface{ ValueOffsets() []int64 }:
		return r.spend(int(a.ValueOffsets()[to]-a.ValueOffsets()[from]), 1) && r.spend(to-from, 1)
	case array.ViewLike:
		return r.each(a, from, to, func(i int) bool { return r.spend(a.ValueHeader(i).Len(), 1) })
	case array.ListLike:
		return r.takeLists(a, from, to)
	case *array.Struct:
		for i := range a.NumField() {
			if !r.take(a.Field(i), from, to) {
				return false
			}
		}
	}
	if fixed, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return r.spend(to-from, fixed.Bytes())
	}
	return r.spend(to-from, 1)
}

func (r *room) takeLists(a array.ListLike, from, to int) bool {
	if id := a.DataType().ID(); id == arrow.LIST_VIEW || id == arrow.LARGE_LIST_VIEW {
		return r.each(a, from, to, func(i int) bool {
			start, end := a.ValueOffsets(i)
			return r.take(a.ListValues(), int(start), int(end))
		})
	}
	start, _ := a.ValueOffsets(from)
	_, end := a.ValueOffsets(to - 1)
	return r.spend(to-from, 1) && r.take(a.ListValues(), int(start), int(end))
}

func (r *room) each(a arrow.Array, from, to int, take func(i int) bool) bool {
	fits := r.spend(to-from, 1)
	for i := from; fits && i < to; i++ {
		fits = a.IsNull(i) || take(i)
	}
	return fits
}
