// Package memtable holds the changes that are in a table's log but not yet in
// its files, as the Arrow batches in which they arrived.
//
// A Memtable is an immutable value: a window on storage that only grows. Any
// number of goroutines may read windows, old or new, while another appends.
// Rows are never copied; the hash index and the sort order point into the
// batches, and are built only when asked for.
package memtable

import (
	"slices"
	"sort"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
)

// rowOverhead is about what the index and a sort take per row, key bytes aside.
const rowOverhead = 96

// Memtable is a sequence of change batches, oldest first.
type Memtable struct {
	batches []arrow.RecordBatch
	ends    []int64
	totals  []total // of each batch and all before it
	shared  *shared
}

type total struct{ rows, bytes int64 }

// shared belongs to all the windows that are prefixes of one sequence.
type shared struct {
	layout keys.Layout
	length atomic.Int64 // of the longest window, which alone may append in place
	index  index
}

// New returns an empty memtable whose rows are placed by l.
func New(l keys.Layout) Memtable { return Memtable{shared: &shared{layout: l}} }

// Append returns m followed by the change batch b, after which the log is at
// offset end. It does not retain b: the caller keeps it alive.
func (m Memtable) Append(b arrow.RecordBatch, end int64) Memtable {
	n := int64(len(m.batches))
	if !m.shared.length.CompareAndSwap(n, n+1) {
		return m.copyFrom(0).Append(b, end)
	}
	t := m.totalBefore(len(m.batches))
	t.rows += b.NumRows()
	t.bytes += columns.Size(b) + b.NumRows()*rowOverhead
	for _, c := range m.shared.layout.Key {
		t.bytes += 2 * columns.ArraySize(b.Column(c))
	}
	return Memtable{append(m.batches, b), append(m.ends, end), append(m.totals, t), m.shared}
}

// After returns the batches that end after offset. It does not keep the others reachable.
func (m Memtable) After(offset int64) Memtable {
	if n := m.countUntil(offset); n > 0 {
		return m.copyFrom(n)
	}
	return m
}

// Until returns the batches that end at or before offset.
func (m Memtable) Until(offset int64) Memtable {
	n := m.countUntil(offset)
	return Memtable{m.batches[:n], m.ends[:n], m.totals[:n], m.shared}
}

// Batches returns the batches, oldest first. The caller must not change the slice.
func (m Memtable) Batches() []arrow.RecordBatch { return slices.Clip(m.batches) }

// Ends returns the log offset after each batch. The caller must not change the slice.
func (m Memtable) Ends() []int64 { return slices.Clip(m.ends) }

// Rows returns the number of changes.
func (m Memtable) Rows() int { return int(m.totalBefore(len(m.batches)).rows) }

// Size returns the bytes of the batches and of the index and sort that they will need.
func (m Memtable) Size() int64 { return m.totalBefore(len(m.batches)).bytes }

func (m Memtable) countUntil(offset int64) int {
	return sort.Search(len(m.ends), func(i int) bool { return m.ends[i] > offset })
}

func (m Memtable) totalBefore(batch int) total {
	if batch == 0 {
		return total{}
	}
	return m.totals[batch-1]
}

// copyFrom moves the batches from first on to storage of their own.
func (m Memtable) copyFrom(first int) Memtable {
	c := New(m.shared.layout)
	// Appending to nil, unlike slices.Clone, lets go of the old array even if nothing is left.
	c.batches = append(c.batches, m.batches[first:]...)
	c.ends = append(c.ends, m.ends[first:]...)
	dropped := m.totalBefore(first)
	for _, t := range m.totals[first:] {
		c.totals = append(c.totals, total{t.rows - dropped.rows, t.bytes - dropped.bytes})
	}
	c.shared.length.Store(int64(len(c.batches)))
	return c
}

// pick overwrites dst with the given columns of b.
func pick(dst []arrow.Array, b arrow.RecordBatch, numbers []int) []arrow.Array {
	dst = dst[:0]
	for _, c := range numbers {
		dst = append(dst, b.Column(c))
	}
	return dst
}
