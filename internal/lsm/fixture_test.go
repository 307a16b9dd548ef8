package lsm_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// row is a record of the test table (id, n BIGINT, note STRING).
type row struct {
	id, n int64
	note  string
	kind  schema.RowKind
}

// table is one bucket under test, with the runs that a manifest would list.
type table struct {
	testing.TB
	dir      blob.Store
	meta     *manifest.Store
	cache    *cache.Cache
	files    *lsm.Files
	options  lsm.Options
	schema   *schema.Schema
	tree     *lsm.Tree
	bucket   lsm.Bucket
	sequence int64
}

type config struct {
	stringKey  bool
	options    map[string]string
	cacheBytes int64
	lsm        lsm.Options
	dir        blob.Store
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newTable(t testing.TB, c config) *table {
	keyType := "BIGINT"
	if c.stringKey {
		keyType = "STRING"
	}
	return openTable(t, c, schema.Definition{
		Columns:    must(schema.ParseColumns("id " + keyType + ", n BIGINT, note STRING")),
		PrimaryKey: []string{"id"},
	})
}

func openTable(t testing.TB, c config, d schema.Definition) *table {
	if c.lsm.Allocator == nil {
		mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
		t.Cleanup(func() { mem.AssertSize(t, 0) })
		c.lsm.Allocator = mem
	}
	if c.dir == nil {
		c.dir = blob.Mem()
	}
	tb := &table{TB: t, dir: c.dir, meta: manifest.Open(c.dir), cache: cache.New(cmp.Or(c.cacheBytes, 64<<20)), options: c.lsm}
	tb.files = lsm.NewFiles(tb.dir, tb.meta, tb.cache)
	t.Cleanup(tb.files.Close)
	tb.bucket = lsm.Bucket{Partition: string(binrow.Encode(nil, nil, nil)), TotalBuckets: 1}
	d.Buckets, d.Options = max(d.Buckets, 1), c.options
	tb.use(must(schema.New(d)))
	return tb
}

func (tb *table) use(s *schema.Schema) {
	if err := tb.meta.PublishSchema(tb.Context(), s); err != nil {
		tb.Fatal(err)
	}
	tb.schema, tb.tree = s, must(lsm.New(tb.files, s, tb.options))
}

// String keys share more than the eight bytes that a merge compares first.
const keyPrefix = "customer-"

func (tb *table) keyType() arrow.DataType { return tb.schema.Arrow().Field(tb.schema.Index("id")).Type }

func (tb *table) id(id int64) value.Value {
	if tb.keyType().ID() == arrow.STRING {
		return value.Value{Valid: true, Bytes: fmt.Sprintf("%s%09d", keyPrefix, id)}
	}
	return value.Value{Valid: true, Int: id}
}

func (tb *table) key(id int64) []byte {
	return keys.Append(nil, []arrow.DataType{tb.keyType()}, []value.Value{tb.id(id)})
}

// batch builds a change batch that needs no release.
func (tb *table) batch(rows []row) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.NewGoAllocator(), tb.schema.Changes())
	for _, r := range rows {
		value.Append(b.Field(0), tb.id(r.id))
		value.Append(b.Field(1), value.Value{Valid: true, Int: r.n})
		value.Append(b.Field(2), value.Value{Valid: true, Bytes: r.note})
		value.Append(b.Field(3), value.Value{Valid: true, Int: int64(r.kind)})
	}
	return b.NewRecordBatch()
}

func (tb *table) memtable(batches ...arrow.RecordBatch) memtable.Memtable {
	s := tb.schema
	m := memtable.New(keys.Layout{Partition: schemaops.Indexes(s, s.PartitionBy), Key: schemaops.Indexes(s, s.Key()), BucketKey: schemaops.Indexes(s, s.BucketKey())})
	for i, b := range batches {
		m = m.Append(b, int64(i+1))
	}
	return m
}

func (tb *table) run(batches ...arrow.RecordBatch) *memtable.Run {
	return tb.memtable(batches...).Sort(func(string) int { return 1 })[0]
}

func (tb *table) flush(rows []row) { tb.flushBatch(tb.batch(rows)) }

