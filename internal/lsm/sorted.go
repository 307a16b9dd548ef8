package lsm

import (
	"context"
	"maps"
	"slices"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
)

const (
	// A reader holds a block of about blockRows rows, up to blockBytes unless one
	// row is larger, several times over: stored, decoded and in batches on their way.
	blockRows, blockBytes, blockCopies = 4096, 1 << 20, 4
	// A reader on an object store also holds what it has fetched ahead.
	readAheadBytes = 8 << 20
	// expansion is a usual ratio of decoded to stored bytes.
	expansion = 3
	// maxSpillFanIn bounds the temporary files that are open at once.
	maxSpillFanIn = 256
)

// A sortedInput is a stream in primary key order that has yet to be opened.
type sortedInput struct {
	open  func() (source, error)
	bytes int64 // held while it is open
}

// sorted merges the buckets. Those that differ in a partition column at the
// front of the primary key are not merged but read one after another.
func (s *scan) sorted(ctx context.Context, buckets []Bucket) source {
	return lazy(func() (source, error) {
		groups, err := s.byLeadingPartition(buckets)
		if err != nil {
			return nil, err
		}
		return chain(len(groups), func(i int) (source, error) { return s.sortGroup(ctx, groups[i]) }), nil
	})
}

func (s *scan) byLeadingPartition(buckets []Bucket) ([][]Bucket, error) {
	partition := schemaops.Indexes(s.schema, s.schema.PartitionBy)
	leading := s.primaryKey
	if n := slices.IndexFunc(leading, func(c int) bool { return !slices.Contains(partition, c) }); n >= 0 {
		leading = leading[:n]
	}
	if len(leading) == 0 {
		return [][]Bucket{buckets}, nil
	}
	byPrefix := map[string][]Bucket{}
	partitionTypes, leadingTypes := s.types(partition), s.types(leading)
	prefix := make([]value.Value, len(leading))
	for _, b := range buckets {
		values, err := binrow.Decode([]byte(b.Partition), partitionTypes)
		if err != nil {
			return nil, err
		}
		for i, c := range leading {
			prefix[i] = values[slices.Index(partition, c)]
		}
		key := string(keys.Append(nil, leadingTypes, prefix))
		byPrefix[key] = append(byPrefix[key], b)
	}
	var groups [][]Bucket
	for _, key := range slices.Sorted(maps.Keys(byPrefix)) {
		groups = append(groups, byPrefix[key])
	}
	return groups, nil
}

// sortGroup merges buckets at once if they fit the memory budget, and
// otherwise in passes through temporary files.
func (s *scan) sortGroup(ctx context.Context, buckets []Bucket) (source, error) {
	key := s.key // shorter, and as good within one partition
	if slices.ContainsFunc(buckets, func(b Bucket) bool { return b.Partition != buckets[0].Partition }) {
		key = s.primaryKey
	}
	budget := s.options.MemoryBudget
	o := merging{serial: len(buckets) >= s.workers, batchBytes: min(max(budget/4/maxSpillFanIn, 4<<10), maxBatchBytes)}
	inputs := make([]sortedInput, len(buckets))
	for i, b := range buckets {
		inputs[i] = sortedInput{
			open:  func() (source, error) { return s.sortBucket(ctx, b, o) },
			bytes: s.readingBytes(b),
		}
	}
	spills := &spills{scan: s, batchBytes: o.batchBytes}
	for n := fitting(inputs, budget); n < len(inputs); n = fitting(inputs, budget) {
		spilled, err := spills.write(s.interleave(ctx, inputs[:n], key))
		if err != nil {
			spills.remove()
			return nil, err
		}
		inputs = append(inputs[n:], spilled)
	}
	return cleanedUp{s.interleave(ctx, inputs, key), spills.remove}, nil
}

// readingBytes estimates the memory that sortBucket holds.
func (s *scan) readingBytes(b Bucket) int64 {
	bytes := int64(len(s.wide.columns)) << 10
	for _, run := range b.Runs {
		var held int64
		for _, f := range run.Files {
			rowBytes := expansion*f.Size/max(f.Rows, 1) + 8*int64(len(s.wide.columns))
			reading := blockCopies * max(rowBytes, min(blockBytes, rowBytes*min(f.Rows, blockRows)))
			if s.files.dir.Remote() {
				reading += min(f.Size, readAheadBytes)
			}
			held = max(held, reading)
		}
		bytes += held
	}
	return bytes
}

// fitting returns how many of the first inputs fit in budget; two always do.
func fitting(inputs []sortedInput, budget int64) int {
	for n, in := range inputs {
		if budget -= in.bytes; budget < 0 && n >= 2 {
			return n
		}
	}
	return len(inputs)
}

// sortBucket reads a bucket's matching rows in key order.
func (s *scan) sortBucket(ctx context.Context, b Bucket, o merging) (source, error) {
	all, err := s.plan(ctx, b)
	if err != nil {
		return nil, err
	}
	return chain(len(all), func(i int) (source, error) {
		p := all[i].alone()
		if p == nil {
			return s.merged(ctx, all[i], o), nil
		}
		s.stats.add(&s.counts.Direct, 1)
		s.countRead(p)
		return s.inOrder(ctx, p, s.perBucket, func(from, to int64) (source, error) { return s.liveRows(ctx, p, from, to, nil) })
	}), nil
}

// interleave merges inputs that have no key in common.
func (s *scan) interleave(ctx context.Context, inputs []sortedInput, key []int) source {
	if len(inputs) == 1 {
		return prefetch(ctx, lazy(inputs[0].open), 1)
	}
	sources := make([]source, len(inputs))
	for i, in := range inputs {
		sources[i] = prefetch(ctx, keyed(lazy(in.open), s.result, key), 0)
	}
	return &mergeSource{merger: newMerger(sources), merging: merging{read: read{shape: s.result}}, mem: s.mem}
}

// cleanedUp runs a function after its source has closed.
type cleanedUp struct {
	source
	cleanUp func()
}

func (c cleanedUp) close() {
	c.source.close()
	c.cleanUp()
}
