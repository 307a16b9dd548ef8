package schema

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value"
)

// evolve converts a, written as type from, to type to.
func evolve(mem memory.Allocator, a arrow.Array, from, to Type) (arrow.Array, error) {
	want := to.Arrow()
	switch {
	case sameIDs(&from, &to) && arrow.TypeEqual(a.DataType(), want):
		a.Retain()
		return a, nil
	case !from.Kind.nested() && !to.Kind.nested():
		converted, err := cast(mem, a, to, nil)
		if err != nil {
			return nil, unsupported("cannot read a column written as %s as %s: %v", from.bare(), to.bare(), err.Err)
		}
		return converted, nil
	case from.Kind != to.Kind || a.DataType().ID() != want.ID():
		return nil, unsupported("cannot read a column written as %s as %s", from.bare(), to.bare())
	}
	// The children keep their positions, so the parent's buffers stay right.
	var children []arrow.Array
	for _, data := range a.Data().Children() {
		children = append(children, array.MakeFromData(data))
	}
	defer releaseAll(children)
	evolved, err := evolveChildren(mem, children, from, to, a.Data().Offset()+a.Len())
	defer releaseAll(evolved)
	if err != nil {
		return nil, err
	}
	return withChildren(a.Data(), want, evolved), nil
}

func withChildren(parent arrow.ArrayData, t arrow.DataType, children []arrow.Array) arrow.Array {
	childData := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		childData[i] = child.Data()
	}
	data := array.NewData(t, parent.Len(), parent.Buffers(), childData, parent.NullN(), parent.Offset())
	defer data.Release()
	return array.MakeFromData(data)
}

// evolveChildren returns arrays to release even with an error.
func evolveChildren(mem memory.Allocator, children []arrow.Array, from, to Type, rows int) ([]arrow.Array, error) {
	if to.Kind == Row {
		return evolveFields(mem, children, from.Fields, to.Fields, rows)
	}
	entries, err := evolve(mem, children[0], from.entry(), to.entry())
	return []arrow.Array{entries}, err
}

// evolveFields returns arrays to release even with an error.
func evolveFields(mem memory.Allocator, columns []arrow.Array, from, to []Field, rows int) ([]arrow.Array, error) {
	evolved := make([]arrow.Array, len(to), len(to)+1)
	for i, f := range to {
		source := i
		if i >= len(from) || from[i].ID != f.ID {
			source = slices.IndexFunc(from, func(old Field) bool { return old.ID == f.ID })
		}
		if source < 0 {
			evolved[i] = repeat(mem, f.Type.Arrow(), value.Value{}, rows)
			continue
		}
		var err error
		if evolved[i], err = evolve(mem, columns[source], from[source].Type, f.Type); err != nil {
			return evolved, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return evolved, nil
}

// sameIDs reports whether both types hold the same fields in the same places.
func sameIDs(a, b *Type) bool {
	if a == nil || b == nil {
		return a == b
	}
	return sameIDs(a.Key, b.Key) && sameIDs(a.Elem, b.Elem) && slices.EqualFunc(a.Fields, b.Fields, func(x, y Field) bool {
		return x.ID == y.ID && sameIDs(&x.Type, &y.Type)
	})
}

// upgrade converts a change batch of another version of the schema to s.
func (s *Schema) upgrade(mem memory.Allocator, b arrow.RecordBatch, from *Schema) (arrow.RecordBatch, error) {
	if from == s {
		b.Retain()
		return b, nil
	}
	columns, err := evolveFields(mem, b.Columns(), from.Fields, s.Fields, int(b.NumRows()))
	defer releaseAll(columns)
	if err != nil {
		return nil, err
	}
	kinds := b.Column(len(from.Fields)).(*array.Int8)
	for i, f := range s.Fields {
		if f.Type.NotNull && fillRetractions(mem, &columns[i], f.Type, kinds.Values(), false) != nil {
			return nil, errs.Newf(errs.Conflict, "rows of schema %d have no value for column %q, which schema %d requires", from.ID, f.Name, s.ID)
		}
	}
	return array.NewRecordBatch(s.Changes(), append(columns, kinds), b.NumRows()), nil
}
