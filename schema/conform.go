package schema

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/value"
)

// conform turns a caller's batch into a change batch, by the rules that Changes
// states. Columns that have the right type already are shared, not copied.
func (s *Schema) conform(mem memory.Allocator, b arrow.RecordBatch) (arrow.RecordBatch, error) {
	d, rows := s.derived(), int(b.NumRows())
	var few [16]arrow.Array
	columns := slices.Grow(few[:0], len(s.Fields)+1)[:len(s.Fields)+1]
	defer releaseAll(columns)
	if err := s.arrange(b, columns); err != nil {
		return nil, err
	}
	kinds, err := conformKinds(mem, &columns[len(s.Fields)], rows)
	if err != nil {
		err.Column = KindColumn
		return nil, err
	}
	for i := range s.Fields {
		if err := s.conformColumn(mem, i, &columns[i], kinds); err != nil {
			err.Column = s.Fields[i].Name
			return nil, err
		}
	}
	if err := d.checkSizes(columns, rows); err != nil {
		return nil, err
	}
	if b.Schema() == d.changes && slices.Equal(columns, b.Columns()) {
		b.Retain()
		return b, nil
	}
	return array.NewRecordBatch(d.changes, columns, int64(rows)), nil
}

func releaseAll(columns []arrow.Array) {
	for _, column := range columns {
		if column != nil {
			column.Release()
		}
	}
}

// replace puts a, which may be nil, in place of the array that slot owns.
func replace(slot *arrow.Array, a arrow.Array) {
	if *slot != nil {
		(*slot).Release()
	}
	*slot = a
}

// arrange puts b's columns in table order, leaving nil for the absent ones.
func (s *Schema) arrange(b arrow.RecordBatch, columns []arrow.Array) *RowError {
	for i, column := range b.Columns() {
		name, position := b.ColumnName(i), i
		if name == KindColumn {
			position = len(s.Fields)
		} else if i >= len(s.Fields) || s.Fields[i].Name != name {
			var err error
			if position, err = s.Find(name); err != nil && strings.EqualFold(name, KindColumn) {
				position = len(s.Fields)
			} else if err != nil {
				return &RowError{Row: -1, Column: name, Err: err}
			}
		}
		if columns[position] != nil {
			return &RowError{Row: -1, Column: name, Err: invalid("it is given twice")}
		}
		if rows := b.NumRows(); int64(column.Len()) > rows {
			columns[position] = array.NewSlice(column, 0, rows)
			continue
		}
		column.Retain()
		columns[position] = column
	}
	return nil
}

func (s *Schema) conformColumn(mem memory.Allocator, i int, slot *arrow.Array, kinds []int8) *RowError {
	d, f := s.derived(), &s.Fields[i]
	absent := *slot == nil
	if absent {
		v, err := f.defaultValue()
		if err != nil {
			return &RowError{Row: -1, Err: err}
		}
		*slot = repeat(mem, d.columns[i].Type, v, len(kinds))
	} else if have, want := (*slot).DataType(), d.columns[i].Type; have != want && !arrow.TypeEqual(have, want) {
		converted, err := cast(mem, *slot, f.Type, nil)
		if replace(slot, converted); err != nil {
			return err
		}
	}
	if err := f.Type.checkColumn(*slot); err != nil {
		return err
	}
	if !f.Type.NotNull {
		return nil
	}
	err := fillRetractions(mem, slot, f.Type, kinds, d.inKey[i])
	if err != nil && absent {
		err.Err = invalid("it is missing, and null is not allowed")
	}
	return err
}

// fillRetractions rids a NOT NULL column of nulls, which only the value
// columns of retractions may hold.
func fillRetractions(mem memory.Allocator, slot *arrow.Array, t Type, kinds []int8, inKey bool) *RowError {
	a := *slot
	if a.NullN() == 0 {
		return nil
	}
	for row, kind := range kinds {
		if a.IsNull(row) && (inKey || !RowKind(kind).Retracts()) {
			return &RowError{Row: row, Err: errNull}
		}
	}
	filled, err := cast(mem, a, t, a.IsNull)
	replace(slot, filled)
	return err
}

func repeat(mem memory.Allocator, t arrow.DataType, v value.Value, rows int) arrow.Array {
	b := array.NewBuilder(mem, t)
	defer b.Release()
	b.Reserve(rows)
	for range rows {
		value.Append(b, v)
	}
	return b.NewArray()
}

// oneInsert serves every one-row write, and is never freed.
var oneInsert = int8Array(make([]int8, 1))

func int8Array(values []int8) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int8Traits.CastToBytes(values))}
	data := array.NewData(arrow.PrimitiveTypes.Int8, len(values), buffers, nil, 0, 0)
	defer data.Release()
	return array.NewInt8Data(data)
}

// conformKinds makes slot an int8 array of valid kinds and returns them.
func conformKinds(mem memory.Allocator, slot *arrow.Array, rows int) ([]int8, *RowError) {
	switch {
	case *slot == nil && rows == 1:
		oneInsert.Retain()
		*slot = oneInsert
	case *slot == nil:
		*slot = int8Array(make([]int8, rows))
	case (*slot).DataType().ID() != arrow.INT8:
		converted, err := castKinds(mem, *slot)
		if replace(slot, converted); err != nil {
			return nil, err
		}
	}
	a := (*slot).(*array.Int8)
	nulls := a.NullN() > 0
	for row, kind := range a.Values() {
		if nulls && a.IsNull(row) {
			return nil, &RowError{Row: row, Err: errNull}
		}
		if RowKind(kind) < Insert || RowKind(kind) > Delete {
			return nil, &RowError{Row: row, Err: invalid("%d is not a row kind: use 0 (+I), 1 (-U), 2 (+U) or 3 (-D)", kind)}
		}
	}
	return a.Values(), nil
}

func castKinds(mem memory.Allocator, a arrow.Array) (arrow.Array, *RowError) {
	if arrow.IsInteger(a.DataType().ID()) {
		return cast(mem, a, Type{Kind: TinyInt}, nil)
	}
	texts, rowErr := cast(mem, a, Type{Kind: VarChar}, nil)
	if rowErr != nil {
		return nil, rowErr
	}
	defer texts.Release()
	kinds := make([]int8, a.Len())
	for row := range kinds {
		if texts.IsNull(row) {
			return nil, &RowError{Row: row, Err: errNull}
		}
		kind, err := ParseRowKind(value.At(texts, row).Bytes)
		if err != nil {
			return nil, &RowError{Row: row, Err: err}
		}
		kinds[row] = int8(kind)
	}
	return int8Array(kinds), nil
}
