package logstore

import (
	"context"
	"fmt"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// The trim point is the highest number among the empty files in trimDir. It is
// raised before anything is deleted, so whoever misses a file and then reads it
// can tell trimmed from lost. One file per point lets trimmers race safely.
const trimDir = "trim"

func trimPoint(ctx context.Context, store blob.Store) (int64, error) {
	entries, err := store.List(ctx, trimDir)
	return highestPoint(entries), err
}

func highestPoint(entries []blob.Entry) (point int64) {
	for _, e := range entries {
		if n, ok := numberOf(e.Name, ""); ok {
			point = max(point, n)
		}
	}
	return point
}

// raiseTrimPoint moves the trim point up to before, but not past the end of the
// log. It returns the new point, or 0 if there is nothing new to delete.
func raiseTrimPoint(ctx context.Context, log Log, store blob.Store, before int64) (int64, error) {
	old, err := store.List(ctx, trimDir)
	point := highestPoint(old)
	if err != nil || before <= point {
		return 0, err
	}
	end, err := log.Bounds(ctx, point)
	if before = min(before, end); err != nil || before <= point {
		return 0, err
	}
	if err := putTrimPoint(ctx, store, before); err != nil {
		return 0, err
	}
	for _, e := range old {
		// The previous point stays: a listing that runs beside this call may
		// miss both a name that is added and one that is removed.
		if n, ok := numberOf(e.Name, ""); ok && n < point {
			if err := store.Delete(ctx, trimDir+"/"+e.Name); err != nil {
				return 0, err
			}
		}
	}
	return before, nil
}

// checkKept fails with errs.Expired if offset lies below the trim point.
func checkKept(ctx context.Context, store blob.Store, offset int64) error {
	point, err := trimPoint(ctx, store)
	if err != nil || offset >= point {
		return err
	}
	return fmt.Errorf("log %s: offset %d has %w; the first one kept is %d", store.Path(""), offset, errs.Expired, point)
}

func putTrimPoint(ctx context.Context, store blob.Store, point int64) error {
	return store.Put(ctx, trimDir+"/"+numbered(point, ""), nil)
}
