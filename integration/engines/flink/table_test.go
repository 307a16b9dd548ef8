//go:build engines

package flink_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

const (
	// plainTypes are those that Flink's JSON has too.
	plainTypes = `b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, i64 BIGINT NOT NULL, f32 FLOAT, f64 DOUBLE,
		d9 DECIMAL(9, 2), d18 DECIMAL(18, 4), d38 DECIMAL(38, 18), ch CHAR(3), vc VARCHAR(20), s STRING,
		bin BINARY(4), vb VARBINARY(20), raw_bytes BYTES, dt DATE, t0 TIME(0), t3 TIME(3),
		ts0 TIMESTAMP(0), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ts9 TIMESTAMP(9),
		z3 TIMESTAMP_LTZ(3), z6 TIMESTAMP_LTZ(6), z9 TIMESTAMP_LTZ(9),
		list ARRAY<INT>, dict MAP<STRING, DECIMAL(30, 2)>, bag MULTISET<STRING>,
		nest ROW<a INT, l ARRAY<ROW<s STRING, t TIMESTAMP(6)>>>`
	everyType = plainTypes + ", by_date MAP<DATE, ARRAY<BYTES>>, words ARRAY<STRING NOT NULL> NOT NULL"

	ids = 40 // keys in each partition
)

var (
	inserts  = []schema.RowKind{schema.Insert}
	anyKinds = []schema.RowKind{schema.Insert, schema.Insert, schema.UpdateAfter, schema.Delete}
)

// shape describes a table whose columns are id INT, the partition columns and the rest.
type shape struct {
	name, partitionBy, columns, options string
	// cells lists the values of the columns that are not drawn from their whole type.
	cells map[string][]any
}

// table is filled with random rows.
type table struct {
	*tablestore.Table
	shape
	f      *fixture
	random *rand.Rand
}

// create makes a table that is flushed and compacted only when a test says so.
func (f *fixture) create(s shape) *table {
	f.Helper()
	definition := schema.Definition{
		Columns: f.columns("id INT, " + s.columns), PrimaryKey: []string{"id"}, Buckets: 2,
		Options: map[string]string{"write-only": "true", "tablestore.flush-interval": "1h"},
	}
	if s.partitionBy != "" {
		definition.Columns = f.columns("id INT, " + s.partitionBy + ", " + s.columns)
		for _, column := range f.columns(s.partitionBy) {
			definition.PartitionBy = append(definition.PartitionBy, column.Name)
		}
		definition.PrimaryKey = append(definition.PrimaryKey, definition.PartitionBy...)
	}
	for option := range strings.FieldsSeq(s.options) {
		name, value, _ := strings.Cut(option, "=")
		definition.Options[name] = value
	}
	_, err := f.warehouse.CreateTable(f.Context(), s.name, definition)
	harness.Check(f, err)
	return f.open(s)
}

func (f *fixture) open(s shape) *table {
	f.Helper()
	opened, err := f.warehouse.Table(f.Context(), s.name)
	harness.Check(f, err)
	return &table{Table: opened, shape: s, f: f, random: rand.New(rand.NewPCG(1, 2))}
}

func (f *fixture) columns(text string) []schema.Field {
	f.Helper()
	columns, err := schema.ParseColumns(text)
	harness.Check(f, err)
	return columns
}

func (x *table) keyColumns() int { return len(x.Schema().PrimaryKey) }

func (x *table) changes(n int, kinds []schema.RowKind) []harness.Change {
	changes := make([]harness.Change, n)
	for i := range changes {
		row := harness.Row{strconv.Itoa(x.random.IntN(ids))}
		for _, field := range x.Schema().Fields[1:] {
			if cells := x.cells[field.Name]; cells != nil {
				row = append(row, harness.Pick(x.random, cells...))
			} else {
				row = append(row, harness.RandomCell(x.random, field.Type))
			}
		}
		changes[i] = harness.Change{Kind: harness.Pick(x.random, kinds...), Row: row}
	}
	return changes
}

func (x *table) commit(changes []harness.Change) {
	txn, err := x.Begin(x.f.Context())
	harness.Check(x.f, err)
	x.finish(txn, changes)
}

// overwrite replaces the partitions that changes touch.
func (x *table) overwrite(changes []harness.Change) {
	txn, err := x.Overwrite(x.f.Context())
	harness.Check(x.f, err)
	x.finish(txn, changes)
}

func (x *table) finish(txn *tablestore.Txn, changes []harness.Change) {
	defer txn.Abort()
	harness.Check(x.f, txn.Write(x.f.Context(), harness.Batch(x.f, x.Schema(), changes)))
	harness.Check(x.f, txn.Commit(x.f.Context()))
}

// logger returns a function that writes to the log, with a writer that stays open.
func (x *table) logger() func([]harness.Change) {
	writer, err := x.Writer(x.f.Context())
	harness.Check(x.f, err)
	x.f.Cleanup(func() { harness.Check(x.f, writer.Close(context.Background())) })
	return func(changes []harness.Change) {
		for batch := range slices.Chunk(changes, 10) {
			_, err := writer.Write(x.f.Context(), harness.Batch(x.f, x.Schema(), batch))
			harness.Check(x.f, err)
		}
	}
}

func (x *table) flush() { harness.Check(x.f, x.Flush(x.f.Context())) }

func (x *table) compact() {
	harness.Check(x.f, admin.Compact(x.f.Context(), x.Table, admin.CompactOptions{Full: true}))
}

func (x *table) delete(condition string) {
	x.f.Helper()
	if deleted, err := x.Delete(x.f.Context(), condition); err != nil || deleted == 0 {
		x.f.Fatalf("deleted %d rows where %s: %v", deleted, condition, err)
	}
}

// rows are those that we scan. There must be some, or a comparison would prove little.
func (x *table) rows(options ...tablestore.ScanOption) []harness.Row {
	x.f.Helper()
	rows := harness.Scan(x.f, x.Table, options...)
	if len(rows) == 0 {
		x.f.Fatalf("no rows in %s", x.name)
	}
	return rows
}

// agrees compares Flink's batch read with our scan.
func (x *table) agrees() {
	x.f.Helper()
	harness.SameRows(x.f, x.f.batch("SELECT * FROM "+x.name), x.rows())
}

// agreesWhere does so under a condition, by which Paimon skips partitions and files.
func (x *table) agreesWhere(condition string) {
	x.f.Helper()
	harness.SameRows(x.f, x.f.batch("SELECT * FROM "+x.name+" WHERE "+condition), x.rows(tablestore.Where(condition)))
}
