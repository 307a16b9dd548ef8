package lsm

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A shape says which column numbers a batch holds. Inside this package they
// ascend, which puts the row kind last.
type shape struct {
	columns []int
	schema  *arrow.Schema
}

func (t *Tree) shapeOf(numbers []int) *shape {
	fields := make([]arrow.Field, len(numbers))
	for i, c := range numbers {
		fields[i] = t.schema.Changes().Field(c)
	}
	return &shape{columns: numbers, schema: arrow.NewSchema(fields, nil)}
}

// union returns the distinct column numbers of all the lists, ascending.
func union(lists ...[]int) []int {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// column returns, borrowed, the numbered column of a batch of this shape.
func (s *shape) column(b arrow.RecordBatch, number int) arrow.Array {
	return b.Column(slices.Index(s.columns, number))
}

func (s *shape) pick(b arrow.RecordBatch, numbers []int) []arrow.Array {
	arrays := make([]arrow.Array, len(numbers))
	for i, c := range numbers {
		arrays[i] = s.column(b, c)
	}
	return arrays
}

// project returns a new batch of shape to that shares b's arrays.
func (s *shape) project(b arrow.RecordBatch, to *shape) arrow.RecordBatch {
	return array.NewRecordBatch(to.schema, s.pick(b, to.columns), b.NumRows())
}

// tableColumns returns the columns of a shape that ends in the row kind, without it.
func (s *shape) tableColumns() []int { return s.columns[:len(s.columns)-1] }
