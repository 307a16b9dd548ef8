// Package survey looks at a table: it reports its shape, lists its files and
// log, and verifies all that it stores.
//
// It never writes, and it does not take what expiry removes meanwhile for damage.
package survey

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/value"
)

// scope is a view and the partitions of it that were asked for.
type scope struct {
	*view.View
	filter *filter.Filter
}

func newScope(ctx context.Context, t *view.Table, where string) (s scope, err error) {
	var condition *filter.Expr
	if where != "" {
		if condition, err = filter.Parse(where); err != nil {
			return s, err
		}
	}
	if s.View, err = t.Refresh(ctx); err == nil {
		s.filter, err = s.BindPartitions(condition)
	}
	return s, err
}

func (s scope) partitions() (chosen []*manifest.Partition) {
	for _, p := range s.Version.Partitions() {
		if s.MayMatch(s.filter, p.Values) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// keyRange spells the first key of one file and the last of another.
func (s scope) keyRange(first, last *manifest.File) (from, to string, err error) {
	low, high, err := first.Bounds(s.Schema)
	if err == nil && last != first {
		_, high, err = last.Bounds(s.Schema)
	}
	return s.spell(low), s.spell(high), err
}

func (s scope) spell(key []value.Value) string {
	var text []byte
	for i, v := range key {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = value.AppendText(text, s.Schema.Arrow().Field(s.Layout.Key[i]).Type, v)
	}
	return string(text)
}

func filesOf(partitions ...*manifest.Partition) iter.Seq2[*manifest.Partition, *manifest.File] {
	return func(yield func(*manifest.Partition, *manifest.File) bool) {
		for _, p := range partitions {
			for _, b := range p.Buckets {
				for _, run := range b.Runs {
					for _, f := range run.Files {
						if !yield(p, f) {
							return
						}
					}
				}
			}
		}
	}
}

// Files yields the live data files by partition and bucket, newest run first.
func Files(ctx context.Context, t *view.Table, where string) iter.Seq2[inspect.File, error] {
	return func(yield func(inspect.File, error) bool) {
		s, err := newScope(ctx, t, where)
		if err != nil {
			yield(inspect.File{}, err)
			return
		}
		for p, f := range filesOf(s.partitions()...) {
			file := inspect.File{
				Path: t.Dir.Path(f.Path), Partition: s.PartitionName(p.Values), Bucket: f.Bucket, Level: f.Level, Rows: f.Rows, Bytes: f.Size,
				MinSequence: f.MinSequence, MaxSequence: f.MaxSequence, SchemaID: f.SchemaID, Created: f.Created,
			}
			file.MinKey, file.MaxKey, err = s.keyRange(f, f)
			if !yield(file, err) || err != nil {
				return
			}
		}
	}
}

// Log yields the frames from the oldest snapshot's offset on, or only the unflushed ones.
func Log(ctx context.Context, t *view.Table, unflushed bool) iter.Seq2[inspect.Frame, error] {
	return func(yield func(inspect.Frame, error) bool) {
		v, err := t.Refresh(ctx)
		if err != nil {
			yield(inspect.Frame{}, err)
			return
		}
		at := v.Version.LogOffset
		if !unflushed {
			if at, err = oldestOffset(ctx, t.Meta); err != nil {
				yield(inspect.Frame{}, err)
				return
			}
		}
		for f, err := range t.Frames(ctx, at, v.Offset) {
			if err != nil {
				yield(inspect.Frame{}, err)
				return
			}
			if !yield(inspect.Frame{
				Offset: at, Next: f.Next, Time: time.UnixMilli(f.TimeMillis).UTC(), Rows: f.Batch.NumRows(),
				SchemaID: f.SchemaID, Flushed: f.Next <= v.Version.LogOffset, Sources: f.Sources,
			}, nil) {
				return
			}
			at = f.Next
		}
	}
}

// oldestOffset is where the part of the log begins that has to be kept.
func oldestOffset(ctx context.Context, meta *manifest.Store) (int64, error) {
	for tried := int64(-1); ; {
		earliest, _, err := meta.Range(ctx)
		if err != nil || earliest <= 1 { // the empty table is kept as long as the first snapshot
			return 0, err
		}
		oldest, err := meta.Snapshot(ctx, earliest)
		if err == nil {
			return oldest.LogOffset, nil
		}
		if !errors.Is(err, errs.Expired) || earliest == tried {
			return 0, fmt.Errorf("oldest snapshot: %w", err)
		}
		tried = earliest
	}
}
