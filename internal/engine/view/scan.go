package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/value"
)

// maxPinnedKeys bounds the bucket keys that are hashed to prune buckets.
const maxPinnedKeys = 1024

// Batches is a sequence whose batches are borrowed for one iteration.
type Batches = iter.Seq2[arrow.RecordBatch, error]

// Scan yields the selected live rows.
func (v *View) Scan(ctx context.Context, s Selection, sorted bool, stats *lsm.ScanStats) Batches {
	options := lsm.ScanOptions{Columns: s.Columns, Filter: s.Filter, Sorted: sorted, Stats: stats, Allocator: v.table.Allocator}
	if s.Reuse {
		options.Allocator = v.table.FileAllocator
	}
	return v.drain(ctx, func() lsm.Cursor {
		return v.Tree.Scan(ctx, v.prune(s.Filter, cmp.Or(stats, new(lsm.ScanStats))), options)
	})
}

// Records yields a bucket's merged records in key order, delete markers too.
func (v *View) Records(ctx context.Context, bucket lsm.Bucket) Batches {
	return v.drain(ctx, func() lsm.Cursor { return v.Tree.Merge(ctx, bucket, true) })
}

func (v *View) drain(ctx context.Context, open func() lsm.Cursor) Batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		cursor := open()
		defer cursor.Close()
		for {
			batch, err := cursor.Next()
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(nil, v.Explain(ctx, err))
				return
			}
			more := yield(batch, nil)
			batch.Release()
			if !more {
				return
			}
		}
	}
}

// Explain tells a file that expiry took from under a slow reader from a lost one.
func (v *View) Explain(ctx context.Context, err error) error {
	if v.Version.ID == 0 {
		return err
	}
	earliest, doubt := int64(0), ctx.Err()
	if doubt == nil {
		earliest, _, doubt = v.table.Meta.Range(ctx)
	}
	switch {
	case doubt == nil && earliest > v.Version.ID:
		return errs.Newf(errs.Expired, "%s: snapshot %d expired while it was being read (%v)", v.table.Name, v.Version.ID, err)
	case doubt != nil && !errors.Is(doubt, errs.Corrupt) && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: a file is gone, perhaps by expiry (%s): %w", v.table.Name, err.Error(), doubt)
	}
	return err
}

// Expired reports whether the view's snapshot is known to have expired.
func (v *View) Expired(ctx context.Context) bool {
	earliest, _, err := v.table.Meta.Range(ctx)
	return err == nil && earliest > v.Version.ID
}

// Reader is Scan as an Arrow record reader.
func (v *View) Reader(ctx context.Context, s Selection, sorted bool, stats *lsm.ScanStats) array.RecordReader {
	return array.ReaderFromIter(s.Schema, func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range v.Scan(ctx, s, sorted, stats) {
			if err == nil {
				batch.Retain() // the reader releases what it is given
			}
			if !yield(batch, err) {
				return
			}
		}
	})
}

// Buckets returns the buckets, of the snapshot or the tail, in which a filter
// may match, in partition order. The filter may be nil.
func (v *View) Buckets(f *filter.Filter) []lsm.Bucket { return v.prune(f, new(lsm.ScanStats)) }

func (v *View) prune(f *filter.Filter, stats *lsm.ScanStats) []lsm.Bucket {
	hashes := v.pinnedHashes(f)
	wanted := func(bucket, count int) bool {
		return hashes == nil || slices.ContainsFunc(hashes, func(hash int32) bool { return binrow.Bucket(hash, count) == bucket })
	}
	type place struct {
		partition string
		bucket    int
	}
	var buckets []lsm.Bucket
	places, values := map[place]int{}, map[string][]value.Value{}
	for _, p := range v.Version.Partitions() {
		if !v.MayMatch(f, p.Values) {
			stats.CountSkipped(1, 0)
			continue
		}
		values[p.Key] = p.Values
		for _, b := range p.Buckets {
			if wanted(b.ID, p.TotalBuckets) {
				places[place{p.Key, b.ID}] = len(buckets)
				buckets = append(buckets, lsm.Bucket{Partition: p.Key, ID: b.ID, TotalBuckets: p.TotalBuckets, Runs: b.Runs})
			} else {
				stats.CountSkipped(0, 1)
			}
		}
	}
	stored := len(buckets)
	for _, run := range v.Tail.Sort(func(partition string) int {
		values[partition], _ = v.PartitionValues(partition) // the memtable has just encoded it
		if !v.MayMatch(f, values[partition]) {
			return 0
		}
		return v.BucketCount(partition)
	}) {
		if i, ok := places[place{run.Partition, run.Bucket}]; ok {
			buckets[i].Tail = run
		} else if wanted(run.Bucket, run.TotalBuckets) {
			buckets = append(buckets, lsm.Bucket{Partition: run.Partition, ID: run.Bucket, TotalBuckets: run.TotalBuckets, Tail: run})
		}
	}
	if len(buckets) > stored {
		slices.SortFunc(buckets, func(a, b lsm.Bucket) int {
			return cmp.Or(v.comparePartitions(values[a.Partition], values[b.Partition]), cmp.Compare(a.ID, b.ID))
		})
	}
	return buckets
}

func (s *Shape) comparePartitions(a, b []value.Value) int {
	for i, t := range s.partition.types {
		if order := value.Compare(t, a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// MayMatch reports whether a filter may match a row of a partition.
func (s *Shape) MayMatch(f *filter.Filter, partition []value.Value) bool {
	return f == nil || f.MayMatch(func(column int) (value.Stats, bool) {
		i := slices.Index(s.Layout.Partition, column)
		if i < 0 {
			return value.Stats{}, false
		}
		if !partition[i].Valid {
			return value.Stats{Nulls: 1, Rows: 1}, true
		}
		return value.Stats{Min: partition[i], Max: partition[i], Rows: 1}, true
	})
}

// pinnedHashes returns the hashes of the bucket keys that a filter allows, or
// nil if it does not pin them down.
func (s *Shape) pinnedHashes(f *filter.Filter) []int32 {
	if f == nil || !s.hashed {
		return nil
	}
	rows, pinned := f.Tuples(s.Layout.BucketKey, maxPinnedKeys)
	if !pinned {
		return nil
	}
	hashes := make([]int32, len(rows))
	for i, row := range rows {
		hashes[i] = binrow.Hash(s.bucketKey.types, row)
	}
	return hashes
}
