package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// ErrRaced means that the parent is no longer the newest version. Nothing was
// committed, and the change may be tried again on the latest.
var ErrRaced = errors.New("another commit came first")

// settleTimeout bounds the work that has to go on after the caller's context has ended.
const settleTimeout = time.Minute

const publishAttempts = 4

// Change is the content of one commit.
type Change struct {
	Kind      string // Append, Compact or Overwrite
	Operation string
	User      string
	Schema    *schema.Schema
	Delta
	LogOffset int64             // at least the parent's
	Sources   map[string]string // complete: nothing is taken over from the parent

	mends bool // it may follow ErrDiverged
}

// Commit makes one attempt to publish c as parent's successor. It fails with
// ErrRaced if parent is not the newest version, and with errs.Conflict if c
// does not fit parent. After blob.ErrUnclear the commit may have happened, so
// its data files must stay; after any other error it has not.
func (s *Store) Commit(ctx context.Context, parent *Version, c Change) (*Version, error) {
	if err := c.validate(parent); err != nil {
		return nil, err
	}
	d := newDraft()
	next, err := d.prepare(parent, &c)
	if err != nil {
		return nil, err
	}
	err = cmp.Or(s.stage(ctx, &parent.Snapshot, d.objects, c.mends), ctx.Err())
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	if err == nil {
		err = s.publish(ctx, &parent.Snapshot, &next.Snapshot)
	}
	if err != nil {
		if !errors.Is(err, blob.ErrUnclear) {
			// What cannot be deleted now is an orphan, and harmless.
			_ = inParallel(len(d.objects), func(i int) error { return s.dir.Delete(ctx, d.objects[i].path) })
		}
		return nil, fmt.Errorf("commit snapshot %d: %w", next.ID, err)
	}
	s.recent.Store(next)
	s.announce(ctx, &parent.Snapshot, &next.Snapshot)
	return next, nil
}

// publish puts a snapshot, again while the outcome is unclear, and confirms it.
func (s *Store) publish(ctx context.Context, parent, snap *Snapshot) error {
	var doubt error
	for attempt := range publishAttempts {
		time.Sleep(time.Duration(attempt*attempt) * 50 * time.Millisecond)
		switch err := s.dir.PutIfAbsent(ctx, snapshotPath(snap.ID), snap.data); {
		case err == nil:
			s.securedSnapshots.add(snap.ID)
			if err = s.confirm(ctx, parent, snap); doubt != nil && errors.Is(err, ErrRaced) {
				return doubt // expiry freed the id, perhaps from an earlier put of ours
			}
			return err
		case errors.Is(err, fs.ErrExist) && doubt != nil:
			return s.lostForSure(ctx, snap, doubt)
		case errors.Is(err, fs.ErrExist):
			return ErrRaced
		case errors.Is(err, blob.ErrUnclear):
			doubt = err
		case doubt == nil:
			return err
		}
	}
	return doubt
}

// lostForSure rules out that an earlier put landed and expired, and that a stale writer then took its id.
func (s *Store) lostForSure(ctx context.Context, snap *Snapshot, doubt error) error {
	if snap.ID > 1 {
		if kept, err := s.exists(ctx, snapshotPath(snap.ID-1)); err != nil || !kept {
			return doubt
		}
	}
	if s.checkFloor(ctx, snap.ID) != nil {
		return doubt
	}
	return ErrRaced
}

func (c *Change) validate(parent *Version) error {
	switch {
	case c.Kind != Append && c.Kind != Compact && c.Kind != Overwrite:
		return errs.Newf(errs.Invalid, "commit kind %q is not %s, %s or %s", c.Kind, Append, Compact, Overwrite)
	case c.Schema == nil:
		return errs.Newf(errs.Invalid, "a commit needs a schema")
	case c.Kind == Append && len(c.Removed) > 0:
		return errs.Newf(errs.Invalid, "an %s commit cannot remove files", Append)
	case c.LogOffset < parent.LogOffset:
		return errs.Newf(errs.Conflict, "log offset %d is behind that of snapshot %d, %d", c.LogOffset, parent.ID, parent.LogOffset)
	}
	// JSON would silently change anything else.
	texts := slices.AppendSeq(slices.AppendSeq([]string{c.User, c.Operation}, maps.Keys(c.Sources)), maps.Values(c.Sources))
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return errs.Newf(errs.Invalid, "a commit's user, sources and positions must be UTF-8 text, and %q is not", text)
		}
	}
	return nil
}

// prepare builds the next version in memory.
func (d *draft) prepare(parent *Version, c *Change) (*Version, error) {
	next, entries, err := parent.successor(c)
	if err != nil {
		return nil, err
	}
	if grown := len(entries.Added) - len(entries.Removed); grown > 0 {
		if err := checkFileCount(parent.fileCount() + int64(grown)); err != nil {
			return nil, err
		}
	}
	change := weigh(entries)
	if err := checkGrowth(weighAll(parent.manifests), change); err != nil {
		return nil, err
	}
	base, err := d.addBase(parent.manifests, change)
	if err != nil {
		return nil, err
	}
	// Whatever is committed has to open again.
	if err := checkHeld(weighAll(base).held() + change.held()); err != nil {
		return nil, err
	}
	delta, err := d.addManifests(entries)
	if err != nil {
		return nil, err
	}
	baseList, baseErr := d.addList(base)
	deltaList, deltaErr := d.addList(delta)
	if err := errors.Join(baseErr, deltaErr); err != nil {
		return nil, err
	}
	j := parent.stored.next(c)
	j.BaseList, j.BaseListSize, j.DeltaList, j.DeltaListSize = baseList.name, baseList.size, deltaList.name, deltaList.size
	j.TotalRows, j.DeltaRows = next.rows, next.rows-parent.rows
	data, err := j.seal(&parent.Snapshot, c)
	if err != nil {
		return nil, err
	}
	snap, err := parseSnapshot(data)
	if err != nil {
		return nil, err
	}
	next.Snapshot, next.manifests = *snap, append(base, delta...)
	return next, nil
}

