package manifest

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/tablestore/tablestore/internal/value"
)

// shardCount is how many maps a version's partitions are spread over, so that
// its successor copies only the few that a commit touches.
const shardCount = 128

var shardSeed = maphash.MakeSeed()

// Version is a snapshot with its live files. It is immutable and shares what
// has not changed with its parent. ID 0 is the table before its first commit.
type Version struct {
	Snapshot

	shards    [shardCount]*shard
	rows      int64
	manifests []*manifestFile // the base list, then the delta list
	vectors   map[string]*DeletionVector

	sortOnce sync.Once
	sorted   []*Partition
}

type shard struct {
	partitions  map[string]*Partition
	maxSequence int64
	mostRuns    int
}

// Partition holds the live files of one partition.
type Partition struct {
	Key          string
	Values       []value.Value
	TotalBuckets int       // -1 if buckets are dynamic
	Buckets      []*Bucket // those that hold files, by ID

	place *place
}

// Bucket is one LSM tree.
type Bucket struct {
	ID int
	// Runs are ordered newest first. The sequence numbers of runs that another
	// engine wrote may interleave.
	Runs        []Run
	MaxSequence int64
}

// Run is a set of files with disjoint, ascending key ranges: a whole level, or
// at level 0 the files that share one sequence number.
type Run struct {
	Level int
	Files []*File
	Size  int64
}

func shardOf(key string) uint64 { return maphash.String(shardSeed, key) % shardCount }

// Partition returns the partition with the given key, or nil if it holds no file.
func (v *Version) Partition(key string) *Partition {
	if s := v.shards[shardOf(key)]; s != nil {
		return s.partitions[key]
	}
	return nil
}

// Partitions returns the partitions that hold files, ordered by their values.
// The caller must not change the slice.
func (v *Version) Partitions() []*Partition {
	v.sortOnce.Do(func() { v.sorted = slices.Clip(v.PartitionsWithRuns(1)) })
	return v.sorted
}

// PartitionsWithRuns returns, ordered by their values, the partitions in which
// some bucket has at least so many runs. It is cheap when there are few.
func (v *Version) PartitionsWithRuns(runs int) (found []*Partition) {
	enough := func(b *Bucket) bool { return len(b.Runs) >= runs }
	for _, s := range v.shards {
		if s == nil || s.mostRuns < runs {
			continue
		}
		for _, p := range s.partitions {
			if slices.ContainsFunc(p.Buckets, enough) {
				found = append(found, p)
			}
		}
	}
	slices.SortFunc(found, func(a, b *Partition) int {
		for i, t := range a.place.types {
			if c := value.Compare(t, a.Values[i], b.Values[i]); c != 0 {
				return c
			}
		}
		return 0
	})
	return found
}

// MaxSequence returns the greatest sequence number of any live file, or 0.
func (v *Version) MaxSequence() (sequence int64) {
	for _, s := range v.shards {
		if s != nil {
			sequence = max(sequence, s.maxSequence)
		}
	}
	return sequence
}

// Bucket returns the bucket with the given ID, or nil if it holds no file.
// p may be nil.
func (p *Partition) Bucket(id int) *Bucket {
	if p == nil {
		return nil
	}
	if id >= 0 && id < len(p.Buckets) && p.Buckets[id].ID == id {
		return p.Buckets[id]
	}
	if i, found := p.search(id); found {
		return p.Buckets[i]
	}
	return nil
}

func (p *Partition) search(id int) (int, bool) {
	return slices.BinarySearchFunc(p.Buckets, id, func(b *Bucket, id int) int { return b.ID - id })
}

// files yields every file of the partition.
func (p *Partition) files(yield func(*File) bool) {
	for _, b := range p.Buckets {
		for _, run := range b.Runs {
			for _, f := range run.Files {
				if !yield(f) {
					return
				}
			}
		}
	}
}
