package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tablestore/tablestore/internal/errs"
)

// Paimon's Java library publishes a snapshot by a rename that replaces, and
// rolls back by deleting snapshots. Neither leaves a trace, so each commit of
// ours is also noted in the head, a file of the checkpoint's form. The head is
// written after its snapshot: it may lag, but what it says was once true.
const headPath = "log/head"

// ErrDiverged means that a commit of ours is no longer in the table's history.
// [Store.Recover] mends that. It also matches errs.Corrupt.
var ErrDiverged = errs.Newf(errs.Corrupt, "another engine has replaced or rolled back a commit")

func (s *Store) diverged(id int64, format string, args ...any) error {
	return errs.Newf(ErrDiverged, "%s: %w", s.dir.Path(snapshotPath(id)), fmt.Errorf(format, args...))
}

// readHead returns nil if there is none. Like any hint, it may be lost to a power cut.
func (s *Store) readHead(ctx context.Context) (*checkpoint, error) {
	head, err := s.readCheckpointAt(ctx, headPath)
	if errors.Is(err, errs.Corrupt) {
		return nil, nil
	}
	return head, err
}

// checkHistory looks for every sign that latest does not continue our commits.
// known is any snapshot that has existed.
func (s *Store) checkHistory(ctx context.Context, mark, head *checkpoint, latest, known *Snapshot) error {
	if err := s.checkNotRolledBack(mark, latest); err != nil {
		return err
	}
	if err := s.checkAgainst(ctx, head, latest); err != nil {
		return err
	}
	return s.checkParent(ctx, latest, known)
}

// checkHead fails if the commit that the head names has been replaced or rolled
// back. stored is any snapshot that the caller has found in the table.
func (s *Store) checkHead(ctx context.Context, stored *Snapshot) error {
	head, err := s.readHead(ctx)
	if err != nil {
		return err
	}
	return s.checkAgainst(ctx, head, stored)
}

func (s *Store) checkAgainst(ctx context.Context, head *checkpoint, stored *Snapshot) error {
	if head == nil || head.Snapshot == stored.ID && stored.own {
		return nil
	}
	const mend = "run 'tsctl recover' on the table to restore its logged rows from the log, " +
		"or add --discard to do without them; a transaction must be run again"
	switch snap, err := s.readSnapshot(ctx, head.Snapshot); {
	case err == nil && !snap.own:
		return s.diverged(snap.ID, "another engine (commit user %q) has replaced our snapshot %d; %s", snap.User, snap.ID, mend)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	_, latest, err := s.listRange(ctx)
	if err != nil || latest >= head.Snapshot {
		return err // it has expired
	}
	return s.diverged(head.Snapshot, "our snapshot %d has been rolled back or lost, and the newest is %d; %s", head.Snapshot, latest, mend)
}

// checkParent fails if another engine replaced snap's parent after snap was built on it.
func (s *Store) checkParent(ctx context.Context, snap, known *Snapshot) error {
	if !snap.own || snap.ID == 1 || snap.follows(known) {
		return nil
	}
	parent, err := s.readSnapshot(ctx, snap.ID-1)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errs.Corrupt) {
		return nil // expired, or damaged in a way that snap does not suffer from
	} else if err != nil {
		return err
	}
	return s.checkFollows(parent, snap)
}

// checkFollows is checkParent for two neighbours. A parent of our own that does
// not fit is a stale commit about to be withdrawn.
func (s *Store) checkFollows(parent, snap *Snapshot) error {
	if !snap.own || parent.own || snap.follows(parent) {
		return nil
	}
	return s.diverged(parent.ID, "another engine (commit user %q) replaced our snapshot %d after snapshot %d was built on it, "+
		"so the table has our rows and lacks its changes; run 'tsctl recover' on the table, which drops the history before snapshot %[3]d, "+
		"and then that engine's job again", parent.User, parent.ID, snap.ID)
}
