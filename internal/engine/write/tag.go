package write

import (
	"context"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Tag names the snapshot at a point, or else one with every acknowledged row.
func (t *Table) Tag(ctx context.Context, name string, point view.Point) (*manifest.Snapshot, error) {
	if point == nil {
		if err := t.Flush(ctx); err != nil {
			return nil, err
		}
	}
	v, err := t.At(ctx, point)
	switch {
	case err != nil:
		return nil, err
	case v.Version.ID == 0:
		return nil, errs.Newf(errs.Invalid, "%s has no snapshot to tag: write to it first", t.Name)
	case point != nil && v.Tail.Rows() > 0:
		return nil, errs.Newf(errs.Invalid, "a tag names a snapshot, and at that time %s had rows that were in none yet", t.Name)
	}
	return &v.Version.Snapshot, t.Meta.CreateTag(ctx, name, &v.Version.Snapshot)
}