// next starts j's successor with what it carries forward.
func (j *snapshotJSON) next(c *Change) *snapshotJSON {
	next := &snapshotJSON{
		Version: paimonVersion, UUID: uuid.NewString(), ID: j.ID + 1, SchemaID: max(j.SchemaID, c.Schema.ID),
		User: c.User, Identifier: math.MaxInt64, Kind: c.Kind, Writer: writerName,
		// Time travel searches by time, so a slow clock must not turn it back.
		TimeMillis:    max(j.TimeMillis, time.Now().UnixMilli()),
		IndexManifest: j.IndexManifest, Watermark: j.Watermark, NextRowID: j.NextRowID,
	}
	if next.User == "" {
		next.User = writerName
	}
	if next.SchemaID == j.SchemaID {
		next.Statistics = j.Statistics
	}
	return next
}

// stage makes durable all that the snapshot relies on. Meanwhile it checks the
// parent, which keeps a stale writer from taking an id that expiry has freed,
// and the head, which keeps it from covering up a rollback that it has not seen.
func (s *Store) stage(ctx context.Context, parent *Snapshot, objects []object, mends bool) error {
	return inParallel(len(objects)+2, func(i int) error {
		switch {
		case i < len(objects):
			return s.create(ctx, objects[i])
		case i == len(objects) && mends:
			return nil
		case i == len(objects):
			return s.checkHead(ctx, parent)
		}
		switch state, err := s.stateOf(ctx, parent); {
		case err != nil:
			return err
		case state != intact:
			return ErrRaced
		case !parent.own:
			return notUnclear(cmp.Or(s.dropStaleFloor(ctx, parent.ID), s.guardOffset(ctx, parent)))
		}
		return nil
	})
}

func (s *Store) create(ctx context.Context, o object) error {
	w, err := s.dir.Create(ctx, o.path)
	if err != nil {
		return err
	}
	if _, err := w.Write(o.data); err != nil {
		w.Abort()
		return err
	}
	return notUnclear(w.Commit())
}

// notUnclear keeps doubt about a preparatory write from passing for doubt about the commit.
func notUnclear(err error) error {
	if errors.Is(err, blob.ErrUnclear) {
		return errors.New(err.Error())
	}
	return err
}

// confirm checks that the stored snapshot is part of the table's history. The
// put also succeeds on an id that expiry has freed, and then it is withdrawn.
func (s *Store) confirm(ctx context.Context, parent, snap *Snapshot) error {
	joined, err := s.joinedHistory(ctx, parent, snap)
	if err == nil && !joined {
		if err = s.withdraw(ctx, snap); err == nil {
			return ErrRaced
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %s", blob.ErrUnclear, err.Error())
	}
	return nil
}

// withdraw deletes snap, unless another engine's commit has taken its place in the history.
func (s *Store) withdraw(ctx context.Context, snap *Snapshot) error {
	if state, err := s.stateOf(ctx, snap); err != nil || state != intact {
		return err
	}
	return s.dir.Delete(ctx, snapshotPath(snap.ID))
}

func (s *Store) joinedHistory(ctx context.Context, parent, snap *Snapshot) (bool, error) {
	// A late copy of the parent's put may have brought it back; the hint then tells.
	var state snapshotState
	var hint int64
	err := inParallel(2, func(i int) (err error) {
		if i == 0 {
			state, err = s.stateOf(ctx, parent)
		} else {
			hint, err = s.readHint(ctx, latestHint)
		}
		return err
	})
	if err != nil || state == intact && parent.ID > 0 && hint < snap.ID {
		return true, err
	}
	// The parent may have expired after the put rather than before it. Then
	// snap is the newest, or its successor was built on it.
	ids, err := s.listIDs(ctx, "snapshot")
	if err != nil {
		return false, err
	}
	if len(ids) > 0 && ids[len(ids)-1] == snap.ID {
		return state != replaced, nil
	}
	child, err := s.readSnapshot(ctx, snap.ID+1)
	switch {
	case err == nil && child.own:
		return child.follows(snap), nil
	case err == nil && state == intact:
		return true, nil
	case err == nil:
		return false, fmt.Errorf("snapshot %d is gone, and snapshot %d is another engine's", parent.ID, child.ID)
	case !errors.Is(err, fs.ErrNotExist):
		return false, err
	}
	// Had snap been in the history, expiry would have taken it before its successor.
	if state, err = s.stateOf(ctx, snap); err == nil && state != intact {
		err = errors.New("it has already expired")
	}
	return false, err
}

// announce does what may follow a commit but cannot fail it. A pin that lags
// only delays other engines' expiry.
func (s *Store) announce(ctx context.Context, parent, snap *Snapshot) {
	id := snap.ID
	_ = newCheckpoint(0, snap).store(ctx, headPath, s.dir.PutHint)
	s.writeHint(ctx, latestHint, id)
	if id == 1 {
		s.writeHint(ctx, earliestHint, id)
	} else if id%pinInterval == 0 || !parent.own {
		_ = s.movePin(ctx, id)
	}
}
