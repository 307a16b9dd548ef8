package manifest

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// expiryBatch is how many snapshots go at a time. It bounds memory, and what a
// crash can leave for Orphans.
const expiryBatch = 128

// Removed is what a cleanup deleted, or in a dry run would delete.
type Removed struct {
	Snapshots int
	Files     []string // relative to the table, snapshot files included
	Bytes     int64
}

// Expire deletes the snapshots before keepFrom and the files that only they
// use. It spares the newest snapshot, those that consumers need, the one that
// the oldest kept takes its log offset from, and the files of tags. Several
// processes may run it at once. After an error the result tells what was done.
// Consumers named in ignored hold nothing back.
func (s *Store) Expire(ctx context.Context, keepFrom int64, dryRun bool, ignored ...string) (removed Removed, err error) {
	if err := s.refuseSharedFiles(ctx); err != nil {
		return removed, err
	}
	for range maxRereads {
		// errs.Expired means that another process has got ahead of this one.
		if err = s.expire(ctx, keepFrom, dryRun, ignored, &removed); !errors.Is(err, errs.Expired) {
			return removed, err
		}
	}
	return removed, nil
}

func (s *Store) expire(ctx context.Context, keepFrom int64, dryRun bool, ignored []string, removed *Removed) (err error) {
	earliest, latest, err := s.Range(ctx)
	if err != nil {
		return err
	}
	if keepFrom, err = s.limitExpiry(ctx, earliest, min(keepFrom, latest), ignored); err != nil || keepFrom <= earliest {
		return err
	}
	if !dryRun {
		intent, declareErr := s.declareIntent(ctx, keepFrom)
		defer func() { err = cmp.Or(err, s.dir.Delete(context.WithoutCancel(ctx), intent)) }()
		if declareErr != nil {
			return declareErr
		}
		if keepFrom, err = s.limitExpiry(ctx, earliest, keepFrom, ignored); err != nil || keepFrom <= earliest {
			return err
		}
	}
	spared, err := s.sparedVersions(ctx, latest, keepFrom)
	if err != nil {
		return err
	}
	for from := earliest; from < keepFrom; from += expiryBatch {
		to := min(from+expiryBatch, keepFrom)
		if err := s.expireBatch(ctx, from, to, spared, dryRun, removed); err != nil {
			return err
		}
	}
	if dryRun {
		return nil
	}
	return s.finishExpiry(ctx, keepFrom, spared[0])
}

// limitExpiry lowers keepFrom to the oldest snapshot that must stay.
func (s *Store) limitExpiry(ctx context.Context, earliest, keepFrom int64, ignored []string) (int64, error) {
	if keepFrom <= earliest {
		return keepFrom, nil
	}
	consumers, err := s.Consumers(ctx)
	if err != nil {
		return 0, err
	}
	for _, c := range consumers {
		if !slices.Contains(ignored, c.Name) {
			keepFrom = min(keepFrom, c.Snapshot)
		}
	}
	if keepFrom <= earliest {
		return keepFrom, nil
	}
	snap, err := s.Snapshot(ctx, keepFrom)
	if err != nil {
		return 0, err
	}
	return cmp.Or(snap.origin, keepFrom), nil
}

// sparedVersions returns the latest version, then those of the tags before keepFrom.
func (s *Store) sparedVersions(ctx context.Context, latest, keepFrom int64) ([]*Version, error) {
	snap, err := s.Snapshot(ctx, latest)
	if err != nil {
		return nil, err
	}
	v, _, err := s.loadKept(ctx, snap, cmp.Or(s.recent.Load(), &Version{}))
	if err != nil {
		return nil, err
	}
	tags, err := s.Tags(ctx)
	if err != nil {
		return nil, err
	}
	versions := []*Version{v}
	for _, tag := range tags {
		if tag.Snapshot.ID >= keepFrom {
			continue
		}
		if v, _, err = s.load(ctx, tag.Snapshot, v); err != nil {
			// A tag that came too late is withdrawn, and another expiry may have its files.
			if found, statErr := s.exists(ctx, tagPath(tag.Name)); statErr == nil && !found {
				err = errs.Expired
			}
			return nil, err
		}
		versions = append(versions, v)
	}
	return versions, nil
}

// expireBatch removes the snapshots in [from, to).
func (s *Store) expireBatch(ctx context.Context, from, to int64, spared []*Version, dryRun bool, removed *Removed) error {
	snaps, garbage, err := s.findGarbage(ctx, from, to, spared)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// Stopping between the snapshots and their files would leave orphans.
	ctx = context.WithoutCancel(ctx)
	if !dryRun {
		if err := s.startDeleting(ctx, from, to); err != nil {
			return err
		}
	}
	for _, snap := range snaps {
		if err := s.remove(ctx, map[string]int64{snapshotPath(snap.ID): int64(len(snap.data))}, dryRun, removed); err != nil {
			return err
		}
		// A power cut that kept only a later deletion would leave a hole.
		if err := blob.Secure(s.dir, "snapshot"); err != nil {
			return err
		}
		removed.Snapshots++
	}
	if !dryRun {
		if err := s.dir.Put(ctx, earliestHint, strconv.AppendInt(nil, to, 10)); err != nil {
			return err
		}
	}
	return s.remove(ctx, garbage, dryRun, removed)
}

