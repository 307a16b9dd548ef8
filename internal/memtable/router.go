package memtable

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/keys"
)

const (
	skipped = -1 // the route of a row whose partition is left out
	// maxTabledBuckets bounds the memory of a partition that has few rows and very many buckets.
	maxTabledBuckets = 1024
)

// router finds each row's run, and counts the rows of each.
type router struct {
	layout  keys.Layout
	buckets func(partition string) int
	runs    []*Run

	partitions partitions
	totals     []int              // buckets of each partition
	tables     [][]int32          // by partition and bucket, a place in runs plus one
	numbers    map[[2]int32]int32 // the same for the buckets past a table's end
	arrays     []arrow.Array
	hashes     []int32
}

// appendRoutes appends the place in r.runs of each row of b.
func (r *router) appendRoutes(dst []int32, b arrow.RecordBatch) []int32 {
	first := len(dst)
	dst = r.partitions.appendNumbers(dst, b, r.layout.Partition)
	for _, key := range r.partitions.keys[len(r.totals):] {
		total := max(r.buckets(key), 0)
		r.totals, r.tables = append(r.totals, total), append(r.tables, make([]int32, min(total, maxTabledBuckets)))
	}
	r.hashes = r.hashes[:0]
	routes := dst[first:]
	for row, partition := range routes {
		total, bucket := r.totals[partition], 0
		if total == 0 {
			routes[row] = skipped
			continue
		}
		if total > 1 {
			if len(r.hashes) == 0 {
				r.arrays = pick(r.arrays, b, r.layout.BucketKey)
				r.hashes = binrow.HashColumns(r.arrays, r.hashes)
			}
			bucket = binrow.Bucket(r.hashes[row], total)
		}
		routes[row] = r.route(partition, bucket)
		r.runs[routes[row]].size++
	}
	return dst
}

func (r *router) route(partition int32, bucket int) int32 {
	if table := r.tables[partition]; bucket < len(table) {
		if table[bucket] == 0 {
			table[bucket] = r.addRun(partition, bucket)
		}
		return table[bucket] - 1
	}
	key := [2]int32{partition, int32(bucket)}
	if r.numbers[key] == 0 {
		r.numbers[key] = r.addRun(partition, bucket)
	}
	return r.numbers[key] - 1
}

func (r *router) addRun(partition int32, bucket int) int32 {
	r.runs = append(r.runs, &Run{Partition: r.partitions.keys[partition], Bucket: bucket, TotalBuckets: r.totals[partition]})
	return int32(len(r.runs))
}
