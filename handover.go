package tablestore

import (
	"context"

	"github.com/tablestore/tablestore/internal/engine/write"
)

// Handover readies the table for another engine to write, and returns a
// snapshot that holds every acknowledged row; its ID is 0 if there is none yet.
// Like [Table.Writer], it fails with [ErrConflict] while a writer has the log,
// unless given [Takeover].
//
// It locks nothing: until that engine has finished, start no writer,
// transaction or upkeep on the table. Reads and streams may go on.
func (t *Table) Handover(ctx context.Context, options ...WriterOption) (Snapshot, error) {
	var claim write.Claim
	for _, option := range options {
		option(&claim)
	}
	s, err := t.engine.Handover(ctx, claim)
	if err != nil {
		return Snapshot{}, err
	}
	return describeSnapshot(s), nil
}

// RecoverOptions configures [Warehouse.Recover].
type RecoverOptions struct {
	// Discard does without the logged rows that the lost snapshots held, as a
	// deliberate rollback means to. Rows that were logged after them stay, and so
	// do the positions of sources.
	Discard bool
	// DiscardLog mends a damaged log instead, by starting an empty one. If the
	// unflushed part cannot be read, all its rows are lost, and sources go back
	// to their flushed positions. Earlier stream positions expire. Stop the writer first.
	DiscardLog bool
}

// Recovery is what [Warehouse.Recover] did. It is zero if nothing was wrong.
type Recovery struct {
	// Snapshot is the empty one that records the recovery, if one was needed.
	Snapshot int64
	// Replayed and Discarded tell what became of the logged rows of lost
	// snapshots. Neither is set if they held none. After DiscardLog, Discarded
	// tells that the log could not be flushed first.
	Replayed, Discarded bool
	// HistoryFrom is set if the snapshots before it were deleted, because another
	// engine's commit had replaced one that later snapshots were built on.
	HistoryFrom int64
}

// Recover mends a table after [ErrDiverged]. It accepts the snapshots as they
// now are, and writes the logged rows of the lost ones on top, once each. Their
// transactions are in no log, and must be run again. Open the table again afterwards.
func (w *Warehouse) Recover(ctx context.Context, name string, options RecoverOptions) (Recovery, error) {
	if options.DiscardLog {
		r, err := w.catalog.DiscardLog(ctx, name)
		return Recovery(r), err
	}
	r, err := w.catalog.Recover(ctx, name, options.Discard)
	return Recovery(r), err
}
