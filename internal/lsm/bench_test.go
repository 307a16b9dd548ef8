package lsm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/pool"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const benchRows = 1 << 20

// ordersTable holds benchRows keys in five overlapping runs, and a fifth of
// them have an older version too. The newest four runs have newerRows rows each.
func ordersTable(b *testing.B, newerRows int) *table {
	tb := openTable(b, config{cacheBytes: 1 << 30, dir: must(blob.Open(b.Context(), b.TempDir())), lsm: lsm.Options{Allocator: pool.Allocator()}},
		schema.Definition{
			Columns:    must(schema.ParseColumns("id BIGINT, n BIGINT, item BIGINT, count INT, price DOUBLE, tax DOUBLE, code STRING, note STRING")),
			PrimaryKey: []string{"id"},
		})
	rng := rand.New(rand.NewPCG(1, 0))
	ids := rng.Perm(benchRows)
	updates := benchRows / 5 / 4
	base := benchRows - 4*(newerRows-updates)
	tb.flushBatch(orders(tb, rng, ids[:base]))
	for i := range 4 {
		fresh := ids[base+i*(newerRows-updates):][:newerRows-updates]
		tb.flushBatch(orders(tb, rng, slices.Concat(ids[i*updates:][:updates], fresh)))
	}
	return tb
}

func orders(tb *table, rng *rand.Rand, ids []int) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.NewGoAllocator(), tb.schema.Changes())
	for _, id := range ids {
		for i, v := range []value.Value{
			{Int: 2 * int64(id)}, {Int: rng.Int64N(1e6)}, {Int: rng.Int64N(1e9)}, {Int: rng.Int64N(50)},
			{Float: rng.Float64()}, {Float: rng.Float64()},
			{Bytes: strconv.FormatUint(rng.Uint64(), 16)}, {Bytes: fmt.Sprintf("%x%x", rng.Uint64(), rng.Uint64())}, {},
		} {
			v.Valid = true
			value.Append(b.Field(i), v)
		}
	}
	return b.NewRecordBatch()
}

func BenchmarkRuns(b *testing.B) {
	for _, newerRows := range []int{benchRows / 20, benchRows / 4} {
		tb := ordersTable(b, newerRows)
		b.Run(fmt.Sprint("newer=", newerRows), func(b *testing.B) {
			benchmarkReads(b, tb)
			b.Run("rewrite", func(b *testing.B) {
				for b.Loop() {
					must(tb.tree.Rewrite(b.Context(), tb.bucket, 1, true))
				}
			})
		})
		tb.compact(5)
		b.Run("compacted", func(b *testing.B) { benchmarkReads(b, tb) })
	}
}

func benchmarkReads(b *testing.B, tb *table) {
	all := []int{0, 1, 2, 3, 4, 5, 6, 7}
	scan := func(o lsm.ScanOptions) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				var rows int64
				err := each(tb.tree.Scan(b.Context(), []lsm.Bucket{tb.bucket}, o), func(batch arrow.RecordBatch) { rows += batch.NumRows() })
				if err != nil || rows != benchRows {
					b.Fatal(rows, err)
				}
			}
		}
	}
	get := func(offset int64) func(*testing.B) {
		return func(b *testing.B) {
			ctx, probes := b.Context(), make([][]byte, 1<<14)
			for i := range probes {
				probes[i] = tb.key(2*rand.Int64N(benchRows) + offset)
				must(tb.tree.Get(ctx, tb.bucket.Runs, probes[i], nil))
			}
			for i := 0; b.Loop(); i++ {
				must(tb.tree.Get(ctx, tb.bucket.Runs, probes[i%len(probes)], nil))
			}
		}
	}
	b.Run("scan", scan(lsm.ScanOptions{Columns: all}))
	b.Run("sorted", scan(lsm.ScanOptions{Columns: all, Sorted: true}))
	b.Run("count", scan(lsm.ScanOptions{}))
	b.Run("get", get(0))
	b.Run("absent", get(1))
}