func (tb *table) flushBatch(b arrow.RecordBatch) {
	tb.sequence++
	files := must(tb.tree.Flush(tb.Context(), tb.run(b), tb.sequence))
	tb.bucket.Runs = slices.Insert(tb.bucket.Runs, 0, manifest.Run{Files: files})
}

// compact merges the newest count runs.
func (tb *table) compact(count int) {
	b := tb.bucket
	b.Runs, b.Tail = b.Runs[:count], nil
	files := must(tb.tree.Rewrite(tb.Context(), b, 1, count == len(tb.bucket.Runs)))
	tb.bucket.Runs = slices.Replace(tb.bucket.Runs, 0, count, manifest.Run{Level: 1, Files: files})
}

func (tb *table) filter(text string) *filter.Filter {
	if text == "" {
		return nil
	}
	return must(must(filter.Parse(text)).Bind(tb.schema))
}

// rowAt decodes the columns that b has.
func rowAt(b arrow.RecordBatch, i int) (r row) {
	for c, a := range b.Columns() {
		switch v := value.At(a, i); b.ColumnName(c) {
		case "id":
			if r.id = v.Int; v.Bytes != "" {
				r.id = must(strconv.ParseInt(strings.TrimPrefix(v.Bytes, keyPrefix), 10, 64))
			}
		case "n":
			r.n = v.Int
		case "note":
			r.note = strings.Clone(v.Bytes)
		case schema.KindColumn:
			r.kind = schema.RowKind(v.Int)
		}
	}
	return r
}

func each(c lsm.Cursor, use func(arrow.RecordBatch)) error {
	defer c.Close()
	for {
		b, err := c.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		use(b)
		b.Release()
	}
}

func (tb *table) collect(c lsm.Cursor) (rows []row) {
	tb.Helper()
	err := each(c, func(b arrow.RecordBatch) {
		for i := range int(b.NumRows()) {
			rows = append(rows, rowAt(b, i))
		}
	})
	if err != nil {
		tb.Fatal(err)
	}
	return rows
}

// scan returns all columns in key order, and the scan's counts.
func (tb *table) scan(where string, sorted bool) ([]row, lsm.ScanCounts) {
	tb.Helper()
	var stats lsm.ScanStats
	o := lsm.ScanOptions{Filter: tb.filter(where), Sorted: sorted, Stats: &stats}
	for i := range tb.schema.Fields {
		o.Columns = slices.Insert(o.Columns, 0, i)
	}
	rows := tb.collect(tb.tree.Scan(tb.Context(), []lsm.Bucket{tb.bucket}, o))
	if !sorted {
		slices.SortFunc(rows, byID)
	}
	return rows, stats.Snapshot()
}

func (tb *table) get(id int64, tail []columns.Row) (row, bool) {
	return live(must(tb.tree.Get(tb.Context(), tb.bucket.Runs, tb.key(id), tail)))
}

func live(found columns.Row) (row, bool) {
	if found.Batch == nil {
		return row{}, false
	}
	r := rowAt(found.Batch, found.Index)
	if r.kind.Retracts() {
		return row{}, false
	}
	r.kind = schema.Insert
	return r, true
}

func byID(a, b row) int { return cmp.Compare(a.id, b.id) }

func (tb *table) expect(what string, got, want []row) {
	tb.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			tb.Fatalf("%s: row %d is %.60v, want %.60v", what, i, fmt.Sprint(got[i]), fmt.Sprint(want[i]))
		}
	}
	if len(got) != len(want) {
		tb.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

// series returns rows with the ids from, from+step, ... below to.
func series(from, to, step, n int64) (rows []row) {
	for id := from; id < to; id += step {
		rows = append(rows, row{id: id, n: n, note: "note " + strconv.FormatInt(id, 36)})
	}
	return rows
}

// overlay returns the result of upserting the lists in turn.
func overlay(lists ...[]row) []row {
	m := model{rows: map[int64]row{}, fold: lastWins}
	m.apply(slices.Concat(lists...))
	return m.matching(func(row) bool { return true })
}
