package admin

import (
	"context"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/stream"
)

// Consumer is what a stream has saved under a [tablestore.Consumer] name.
type Consumer struct {
	Name string
	// Snapshot is the oldest that the consumer needs, and that expiry keeps for it.
	Snapshot int64
	// SnapshotsBehind counts the commits since.
	SnapshotsBehind int64
	// Saved is when the consumer last advanced.
	Saved time.Time
}

// Consumers lists the saved consumers by name. Other engines' are among them,
// and one for each running overwrite.
func Consumers(ctx context.Context, t *tablestore.Table) ([]Consumer, error) {
	saved, err := bridge.Table(t).Meta.Consumers(ctx)
	if err != nil {
		return nil, err
	}
	v, err := bridge.Table(t).Refresh(ctx)
	if err != nil {
		return nil, err
	}
	consumers := make([]Consumer, len(saved))
	for i, c := range saved {
		consumers[i] = Consumer{Name: c.Name, Snapshot: c.Snapshot, SnapshotsBehind: max(v.Version.ID-c.Snapshot, 0), Saved: c.Updated}
	}
	return consumers, nil
}

// SaveConsumer creates or moves a consumer whose stream is not running. It
// fails with [tablestore.ErrExpired] if the position is no longer kept.
func SaveConsumer(ctx context.Context, t *tablestore.Table, name string, p tablestore.Position) error {
	return stream.Save(ctx, bridge.Table(t).Table, name, string(p))
}

// DeleteConsumer forgets a consumer, so that it holds back expiry no longer and
// its next stream starts afresh. Stop its stream first, or that saves it again.
func DeleteConsumer(ctx context.Context, t *tablestore.Table, name string) error {
	return bridge.Table(t).Meta.DeleteConsumer(ctx, name)
}
