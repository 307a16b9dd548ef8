package cdc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

// unchanged stands for a cell that a change leaves out.
const unchanged = "\x00"

// row holds cells as text, by column; an absent one is null.
type row map[string]string

type change struct {
	kind schema.RowKind
	row
}

type fixture struct {
	*testing.T
	table *tablestore.Table
	mem   *memory.CheckedAllocator
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T, columns string, d schema.Definition) *fixture {
	warehouse := must(tablestore.Open(t.Context(), "mem://"))
	d.Columns = must(schema.ParseColumns(columns))
	f := &fixture{t, must(warehouse.CreateTable(t.Context(), "t", d)), memory.NewCheckedAllocator(memory.NewGoAllocator())}
	t.Cleanup(func() {
		f.check(warehouse.Close())
		f.mem.AssertSize(t, 0)
	})
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) open(o TargetOptions) *Target {
	target := must(OpenTarget(f.Context(), f.table, o))
	f.Cleanup(func() { f.check(target.Close(context.Background())) })
	return target
}

func (f *fixture) write(target *Target, changes ...change) error {
	s := target.Schema()
	fields := append(s.Changes().Fields(), arrow.Field{Name: format.UnchangedColumn, Type: arrow.BinaryTypes.Binary, Nullable: true})
	b := array.NewRecordBuilder(f.mem, arrow.NewSchema(fields, nil))
	defer b.Release()
	for _, c := range changes {
		var bitmap byte
		for i, field := range s.Fields {
			text, given := c.row[field.Name]
			if text == unchanged {
				bitmap |= 1 << i
			}
			if !given || text == unchanged {
				b.Field(i).AppendNull()
			} else {
				f.check(b.Field(i).AppendValueFromString(text))
			}
		}
		b.Field(len(s.Fields)).(*array.Int8Builder).Append(int8(c.kind))
		b.Field(len(s.Fields)+1).(*array.BinaryBuilder).AppendValues([][]byte{{bitmap}}, []bool{bitmap != 0})
	}
	batch := b.NewRecordBatch()
	defer batch.Release()
	return target.Write(f.Context(), batch)
}

func rowAt(batch arrow.RecordBatch, i int) row {
	r := row{}
	for c, column := range batch.Columns() {
		if name := batch.ColumnName(c); column.IsValid(i) && name != schema.KindColumn {
			r[name] = strings.Clone(column.ValueStr(i))
		}
	}
	return r
}

// has checks the table's rows, by id.
func (f *fixture) has(want map[string]row) {
	f.Helper()
	rows, got := must(f.table.Scan(f.Context())), map[string]row{}
	defer rows.Release()
	for rows.Next() {
		for i := range int(rows.RecordBatch().NumRows()) {
			r := rowAt(rows.RecordBatch(), i)
			got[r["id"]] = r
		}
	}
	f.check(rows.Err())
	f.same("the table", got, want)
}

// follows checks the rows that the table's whole stream adds up to.
func (f *fixture) follows(want map[string]row) {
	f.Helper()
	got := map[string]row{}
	for changes, err := range f.table.Stream(f.Context(), tablestore.FromSnapshot(0), tablestore.UntilCaughtUp()) {
		f.check(err)
		for i := range int(changes.Batch.NumRows()) {
			if r := rowAt(changes.Batch, i); kindAt(changes.Batch, i).Retracts() {
				delete(got, r["id"])
			} else {
				got[r["id"]] = r
			}
		}
	}
	f.same("a follower", got, want)
}

func (f *fixture) same(who string, got, want map[string]row) {
	f.Helper()
	for _, id := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if !maps.Equal(got[id], want[id]) {
			f.Fatalf("%s has %s for id %s, want %s", who, fmt.Sprintf("%.20v", got[id]), id, fmt.Sprintf("%.20v", want[id]))
		}
	}
}
