package survey

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/engine/stream"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
)

// These bound a report, whatever the size of the table.
const (
	defaultBuckets = 12
	maxRuns        = 16
	maxSpans       = 64
	maxCommits     = 300
)

// tree is one bucket with its totals.
type tree struct {
	*manifest.Bucket
	partition *manifest.Partition
	size      inspect.Size
}

// Report describes the table from its metadata and log. It reads no data file.
func Report(ctx context.Context, t *view.Table, where string, buckets int) (*inspect.Report, error) {
	if buckets < 0 {
		return nil, errs.Newf(errs.Invalid, "cannot describe %d buckets", buckets)
	}
	s, err := newScope(ctx, t, where)
	if err != nil {
		return nil, err
	}
	r := &inspect.Report{
		Table: t.Name, Where: where, Time: time.Now().UTC().Truncate(time.Millisecond), Snapshot: s.Version.ID, Sources: s.SourcesOver(s.Version.Sources),
		Levels: []inspect.Level{}, Buckets: []inspect.Bucket{},
	}
	trees := measure(r, s.partitions())
	for _, tree := range trees[:min(len(trees), cmp.Or(buckets, defaultBuckets))] {
		bucket, err := s.describe(tree)
		if err != nil {
			return nil, err
		}
		r.Buckets = append(r.Buckets, bucket)
	}
	if err := s.addHistory(ctx, t.Meta, r); err != nil {
		return nil, err
	}
	if err := addLog(ctx, t, s.View, r); err != nil {
		return nil, err
	}
	if r.Consumers, err = Consumers(ctx, t, s.View, r.Time); err != nil {
		return nil, err
	}
	slices.SortStableFunc(r.Consumers, func(a, b inspect.Consumer) int { return cmp.Compare(b.LagSeconds, a.LagSeconds) })
	r.Advice = advise(r, s, trees)
	return r, nil
}

func add(size *inspect.Size, sign int, files ...*manifest.File) {
	for _, f := range files {
		size.Files += sign
		size.Rows += int64(sign) * f.Rows
		size.Bytes += int64(sign) * f.Size
	}
}

