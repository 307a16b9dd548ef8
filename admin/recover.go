package admin

import (
	"context"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

// RecoverOptions configures [Recover].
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

// Recovery is what [Recover] did. It is zero if nothing was wrong.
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

// Recover mends a table after [tablestore.ErrDiverged]. It accepts the snapshots as they
// now are, and writes the logged rows of the lost ones on top, once each. Their
// transactions are in no log, and must be run again. Open the table again afterwards.
func Recover(ctx context.Context, w *tablestore.Warehouse, table string, options RecoverOptions) (Recovery, error) {
	if options.DiscardLog {
		r, err := bridge.Catalog(w).DiscardLog(ctx, table)
		return Recovery(r), err
	}
	r, err := bridge.Catalog(w).Recover(ctx, table, options.Discard)
	return Recovery(r), err
}
