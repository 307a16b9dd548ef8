package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
)

// difference emits what turns one view into another with the same tail, in all
// partitions but those to skip. Only keys in the files that one has and the other lacks can differ, so those are
// read and looked up in both.
func (o *output) difference(ctx context.Context, before, after *view.View, skip map[string]bool) error {
	var partitions []*manifest.Partition
	for _, p := range before.Version.Partitions() {
		if after.Version.Partition(p.Key) == nil {
			partitions = append(partitions, p)
		}
	}
	for _, p := range append(partitions, after.Version.Partitions()...) {
		was, is := before.Version.Partition(p.Key), after.Version.Partition(p.Key)
		if was == is || skip[p.Key] || !after.MayMatch(o.selection.Filter, p.Values) {
			continue
		}
		removed, added := filesOnlyIn(p.Key, was, is), filesOnlyIn(p.Key, is, was)
		if err := o.compareKeysOf(ctx, before, after, removed, added); errors.Is(err, errs.Corrupt) {
			return before.Explain(ctx, err) // the removed files are before's, though after reads them
		} else if err != nil {
			return err
		}
		if err := o.compareKeysOf(ctx, before, after, added, nil); err != nil {
			return err
		}
	}
	return nil
}

// filesOnlyIn returns p without the files that other has in the same state.
func filesOnlyIn(key string, p, other *manifest.Partition) *manifest.Partition {
	only := &manifest.Partition{Key: key, TotalBuckets: 1}
	if p == nil {
		return only
	}
	only.TotalBuckets = p.TotalBuckets
	shared := map[string]*manifest.File{}
	for _, file := range view.Files(other) {
		shared[file.Name] = file
	}
	for _, bucket := range p.Buckets {
		var runs []manifest.Run
		for _, run := range bucket.Runs {
			run.Files = slices.DeleteFunc(slices.Clone(run.Files), func(f *manifest.File) bool {
				twin := shared[f.Name]
				return twin != nil && (f.Deletions == twin.Deletions || f.Deletions != nil && twin.Deletions != nil && *f.Deletions == *twin.Deletions)
			})
			if len(run.Files) > 0 {
				runs = append(runs, run)
			}
		}
		if len(runs) > 0 {
			only.Buckets = append(only.Buckets, &manifest.Bucket{ID: bucket.ID, Runs: runs})
		}
	}
	return only
}

// compareKeysOf emits the changes of the keys that are in files but not in except.
func (o *output) compareKeysOf(ctx context.Context, before, after *view.View, files, except *manifest.Partition) error {
	for _, bucket := range files.Buckets {
		for batch, err := range after.Records(ctx, lsm.Bucket{Partition: files.Key, ID: bucket.ID, TotalBuckets: files.TotalBuckets, Runs: bucket.Runs}) {
			if err == nil {
				err = o.compareKeys(ctx, before, after, batch, except)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) compareKeys(ctx context.Context, before, after *view.View, batch arrow.RecordBatch, except *manifest.Partition) error {
	probe, err := after.NewProbe(batch)
	if err != nil {
		return err
	}
	if except != nil {
		var covered []columns.Row
		if covered, err = after.ProbeFiles(ctx, except, probe); err != nil {
			return err
		}
		probe.Partitions[except.Key] = slices.DeleteFunc(probe.Partitions[except.Key], func(row int32) bool { return covered[row].Batch != nil })
	}
	was, err := before.Probe(ctx, probe)
	if err != nil {
		return err
	}
	is, err := after.Probe(ctx, probe)
	if err != nil {
		return err
	}
	return o.pairs(was, is, true)
}
