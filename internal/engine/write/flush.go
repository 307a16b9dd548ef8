package write

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Flush moves all that is acknowledged into a snapshot.
func (t *Table) Flush(ctx context.Context) error {
	v, err := t.Refresh(ctx)
	if err != nil {
		return err
	}
	return t.flushTo(ctx, v.Offset)
}

// flushTo returns once anyone's flush has passed an offset that the view holds.
func (t *Table) flushTo(ctx context.Context, offset int64) error {
	if t.Last().Version.LogOffset >= offset {
		return nil
	}
	if err := t.flushing.Acquire(ctx); err != nil {
		return err
	}
	defer t.flushing.Release()
	for {
		v, err := t.Writable(ctx)
		if err != nil || v.Version.LogOffset >= offset {
			return err
		}
		if err := t.flush(ctx, v); err != nil && !errors.Is(err, errOvertaken) {
			return fmt.Errorf("flush %s: %w", t.Name, err)
		}
	}
}

func (t *Table) flush(ctx context.Context, v *view.View) error {
	begun := time.Now()
	files, err := t.writeRuns(ctx, v.Shape, v.Tail.Sort(v.BucketCount), encoders(v.Shape, v.Tail), nextSequence(v.Version, 0))
	if err != nil {
		return err
	}
	_, err = t.Commit(ctx, func(parent *manifest.Version, change *manifest.Change) error {
		if parent.LogOffset != v.Version.LogOffset || upkeep.TooOld(begun) {
			return errOvertaken
		}
		change.Kind, change.Operation, change.Added = manifest.Append, view.OpFlush, files
		change.LogOffset, change.Sources = v.Offset, v.SourcesOver(parent.Sources)
		return checkOnTop(parent, files)
	})
	if err != nil {
		t.Discard(files, err)
		return err
	}
	t.Counters.Flushes.Add(1)
	t.Counters.BytesFlushed.Add(view.Bytes(files))
	t.Keeper.Kick()
	return nil
}
