package manifest

import (
	"context"
	"strconv"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// Expiry frees names, so a put that comes very late can leave a snapshot that
// was never part of the history, and whose writer may not live to withdraw it.
// The floor tells such leftovers from history: expiry raises it before it
// deletes, and whatever lies below it has expired. It is the highest number
// among the empty files in floorDir, so that no late request can lower it.
const floorDir = "log/expired"

func floorPath(id int64) string { return floorDir + "/" + strconv.FormatInt(id, 10) }

func highestFloor(entries []blob.Entry) (floor int64) {
	for _, e := range entries {
		if id, err := strconv.ParseInt(e.Name, 10, 64); err == nil {
			floor = max(floor, id)
		}
	}
	return floor
}

func (s *Store) floor(ctx context.Context) (int64, error) {
	entries, err := s.dir.List(ctx, floorDir)
	return highestFloor(entries), err
}

// raiseFloor expires the snapshots in [from, to). It fails with errs.Expired if
// another expiry has passed from, since what was read there may be leftovers.
func (s *Store) raiseFloor(ctx context.Context, from, to int64) error {
	old, err := s.dir.List(ctx, floorDir)
	if err != nil {
		return err
	}
	floor := highestFloor(old)
	if err := s.checkAbove(ctx, floor, from); err != nil {
		return err
	}
	if err := s.dir.Put(ctx, floorPath(to), nil); err != nil {
		return err
	}
	for _, e := range old {
		// The previous one stays: a listing may miss both a name that is added and one that is removed.
		if id, err := strconv.ParseInt(e.Name, 10, 64); err == nil && id < min(floor, to) {
			_ = s.dir.Delete(ctx, floorPath(id)) // or else the next expiry does
		}
	}
	return nil
}

// checkFloor fails with errs.Expired if an id lies below the floor. Called
// after a read, it proves that the snapshot was no leftover.
func (s *Store) checkFloor(ctx context.Context, id int64) error {
	floor, err := s.floor(ctx)
	if err != nil {
		return err
	}
	return s.checkAbove(ctx, floor, id)
}

func (s *Store) checkAbove(ctx context.Context, floor, id int64) error {
	if id >= floor {
		return nil
	}
	// Another engine may have rolled the table back to below the floor.
	ids, err := s.listIDs(ctx, "snapshot")
	if err != nil || len(ids) == 0 || ids[len(ids)-1] < floor {
		return err
	}
	return errs.Newf(errs.Expired, "snapshot %d has expired; the oldest kept is %d", id, floor)
}

// aboveFloor returns where a history that reaches latest begins.
func aboveFloor(floor, earliest, latest int64) int64 {
	if floor > latest {
		return earliest
	}
	return max(floor, earliest)
}

// sweep deletes, oldest first, the snapshots that are left below the floor.
func (s *Store) sweep(ctx context.Context) error {
	floor, err := s.floor(ctx)
	if err != nil || floor == 0 {
		return err
	}
	ids, err := s.listIDs(ctx, "snapshot")
	if err != nil || len(ids) == 0 || ids[len(ids)-1] < floor {
		return err
	}
	for _, id := range ids {
		if id >= floor {
			break
		}
		if err := s.dir.Delete(ctx, snapshotPath(id)); err != nil {
			return err
		}
	}
	return nil
}

// dropStaleFloor forgets a floor that a rollback has left above the newest
// snapshot, before new commits reach it. known is an id that exists.
func (s *Store) dropStaleFloor(ctx context.Context, known int64) error {
	floor, err := s.floor(ctx)
	if err != nil || floor <= known {
		return err
	}
	if ids, err := s.listIDs(ctx, "snapshot"); err != nil || len(ids) > 0 && ids[len(ids)-1] >= floor {
		return err
	}
	return s.dir.DeleteAll(ctx, floorDir)
}
