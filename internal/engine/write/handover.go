package write

import (
	"context"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Handover returns a snapshot with every acknowledged row, at a moment when the
// log has no owner and this process has no commit left to make.
func (t *Table) Handover(ctx context.Context, claim Claim) (*manifest.Snapshot, error) {
	w, err := t.Writer(ctx, claim)
	if err != nil {
		return nil, err
	}
	if err := w.Close(ctx); err != nil {
		return nil, err
	}
	t.Keeper.Wait(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v, err := t.Refresh(ctx) // reads the log's end, and the snapshot back
	if err != nil {
		return nil, err
	}
	if unflushed(v) {
		return nil, errs.Newf(errs.Conflict, "%s: a writer has logged rows since snapshot %d", t.Name, v.Version.ID)
	}
	return &v.Version.Snapshot, t.Meta.Release(ctx, &v.Version.Snapshot)
}
