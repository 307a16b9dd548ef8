package manifest

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tablestore/tablestore/internal/errs"
)

const maxHintLag = 8 // how far past a hint we probe before listing instead

// latestSnapshot returns the newest snapshot, which has ID 0 if there is none.
// known is an id that has existed.
func (s *Store) latestSnapshot(ctx context.Context, known int64) (*Snapshot, error) {
	id, err := s.readHint(ctx, latestHint)
	if err != nil {
		return nil, err
	}
	if id = max(id, known); id > 0 {
		if snap, err := s.probeLatest(ctx, id); !errors.Is(err, fs.ErrNotExist) {
			return snap, err
		}
	}
	return s.listLatest(ctx)
}

func (s *Store) listLatest(ctx context.Context) (_ *Snapshot, err error) {
	var id int64
	for range maxRereads {
		if _, id, err = s.listRange(ctx); err != nil || id == 0 {
			return &Snapshot{}, err
		}
		if snap, err := s.readSnapshot(ctx, id); !errors.Is(err, fs.ErrNotExist) {
			return snap, err
		}
	}
	return nil, errs.Newf(errs.Expired, "snapshot %d expired as it was being read", id)
}

// probeLatest looks for the newest snapshot at or just after id. It fails with
// fs.ErrNotExist when only a listing can tell.
func (s *Store) probeLatest(ctx context.Context, id int64) (*Snapshot, error) {
	for range maxHintLag {
		var newer [2]bool // the second probe notices a hole
		err := inParallel(len(newer), func(i int) (err error) {
			newer[i], err = s.exists(ctx, snapshotPath(id+1+int64(i)))
			return err
		})
		switch {
		case err != nil:
			return nil, err
		case newer[0]:
			id++
		case newer[1]:
			return nil, fs.ErrNotExist
		default:
			return s.readSnapshot(ctx, id)
		}
	}
	return nil, fs.ErrNotExist
}

// Range returns the ids of the oldest and newest snapshot: zeros if there is none.
func (s *Store) Range(ctx context.Context) (earliest, latest int64, err error) {
	var floor int64
	err = inParallel(2, func(i int) (err error) {
		if i == 0 {
			earliest, err = s.verifiedEarliest(ctx)
		} else {
			floor, err = s.floor(ctx)
		}
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	if earliest == 0 || earliest < floor {
		earliest, latest, err = s.listRange(ctx)
		return aboveFloor(floor, earliest, latest), latest, err
	}
	snap, err := s.latestSnapshot(ctx, earliest)
	if err != nil {
		return 0, 0, err
	}
	return earliest, snap.ID, nil
}

// verifiedEarliest returns the EARLIEST hint if a history begins there, or else 0.
func (s *Store) verifiedEarliest(ctx context.Context) (int64, error) {
	id, err := s.readHint(ctx, earliestHint)
	if err != nil || id == 0 {
		return 0, err
	}
	if older, err := s.exists(ctx, snapshotPath(id-1)); err != nil || older {
		return 0, err
	}
	if found, err := s.exists(ctx, snapshotPath(id)); !found {
		return 0, err
	}
	return id, nil
}

// listRange is Range by listing, and fails if a snapshot is missing in between.
func (s *Store) listRange(ctx context.Context) (earliest, latest int64, err error) {
	ids, err := s.listIDs(ctx, "snapshot")
	if err != nil || len(ids) == 0 {
		return 0, 0, err
	}
	latest = ids[len(ids)-1]
	for i := len(ids) - 1; i > 0; i-- {
		for id := ids[i] - 1; id > ids[i-1]; id-- {
			// A listing may skip a file that is created while it runs.
			found, err := s.exists(ctx, snapshotPath(id))
			if err != nil {
				return 0, 0, err
			}
			if !found {
				return id + 1, latest, s.checkGap(ctx, ids[i-1], id)
			}
		}
	}
	return ids[0], latest, nil
}

// checkGap fails unless expiry explains why missing is absent although older
// was listed: it has since taken older too, or older is the leftover of a
// commit that took an expired id.
func (s *Store) checkGap(ctx context.Context, older, missing int64) error {
	if found, err := s.exists(ctx, snapshotPath(older)); !found {
		return err
	}
	if floor, err := s.floor(ctx); err != nil || missing < floor {
		return err
	}
	// Other engines' expiry raises no floor.
	if hint, err := s.readHint(ctx, earliestHint); err != nil || hint == missing+1 {
		return err
	}
	return s.missingSnapshot(missing)
}
