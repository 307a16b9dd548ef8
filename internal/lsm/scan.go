package lsm

import (
	"context"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/manifest"
)

// workerBytes is about what one scan worker holds: pages, batches and a share of the key phase.
const workerBytes = 8 << 20

// ScanOptions selects what a scan returns.
type ScanOptions struct {
	Columns []int          // table columns, in any order; none to count rows
	Filter  *filter.Filter // bound to the Tree's schema; may be nil
	Sorted  bool           // by primary key in its declared order, across buckets and partitions
	Stats   *ScanStats     // may be nil

	Allocator memory.Allocator // if nil, the Tree's
}

// Scan streams the live rows of the buckets. Unless sorted, they come in no
// particular order. Work starts with the first call of Next.
func (t *Tree) Scan(ctx context.Context, buckets []Bucket, o ScanOptions) Cursor {
	if o.Allocator != nil {
		own := *t
		own.mem, t = o.Allocator, &own
	}
	s := t.newScan(o)
	s.perBucket = s.workers / max(len(buckets), 1)
	return newCursor(ctx, func(ctx context.Context) source {
		var src source
		if o.Sorted {
			src = s.sorted(ctx, buckets)
		} else {
			src = startPipe(ctx, s.workers, func(ctx context.Context, send func(*chunk) error) error {
				return s.run(ctx, buckets, send)
			})
		}
		return selected(t.mem, src, nil, s.result, t.shapeOf(o.Columns))
	})
}

type scan struct {
	*Tree
	filter    *filter.Filter
	keyFilter *filter.Filter // the part of filter that holds for all versions of a key or for none
	pinned    []string       // the only keys that can match; nil if the filter leaves them open
	stats     *ScanStats
	counts    *ScanCounts // of stats, for naming its fields
	workers   int
	perBucket int // workers for each bucket; 0 if buckets outnumber them

	result *shape // what the caller wants, with the primary key if sorted
	wide   *shape // with all that merging and filtering need
}

func (t *Tree) newScan(o ScanOptions) *scan {
	s := &scan{Tree: t, filter: o.Filter, stats: o.Stats}
	if s.stats == nil {
		s.stats = new(ScanStats)
	}
	s.counts = &s.stats.counts
	result := union(o.Columns)
	if o.Sorted {
		result = union(result, t.primaryKey)
	}
	wide := union(result, t.key, t.fold.Inputs(), t.kindShape.columns)
	if o.Filter != nil {
		s.keyFilter = o.Filter.Only(t.primaryKey)
		s.pinned = t.pinnedKeys(o.Filter)
		wide = union(wide, o.Filter.Columns())
	}
	s.result, s.wide = t.shapeOf(result), t.shapeOf(wide)
	s.workers = runtime.GOMAXPROCS(0)
	if t.files.dir.Remote() {
		s.workers = max(16, 2*s.workers) // they mostly wait
	}
	s.workers = max(1, min(s.workers, int(t.options.MemoryBudget/workerBytes)))
	return s
}

// run scans in three overlapping stages, each with a bounded number of
// goroutines: buckets are cut into sections, sections into independent reads,
// and the reads send rows. A stage that is full holds up the one before it.
func (s *scan) run(ctx context.Context, buckets []Bucket, send func(*chunk) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var planning, masking, reading errgroup.Group
	start := func(stage *errgroup.Group, work func() error) error {
		if ctx.Err() == nil {
			stage.Go(func() error {
				if err := work(); err != nil {
					fail(err)
				}
				return nil
			})
		}
		return ctx.Err()
	}
	submit := func(src source) error { return start(&reading, func() error { return forward(src, send) }) }
	plan := func(b Bucket) error {
		all, err := s.plan(ctx, b)
		for i := 0; i < len(all) && err == nil; i++ {
			err = start(&masking, func() error { return s.divide(ctx, all[i], submit) })
		}
		return err
	}
	stages := []*errgroup.Group{&planning, &masking, &reading}
	for _, stage := range stages {
		stage.SetLimit(s.workers)
	}
	for _, b := range buckets {
		if start(&planning, func() error { return plan(b) }) != nil {
			break
		}
	}
	for _, stage := range stages {
		_ = stage.Wait() // the first failure is the context's cause
	}
	return context.Cause(ctx)
}

