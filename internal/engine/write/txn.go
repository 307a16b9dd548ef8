package write

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// A transaction that takes long to write leaves this many sequence numbers to
// the commits that pass it, and twice as many each time that was not enough.
const firstGap, largestGap = 1 << 20, 1 << 36

var (
	errEnded   = errs.Newf(errs.Closed, "the transaction has ended")
	errAborted = errors.New("aborted")
)

// Txn is a transaction or, with a base, an overwrite.
type Txn struct {
	table     *Table
	stage     *stage
	overwrite *overwrite
	touched   map[string]bool // the partitions of the user's rows
	gap       int64
	ended     bool
}

// Begin starts a transaction that adds to the table.
func (t *Table) Begin(ctx context.Context) (*Txn, error) {
	v, err := t.Writable(ctx)
	if err != nil {
		return nil, err
	}
	x := &Txn{table: t, touched: map[string]bool{}}
	x.stage = x.newStage(v.Shape)
	return x, nil
}

func (x *Txn) newStage(shape *view.Shape) *stage {
	t := x.table
	return t.newStage(shape,
		func(partition string) int { return t.Last().BucketCount(partition) },
		func() int64 { return t.Last().Version.MaxSequence() + max(x.gap, firstGap) })
}

// Schema returns the schema that the transaction began with, or altered to.
func (x *Txn) Schema() *schema.Schema { return x.stage.shape.Schema }

// Base returns the view that the transaction reads.
func (x *Txn) Base(ctx context.Context, point view.Point) (*view.View, error) {
	if x.overwrite != nil && point == nil {
		return x.overwrite.base, nil
	}
	return x.table.At(ctx, point)
}

// Write adds a user's batch.
func (x *Txn) Write(ctx context.Context, batch arrow.RecordBatch) error {
	if x.ended {
		return errEnded
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	admitted, err := x.table.admit(x.stage.shape, batch, x.touched)
	if err != nil {
		return err
	}
	defer admitted.Release()
	if x.overwrite != nil {
		if err := x.overwrite.checkInside(admitted); err != nil {
			return err
		}
	}
	if err = x.stage.add(ctx, admitted); err != nil {
		x.end(err) // rows of earlier calls were lost with the spill
		if errors.Is(err, errs.Invalid) {
			return errs.Newf(errs.Closed, "the transaction has ended: %s", err)
		}
	}
	return err
}

// Alter alters the table, and takes later rows under its new schema.
func (x *Txn) Alter(ctx context.Context, changes ...schema.Change) error {
	if x.ended {
		return errEnded
	}
	if err := x.table.Alter(ctx, changes...); err != nil {
		return err
	}
	shape := x.table.Last().Shape
	_, err := x.stage.finish(ctx)
	if err == nil && x.overwrite != nil && shape.Settings.Buckets != x.overwrite.base.Settings.Buckets {
		err = errSchemaMoved
	}
	if err != nil {
		x.end(err)
		return err
	}
	if x.stage.reshape(shape); x.overwrite != nil {
		x.overwrite.base = x.overwrite.base.As(shape)
	}
	return nil
}

// Commit makes the transaction visible and ends it.
func (x *Txn) Commit(ctx context.Context, advances Advances) error {
	if x.ended {
		return errEnded
	}
	err := x.publish(ctx, advances)
	x.end(err)
	if err != nil {
		return err
	}
	x.table.Counters.Transactions.Add(1)
	x.table.Keeper.Kick()
	x.table.Keeper.Throttle(ctx)
	return nil
}

func (x *Txn) publish(ctx context.Context, advances Advances) error {
	if len(advances) > 0 {
		x.table.advancing.Lock()
		defer x.table.advancing.Unlock()
	}
	if x.overwrite != nil {
		return x.overwrite.commit(ctx, x.stage, advances)
	}
	return x.commit(ctx, advances)
}

// Abort ends the transaction without a trace, unless it has ended.
func (x *Txn) Abort() {
	if !x.ended {
		x.end(errAborted)
	}
}

func (x *Txn) end(cause error) {
	x.ended = true
	x.stage.close(cause)
	if x.overwrite != nil {
		x.overwrite.unpin()
	}
}

func (x *Txn) commit(ctx context.Context, advances Advances) error {
	if !x.stage.hasSpilled() && x.stage.buffer.Rows() == 0 && len(advances) == 0 {
		return nil
	}
	if err := x.table.Flush(ctx); err != nil {
		return err
	}
	for {
		var err error
		if x.stage.hasSpilled() {
			err = x.commitSpilled(ctx, advances)
		} else {
			err = x.commitBuffer(ctx, advances)
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
		x.gap = min(max(2*x.gap, 2*firstGap), largestGap)
		if x.stage.hasSpilled() {
			if err := x.restamp(ctx); err != nil {
				return err
			}
		}
	}
}

// commitBuffer keeps the rows in memory, in case they must be written again.
func (x *Txn) commitBuffer(ctx context.Context, advances Advances) error {
	begun := time.Now()
	files, err := x.stage.write(ctx, x.stage.buffer, nextSequence(x.table.Last().Version, x.gap))
	if err == nil {
		err = x.commitFiles(ctx, files, begun, advances)
	}
	if err != nil {
		x.table.Discard(files, err)
	}
	return err
}

func (x *Txn) commitSpilled(ctx context.Context, advances Advances) error {
	files, err := x.stage.finish(ctx)
	if err != nil {
		return err
	}
	return x.commitFiles(ctx, files, x.stage.born, advances)
}

func (x *Txn) commitFiles(ctx context.Context, files []*manifest.File, begun time.Time, advances Advances) error {
	_, err := x.table.Commit(ctx, func(parent *manifest.Version, change *manifest.Change) error {
		if err := x.table.advanceSources(change, advances); err != nil {
			return err
		}
		if upkeep.TooOld(begun) {
			return errOvertaken
		}
		change.Kind, change.Operation, change.Added = manifest.Append, view.OpTransaction, files
		return checkOnTop(parent, files)
	})
	if err == nil {
		x.table.Counters.BytesFlushed.Add(view.Bytes(files))
	}
	return err
}

// restamp writes the spilled files again, above whatever overtook them.
func (x *Txn) restamp(ctx context.Context) error {
	old := x.stage
	defer old.close(errOvertaken)
	x.stage = x.newStage(old.shape)
	err := old.moveTo(ctx, x.stage)
	// These files were never part of the table, so their loss is no damage to it.
	if upkeep.TooOld(old.born) && (errors.Is(err, errs.Corrupt) || errors.Is(err, errs.Expired)) {
		return errs.Newf(errs.Conflict, "the transaction has run for more than %s, so its files may have been taken for orphans; run it again (%v)", upkeep.OrphanAge/2, err)
	}
	return err
}

func (t *Table) advanceSources(change *manifest.Change, advances Advances) error {
	if len(advances) == 0 {
		return nil
	}
	if err := advances.check(t.Last().Source); err != nil {
		return err
	}
	sources := map[string]string{}
	maps.Copy(sources, change.Sources)
	advances.apply(sources)
	change.Sources = sources
	return nil
}
