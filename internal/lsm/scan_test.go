package lsm_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

func TestLiveRowMethods(t *testing.T) {
	base := series(0, 160_000, 1, 1)
	for name, c := range map[string]struct {
		newer []row
		where string
		want  lsm.ScanCounts
	}{
		"disjoint":     {series(160_000, 161_000, 1, 2), "", lsm.ScanCounts{Direct: 2}},
		"large update": {series(0, 160_000, 3, 2), "", lsm.ScanCounts{SortMerges: 1, RowsSuperseded: 53_334}},
		"small update": {series(7, 160_000, 35_000, 2), "", lsm.ScanCounts{HashProbes: 1, RowsSuperseded: 5}},
		"few keys":     {series(0, 160_000, 3, 2), "id < 50", lsm.ScanCounts{FullMerges: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t, config{lsm: lsm.Options{Allocator: memory.DefaultAllocator}})
			tb.flush(base)
			tb.flush(c.newer)
			rows, n := tb.scan(c.where, false)
			want := overlay(base, c.newer)
			if c.where != "" {
				want = want[:50]
			}
			tb.expect("scan", rows, want)
			got := lsm.ScanCounts{Direct: n.Direct, SortMerges: n.SortMerges, HashProbes: n.HashProbes, FullMerges: n.FullMerges, RowsSuperseded: n.RowsSuperseded}
			if got != c.want || n.FilesRead != 2 || n.BytesRead == 0 {
				t.Errorf("counts %+v, want %+v", n, c.want)
			}
		})
	}
}

func TestOneBucketOverManyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	base := series(0, 250_000, 1, 1)
	for _, newer := range [][]row{series(0, 250_000, 5, 2), series(3, 250_000, 9000, 2)} {
		tb := newTable(t, config{})
		tb.flush(base)
		tb.flush(newer)
		want := slices.Clone(base)
		for _, r := range newer {
			want[r.id] = r
		}
		rows, _ := tb.scan("", false)
		tb.expect("keys first", rows, want)
		tb.compact(2)
		rows, _ = tb.scan("", true)
		tb.expect("sorted", rows, want)
		abandoned := tb.tree.Scan(t.Context(), []lsm.Bucket{tb.bucket}, lsm.ScanOptions{Sorted: true})
		must(abandoned.Next()).Release()
		abandoned.Close()
	}
}

func TestSkippedFileStillHidesOlderRows(t *testing.T) {
	tb := newTable(t, config{})
	tb.flush(series(0, 100, 1, 7)) // hides nothing
	tb.flush(series(0, 100, 1, 1))
	tb.flush(series(0, 100, 2, 9))
	tb.flush(series(500, 600, 1, 1))
	rows, n := tb.scan("n = 1 AND id < 200", false)
	tb.expect("scan", rows, series(1, 100, 2, 1))
	if n.Files != 4 || n.FilesRead != 1 || n.FilesSkippedByKey != 1 || n.FilesSkippedByValue != 2 || n.FilesKeysOnly != 1 {
		t.Errorf("counts %+v", n)
	}
}

// expectEverywhere checks every way of reading, before and after a full compaction.
func (tb *table) expectEverywhere(want []row, ids int64) {
	tb.Helper()
	for range 2 {
		for _, sorted := range []bool{false, true} {
			rows, _ := tb.scan("", sorted)
			tb.expect(fmt.Sprint("sorted ", sorted), rows, want)
		}
		var found []row
		for id := range ids {
			if r, ok := tb.get(id, nil); ok {
				found = append(found, r)
			}
		}
		tb.expect("Get", found, want)
		tb.compact(len(tb.bucket.Runs))
	}
}

func TestSequenceNumbersOutrankRunOrder(t *testing.T) {
	tb := newTable(t, config{})
	first, second, third := series(0, 900, 2, 1), series(0, 900, 3, 2), series(0, 900, 5, 3)
	tb.flush(first)
	tb.flush(second)
	tb.flush(third)
	// Merging the first with the third leaves a run both older and newer than the second.
	runs := tb.bucket.Runs
	runs[1], runs[2] = runs[2], runs[1]
	tb.compact(2)
	tb.expectEverywhere(overlay(first, second, third), 900)
}

func TestFilesOfOlderSchemas(t *testing.T) {
	tb := openTable(t, config{}, schema.Definition{
		Columns: must(schema.ParseColumns("amount INT, note STRING, id BIGINT")), PrimaryKey: []string{"id"},
	})
	old, _, err := array.RecordFromJSON(memory.NewGoAllocator(), tb.schema.Changes(), strings.NewReader(`[
		{"id":1,"amount":10,"note":"dropped","_op":0}, {"id":2,"amount":20,"note":"dropped","_op":0},
		{"id":3,"amount":30,"note":"dropped","_op":0}, {"id":4,"amount":40,"note":"dropped","_op":3}]`))
	if err != nil {
		t.Fatal(err)
	}
	tb.flushBatch(old)
	if r, _ := tb.get(1, nil); r.note != "dropped" { // also caches a block in the old schema
		t.Fatalf("got %v", r)
	}
	tb.use(must(tb.schema.Apply(
		schema.RenameColumn("amount", "n"), schema.WidenColumn("n", must(schema.ParseType("BIGINT"))),
		schema.DropColumn("note"), schema.AddColumn("note", must(schema.ParseType("STRING"))), schema.MoveColumn("id", ""),
	)))
	tb.flush([]row{{id: 2, n: 1 << 40, note: "new"}})
	want := []row{{id: 1, n: 10}, {id: 2, n: 1 << 40, note: "new"}, {id: 3, n: 30}}
	for where, want := range map[string][]row{
		"n >= 20": want[1:], "id = 3": want[2:], "note = 'dropped'": nil, "note IS NULL AND n < 30": want[:1],
	} {
		for _, sorted := range []bool{false, true} {
			rows, _ := tb.scan(where, sorted)
			tb.expect(where, rows, want)
		}
	}
	tb.expectEverywhere(want, 5)
}