// divide submits a section's reads. They hold nothing until they are started.
func (s *scan) divide(ctx context.Context, sec section, submit func(source) error) error {
	if sec.alone() != nil {
		s.stats.add(&s.counts.Direct, 1)
		return (&releaser{scan: s, parts: sec[0], submit: submit}).releaseAll(ctx)
	}
	keysFirst := s.fold.LastWins()
	if keysFirst && s.keyFilter != nil {
		few, err := s.fewKeysMatch(ctx, sec)
		if err != nil {
			return err
		}
		keysFirst = !few
	}
	if keysFirst {
		return s.maskSection(ctx, sec, submit)
	}
	return submit(lazy(func() (source, error) { return s.merged(ctx, sec, merging{}), nil }))
}

// merged reads a section by a k-way merge. Only the key filter may be applied
// before it, since a version that fails the rest still hides older ones.
func (s *scan) merged(ctx context.Context, sec section, o merging) source {
	s.stats.add(&s.counts.FullMerges, 1)
	s.countRead(slices.Concat(sec...)...)
	o.read, o.dropDeletes = read{shape: s.wide, filter: s.keyFilter, counters: &s.stats.reads}, true
	return selected(s.mem, s.mergeSection(ctx, sec, o), s.filter, s.wide, s.result)
}

// liveRows reads the rows [from, to) of a part that are in live, or all of
// them if it is nil, less retractions and what the filter rejects.
func (s *scan) liveRows(ctx context.Context, p *part, from, to int64, live *roaring.Bitmap) (source, error) {
	if p.file == nil {
		src := s.readTail(ctx, p.tail, s.wide, int(from), int(to), tailSequence)
		inserts := mapped{src, func(c *chunk) *chunk { return c.withoutRetractions(s.mem) }}
		return selected(s.mem, inserts, s.filter, s.wide, s.result), nil
	}
	stored, err := s.files.manifests.Schema(ctx, p.file.SchemaID)
	if err == nil && p.file.Retractions != 0 {
		live, err = s.maskRetractions(ctx, p.file, from, to, live)
	}
	if err != nil {
		return nil, err
	}
	r := read{shape: s.result, from: from, to: to, rows: live, filter: s.filter, counters: &s.stats.reads}
	if _, whole := s.pushable(s.filter, stored); whole {
		return s.readFile(ctx, p.file, r)
	}
	r.shape = s.shapeOf(union(s.result.columns, s.filter.Columns()))
	src, err := s.readFile(ctx, p.file, r)
	if err != nil {
		return nil, err
	}
	return selected(s.mem, src, s.filter, r.shape, s.result), nil
}

// maskRetractions removes the retractions among rows [from, to) from live, where nil stands for all.
func (s *scan) maskRetractions(ctx context.Context, f *manifest.File, from, to int64, live *roaring.Bitmap) (*roaring.Bitmap, error) {
	kinds, err := s.readFile(ctx, f, read{shape: s.kindShape, from: from, to: to, unmasked: true, counters: &s.stats.reads})
	if err != nil {
		return nil, err
	}
	var rows []uint32
	err = drain(kinds, func(c *chunk) error {
		for i, kind := range columns.Kinds(c.batch) {
			if retracts(kind) {
				rows = append(rows, uint32(c.position(i)))
			}
		}
		return nil
	})
	if err != nil || len(rows) == 0 {
		return live, err
	}
	if live == nil {
		live = rowRange(from, to)
	}
	live.AndNot(roaring.BitmapOf(rows...))
	return live, nil
}

func (s *scan) countRead(parts ...*part) {
	for _, p := range parts {
		if p.file != nil {
			s.stats.add(&s.counts.FilesRead, 1)
		}
	}
}
