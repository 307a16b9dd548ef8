package view

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/manifest"
)

// The operations that our snapshots name.
const (
	OpFlush          = "flush"
	OpTransaction    = "transaction"
	OpOverwrite      = "overwrite"
	OpDelete         = "delete"
	OpRollback       = "rollback"
	OpRescale        = "rescale"
	OpAlter          = "alter"
	OpCompaction     = "compaction"
	OpFullCompaction = "full-compaction"
)

// Rearranges reports whether a snapshot only moves rows, from the log to files
// or between files, so that the table's content is the same before and after.
func Rearranges(s *manifest.Snapshot) bool {
	return s.Operation == OpFlush || s.Operation == OpAlter || s.Kind == manifest.Compact || s.Kind == "ANALYZE"
}

// Commit commits a change on top of the latest snapshot. build completes it for
// a given parent, or refuses that parent; it runs again after each lost race.
// The change comes to build with the parent's log offset and source positions.
func (t *Table) Commit(ctx context.Context, build func(parent *manifest.Version, change *manifest.Change) error) (*manifest.Version, error) {
	if err := t.committing.Acquire(ctx); err != nil {
		return nil, err
	}
	defer t.committing.Release()
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		if err := t.refreshSnapshot(ctx); err != nil {
			return nil, err
		}
		v := t.Last()
		if v.Unwritable != nil {
			return nil, v.Unwritable
		}
		change := manifest.Change{User: "tablestore", Schema: v.Schema, LogOffset: v.Version.LogOffset, Sources: v.Version.Sources}
		if err := build(v.Version, &change); err != nil {
			return nil, err
		}
		version, err := t.Meta.Commit(ctx, v.Version, change)
		if err == nil {
			t.advance(version)
			t.files.Forget(change.Removed) // or their blocks would fill the cache
		}
		if !errors.Is(err, manifest.ErrRaced) {
			return version, err
		}
		if err := Sleep(ctx, rand.N(pause)); err != nil {
			return nil, err
		}
	}
}

// Discard deletes files that were written for a commit that failed with cause.
// If that commit may have happened, it deletes nothing. What it cannot delete
// is an orphan.
func (t *Table) Discard(files []*manifest.File, cause error) {
	if errors.Is(cause, blob.ErrUnclear) {
		return
	}
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	t.files.Forget(files)
	for _, file := range files {
		if err := t.Dir.Delete(ctx, file.Path); err != nil {
			t.Logger.Warn("left unused files behind", "error", err)
			return
		}
	}
}

// Sleep pauses, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Bytes returns the total size of files.
func Bytes(files []*manifest.File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}

// Files returns the files of a partition, which may be nil.
func Files(p *manifest.Partition) (files []*manifest.File) {
	if p == nil {
		return nil
	}
	for _, bucket := range p.Buckets {
		for _, run := range bucket.Runs {
			files = append(files, run.Files...)
		}
	}
	return files
}
