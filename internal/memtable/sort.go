package memtable

import (
	"cmp"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
)

// Run is the changes to one bucket.
type Run struct {
	Partition            string
	Bucket, TotalBuckets int
	// Batches are those of the memtable that hold a row of this bucket.
	Batches []arrow.RecordBatch
	// Refs lists the rows by key, then by arrival. Order sets it.
	Refs []columns.Ref
	// Ends holds the end in Refs of each distinct key. Order sets it.
	Ends []int32

	order  sync.Once
	size   int
	keys   *keys.Keys // of the whole memtable
	rows   []int32    // positions in keys
	tags   []int32    // for each of rows, its place in Batches
	starts []int32    // for each of Batches, the position in keys of its first row
}

// Rows returns the number of changes. It needs no Order.
func (r *Run) Rows() int { return r.size }

// Order sorts the run, once. Runs may be ordered in parallel.
func (r *Run) Order() {
	r.order.Do(func() {
		if r.keys == nil {
			return
		}
		r.Ends = r.keys.Sort(r.rows, r.tags)
		r.Refs = make([]columns.Ref, len(r.rows))
		for i, batch := range r.tags {
			r.Refs[i] = columns.Ref{Batch: batch, Row: r.rows[i] - r.starts[batch]}
		}
		r.keys, r.rows, r.tags, r.starts = nil, nil, nil, nil
	})
}

// Sort divides the rows into a Run for each bucket that has any, listed by
// partition key and bucket. It asks buckets once for each partition's bucket
// count, and leaves the partition out unless that is positive.
func (m Memtable) Sort(buckets func(partition string) int) []*Run {
	if m.Rows() == 0 {
		return nil
	}
	r := router{layout: m.shared.layout, buckets: buckets, numbers: map[[2]int32]int32{}}
	routes := make([]int32, 0, m.Rows())
	for _, b := range m.batches {
		routes = r.appendRoutes(routes, b)
	}
	if len(r.runs) == 0 {
		return nil
	}
	m.fill(r.runs, routes)
	slices.SortFunc(r.runs, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Bucket, b.Bucket))
	})
	return r.runs
}

// fill gives each row to the run that routes names for it.
func (m Memtable) fill(runs []*Run, routes []int32) {
	all := m.encodeKeys()
	for _, r := range runs {
		batches := min(r.size, len(m.batches))
		r.keys, r.rows, r.tags = all, make([]int32, 0, r.size), make([]int32, 0, r.size)
		r.Batches, r.starts = make([]arrow.RecordBatch, 0, batches), make([]int32, 0, batches)
	}
	start := int32(0)
	for _, b := range m.batches {
		end := start + int32(b.NumRows())
		for row := start; row < end; row++ {
			if routes[row] == skipped {
				continue
			}
			r := runs[routes[row]]
			if n := len(r.starts); n == 0 || r.starts[n-1] != start {
				r.Batches, r.starts = append(r.Batches, b), append(r.starts, start)
			}
			r.rows, r.tags = append(r.rows, row), append(r.tags, int32(len(r.starts)-1))
		}
		start = end
	}
}

func (m Memtable) encodeKeys() *keys.Keys {
	var all keys.Keys
	var arrays []arrow.Array
	for i, b := range m.batches {
		arrays = pick(arrays, b, m.shared.layout.Key)
		all.Extend(arrays)
		if i == 0 {
			all.Grow(m.Rows() - all.Len())
		}
	}
	return &all
}
