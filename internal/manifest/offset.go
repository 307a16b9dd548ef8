package manifest

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/tablestore/tablestore/internal/errs"
)

// Other engines' snapshots do not carry our log offset, and their expiry may
// remove the last snapshot that does. Two files guard against that: the pin, a
// consumer that stops their expiry at a snapshot of ours, and the checkpoint, a
// copy of the offset that they never touch.
const (
	pinName        = "tablestore-log"
	pinInterval    = 32 // commits between moves of the pin
	checkpointPath = "log/checkpoint"

	// maxBlindWalk bounds the search for a snapshot of ours in a table that has
	// neither file, and so shows no sign of ever having had one.
	maxBlindWalk = 8
)

var errUnknownOffset = errors.New("the log offset is unknown")

type checkpoint struct {
	First       int64             `json:"first"` // no older snapshot is ours
	Snapshot    int64             `json:"snapshot"`
	Fingerprint string            `json:"fingerprint"`
	Origin      int64             `json:"origin"` // no snapshot after it, up to Snapshot, is ours
	LogOffset   int64             `json:"logOffset"`
	Sources     map[string]string `json:"sources,omitempty"`
}

func (c *checkpoint) position() *Snapshot {
	return &Snapshot{LogOffset: c.LogOffset, Sources: c.Sources, origin: c.Origin}
}

func newCheckpoint(first int64, snap *Snapshot) *checkpoint {
	return &checkpoint{
		First: first, Snapshot: snap.ID, Fingerprint: snap.stored.fingerprint(),
		Origin: snap.origin, LogOffset: snap.LogOffset, Sources: snap.Sources,
	}
}

// store writes the checkpoint with one of a blob.Store's puts.
func (c *checkpoint) store(ctx context.Context, path string, put func(context.Context, string, []byte) error) error {
	data, err := marshalSealed(c)
	if err != nil {
		return err
	}
	return put(ctx, path, data)
}

// readCheckpoint returns nil if there is none.
func (s *Store) readCheckpoint(ctx context.Context) (*checkpoint, error) {
	return s.readCheckpointAt(ctx, checkpointPath)
}