// startDeleting expires [from, to) for all who read, and keeps to oldest first
// even if an earlier expiry was cut short.
func (s *Store) startDeleting(ctx context.Context, from, to int64) error {
	unfinished, err := s.exists(ctx, snapshotPath(from-1))
	if unfinished {
		err = s.sweep(ctx)
	}
	if err != nil {
		return err
	}
	return s.raiseFloor(ctx, from, to)
}

// findGarbage returns the snapshots in [from, to), and the size by path of the
// files that neither snapshot to nor a spared version uses.
func (s *Store) findGarbage(ctx context.Context, from, to int64, spared []*Version) ([]*Snapshot, map[string]int64, error) {
	snaps, uses := make([]*Snapshot, to-from+1), make([]*usage, to-from+1)
	err := inParallel(len(snaps), func(i int) (err error) {
		id := from + int64(i)
		if snaps[i], err = s.readSnapshot(ctx, id); errors.Is(err, fs.ErrNotExist) {
			snaps[i], err = s.explainAbsence(ctx, id)
		}
		if err == nil {
			uses[i], err = s.readUsage(ctx, snaps[i], i > 0)
			err = s.blameExpiry(ctx, snaps[i], err)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	expiring := snaps[:to-from]
	for i, snap := range snaps[1:] {
		if err := s.checkFollows(snaps[i], snap); err != nil {
			return nil, nil, err
		}
	}
	garbage, dropped := map[string]int64{}, map[string]*File{}
	for i, u := range uses {
		if i < len(expiring) {
			maps.Copy(garbage, u.metadata)
		}
		// A file that merely changed level is added by the same commit.
		for _, f := range u.delta.Removed {
			dropped[f.Path] = f
		}
		for _, f := range u.delta.Added {
			delete(dropped, f.Path)
		}
	}
	keep := func(u *usage) {
		for path := range u.metadata {
			delete(garbage, path)
		}
	}
	keep(uses[len(expiring)])
	for _, v := range spared {
		u, err := s.readUsage(ctx, &v.Snapshot, false)
		if err != nil {
			return nil, nil, s.blameExpiry(ctx, &v.Snapshot, err)
		}
		keep(u)
		for f := range v.files {
			delete(dropped, f.Path)
		}
	}
	for _, f := range dropped {
		if err := f.addPaths(garbage); err != nil {
			return nil, nil, err
		}
	}
	return expiring, garbage, nil
}

// remove deletes files, given as size by path, and accounts for them.
func (s *Store) remove(ctx context.Context, files map[string]int64, dryRun bool, removed *Removed) error {
	paths := slices.Sorted(maps.Keys(files))
	sizes, done := make([]int64, len(paths)), make([]bool, len(paths))
	err := inParallel(len(paths), func(i int) (err error) {
		if sizes[i] = files[paths[i]]; sizes[i] == 0 {
			stat, err := s.dir.Stat(ctx, paths[i])
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
			sizes[i] = stat.Size
		}
		if !dryRun {
			err = s.dir.Delete(ctx, paths[i])
		}
		done[i] = err == nil
		return err
	})
	for i, path := range paths {
		if done[i] {
			removed.Files, removed.Bytes = append(removed.Files, path), removed.Bytes+sizes[i]
		}
	}
	return err
}

// finishExpiry drops the intents that have nothing left to announce, those of
// crashed runs among them, and moves the pin off the expired snapshots.
func (s *Store) finishExpiry(ctx context.Context, earliest int64, latest *Version) error {
	intents, err := s.intents(ctx)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(intents)) {
		if intents[path] <= earliest {
			if err := s.dir.Delete(ctx, path); err != nil {
				return err
			}
		}
	}
	if latest.origin == 0 {
		return nil
	}
	return s.movePin(ctx, latest.origin)
}

// refuseSharedFiles fails if something that we do not read may use the table's files.
func (s *Store) refuseSharedFiles(ctx context.Context) error {
	sch, err := s.LatestSchema(ctx, nil)
	if err != nil {
		return err
	}
	for option := range sch.Options {
		if strings.HasPrefix(option, "changelog.num-retained.") || option == "changelog.time-retained" {
			return unsupported("cleaning up a table with long-lived changelogs (%s)", option)
		}
	}
	for _, shared := range [][2]string{{"branch", "branches"}, {"changelog", "long-lived changelogs"}} {
		kind, feature := shared[0], shared[1]
		entries, err := s.dir.List(ctx, kind)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if strings.HasPrefix(e.Name, kind+"-") {
				return unsupported("cleaning up a table with %s (%s)", feature, s.dir.Path(kind+"/"+e.Name))
			}
		}
	}
	return nil
}
