package manifest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
)

// Orphans deletes the files, last changed before olderThan, that no snapshot
// or tag refers to. olderThan must precede the start of any write that may
// still commit. Nothing is deleted unless every reference could be read.
func (s *Store) Orphans(ctx context.Context, olderThan time.Time, dryRun bool) (removed Removed, err error) {
	if err := s.refuseSharedFiles(ctx); err != nil {
		return removed, err
	}
	if !dryRun {
		if err := s.sweep(ctx); err != nil {
			return removed, err
		}
	}
	// Files are listed before references, so a commit in between is seen.
	orphans, err := s.oldFiles(ctx, olderThan)
	if err != nil {
		return removed, err
	}
	var used map[string]bool
	for range maxRereads {
		if used, err = s.usedNames(ctx); !errors.Is(err, errs.Expired) {
			break
		}
	}
	if err != nil {
		return removed, fmt.Errorf("nothing was deleted, as the files in use could not be listed: %w", err)
	}
	maps.DeleteFunc(orphans, func(name string, _ int64) bool { return used[path.Base(name)] })
	err = s.remove(ctx, orphans, dryRun, &removed)
	return removed, err
}

// oldFiles returns the size by path of the old files in the directories that Paimon cleans.
func (s *Store) oldFiles(ctx context.Context, olderThan time.Time) (map[string]int64, error) {
	dirs, err := s.bucketDirs(ctx)
	if err != nil {
		return nil, err
	}
	dirs = append(dirs, "manifest", "index", "statistics", "snapshot")
	found := make([]map[string]int64, len(dirs))
	err = inParallel(len(dirs), func(i int) error {
		entries, err := s.dir.List(ctx, dirs[i])
		found[i] = map[string]int64{}
		for _, e := range entries {
			name := dirs[i] + "/" + e.Name
			history := name == latestHint || name == earliestHint || strings.HasPrefix(name, "snapshot/snapshot-")
			if !e.Dir && !history && e.Modified.Before(olderThan) {
				found[i][name] = e.Size
			}
		}
		return err
	})
	files := map[string]int64{}
	for _, some := range found {
		maps.Copy(files, some)
	}
	return files, err
}

func (s *Store) bucketDirs(ctx context.Context) ([]string, error) {
	sch, err := s.LatestSchema(ctx, nil)
	if err != nil {
		return nil, err
	}
	root, err := newLayout(sch).dataRoot()
	if err != nil {
		return nil, err
	}
	dirs := []string{strings.TrimSuffix(root, "/")}
	for _, column := range sch.PartitionBy {
		if dirs, err = s.subdirs(ctx, dirs, escapePath(column)+"="); err != nil {
			return nil, err
		}
	}
	return s.subdirs(ctx, dirs, "bucket-")
}

func (s *Store) subdirs(ctx context.Context, parents []string, prefix string) (dirs []string, err error) {
	found := make([][]string, len(parents))
	err = inParallel(len(parents), func(i int) error {
		entries, err := s.dir.List(ctx, parents[i])
		for _, e := range entries {
			if e.Dir && strings.HasPrefix(e.Name, prefix) {
				found[i] = append(found[i], path.Join(parents[i], e.Name))
			}
		}
		return err
	})
	for _, some := range found {
		dirs = append(dirs, some...)
	}
	return dirs, err
}

// usedNames returns the base name of every file that a snapshot or tag refers
// to. Unlike a path, a name does not depend on how a writer spelt the partition.
func (s *Store) usedNames(ctx context.Context) (map[string]bool, error) {
	earliest, latest, err := s.wholeRange(ctx)
	if err != nil {
		return nil, err
	}
	used, v := map[string]bool{}, &Version{}
	for id := max(earliest, 1); id <= latest; id++ {
		snap, err := s.Snapshot(ctx, id)
		if err != nil {
			return nil, err
		}
		if v, err = s.addUsedNames(ctx, used, snap, v); err != nil {
			return nil, s.blameExpiry(ctx, snap, err)
		}
	}
	// Tags come last: one may be made from a snapshot just before it expires.
	tags, err := s.Tags(ctx)
	if err != nil {
		return nil, err
	}
	for _, tag := range tags {
		if v, err = s.addUsedNames(ctx, used, tag.Snapshot, v); err != nil {
			return nil, err
		}
	}
	return used, nil
}

// wholeRange is Range, but fails on any sign that the newest snapshots are
// lost, since their files would pass for orphans.
func (s *Store) wholeRange(ctx context.Context) (earliest, latest int64, err error) {
	hint, err := s.readHint(ctx, latestHint)
	if err != nil {
		return 0, 0, err
	}
	if _, err := s.Latest(ctx, nil); err != nil {
		return 0, 0, err
	}
	floor, err := s.floor(ctx)
	if err != nil {
		return 0, 0, err
	}
	if earliest, latest, err = s.listRange(ctx); err == nil && hint > latest {
		err = s.damaged(snapshotPath(hint), fmt.Errorf("it is missing, although %s names it", latestHint))
	}
	return aboveFloor(floor, earliest, latest), latest, err
}

// addUsedNames adds what snap uses beyond the files of from, and returns its version.
func (s *Store) addUsedNames(ctx context.Context, used map[string]bool, snap *Snapshot, from *Version) (*Version, error) {
	v, d, err := s.load(ctx, snap, from)
	if err != nil {
		return nil, err
	}
	u, err := s.readUsage(ctx, snap, false)
	if err != nil {
		return nil, err
	}
	for _, f := range d.Added {
		if err := f.addPaths(u.metadata); err != nil {
			return nil, err
		}
	}
	for name := range u.metadata {
		used[path.Base(name)] = true
	}
	return v, nil
}
