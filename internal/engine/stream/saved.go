package stream

import (
	"context"
	"strings"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Save moves a consumer to a position.
func Save(ctx context.Context, t *view.Table, name, position string) error {
	table, snapshot, _, err := view.ParsePosition(position)
	if err != nil {
		return err
	}
	if table != t.ID {
		return errs.Newf(errs.Invalid, "position %s is not in the history of this table, %s", position, t.Name)
	}
	return t.Meta.SaveConsumer(ctx, manifest.Consumer{Name: name, Snapshot: snapshot, Position: position})
}

// SavedOffset returns how far a consumer has read the log, unless it is no stream of ours.
func SavedOffset(saved manifest.Consumer) (offset int64, ok bool) {
	_, _, offset, err := view.ParsePosition(strings.TrimPrefix(saved.Position, rowsPending))
	return offset, err == nil
}