func (s *Store) readCheckpointAt(ctx context.Context, path string) (*checkpoint, error) {
	data, err := s.dir.Get(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var c checkpoint
	if err := unmarshalSealed(data, &c); err != nil {
		return nil, s.damaged(path, err)
	}
	return &c, nil
}

// Checkpoint durably records snap's log offset outside the snapshots. Call it
// before trimming the log up to that offset. It fails with errs.Expired if
// snap is gone, and errs.Conflict if another engine has replaced it.
func (s *Store) Checkpoint(ctx context.Context, snap *Snapshot) error {
	if snap.origin == 0 {
		return nil // nothing has been flushed
	}
	switch state, err := s.stateOf(ctx, snap); {
	case err != nil:
		return err
	case state == absent:
		return errs.Newf(errs.Expired, "snapshot %d is gone", snap.ID)
	case state == replaced:
		return errs.Newf(errs.Conflict, "another engine has replaced %s", s.dir.Path(snapshotPath(snap.ID)))
	}
	old, err := s.readCheckpoint(ctx)
	if err != nil {
		return err
	}
	if old == nil {
		old = &checkpoint{}
	}
	if snap.ID <= old.Snapshot && snap.LogOffset <= old.LogOffset {
		return nil
	}
	return newCheckpoint(min(old.First, snap.origin), snap).store(ctx, checkpointPath, s.dir.Put)
}

func (s *Store) checkNotRolledBack(mark *checkpoint, latest *Snapshot) error {
	if mark == nil || latest.LogOffset >= mark.LogOffset {
		return nil
	}
	return s.diverged(mark.Snapshot, "our snapshot %d has been rolled back, replaced or lost, the newest is %d, and the log in between "+
		"may be gone; run 'tsctl recover --discard' on the table to accept it without those rows", mark.Snapshot, latest.ID)
}

// guardOffset creates the pin and the checkpoint, where missing, before a
// commit on top of a snapshot that is not ours.
func (s *Store) guardOffset(ctx context.Context, parent *Snapshot) error {
	first, pinned := parent.ID+1, parent.ID+1
	if parent.origin != 0 {
		first, pinned = 0, parent.origin
	}
	mark, err := s.readCheckpoint(ctx)
	switch {
	case err != nil:
	case mark == nil:
		err = newCheckpoint(first, parent).store(ctx, checkpointPath, s.dir.PutIfAbsent)
	case mark.First > parent.ID+1: // a rollback has freed earlier ids
		mark.First = parent.ID + 1
		err = mark.store(ctx, checkpointPath, s.dir.Put)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if found, err := s.exists(ctx, consumerPath(pinName)); err != nil || found {
		return err
	}
	if err := s.dir.PutIfAbsent(ctx, consumerPath(pinName), pinJSON(pinned)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (s *Store) movePin(ctx context.Context, id int64) error {
	_, err := s.replaceConsumer(ctx, consumerPath(pinName), pinJSON(id))
	return err
}

func pinJSON(id int64) []byte {
	data, _ := marshalSealed(consumerJSON{Snapshot: &id}) // a number always encodes
	return data
}

func (snap *Snapshot) inheritFrom(older *Snapshot) {
	snap.LogOffset, snap.Sources, snap.origin = older.LogOffset, older.Sources, older.origin
}

// inherit gives a foreign snapshot the log offset and sources of our newest
// snapshot before it.
func (s *Store) inherit(ctx context.Context, snap *Snapshot) error {
	if snap.own || snap.ID == 0 {
		return nil
	}
	from, err := s.walkBack(ctx, snap)
	if err != nil {
		return err
	}
	snap.inheritFrom(from)
	remembered := *snap
	s.lastForeign.Store(&remembered)
	return nil
}

// walkBack finds the position that snap inherits. It passes over copies of our
// properties, since the one in a rollback would have the log flushed twice.
func (s *Store) walkBack(ctx context.Context, snap *Snapshot) (*Snapshot, error) {
	mark, err := s.readCheckpoint(ctx)
	if err != nil {
		return nil, err
	}
	traced := mark != nil
	if !traced {
		if traced, err = s.exists(ctx, consumerPath(pinName)); err != nil {
			return nil, err
		}
	}
	last := s.lastForeign.Load()
	for at := snap; ; {
		traced = traced || at.copied
		switch {
		case at.own:
			return at, nil
		case last != nil && bytes.Equal(at.data, last.data):
			return last, nil
		case mark != nil && at.ID == mark.Snapshot && at.stored.fingerprint() == mark.Fingerprint:
			return mark.position(), nil
		case at.ID == 1, mark != nil && at.ID <= mark.First, !traced && snap.ID-at.ID >= maxBlindWalk:
			return &Snapshot{}, nil
		}
		older, err := s.readSnapshot(ctx, at.ID-1)
		if errors.Is(err, fs.ErrNotExist) {
			return s.positionBefore(ctx, at, mark, traced)
		} else if err != nil {
			return nil, err
		}
		at = older
	}
}

// positionBefore ends a walk at oldest, a foreign snapshot whose parent is gone.
func (s *Store) positionBefore(ctx context.Context, oldest *Snapshot, mark *checkpoint, traced bool) (*Snapshot, error) {
	switch {
	case !traced, mark != nil && oldest.ID <= mark.First:
		return &Snapshot{}, nil
	case mark != nil && mark.Origin < oldest.ID && oldest.ID-1 <= mark.Snapshot:
		return mark.position(), nil
	case oldest.copied && oldest.Kind == Compact && (mark == nil || oldest.LogOffset >= mark.LogOffset):
		// A rewrite of manifests repeats its parent's properties.
		return &Snapshot{LogOffset: oldest.LogOffset, Sources: oldest.Sources, origin: oldest.ID}, nil
	}
	if state, err := s.stateOf(ctx, oldest); err != nil {
		return nil, err
	} else if state != intact {
		return nil, errs.Newf(errs.Expired, "snapshot %d has expired", oldest.ID)
	}
	return nil, s.diverged(oldest.ID-1, "%w: another engine has expired the snapshots that recorded it; "+
		"run 'tsctl recover' on the table to go on from our last known commit", errUnknownOffset)
}
