package upkeep

import (
	"context"
	"time"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/manifest"
)

// An overwrite replays each flush that beats it, so a writer in another process
// could beat it for ever. It asks for a turn by saving a consumer of this name.
// Nothing but its progress depends on that.
const turnName = pinPrefix + "waiting"

// A request for a turn is heeded for turnLength.
const turnLength, turnPoll = 10 * time.Second, 100 * time.Millisecond

// AskForTurn holds background flushes back for a while, or until EndTurn. The
// caller has pinned the snapshot.
func AskForTurn(ctx context.Context, t *view.Table, pinned int64) {
	if err := t.Meta.SaveConsumer(ctx, manifest.Consumer{Name: turnName, Snapshot: pinned}); err != nil && ctx.Err() == nil {
		t.Logger.Warn("an overwrite could not ask the writer for a turn", "error", err)
	}
}

// EndTurn lets background flushes go on.
func EndTurn(t *view.Table) { release(t, turnName) }

// YieldTurn waits while an overwrite has its turn, unless quit is closed.
func YieldTurn(ctx context.Context, t *view.Table, quit <-chan struct{}) {
	// The request's time is by another clock, so the wait has a bound of its own.
	for began := time.Now(); time.Since(began) < turnLength; {
		if turn, err := t.Meta.Consumer(ctx, turnName); err != nil || time.Since(turn.Updated) >= turnLength {
			return
		}
		select {
		case <-time.After(turnPoll):
		case <-quit:
			return
		}
	}
}
