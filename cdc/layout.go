package cdc

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// layout is what follows from one version of the table's schema.
type layout struct {
	*schema.Schema
	// lenient allows null outside the key, as in a cell that is yet to be filled.
	lenient        *schema.Schema
	key, partition []int
	keySchema      *arrow.Schema
}

func newLayout(s *schema.Schema) *layout {
	l := &layout{
		Schema: s, lenient: &schema.Schema{Fields: slices.Clone(s.Fields), PrimaryKey: s.PrimaryKey},
		key: schemaops.Indexes(s, s.PrimaryKey), partition: schemaops.Indexes(s, s.PartitionBy),
	}
	for i := range s.Fields {
		l.lenient.Fields[i].Type.NotNull = slices.Contains(l.key, i)
	}
	var fields []arrow.Field
	for _, column := range l.key {
		fields = append(fields, s.Arrow().Field(column))
	}
	l.keySchema = arrow.NewSchema(fields, nil)
	return l
}

// split returns a caller's batch as a change batch to release, and its bitmaps
// of unchanged columns, or nil if it has none.
func (l *layout) split(batch arrow.RecordBatch) (rows arrow.RecordBatch, unchanged *array.Binary, err error) {
	if last := int(batch.NumCols()) - 1; last >= 0 && batch.ColumnName(last) == format.UnchangedColumn && l.Index(format.UnchangedColumn) < 0 {
		var ok bool
		if unchanged, ok = batch.Column(last).(*array.Binary); !ok {
			return nil, nil, errs.Newf(errs.Invalid, "column %q must be binary", format.UnchangedColumn)
		}
		if unchanged.NullN() == unchanged.Len() {
			unchanged = nil
		}
		batch = columns.Project(batch, columns.First(last))
		defer batch.Release()
	}
	switch {
	case unchanged != nil:
		rows, err = schemaops.Conform(l.lenient, mem, batch)
	case batch.Schema().Equal(l.Changes()): // the table checks its values
		batch.Retain()
		rows = batch
	default:
		rows, err = schemaops.Conform(l.Schema, mem, batch)
	}
	return rows, unchanged, err
}

// adopt copies some rows of any version of the table into a batch of this one.
func (l *layout) adopt(batch arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	var shared []int
	for i := range int(batch.NumCols()) {
		if l.Index(batch.ColumnName(i)) >= 0 {
			shared = append(shared, i)
		}
	}
	projected := columns.Project(batch, shared)
	defer projected.Release()
	return schemaops.Conform(l.lenient, mem, columns.Take(mem, projected, rows))
}

// keysOf encodes the primary keys of any batch that has their columns.
func (l *layout) keysOf(batch arrow.RecordBatch) *keys.Keys {
	arrays := make([]arrow.Array, len(l.key))
	for i, name := range l.PrimaryKey {
		arrays[i] = batch.Column(batch.Schema().FieldIndices(name)[0])
	}
	return keys.Encode(arrays, nil)
}

// spellKey names a row of a change batch, for people.
func (l *layout) spellKey(batch arrow.RecordBatch, row int) string {
	parts := make([]string, len(l.key))
	for i, column := range l.key {
		a := batch.Column(column)
		parts[i] = string(value.AppendText([]byte(l.PrimaryKey[i]+"="), a.DataType(), value.At(a, row)))
	}
	return strings.Join(parts, ", ")
}

func kindAt(batch arrow.RecordBatch, row int) schema.RowKind {
	return schema.RowKind(columns.Kinds(batch)[row])
}
