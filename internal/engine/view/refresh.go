package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Refresh returns a view with every write acknowledged, by any process, before
// the call.
func (t *Table) Refresh(ctx context.Context) (*View, error) {
	if t.life.Err() != nil {
		return nil, errs.Newf(errs.Closed, "%s: the table has been dropped, or its warehouse closed", t.Name)
	}
	if err := t.refreshing.Acquire(ctx); err != nil {
		return nil, err
	}
	defer t.refreshing.Release()
	for {
		known := t.Last().Version
		err := t.refresh(ctx)
		if err == nil {
			return t.Last(), nil
		}
		if !errors.Is(err, errs.Expired) {
			return nil, err
		}
		// The log may have been flushed and trimmed since the snapshot was read.
		if stale := t.refreshSnapshot(ctx); stale != nil || t.Last().Version == known {
			return nil, err
		}
	}
}

// refresh reads the log's end before the snapshot, so that the view never has
// a logged write without the transactions that came before it.
func (t *Table) refresh(ctx context.Context) error {
	end, err := t.Log.Bounds(ctx, t.Last().Offset)
	if stale := t.refreshSnapshot(ctx); stale != nil {
		return stale
	}
	if err != nil {
		return err
	}
	for t.Last().Offset < end {
		if at := t.Last().Offset; t.reader == nil || t.readerAt != at {
			t.closeReader()
			t.reader, t.readerAt = t.Log.Open(at), at
		}
		record, err := t.reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = t.Apply(ctx, record)
		}
		if err != nil {
			t.closeReader()
			return err
		}
		t.readerAt = record.Next
	}
	return nil
}

func (t *Table) refreshSnapshot(ctx context.Context) error {
	known := t.Last()
	version, err := t.Meta.Latest(ctx, known.Version)
	// Checked in between, so that nothing of a re-created table enters the view.
	if gone := t.CheckAlive(ctx); gone != nil {
		return gone
	}
	if err != nil {
		return err
	}
	if version != known.Version && (version.ID <= known.Version.ID || version.LogOffset < known.Version.LogOffset) {
		return fmt.Errorf("%s: %w", t.Name, ErrRewound)
	}
	s, err := t.Meta.LatestSchema(ctx, known.Schema)
	if err != nil {
		return err
	}
	return t.update(func(v *View) (*View, error) { return v.WithVersion(version).WithSchema(s) })
}

func (t *Table) closeReader() {
	if t.reader != nil {
		_ = t.reader.Close() // it only read
		t.reader = nil
	}
}

// Apply adds a durable log record to the view, which must hold all before it.
func (t *Table) Apply(ctx context.Context, record logstore.Record) error {
	frame, err := t.Decode(ctx, record)
	if err != nil {
		return err
	}
	return t.update(func(v *View) (*View, error) { return v.WithFrame(frame) })
}

func (t *Table) advance(version *manifest.Version) {
	_ = t.update(func(v *View) (*View, error) { return v.WithVersion(version), nil })
}

// Frames yields the log between two offsets that it is known to reach.
func (t *Table) Frames(ctx context.Context, from, to int64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		if from >= to {
			return
		}
		reader := t.Log.Open(from)
		defer func() { _ = reader.Close() }()
		for at := from; at < to; {
			var frame Frame
			record, err := reader.Next(ctx)
			if errors.Is(err, io.EOF) {
				err = t.ShortLog(at, to)
			} else if err == nil {
				frame, err = t.Decode(ctx, record)
			}
			if !yield(frame, err) || err != nil {
				return
			}
			at = record.Next
		}
	}
}

// ShortLog is the error for a log that ends before an offset that was durable.
func (t *Table) ShortLog(end, want int64) error {
	return errs.Newf(errs.Corrupt, "%s: the log ends at offset %d, but should reach %d", t.Dir.Path("log/"+t.ID), end, want)
}
