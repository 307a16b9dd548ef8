package upkeep

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Each of updateCommits commits draws one in updateShare of the keys.
const updateCommits, updateShare = 100, 20

func keyCount(c harness.Config) int { return c.Rows / 10 }

func runAmplification(ctx context.Context, r *harness.Run) error {
	r.Printf("\n%d rows, then %d commits of %d random updates; counted once.\n", keyCount(r.Config), updateCommits, keyCount(r.Config)/updateShare)
	_, want, err := r.Prepare(ctx, amplificationExpected)
	if err != nil {
		return err
	}
	table := [][]string{{"Option", "Write", "Read, mean", "Read, worst", "Space, mean", "Space, worst"}}
	for _, option := range [][2]string{
		{"tablestore.profile", "write"}, {"tablestore.profile", "balanced"}, {"tablestore.profile", "read"}, {"full-compaction.delta-commits", "1"},
	} {
		j, err := r.NewJob()
		if err != nil {
			return err
		}
		j.Args[option[0]] = option[1]
		got, err := amplificationUpdates(ctx, j)
		if err != nil {
			return err
		}
		row := []string{option[0] + "=" + option[1]}
		if got.Checksum != want.Checksum {
			return fmt.Errorf("%s: wrong result: got %+v, want %+v", row[0], got.Checksum, want.Checksum)
		}
		for _, name := range []string{"write", "runs", "most runs", "space", "most space"} {
			row = append(row, fmt.Sprintf("%.2f", got.Figures[name]))
		}
		table = append(table, row)
	}
	r.Table(table...)
	return nil
}

// updates yields the rows of one commit, or for commit 0 the initial load.
func updates(keys, commit int) iter.Seq[workload.Row] {
	if commit == 0 {
		return workload.Distinct(keys)
	}
	return func(yield func(workload.Row) bool) {
		for i := range keys / updateShare {
			key := workload.Mix(uint64(commit)<<32|uint64(i)) % uint64(keys)
			if !yield(workload.Row{Key: uint32(key), Version: uint32(commit)}) {
				return
			}
		}
	}
}

var amplificationExpected = harness.Task("amplification-expected", func(_ context.Context, j *harness.Job, r *harness.Result) error {
	latest := make([]workload.Row, keyCount(j.Config))
	for n := range updateCommits + 1 {
		for row := range updates(len(latest), n) {
			latest[row.Key] = row
		}
	}
	r.Checksum = j.Data().Checksum(slices.Values(latest))
	return nil
})

var amplificationUpdates = harness.Task("amplification-updates", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	if err := j.CreateTable(ctx, j.Args); err != nil {
		return err
	}
	store, err := blob.Open(ctx, j.Warehouse)
	if err != nil {
		return err
	}
	err = j.WithTable(ctx, func(table *tablestore.Table) (err error) {
		r.Figures, err = amplify(ctx, j, table, manifest.Open(store.Sub(j.Database+".db/t")))
		return err
	})
	return errors.Join(err, store.Close(), j.Scan(ctx, r.Checksum.Add))
})

func amplify(ctx context.Context, j *harness.Job, table *tablestore.Table, meta *manifest.Store) (map[string]float64, error) {
	figures := map[string]float64{}
	var loaded admin.Metrics
	var loadedBytes float64
	for n := range updateCommits + 1 {
		if err := harness.Commit(ctx, table, j.Data().Batches(updates(keyCount(j.Config), n), 1000)); err != nil {
			return nil, err
		}
		// Waiting for compaction makes the figures independent of the machine.
		if err := admin.Compact(ctx, table, admin.CompactOptions{Full: n == 0}); err != nil {
			return nil, err
		}
		version, err := meta.Latest(ctx, nil)
		if err != nil {
			return nil, err
		}
		runs, bytes := version.Partitions()[0].Buckets[0].Runs, 0.0
		for _, run := range runs {
			bytes += float64(run.Size)
		}
		if n == 0 {
			loaded, loadedBytes = admin.MetricsOf(table), bytes
			continue
		}
		for name, value := range map[string]float64{"runs": float64(len(runs)), "space": bytes / loadedBytes} {
			figures[name] += value / updateCommits
			figures["most "+name] = max(figures["most "+name], value)
		}
	}
	now := admin.MetricsOf(table)
	figures["write"] = 1 + float64(now.BytesCompacted-loaded.BytesCompacted)/float64(now.BytesFlushed-loaded.BytesFlushed)
	return figures, nil
}
