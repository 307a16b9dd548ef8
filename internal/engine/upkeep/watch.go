package upkeep

import (
	"context"
	"time"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/manifest"
)

// idleRound is the time between rounds without a commit, in which snapshots still age.
const idleRound = time.Minute

// Watch does a round after each commit of any process, until ctx ends.
func (k *Keeper) Watch(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(k.table.Life(), stop)()
	commits := k.table.WatchCommits(ctx, func() *manifest.Version { return k.table.Last().Version })
	for {
		seen := k.table.Last().Version
		if err := k.Round(ctx); view.Defunct(err) {
			return err
		} else if err != nil && ctx.Err() == nil {
			k.table.Logger.Error("upkeep failed; it runs again after the next commit", "error", err)
		}
		for idle, due := time.After(idleRound), false; !due; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-idle:
				due = true
			case <-commits:
				latest, err := k.table.Meta.Latest(ctx, seen)
				due = err != nil || latest.ID != seen.ID
			}
		}
	}
}
