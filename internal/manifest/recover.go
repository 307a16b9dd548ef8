package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/tablestore/tablestore/internal/errs"
)

// OpRecover is the operation of the snapshot that [Store.Recover] commits. It
// changes no file, and the log that it passes over is not part of the table.
const OpRecover = "recover"

// Release prepares for another engine's commits on top of snap, the newest
// snapshot: it makes the head durable, and lets that engine expire all it may.
func (s *Store) Release(ctx context.Context, snap *Snapshot) error {
	if err := s.checkHead(ctx, snap); err != nil || snap.origin == 0 {
		return err
	}
	// A crash may have kept our last commit out of the head, even if snap is a later one.
	ours, err := s.readSnapshot(ctx, snap.origin)
	if err == nil && ours.own {
		err = newCheckpoint(0, ours).store(ctx, headPath, s.dir.Put)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.movePin(ctx, snap.origin)
}

// ForgetCommits deletes what a dropped table has left that a new one would take for its own.
func (s *Store) ForgetCommits(ctx context.Context) error {
	return errors.Join(s.dir.Delete(ctx, headPath), s.dir.Delete(ctx, checkpointPath), s.dir.DeleteAll(ctx, floorDir))
}

// Recovery is what [Store.Recover] did. It is zero if nothing was wrong.
type Recovery struct {
	// Snapshot is the one that was committed, if any.
	Snapshot int64
	// Replayed and Discarded tell what became of logged rows that no snapshot held any more.
	Replayed, Discarded bool
	// HistoryFrom is set if the snapshots before it were deleted.
	HistoryFrom int64
}

// Recover mends ErrDiverged by accepting the snapshots as they are. The logged
// rows of lost commits count as unflushed again or, with discard, are passed
// over. It is safe to run again after a failure.
func (s *Store) Recover(ctx context.Context, discard bool) (r Recovery, err error) {
	if r.HistoryFrom, err = s.cutAtFork(ctx); err != nil {
		return r, err
	}
	mark, markErr := s.readCheckpoint(ctx)
	head, headErr := s.readHead(ctx)
	snap, _, snapErr := s.latestInHistory(ctx, 0)
	if err := cmp.Or(markErr, headErr, snapErr); err != nil {
		return r, err
	}
	if err := s.dropStaleFloor(ctx, snap.ID); err != nil {
		return r, err
	}
	lost := s.checkHead(ctx, snap)
	if lost != nil && !errors.Is(lost, ErrDiverged) {
		return r, lost
	}
	furthest := cmp.Or(head, mark, &checkpoint{})
	if mark != nil && mark.LogOffset > furthest.LogOffset {
		furthest = mark
	}
	err = s.inherit(ctx, snap)
	unknown := errors.Is(err, errUnknownOffset)
	if unknown {
		snap.inheritFrom(furthest.position())
	} else if err != nil {
		return r, err
	}
	trimmed := s.checkNotRolledBack(mark, snap) != nil
	switch {
	case lost == nil && !unknown && !trimmed:
		return r, nil
	case !discard && (trimmed || unknown && lost != nil):
		return r, errs.Newf(errs.Invalid, "the log no longer reaches back to snapshot %d, so the lost commits cannot be restored: "+
			"use --discard to accept the table without them", snap.ID)
	}
	change := Change{Kind: Append, Operation: OpRecover, LogOffset: snap.LogOffset, Sources: snap.Sources, mends: true}
	if discard {
		change.LogOffset, change.Sources = max(furthest.LogOffset, snap.LogOffset), furthest.Sources
	}
	var first int64
	if mark != nil {
		first = min(mark.First, snap.ID+1)
	}
	if unknown || mark != nil && mark.Snapshot > snap.ID && !trimmed {
		// Older foreign snapshots inherit from it, and it must not name an id that is free again.
		if err := newCheckpoint(first, snap).store(ctx, checkpointPath, s.dir.Put); err != nil {
			return r, err
		}
	}
	next, err := s.commitOn(ctx, snap, change)
	if err != nil {
		return r, err
	}
	if trimmed {
		if err := newCheckpoint(first, next).store(ctx, checkpointPath, s.dir.Put); err != nil {
			return r, err
		}
	}
	orphaned := furthest.LogOffset > snap.LogOffset
	r.Snapshot, r.Replayed, r.Discarded = next.ID, orphaned && !discard, orphaned && discard
	if err := newCheckpoint(0, next).store(ctx, headPath, s.dir.Put); err != nil {
		return r, err
	}
	return r, s.movePin(ctx, next.ID)
}

// PassOver commits a snapshot on top of v that has the log go on at offset, and
// returns its id. The log before that is given up.
func (s *Store) PassOver(ctx context.Context, v *Version, offset int64) (int64, error) {
	next, err := s.commitOn(ctx, &v.Snapshot, Change{Kind: Append, Operation: OpRecover, LogOffset: offset, Sources: v.Sources})
	if err != nil {
		return 0, err
	}
	return next.ID, s.Checkpoint(ctx, next)
}

func (s *Store) commitOn(ctx context.Context, snap *Snapshot, change Change) (_ *Snapshot, err error) {
	if change.Schema, err = s.LatestSchema(ctx, nil); err != nil {
		return nil, err
	}
	parent := &Version{}
	if snap.ID > 0 {
		if parent, _, err = s.loadKept(ctx, snap, parent); err != nil {
			return nil, err
		}
	}
	next, err := s.Commit(ctx, parent, change)
	if errors.Is(err, ErrRaced) {
		return nil, errs.Newf(errs.Conflict, "the table is still being written: %w", err)
	} else if err != nil {
		return nil, err
	}
	return &next.Snapshot, nil
}

// cutAtFork deletes the snapshots before the newest one whose parent was
// replaced, and returns its id, or 0. Any engine's expiry would otherwise act on
// the replacement's deletes, of files that are live. Their files become orphans.
func (s *Store) cutAtFork(ctx context.Context) (int64, error) {
	earliest, latest, err := s.listRange(ctx)
	if err != nil {
		return 0, err
	}
	var fork int64
	for from := earliest; from < latest; from += expiryBatch {
		snaps := make([]*Snapshot, min(expiryBatch, latest-from)+1)
		err := inParallel(len(snaps), func(i int) (err error) {
			snaps[i], err = s.readSnapshot(ctx, from+int64(i))
			return err
		})
		if errors.Is(err, fs.ErrNotExist) {
			return 0, errs.Newf(errs.Conflict, "snapshots are being expired: %w", err)
		} else if err != nil {
			return 0, err
		}
		for i, snap := range snaps[1:] {
			if s.checkFollows(snaps[i], snap) != nil {
				fork = snap.ID
			}
		}
	}
	if fork == 0 {
		return 0, nil
	}
	for id := earliest; id < fork; id++ {
		if err := s.dir.Delete(ctx, snapshotPath(id)); err != nil {
			return 0, fmt.Errorf("drop the history before snapshot %d: %w", fork, err)
		}
	}
	return fork, s.dir.Put(ctx, earliestHint, strconv.AppendInt(nil, fork, 10))
}