func ratio[N int | int64 | float64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// measure fills in the totals, and returns the buckets, worst first.
func measure(r *inspect.Report, partitions []*manifest.Partition) (trees []tree) {
	levels := map[int]inspect.Size{}
	var runs int
	var largestRuns, ifAllWereLargest int64
	for _, p := range partitions {
		var largestBucket int64
		for _, b := range p.Buckets {
			t, largestRun := tree{Bucket: b, partition: p}, int64(0)
			for _, run := range b.Runs {
				level := levels[run.Level]
				for _, size := range []*inspect.Size{&t.size, &r.Size, &level} {
					add(size, 1, run.Files...)
				}
				levels[run.Level], largestRun = level, max(largestRun, run.Size)
			}
			trees, runs, largestRuns = append(trees, t), runs+len(b.Runs), largestRuns+largestRun
			largestBucket = max(largestBucket, t.size.Bytes)
			r.Amplification.ReadMax = max(r.Amplification.ReadMax, len(b.Runs))
		}
		ifAllWereLargest += largestBucket * int64(max(p.TotalBuckets, len(p.Buckets)))
	}
	for _, level := range slices.Sorted(maps.Keys(levels)) {
		r.Levels = append(r.Levels, inspect.Level{Level: level, Size: levels[level]})
	}
	r.Partitions, r.BucketCount, r.Skew = len(partitions), len(trees), ratio(ifAllWereLargest, r.Bytes)
	r.Amplification.Read, r.Amplification.Space = ratio(runs, len(trees)), ratio(r.Bytes, largestRuns)
	slices.SortStableFunc(trees, func(a, b tree) int {
		return cmp.Or(cmp.Compare(len(b.Runs), len(a.Runs)), cmp.Compare(b.size.Bytes, a.size.Bytes))
	})
	return trees
}

func (s scope) describe(t tree) (b inspect.Bucket, err error) {
	b = inspect.Bucket{Partition: s.PartitionName(t.partition.Values), Bucket: t.ID, Size: t.size, RunCount: len(t.Runs)}
	runs := t.Runs
	if len(runs) > maxRuns {
		runs = slices.Concat(runs[:maxRuns/2], runs[len(runs)-maxRuns/2:])
	}
	spans := func(run manifest.Run) [][]*manifest.File {
		return slices.Collect(slices.Chunk(run.Files, (len(run.Files)+maxSpans-1)/maxSpans))
	}
	var ends []string
	for _, run := range runs {
		for _, files := range spans(run) {
			ends = append(ends, files[0].MinKey, files[len(files)-1].MaxKey)
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	for _, run := range runs {
		described := inspect.Run{Level: run.Level}
		add(&described.Size, 1, run.Files...)
		for _, files := range spans(run) {
			first, last := files[0], files[len(files)-1]
			from, _ := slices.BinarySearch(ends, first.MinKey)
			to, _ := slices.BinarySearch(ends, last.MaxKey)
			span := inspect.Span{From: ratio(from, len(ends)), To: ratio(to+1, len(ends))}
			add(&span.Size, 1, files...)
			if span.MinKey, span.MaxKey, err = s.keyRange(first, last); err != nil {
				return b, err
			}
			described.Spans = append(described.Spans, span)
		}
		b.Runs = append(b.Runs, described)
	}
	first, last := runs[0].Files[0], runs[0].Files[0]
	for _, run := range t.Runs {
		if f := run.Files[0]; f.MinKey < first.MinKey {
			first = f
		}
		if f := run.Files[len(run.Files)-1]; f.MaxKey > last.MaxKey {
			last = f
		}
	}
	b.MinKey, b.MaxKey, err = s.keyRange(first, last)
	return b, err
}

func addLog(ctx context.Context, t *view.Table, v *view.View, r *inspect.Report) error {
	info, err := logstore.Describe(ctx, t.Log)
	if err != nil {
		return err
	}
	r.Log = inspect.Log{
		Backend: info.Backend, Owner: info.Owner, Bytes: info.Bytes, First: info.First, Flushed: v.Version.LogOffset, End: v.Offset,
		UnflushedRows: int64(v.Tail.Rows()), UnflushedBytes: v.Tail.Size(),
	}
	r.Log.UnflushedSeconds, err = frameAge(ctx, t, v.Version.LogOffset, v.Offset, r.Time)
	return err
}

// frameAge returns the age in seconds of the frame at an offset: 0 if there is none.
func frameAge(ctx context.Context, t *view.Table, offset, end int64, now time.Time) (age float64, err error) {
	t.Frames(ctx, offset, end)(func(frame view.Frame, failure error) bool {
		if err = unlessExpired(failure); failure == nil {
			age = max(now.Sub(time.UnixMilli(frame.TimeMillis)).Seconds(), 0)
		}
		return false
	})
	return age, err
}

func unlessExpired(err error) error {
	if errors.Is(err, errs.Expired) {
		return nil
	}
	return err
}

// Consumers tells how far each saved consumer trails a view, in the order of their names.
func Consumers(ctx context.Context, t *view.Table, v *view.View, now time.Time) ([]inspect.Consumer, error) {
	saved, err := t.Meta.Consumers(ctx)
	if err != nil {
		return nil, err
	}
	consumers := []inspect.Consumer{}
	for _, c := range saved {
		next := c.Snapshot // another engine saves the snapshot that it wants next
		consumer := inspect.Consumer{Name: c.Name, Snapshot: c.Snapshot, Saved: c.Updated}
		if offset, ours := stream.SavedOffset(c); ours {
			if consumer.LagSeconds, err = frameAge(ctx, t, offset, v.Offset, now); err != nil {
				return nil, err
			}
			next++
		}
		if next = max(next, 1); next <= v.Version.ID {
			consumer.SnapshotsBehind = v.Version.ID - next + 1
			if snap, err := t.Meta.Snapshot(ctx, next); err == nil {
				consumer.LagSeconds = max(consumer.LagSeconds, now.Sub(snap.Time).Seconds())
			} else if unlessExpired(err) != nil {
				return nil, err
			}
		}
		consumers = append(consumers, consumer)
	}
	return consumers, nil
}
