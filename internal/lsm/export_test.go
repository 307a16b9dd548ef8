package lsm

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tablestore/tablestore/internal/manifest"
)

// Mask gives f a deletion vector for as long as it stays open. Only other engines store them.
func (fs *Files) Mask(ctx context.Context, f *manifest.File, rows *roaring.Bitmap) error {
	o, err := fs.acquire(ctx, f)
	if err != nil {
		return err
	}
	defer o.release()
	f.Deletions = &manifest.DeletionVector{Rows: int64(rows.GetCardinality())}
	o.deletions.Store(&deletions{vector: f.Deletions, rows: rows})
	return nil
}
