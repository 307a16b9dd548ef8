package lsm_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
)

func TestRewriteRollsFilesAndKeepsSequences(t *testing.T) {
	const target = 64 << 10
	tb := newTable(t, config{lsm: lsm.Options{TargetFileSize: target}})
	older, newer := series(0, 150_000, 1, 1), series(0, 50_000, 1, 2)
	tb.flush(older)
	tb.flush(newer)
	tb.compact(2)
	files := tb.bucket.Runs[0].Files
	first, last := files[0], files[len(files)-1]
	if len(files) < 3 || first.MinSequence != 2 || last.MaxSequence != 1 {
		t.Errorf("%d files, with sequences %d first and %d last", len(files), first.MinSequence, last.MaxSequence)
	}
	for i, f := range files {
		if f.Size > 2*target || f.Level != 1 || i > 0 && files[i-1].MaxKey >= f.MinKey {
			t.Errorf("file %d: %d bytes at level %d, from key %x", i, f.Size, f.Level, f.MinKey)
		}
	}
	rows, _ := tb.scan("", false)
	tb.expect("scan", rows, overlay(older, newer))
}

// peakAllocator records the most that was allocated at once.
type peakAllocator struct {
	*memory.CheckedAllocator
	mu   sync.Mutex
	peak int
}

func (p *peakAllocator) Allocate(size int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.peak = max(p.peak, p.CurrentAlloc()+size)
	return p.CheckedAllocator.Allocate(size)
}

func TestRewriteOfHugeRowsHoldsFewOfThem(t *testing.T) {
	const rowBytes, count = 5 << 20, 64
	mem := &peakAllocator{CheckedAllocator: memory.NewCheckedAllocator(memory.NewGoAllocator())}
	tb := newTable(t, config{lsm: lsm.Options{Allocator: mem}})
	note := strings.Repeat("x", rowBytes)
	for first := range int64(2) {
		var batches []arrow.RecordBatch
		shared := tb.batch([]row{{note: note}})
		for id := first; id < count; id += 2 {
			arrays := slices.Clone(tb.batch([]row{{id: id}}).Columns())
			arrays[2] = shared.Column(2)
			batches = append(batches, array.NewRecordBatch(tb.schema.Changes(), arrays, 1))
		}
		files := must(tb.tree.Flush(t.Context(), tb.run(batches...), first))
		tb.bucket.Runs = slices.Insert(tb.bucket.Runs, 0, manifest.Run{Files: files})
	}
	tb.compact(2)
	if got, _ := tb.get(count-1, nil); got.note != note {
		t.Errorf("the last row has %d bytes", len(got.note))
	}
	if mem.peak > count/3*rowBytes {
		t.Errorf("held %d rows of %d at once", mem.peak/rowBytes, count)
	}
	mem.AssertSize(t, 0)
}
