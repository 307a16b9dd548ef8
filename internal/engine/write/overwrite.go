package write

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// unaidedAttempts is how many races an overwrite loses before it asks for a turn.
const unaidedAttempts = 2

// overwrite replaces what some partitions held in its base snapshot. Its commit
// removes all their present files, so it first replays over its own rows
// whatever has been flushed to them since the base.
type overwrite struct {
	table         *Table
	operation     string
	base          *view.View
	replaces      func(partition string) bool // nil until the rows have chosen
	failIfChanged bool
	unpin         func()

	// replayed is the newest snapshot whose changes have been accounted for.
	replayed *manifest.Snapshot
}

// Overwrite starts a transaction that replaces partitions.
func (t *Table) Overwrite(ctx context.Context, target Target) (*Txn, error) {
	return t.beginOverwrite(ctx, view.OpOverwrite, target)
}

func (t *Table) beginOverwrite(ctx context.Context, operation string, target Target) (*Txn, error) {
	v, err := t.Writable(ctx)
	if err != nil {
		return nil, err
	}
	o := &overwrite{table: t, operation: operation, failIfChanged: target.FailIfChanged}
	if o.replaces, err = target.bind(v.Shape); err != nil {
		return nil, err
	}
	if err := t.flushTo(ctx, v.Offset); err != nil {
		return nil, err
	}
	if v, o.unpin, err = upkeep.Pin(ctx, t.Table); err != nil {
		return nil, err
	}
	o.base, o.replayed = v.Of(v.Version), &v.Version.Snapshot
	stage := t.newStage(v.Shape, o.bucketCount, func() int64 { return o.base.Version.MaxSequence() + 1 })
	return &Txn{table: t, stage: stage, overwrite: o, touched: map[string]bool{}}, nil
}

func (o *overwrite) bucketCount(partition string) int {
	if o.replaces != nil && !o.replaces(partition) {
		return 0
	}
	return o.base.Settings.Buckets
}

// outside returns the first row of a batch that is not in a replaced partition, or -1.
func (o *overwrite) outside(batch arrow.RecordBatch) (row int, partition string) {
	row = -1
	for key, rows := range o.base.ByPartition(batch) {
		if !o.replaces(key) && (row < 0 || int(rows[0]) < row) {
			row, partition = int(rows[0]), key
		}
	}
	return row, partition
}

func (o *overwrite) checkInside(batch arrow.RecordBatch) error {
	if o.replaces == nil || len(o.base.Layout.Partition) == 0 {
		return nil
	}
	row, partition := o.outside(batch)
	if row < 0 {
		return nil
	}
	values, err := o.base.PartitionValues(partition)
	if err != nil {
		return err
	}
	return &schema.RowError{Row: row, Column: o.base.Schema.PartitionBy[0],
		Err: errs.Newf(errs.Invalid, "the row is in partition %s, outside those being overwritten", o.base.PartitionName(values))}
}

func (o *overwrite) commit(ctx context.Context, s *stage, advances Advances) error {
	// The transaction's rows end in runs of their own, below the replayed ones.
	files, err := s.finish(ctx)
	if err != nil {
		return err
	}
	if o.replaces == nil {
		if len(files) == 0 && len(advances) == 0 {
			return nil
		}
		written := map[string]bool{}
		for _, file := range files {
			written[file.Partition] = true
		}
		o.replaces = func(partition string) bool { return written[partition] }
	}
	// Flushing is needed for the checks alone: the log's tail stays on top anyway.
	if o.failIfChanged || len(advances) > 0 {
		err = o.table.Flush(ctx)
	} else {
		_, err = o.table.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	// Most of the catching up happens here, where it holds up no other commit.
	if _, err := o.catchUp(ctx, s, o.table.Last().Version); err != nil {
		return err
	}
	attempts := 0
	defer func() {
		if attempts > unaidedAttempts {
			upkeep.EndTurn(o.table.Table)
		}
	}()
	_, err = o.table.Commit(ctx, func(parent *manifest.Version, change *manifest.Change) (err error) {
		if attempts++; attempts > unaidedAttempts {
			upkeep.AskForTurn(ctx, o.table.Table, o.base.Version.ID)
		}
		if change.Added, err = o.catchUp(ctx, s, parent); err != nil {
			return err
		}
		if s.hasSpilled() && upkeep.TooOld(s.born) {
			return errs.Newf(errs.Conflict, "the overwrite has run for more than %s, so its files may have been taken for orphans", upkeep.OrphanAge/2)
		}
		for _, p := range parent.Partitions() {
			if o.replaces(p.Key) {
				change.Removed = append(change.Removed, view.Files(p)...)
			}
		}
		change.Kind, change.Operation = manifest.Overwrite, o.operation
		return o.table.advanceSources(change, advances)
	})
	return err
}

// catchUp accounts for the commits up to a version, and returns the files that
// replace the partitions as of then.
func (o *overwrite) catchUp(ctx context.Context, s *stage, version *manifest.Version) ([]*manifest.File, error) {
	for id := o.replayed.ID + 1; id <= version.ID; id++ {
		if err := o.checkConflict(ctx, id); err != nil {
			return nil, err
		}
	}
	for frame, err := range o.table.Frames(ctx, o.replayed.LogOffset, version.LogOffset) {
		if err == nil {
			err = o.replay(ctx, s, frame)
		}
		if err != nil {
			return nil, err
		}
	}
	o.replayed = &version.Snapshot
	return s.finish(ctx)
}

func (o *overwrite) replay(ctx context.Context, s *stage, frame view.Frame) error {
	// A frame with newer columns must keep them, so the stage moves to its schema.
	v, batch, err := o.base.As(s.shape).Admit(frame)
	if err != nil {
		return err
	}
	if batch.NumRows() == 0 || !slices.ContainsFunc(slices.Collect(maps.Keys(v.ByPartition(batch))), o.replaces) {
		return nil
	}
	if o.failIfChanged {
		return errs.Newf(errs.Conflict, "%s: rows were written to the partitions after the overwrite began", o.table.Name)
	}
	if v.Shape != s.shape {
		if _, err := s.finish(ctx); err != nil {
			return err
		}
		s.reshape(v.Shape)
	}
	return s.add(ctx, batch)
}

func (o *overwrite) checkConflict(ctx context.Context, id int64) error {
	snapshot, err := o.table.Meta.Snapshot(ctx, id)
	if err != nil || view.Rearranges(snapshot) {
		return err
	}
	delta, err := o.table.Meta.Delta(ctx, snapshot)
	if err != nil {
		return err
	}
	for _, file := range slices.Concat(delta.Added, delta.Removed) {
		if o.replaces(file.Partition) {
			return errs.Newf(errs.Conflict, "%s: snapshot %d, another transaction, changed the same partitions after the %s began; run it again", o.table.Name, id, o.operation)
		}
	}
	return nil
}
