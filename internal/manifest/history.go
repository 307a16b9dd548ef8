package manifest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/tablestore/tablestore/internal/errs"
)

const maxRereads = 8 // how often a read starts again because expiry overtook it

// Latest returns the newest version: known itself, which may be nil, if there
// is no newer one. It reads only the manifests that known lacks. It fails with
// ErrDiverged if another engine has done away with a commit of ours.
func (s *Store) Latest(ctx context.Context, known *Version) (v *Version, err error) {
	if known == nil {
		known = &Version{}
	} else if newest, err := s.isNewest(ctx, &known.Snapshot); err != nil {
		return nil, err
	} else if newest {
		return known, nil
	}
	for range maxRereads {
		if v, err = s.loadLatest(ctx, known); !errors.Is(err, errs.Expired) {
			break
		}
	}
	return v, err
}

func (s *Store) loadLatest(ctx context.Context, known *Version) (*Version, error) {
	// The checkpoint is read first, so that no later commit can have advanced it.
	mark, err := s.readCheckpoint(ctx)
	if err != nil {
		return nil, err
	}
	snap, head, err := s.latestInHistory(ctx, known.ID)
	if err != nil {
		return nil, err
	}
	if snap.ID == known.ID && bytes.Equal(snap.data, known.data) {
		return known, s.checkHistory(ctx, mark, head, &known.Snapshot, &known.Snapshot)
	}
	if snap.ID <= known.ID {
		s.schemas.Clear() // the history was replaced, perhaps with another table's
	}
	if err := s.inherit(ctx, snap); err != nil {
		return nil, err
	}
	if err := s.checkHistory(ctx, mark, head, snap, &known.Snapshot); err != nil {
		return nil, err
	}
	if snap.ID == 0 {
		return &Version{}, nil
	}
	v, _, err := s.loadKept(ctx, snap, known)
	s.recent.Store(v)
	return v, err
}

// latestInHistory is latestSnapshot that takes no leftover for the newest. It
// also returns the head, which usually vouches for the snapshot.
func (s *Store) latestInHistory(ctx context.Context, known int64) (*Snapshot, *checkpoint, error) {
	snap, err := s.latestSnapshot(ctx, known)
	if err != nil {
		return nil, nil, err
	}
	head, err := s.readHead(ctx)
	if err != nil || !snap.own || head != nil && head.Snapshot == snap.ID && head.Fingerprint == snap.stored.fingerprint() {
		return snap, head, err
	}
	if err = s.checkFloor(ctx, snap.ID); errors.Is(err, errs.Expired) {
		snap, err = s.listLatest(ctx)
	}
	return snap, head, err
}

// At returns the version with the given id, or errs.Expired or errs.NotFound.
func (s *Store) At(ctx context.Context, id int64) (*Version, error) {
	snap, err := s.Snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	if id == 0 {
		return &Version{}, nil
	}
	if err := s.checkFloor(ctx, id); err != nil {
		return nil, err
	}
	v, _, err := s.loadKept(ctx, snap, &Version{})
	return v, err
}

// Snapshot describes a commit without reading its manifests. Id 0, the empty
// table, exists until the first snapshot expires.
func (s *Store) Snapshot(ctx context.Context, id int64) (*Snapshot, error) {
	snap, err := s.readSnapshot(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		snap, err = s.explainAbsence(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	return snap, s.inherit(ctx, snap)
}

// explainAbsence says why a snapshot was not found, unless it has appeared since.
func (s *Store) explainAbsence(ctx context.Context, id int64) (*Snapshot, error) {
	for range 2 {
		earliest, latest, err := s.Range(ctx)
		switch {
		case err != nil:
			return nil, err
		case id == 0 && earliest <= 1:
			return &Snapshot{}, nil
		case id < 0 || id > latest:
			return nil, errs.Newf(errs.NotFound, "snapshot %d does not exist; the newest is %d", id, latest)
		case id < earliest:
			return nil, errs.Newf(errs.Expired, "snapshot %d has expired; the oldest kept is %d", id, earliest)
		}
		if snap, err := s.readSnapshot(ctx, id); !errors.Is(err, fs.ErrNotExist) {
			return snap, err
		}
	}
	return nil, s.missingSnapshot(id)
}

func (s *Store) missingSnapshot(id int64) error {
	return s.damaged(snapshotPath(id), errors.New("it is missing, although older and newer snapshots exist"))
}

// Next returns v's successor and how it differs, or nil if v is the newest. A
// file whose deletion vector changed is both removed and added. If the
// successor is gone, or v was rolled back, the error is errs.Expired.
func (s *Store) Next(ctx context.Context, v *Version) (*Version, Delta, error) {
	if newest, err := s.isNewest(ctx, &v.Snapshot); err != nil || newest {
		return nil, Delta{}, err
	}
	snap, err := s.readSnapshot(ctx, v.ID+1)
	if errors.Is(err, fs.ErrNotExist) {
		snap, err = s.explainAbsence(ctx, v.ID+1)
	}
	if err != nil && !errors.Is(err, errs.NotFound) {
		return nil, Delta{}, err
	}
	if err != nil || !snap.follows(&v.Snapshot) {
		state, stateErr := s.stateOf(ctx, &v.Snapshot)
		switch {
		case stateErr != nil:
			return nil, Delta{}, stateErr
		case err != nil && state == intact:
			return nil, Delta{}, nil
		case err == nil && state == intact && v.ID > 0 && !v.own && snap.own:
			return nil, Delta{}, s.checkFollows(&v.Snapshot, snap)
		case err != nil || snap.own || state == replaced:
			return nil, Delta{}, errs.Newf(errs.Expired, "snapshot %d has been rolled back or replaced", v.ID)
		}
		snap.inheritFrom(&v.Snapshot)
	}
	var next *Version
	var delta Delta
	err = inParallel(2, func(i int) (err error) {
		if i == 0 {
			return s.checkFloor(ctx, snap.ID)
		}
		next, delta, err = s.loadKept(ctx, snap, v)
		return err
	})
	if err != nil {
		return nil, Delta{}, err
	}
	return next, delta, nil
}

type snapshotState int

const (
	intact snapshotState = iota
	absent
	replaced
)

// stateOf compares snap with what is stored under its id now.
func (s *Store) stateOf(ctx context.Context, snap *Snapshot) (snapshotState, error) {
	if snap.ID == 0 {
		ids, err := s.listIDs(ctx, "snapshot")
		if len(ids) > 0 && ids[0] > 1 {
			return absent, err
		}
		return intact, err
	}
	data, err := s.dir.Get(ctx, snapshotPath(snap.ID))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return absent, nil
	case err == nil && bytes.Equal(data, snap.data):
		return intact, nil
	}
	return replaced, err
}

// isNewest reports true only if snap is the newest. The successor is probed
// first: expiry goes oldest first, so if it took the successor, snap is gone too.
func (s *Store) isNewest(ctx context.Context, snap *Snapshot) (bool, error) {
	if newer, err := s.exists(ctx, snapshotPath(snap.ID+1)); err != nil || newer {
		return false, err
	}
	var hint int64
	var hintErr error
	done := make(chan struct{})
	readHint := func() {
		defer close(done)
		hint, hintErr = s.readHint(ctx, latestHint)
	}
	if s.dir.Remote() {
		go readHint()
	} else {
		readHint()
	}
	state, err := s.stateOf(ctx, snap)
	<-done
	err = errors.Join(err, hintErr)
	return err == nil && state == intact && hint <= snap.ID, err
}
