package admin

import (
	"context"
	"errors"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/stream"
	"github.com/tablestore/tablestore/internal/engine/survey"
)

// Consumers lists the saved consumers by name. Other engines' are among them,
// and one for each running overwrite.
func Consumers(ctx context.Context, t *tablestore.Table) ([]inspect.Consumer, error) {
	v, err := bridge.Table(t).Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return survey.Consumers(ctx, bridge.Table(t).Table, v, time.Now())
}

// HasConsumer reports whether a consumer is saved. It reads neither the log nor other consumers.
func HasConsumer(ctx context.Context, t *tablestore.Table, name string) (bool, error) {
	_, err := bridge.Table(t).Meta.Consumer(ctx, name)
	if errors.Is(err, tablestore.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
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
