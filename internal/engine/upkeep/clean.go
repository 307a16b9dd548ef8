package upkeep

import (
	"context"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Cleaning is a user's request to expire; what it leaves unset comes from the table's options.
type Cleaning struct {
	Keep      int
	OlderThan *time.Duration
	Orphans   bool
	DryRun    bool
}

// Clean expires, and deletes orphans if asked to.
func (k *Keeper) Clean(ctx context.Context, c Cleaning) (removed manifest.Removed, err error) {
	if c.Keep < 0 || c.OlderThan != nil && *c.OlderThan < 0 {
		return removed, errs.Newf(errs.Invalid, "neither the number of snapshots to keep nor their age can be negative")
	}
	v, err := k.table.Refresh(ctx)
	if err != nil {
		return removed, err
	}
	retention := retentionOf(v)
	if c.Keep > 0 {
		retention.Min, retention.Max = c.Keep, 0
	}
	if c.OlderThan != nil {
		retention.Age, retention.Max = *c.OlderThan, 0
	}
	if removed, err = Expire(ctx, k.table, retention, c.DryRun); err != nil || !c.Orphans {
		return removed, err
	}
	orphans, err := k.table.Meta.Orphans(ctx, time.Now().Add(-OrphanAge), c.DryRun)
	removed.Files, removed.Bytes = append(removed.Files, orphans.Files...), removed.Bytes+orphans.Bytes
	return removed, err
}
