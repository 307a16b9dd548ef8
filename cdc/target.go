package cdc

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

const (
	// loggedBytes is the size past which a unit becomes a transaction.
	loggedBytes = 16 << 20
	// heldRetractions is how many deletes may precede the insert of a key change:
	// the event, its tombstone, and the old key that comes with the insert.
	heldRetractions = 3
)

// mem holds batches that are left to the garbage collector.
var mem = memory.NewGoAllocator()

var errClosed = errs.Newf(errs.Closed, "the target is closed")

// TargetOptions configures [OpenTarget].
type TargetOptions struct {
	// Source is the name under which positions are stored; "" stores none.
	Source string
	// Logged takes the table's log, through which small units then go.
	// Otherwise every unit is a transaction.
	Logged bool
	// Writer says how the log is claimed.
	Writer []tablestore.WriterOption
	// ExactKeys says that a delete always has its row's true partition. Otherwise
	// one that has a zero there and matches no row is bad, since that is how
	// Debezium pads the columns outside the source's key.
	ExactKeys bool
	// Reject receives each row that cannot be applied, which is then left out.
	// If nil, such a row fails the write.
	Reject func(*format.Error) error
}

// Target applies changes in units. All calls between two Commits are one unit,
// which becomes visible at once with its position, at any size.
//
// A Target is for one goroutine. After an error from any method but Evolve it
// takes nothing more: close it, open another, and resume from its Position.
type Target struct {
	table       *tablestore.Table
	options     TargetOptions
	writer      *tablestore.Writer // nil unless Logged
	layout      *layout
	position    string
	failure     error
	loggedBytes int64

	// The open unit is txn, if any, and then pending.
	txn                 *tablestore.Txn
	pending             pending
	scope               []tablestore.OverwriteOption
	replaces, truncated bool

	// departed is the key that the last row retracted, or nil.
	departed *departure
	// fills says that the source has left out a value before.
	fills bool
	// step is how many rows are repaired at once.
	step int
}

// OpenTarget prepares to write to a table. The Target must be closed.
func OpenTarget(ctx context.Context, table *tablestore.Table, o TargetOptions) (t *Target, err error) {
	t = &Target{table: table, options: o, loggedBytes: loggedBytes, step: firstStep}
	if o.Logged {
		if t.writer, err = table.Writer(ctx, o.Writer...); err != nil {
			return nil, err
		}
	}
	if o.Source != "" {
		// Read once the log is ours, when no earlier owner can move it.
		if t.position, err = table.SourcePosition(ctx, o.Source); err != nil {
			_ = t.Close(ctx) // nothing was written
			return nil, err
		}
	}
	t.layout = newLayout(table.Schema())
	return t, nil
}

// Position returns the position of the last unit that was committed, by this
// Target or an earlier one, or "" if there is none.
func (t *Target) Position() string { return t.position }

// Schema returns the schema that later batches follow. Between units it takes
// up what others have altered.
func (t *Target) Schema() *schema.Schema {
	if s := t.table.Schema(); s != t.layout.Schema && t.txn == nil && len(t.pending.batches) == 0 {
		t.layout = newLayout(s)
	}
	return t.layout.Schema
}

// Write adds a batch to the unit, and may retain it until that ends.
//
// The cells that a last column [format.UnchangedColumn] marks get their key's
// latest value. An insert that follows a delete is a change of key, and gets
// them from the deleted row, if need be out of the table's history. A value
// that is nowhere makes the row bad; it never turns into null.
func (t *Target) Write(ctx context.Context, batch arrow.RecordBatch) error {
	return t.guard(func() error {
		if batch == nil {
			return errs.Newf(errs.Invalid, "the batch is nil")
		}
		rows, unchanged, err := t.layout.split(batch)
		if err != nil {
			return err
		}
		defer rows.Release()
		return t.repairAndAdd(ctx, rows, unchanged)
	})
}

func (t *Target) guard(do func() error) error {
	if t.failure == nil {
		if t.failure = do(); t.failure != nil {
			t.drop()
		}
	}
	return t.failure
}

// add takes complete rows.
func (t *Target) add(ctx context.Context, batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	t.noteDeparture(batch)
	t.pending.add(batch)
	if t.writer != nil && t.txn == nil && t.pending.bytes <= t.loggedBytes {
		return nil
	}
	// A transaction forgets a deleted row, which the next insert may yet need.
	return t.drain(ctx, heldRetractions)
}

// drain moves the pending rows to the transaction, but for some last retractions.
func (t *Target) drain(ctx context.Context, hold int) (err error) {
	if t.txn == nil {
		if t.txn, err = t.table.Begin(ctx); err != nil {
			return err
		}
	}
	batches := t.pending.take(hold)
	defer release(batches)
	for _, batch := range batches {
		if err := t.txn.Write(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// Overwrite drops the unit's rows so far, and makes it replace partitions as
// [tablestore.Table.Overwrite] does.
func (t *Target) Overwrite(ctx context.Context, options ...tablestore.OverwriteOption) error {
	return t.guard(func() (err error) {
		t.drop()
		t.scope, t.replaces, t.departed = options, true, nil
		t.txn, err = t.table.Overwrite(ctx, options...)
		return err
	})
}

// Truncate drops the table's rows and the unit's so far. Truncate and then
// Write is also how an initial copy replaces a table.
func (t *Target) Truncate(ctx context.Context) error {
	err := t.Overwrite(ctx, append(slices.Clip(t.scope), tablestore.AllPartitions())...)
	t.truncated = err == nil
	return err
}

// Commit makes the unit durable and visible, together with the source's
// position after it. With no rows it stores the position alone.
func (t *Target) Commit(ctx context.Context, position string) error {
	return t.guard(func() error {
		moves := t.options.Source != "" && position != t.position
		if !moves && t.txn == nil && len(t.pending.batches) == 0 {
			return nil
		}
		if err := t.keepDeparted(ctx); err != nil {
			return err
		}
		var options []tablestore.WriteOption
		if t.options.Source != "" {
			options = append(options, tablestore.Advance(t.options.Source, t.position, position))
		}
		if err := t.publish(ctx, options); err != nil {
			return err
		}
		if t.drop(); moves {
			t.position = position
		}
		return nil
	})
}

func (t *Target) publish(ctx context.Context, options []tablestore.WriteOption) error {
	if t.writer == nil || t.txn != nil {
		if err := t.drain(ctx, 0); err != nil {
			return err
		}
		return t.txn.Commit(ctx, options...)
	}
	var batch arrow.RecordBatch
	switch batches := t.pending.batches; {
	case len(batches) == 1:
		batch = batches[0]
	case len(batches) > 1:
		batch = columns.Concat(mem, batches)
	}
	_, err := t.writer.Write(ctx, batch, options...)
	return err
}

// drop ends the unit.
func (t *Target) drop() {
	if t.txn != nil {
		t.txn.Abort()
	}
	release(t.pending.take(0))
	t.txn, t.scope, t.replaces, t.truncated = nil, nil, false, false
}

// Close drops an open unit and gives up the log.
func (t *Target) Close(ctx context.Context) error {
	t.drop()
	if t.failure = errClosed; t.writer == nil {
		return nil
	}
	if err := t.writer.Close(ctx); err != nil {
		return fmt.Errorf("close %s: %w", t.table.Name(), err)
	}
	return nil
}

func release(batches []arrow.RecordBatch) {
	for _, batch := range batches {
		batch.Release()
	}
}
