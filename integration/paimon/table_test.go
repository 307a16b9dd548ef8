package paimon_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// shape describes a table to fill with random rows.
type shape struct {
	name, columns string
	key           []string
	partitionBy   []string
	buckets       int
	options       map[string]string
	// cells lists the values of the columns that are not drawn from their whole type.
	cells map[string][]any
	// javaOnly says why pypaimon cannot handle the table.
	javaOnly string
}

// table is one of our tables beside a map of what it must hold.
type table struct {
	*tablestore.Table
	shape
	t         *testing.T
	warehouse string
	random    *rand.Rand
	live      map[string]harness.Row
	written   []harness.Change
}

// create makes a write-only table, so that its runs stay unmerged until it is compacted.
func create(t *testing.T, warehouse string, s shape) *table {
	t.Helper()
	columns, err := schema.ParseColumns(s.columns)
	harness.Check(t, err)
	options := map[string]string{"write-only": "true"}
	maps.Copy(options, s.options)
	created, err := harness.Open(t, warehouse).CreateTable(t.Context(), s.name, schema.Definition{
		Columns: columns, PrimaryKey: s.key, PartitionBy: s.partitionBy, Buckets: s.buckets, Options: options,
	})
	harness.Check(t, err)
	return &table{Table: created, shape: s, t: t, warehouse: warehouse, random: rand.New(rand.NewPCG(1, 2)), live: map[string]harness.Row{}}
}

func (x *table) job() harness.Job { return harness.Job{Warehouse: x.warehouse, Table: x.Name()} }

func (x *table) rows() []harness.Row { return slices.Collect(maps.Values(x.live)) }

func (x *table) project(row harness.Row, columns []string) string {
	var cells harness.Row
	for _, i := range schemaops.Indexes(x.Schema(), columns) {
		cells = append(cells, row[i])
	}
	return cells.String()
}

// changes returns n random changes of the given kinds, half of them to keys written before.
func (x *table) changes(n int, kinds ...schema.RowKind) []harness.Change {
	changes := make([]harness.Change, n)
	for i := range changes {
		var row harness.Row
		for _, field := range x.Schema().Fields {
			if cells := x.cells[field.Name]; cells != nil {
				row = append(row, harness.Pick(x.random, cells...))
			} else {
				row = append(row, harness.RandomCell(x.random, field.Type))
			}
		}
		if len(x.written) > 0 && x.random.IntN(2) == 0 {
			earlier := harness.Pick(x.random, x.written...).Row
			for _, column := range schemaops.Indexes(x.Schema(), x.key) {
				row[column] = earlier[column]
			}
		}
		changes[i] = harness.Change{Kind: harness.Pick(x.random, kinds...), Row: row}
	}
	return changes
}

func (x *table) mixed(n int) []harness.Change {
	return x.changes(n, schema.Insert, schema.Insert, schema.UpdateAfter, schema.UpdateAfter, schema.Delete, schema.UpdateBefore)
}

// expect applies changes to the map alone.
func (x *table) expect(changes []harness.Change) {
	x.written = append(x.written, changes...)
	for _, change := range changes {
		key := x.project(change.Row, x.key)
		if x.live[key] = change.Row; change.Kind.Retracts() {
			delete(x.live, key)
		}
	}
}

func (x *table) commit(changes []harness.Change) {
	txn, err := x.Begin(x.t.Context())
	harness.Check(x.t, err)
	x.finish(txn, changes)
}

// overwrite replaces the partitions that changes touch.
func (x *table) overwrite(changes []harness.Change) {
	txn, err := x.Overwrite(x.t.Context())
	harness.Check(x.t, err)
	touched := map[string]bool{}
	for _, change := range changes {
		touched[x.project(change.Row, x.partitionBy)] = true
	}
	maps.DeleteFunc(x.live, func(_ string, row harness.Row) bool { return touched[x.project(row, x.partitionBy)] })
	x.finish(txn, changes)
}

func (x *table) finish(txn *tablestore.Txn, changes []harness.Change) {
	defer txn.Abort()
	harness.Check(x.t, txn.Write(x.t.Context(), harness.Batch(x.t, x.Schema(), changes)))
	harness.Check(x.t, txn.Commit(x.t.Context()))
	x.expect(changes)
}

// log writes through the log, and flushes.
func (x *table) log(changes []harness.Change) {
	writer, err := x.Writer(x.t.Context())
	harness.Check(x.t, err)
	for batch := range slices.Chunk(changes, 50) {
		_, err = writer.Write(x.t.Context(), harness.Batch(x.t, x.Schema(), batch))
		harness.Check(x.t, err)
	}
	harness.Check(x.t, writer.Close(x.t.Context()))
	x.expect(changes)
}

func (x *table) compact() {
	harness.Check(x.t, admin.Compact(x.t.Context(), x.Table, admin.CompactOptions{Full: true}))
}

// verify opens the table afresh, scans it, and looks up every key ever written.
func (x *table) verify(t *testing.T) {
	t.Helper()
	opened, err := harness.Open(t, x.warehouse).Table(t.Context(), x.Name())
	harness.Check(t, err)
	harness.SameRows(t, harness.Scan(t, opened), x.rows())

	batch, found, err := opened.Lookup(t.Context(), harness.Batch(t, x.Schema(), x.written))
	harness.Check(t, err)
	defer batch.Release()
	for i, got := range harness.Rows(batch) {
		key := x.project(x.written[i].Row, x.key)
		if want, live := x.live[key]; live != found[i] || live && got.String() != want.String() {
			t.Fatalf("lookup of %s gave %s (found: %t), want %s", key, got, found[i], want)
		}
	}
}
