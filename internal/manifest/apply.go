package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

type bucketID struct {
	partition string
	bucket    int
}

// byBucket splits d among the buckets that it touches.
func (d Delta) byBucket() map[bucketID]*Delta {
	parts := map[bucketID]*Delta{}
	part := func(f *File) *Delta {
		id := bucketID{f.Partition, f.Bucket}
		if parts[id] == nil {
			parts[id] = &Delta{}
		}
		return parts[id]
	}
	for _, f := range d.Removed {
		p := part(f)
		p.Removed = append(p.Removed, f)
	}
	for _, f := range d.Added {
		p := part(f)
		p.Added = append(p.Added, f)
	}
	return parts
}

// apply returns v's files after d, and those of v's files that d removed or
// replaced. The caller fills in the rest of the version.
func (v *Version) apply(d Delta) (next *Version, removed []*File) {
	next = &Version{shards: v.shards, rows: v.rows, vectors: v.vectors}
	edited := map[string]*Partition{}
	for id, part := range d.byBucket() {
		p := edited[id.partition]
		if p == nil {
			p = v.Partition(id.partition).clone()
			edited[id.partition] = p
		}
		removed = append(removed, p.edit(id.bucket, part)...)
	}
	for key, p := range edited {
		next.setPartition(v, key, p)
	}
	for i, s := range next.shards {
		if s != v.shards[i] {
			s.summarize()
		}
	}
	next.rows += countRows(d.Added) - countRows(removed)
	return next, removed
}

func countRows(files []*File) (rows int64) {
	for _, f := range files {
		rows += f.Rows
	}
	return rows
}

// setPartition stores p in a shard that v does not share with parent.
func (v *Version) setPartition(parent *Version, key string, p *Partition) {
	i := shardOf(key)
	if old := parent.shards[i]; v.shards[i] == old {
		v.shards[i] = &shard{partitions: map[string]*Partition{}}
		if old != nil {
			v.shards[i].partitions = maps.Clone(old.partitions)
		}
	}
	if len(p.Buckets) == 0 {
		delete(v.shards[i].partitions, key)
	} else {
		v.shards[i].partitions[key] = p
	}
}

func (s *shard) summarize() {
	for _, p := range s.partitions {
		for _, b := range p.Buckets {
			s.maxSequence, s.mostRuns = max(s.maxSequence, b.MaxSequence), max(s.mostRuns, len(b.Runs))
		}
	}
}

func (p *Partition) clone() *Partition {
	if p == nil {
		return &Partition{}
	}
	c := *p
	c.Buckets = slices.Clone(p.Buckets)
	return &c
}

// edit applies d to one bucket of a partition that is not shared yet.
func (p *Partition) edit(id int, d *Delta) (removed []*File) {
	if len(d.Added) > 0 {
		f := d.Added[len(d.Added)-1]
		p.Key, p.Values, p.TotalBuckets, p.place = f.Partition, f.place.values, f.TotalBuckets, f.place
	}
	i, found := p.search(id)
	if !found {
		p.Buckets = slices.Insert(p.Buckets, i, &Bucket{ID: id})
	}
	p.Buckets[i], removed = p.Buckets[i].apply(d)
	if len(p.Buckets[i].Runs) == 0 {
		p.Buckets = slices.Delete(p.Buckets, i, i+1)
	}
	return removed
}

// apply regroups the levels that d touches, and shares the others.
func (b *Bucket) apply(d *Delta) (next *Bucket, removed []*File) {
	touched, gone := map[int]bool{}, map[identity]bool{}
	if len(b.Runs) > 0 { // none has any while a table is being opened
		for _, f := range slices.Concat(d.Removed, d.Added) {
			touched[f.Level], gone[f.identity()] = true, true
		}
	}
	next = &Bucket{ID: b.ID}
	files := slices.Clone(d.Added)
	for _, run := range b.Runs {
		if !touched[run.Level] {
			next.Runs = append(next.Runs, run)
			continue
		}
		for _, f := range run.Files {
			if gone[f.identity()] {
				removed = append(removed, f)
			} else {
				files = append(files, f)
			}
		}
	}
	next.Runs = append(next.Runs, groupRuns(files)...)
	slices.SortStableFunc(next.Runs, func(a, b Run) int { return a.Level - b.Level })
	for _, run := range next.Runs {
		for _, f := range run.Files {
			next.MaxSequence = max(next.MaxSequence, f.MaxSequence)
		}
	}
	return next, removed
}

// groupRuns sorts files and cuts them into runs. Files that overlap never share
// a run, even at a level where they should not exist.
func groupRuns(files []*File) (runs []Run) {
	slices.SortFunc(files, func(a, b *File) int {
		if a.Level != b.Level {
			return a.Level - b.Level
		}
		if a.Level == 0 && (a.MaxSequence != b.MaxSequence || a.MinSequence != b.MinSequence) {
			return cmp.Or(cmp.Compare(b.MaxSequence, a.MaxSequence), cmp.Compare(b.MinSequence, a.MinSequence))
		}
		return cmp.Or(strings.Compare(a.MinKey, b.MinKey), strings.Compare(a.Name, b.Name))
	})
	start, size := 0, int64(0)
	for i, f := range files {
		size += f.Size
		if i+1 == len(files) || !continuesRun(f, files[i+1]) {
			runs = append(runs, Run{Level: f.Level, Files: slices.Clone(files[start : i+1]), Size: size})
			start, size = i+1, 0
		}
	}
	return runs
}

func continuesRun(a, b *File) bool {
	oneSequence := a.MinSequence == a.MaxSequence && b.MinSequence == b.MaxSequence && a.MinSequence == b.MinSequence
	return a.Level == b.Level && a.MaxKey < b.MinKey && (a.Level > 0 || oneSequence)
}
