package view

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
)

// Query is what a reader asks for, by name.
type Query struct {
	// Columns is nil for all of them.
	Columns []string
	Where   *filter.Expr
}

// And adds a condition to the query.
func (q *Query) And(where *filter.Expr) {
	if q.Where != nil {
		where = filter.And(q.Where, where)
	}
	q.Where = where
}

// Selection is a Query bound to one schema.
type Selection struct {
	Columns []int
	Filter  *filter.Filter
	Schema  *arrow.Schema
	// Reuse lets the memory of released batches be used again.
	Reuse bool
}

// Bind resolves a query's names.
func (s *Shape) Bind(q Query) (selection Selection, err error) {
	selection.Columns = columns.First(len(s.Schema.Fields))
	if q.Columns != nil {
		if selection.Columns, err = s.resolve(q.Columns); err != nil {
			return selection, err
		}
	}
	fields := make([]arrow.Field, len(selection.Columns))
	for i, column := range selection.Columns {
		fields[i] = s.Schema.Arrow().Field(column)
	}
	selection.Schema = arrow.NewSchema(fields, nil)
	if q.Where != nil {
		selection.Filter, err = q.Where.Bind(s.Schema)
	}
	return selection, err
}

func (s *Shape) resolve(names []string) ([]int, error) {
	resolved := make([]int, 0, len(names))
	for _, name := range names {
		column, err := s.Schema.Find(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(resolved, column) {
			return nil, errs.Newf(errs.Invalid, "column %q is selected twice", name)
		}
		resolved = append(resolved, column)
	}
	return resolved, nil
}

func findField(s *arrow.Schema, name string) int {
	if exact := s.FieldIndices(name); len(exact) > 0 {
		return exact[0]
	}
	found := -1
	for i := range s.NumFields() {
		if strings.EqualFold(s.Field(i).Name, name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

// BindPartitions binds a condition, which may be nil, that chooses partitions.
func (s *Shape) BindPartitions(where *filter.Expr) (*filter.Filter, error) {
	if where == nil {
		return nil, nil
	}
	f, err := where.Bind(s.Schema)
	if err != nil {
		return nil, err
	}
	for _, column := range f.Columns() {
		if !slices.Contains(s.Layout.Partition, column) {
			return nil, errs.Newf(errs.Invalid, "%s is not a partition column", s.Schema.Fields[column].Name)
		}
	}
	return f, nil
}