func TestSortedAcrossPartitions(t *testing.T) {
	for _, c := range []struct {
		key    []string
		budget int64
		spills bool
	}{
		{[]string{"id", "n"}, 1 << 30, false},
		{[]string{"id", "n"}, 100 << 10, true},
		{[]string{"n", "id"}, 2 << 20, false},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			temp := t.TempDir()
			t.Setenv("TMPDIR", temp)
			tb := openTable(t, config{lsm: lsm.Options{MemoryBudget: c.budget}}, schema.Definition{
				Columns: must(schema.ParseColumns("id BIGINT, n BIGINT, note STRING")), PrimaryKey: c.key, PartitionBy: []string{"n"}, Buckets: 3,
			})
			var want []row
			for n := range int64(30) {
				want = append(want, series(n, 2000, 7, 50*n-700)...)
			}
			var buckets []lsm.Bucket
			for _, run := range tb.memtable(tb.batch(want)).Sort(func(string) int { return 3 }) {
				files := must(tb.tree.Flush(t.Context(), run, 1))
				buckets = append(buckets, lsm.Bucket{Partition: run.Partition, ID: run.Bucket, Runs: []manifest.Run{{Files: files}}})
			}
			if c.key[0] == "id" {
				slices.SortStableFunc(want, byID)
			}
			var stats lsm.ScanStats
			o := lsm.ScanOptions{Columns: []int{0, 1, 2}, Sorted: true, Stats: &stats}
			tb.expect("scan", tb.collect(tb.tree.Scan(t.Context(), buckets, o)), want)
			if spilled := stats.Snapshot().BytesSpilled; (spilled > 0) != c.spills {
				t.Errorf("spilled %d bytes", spilled)
			}
			abandoned := tb.tree.Scan(t.Context(), buckets, o)
			must(abandoned.Next()).Release()
			abandoned.Close()
			if left := must(os.ReadDir(temp)); len(left) > 0 {
				t.Errorf("temporary files left: %v", left)
			}
		})
	}
}

func TestStoppingEarlyFreesEverything(t *testing.T) {
	tb := newTable(t, config{lsm: lsm.Options{TargetFileSize: 32 << 10}})
	tb.flush(series(0, 200_000, 1, 1))
	tb.flush(series(0, 200_000, 3, 2))
	before := runtime.NumGoroutine()
	for _, sorted := range []bool{false, true} {
		for _, want := range []error{errs.Closed, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			c := tb.tree.Scan(ctx, []lsm.Bucket{tb.bucket}, lsm.ScanOptions{Columns: []int{0, 2}, Sorted: sorted})
			must(c.Next()).Release()
			if errors.Is(want, errs.Closed) {
				c.Close()
			}
			cancel()
			if _, err := c.Next(); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			c.Close()
			tb.options.Allocator.(*memory.CheckedAllocator).AssertSize(t, 0)
		}
	}
	for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > before; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, %d before", runtime.NumGoroutine(), before)
		}
	}
}

func TestMissingFileFailsEveryRead(t *testing.T) {
	tb := newTable(t, config{lsm: lsm.Options{TargetFileSize: 8 << 10}})
	tb.flush(series(0, 20_000, 1, 1))
	tb.flush(series(0, 20_000, 3, 2))
	files := tb.bucket.Runs[1].Files
	lost := files[len(files)-1]
	if err := tb.dir.Delete(t.Context(), lost.Path); err != nil {
		t.Fatal(err)
	}
	stored := len(must(tb.dir.List(t.Context(), path.Dir(lost.Path))))
	scan := func(sorted bool) error {
		return each(tb.tree.Scan(t.Context(), []lsm.Bucket{tb.bucket}, lsm.ScanOptions{Sorted: sorted}), func(arrow.RecordBatch) {})
	}
	_, getErr := tb.tree.Get(t.Context(), tb.bucket.Runs, tb.key(19_999), nil)
	_, rewriteErr := tb.tree.Rewrite(t.Context(), tb.bucket, 1, true)
	for i, err := range []error{scan(false), scan(true), getErr, rewriteErr} {
		if !errors.Is(err, errs.Corrupt) || !strings.Contains(err.Error(), lost.Name) {
			t.Errorf("read %d: %v", i, err)
		}
	}
	if now := len(must(tb.dir.List(t.Context(), path.Dir(lost.Path)))); now != stored {
		t.Errorf("the failed rewrite left %d files", now-stored)
	}
}

func TestDeletionVectorsMaskRowsEverywhere(t *testing.T) {
	for _, step := range []int64{2, 100} { // a sort-merge, and a hash probe
		tb := newTable(t, config{})
		var visible []row
		for _, rows := range [][]row{series(0, 9000, 1, 1), series(0, 9000, step, 2), series(9000, 9100, 1, 3)} {
			tb.flush(rows)
			masked := roaring.New()
			for i, r := range rows {
				if i%7 == 3 {
					masked.AddInt(i)
				} else {
					visible = append(visible, r)
				}
			}
			if err := tb.files.Mask(t.Context(), tb.bucket.Runs[0].Files[0], masked); err != nil {
				t.Fatal(err)
			}
		}
		tb.expectEverywhere(overlay(visible), 9100)
	}
}
