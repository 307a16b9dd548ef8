// Package scratch holds rows in a table in the temporary directory, so that any
// number of them can be compared with a real table in bounded memory.
package scratch

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/merge"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// Table may be written to, and may gain or widen columns.
type Table struct {
	*tablestore.Table
	model     *tablestore.View
	original  *schema.Schema // the model's columns, under this table's ids
	warehouse *tablestore.Warehouse
	dir       string
}

// Like creates an empty table with a view's columns, key and merge engine. It must be closed.
func Like(ctx context.Context, model *tablestore.View) (t *Table, err error) {
	s := model.Schema()
	options := maps.Clone(s.Options)
	// It inherits what a key's records add up to, and at what cost in memory.
	maps.DeleteFunc(options, func(name, _ string) bool { return !merge.Knows(name) && name != "write-buffer-size" })
	t = &Table{model: model}
	if t.dir, err = os.MkdirTemp("", "tablestore-scratch-"); err != nil {
		return nil, err
	}
	if t.warehouse, err = tablestore.Open(ctx, t.dir); err != nil {
		return nil, errors.Join(err, os.RemoveAll(t.dir))
	}
	if t.Table, err = t.warehouse.CreateTable(ctx, "scratch", schema.Definition{Columns: s.Fields, PrimaryKey: s.PrimaryKey, Options: options}); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	t.original = t.Schema()
	return t, nil
}

// Close deletes the table.
func (t *Table) Close() error { return errors.Join(t.warehouse.Close(), os.RemoveAll(t.dir)) }

// Visit borrows a batch that has at least the columns of the primary key.
type Visit func(keys arrow.RecordBatch) error

// Additions visits the keys that the model lacks, and those under which it has another row.
func (t *Table) Additions(ctx context.Context, added, changed Visit) error {
	rows, err := t.Scan(ctx)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		batch := rows.RecordBatch()
		absent, unequal, err := t.compare(ctx, batch)
		if err == nil {
			err = visitRows(batch, absent, added)
		}
		if err == nil {
			err = visitRows(batch, unequal, changed)
		}
		if err != nil {
			return err
		}
	}
	return rows.Err()
}

func (t *Table) compare(ctx context.Context, batch arrow.RecordBatch) (absent, unequal []int32, err error) {
	looked, found, err := t.model.Lookup(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	defer looked.Release()
	present := rowsWhere(found, true)
	old, err := t.upgrade(looked, present)
	if err != nil {
		return nil, nil, err
	}
	defer old.Release()
	all := columns.First(int(batch.NumCols()))
	for i, row := range present {
		if !columns.Equal(batch, int(row), old, i, all) {
			unequal = append(unequal, row)
		}
	}
	return rowsWhere(found, false), unequal, nil
}

// upgrade gives some of the model's rows this table's present columns.
func (t *Table) upgrade(batch arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	taken := columns.Take(memory.DefaultAllocator, batch, rows)
	if t.Schema().ID == t.original.ID {
		return taken, nil
	}
	defer taken.Release()
	kinds := columns.Int8s(memory.DefaultAllocator, make([]int8, len(rows)))
	defer kinds.Release()
	changes := array.NewRecordBatch(t.model.Schema().Changes(), append(slices.Clone(taken.Columns()), kinds), int64(len(rows)))
	defer changes.Release()
	return schemaops.Upgrade(t.Schema(), memory.DefaultAllocator, changes, t.original)
}

// Removals visits the keys that only the model has, among those that the options select.
func (t *Table) Removals(ctx context.Context, removed Visit, options ...tablestore.ScanOption) error {
	rows, err := t.model.Scan(ctx, append(slices.Clip(options), tablestore.Columns(t.original.PrimaryKey...))...)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		looked, found, err := t.Lookup(ctx, rows.RecordBatch())
		if err != nil {
			return err
		}
		looked.Release()
		if err := visitRows(rows.RecordBatch(), rowsWhere(found, false), removed); err != nil {
			return err
		}
	}
	return rows.Err()
}

func rowsWhere(flags []bool, want bool) (rows []int32) {
	for row, flag := range flags {
		if flag == want {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func visitRows(batch arrow.RecordBatch, rows []int32, visit Visit) error {
	if len(rows) == 0 {
		return nil
	}
	taken := columns.Take(memory.DefaultAllocator, batch, rows)
	defer taken.Release()
	return visit(taken)
}
