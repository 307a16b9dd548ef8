package admin

import (
	"context"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/write"
)

// HandoverOptions configures [Handover].
type HandoverOptions struct {
	// Takeover displaces a writer that has not closed, as [tablestore.Takeover] does.
	Takeover bool
}

// Handover readies the table for another engine to write. It returns the ID of
// a snapshot that holds every acknowledged row, or 0 if there is none yet.
// While a writer has the log, it fails with [tablestore.ErrConflict].
//
// It locks nothing: until that engine has finished, start no writer,
// transaction or upkeep on the table. Reads and streams may go on.
func Handover(ctx context.Context, t *tablestore.Table, options HandoverOptions) (snapshot int64, err error) {
	s, err := bridge.Table(t).Handover(ctx, write.Claim{Takeover: options.Takeover})
	if err != nil {
		return 0, err
	}
	return s.ID, nil
}
