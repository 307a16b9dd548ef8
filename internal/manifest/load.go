package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// maxFetchedBytes bounds the manifests that one load has fetched and not yet decoded.
const maxFetchedBytes = 32 << 20

// maxEntries allows for dead entries: as many as live ones before manifests are
// merged, and then a commit that replaces every file.
const maxEntries = 4*limits.TableFiles + fullManifestEntries

// manifestFile is a manifest with its entries, which stay in memory so that
// neither merging manifests nor catching up has to read it again.
type manifestFile struct {
	record listRecord
	weight weight
	Delta
}

func (m *manifestFile) entries() int { return len(m.Added) + len(m.Removed) }

func (v *Version) fileCount() (files int64) {
	for _, m := range v.manifests {
		files += m.record.Added - m.record.Deleted
	}
	return files
}

func checkFileCount(files int64) error {
	if files > limits.TableFiles {
		return unsupported("a table of %d data files, where the limit is %d: compact it, or use fewer partitions or buckets", files, limits.TableFiles)
	}
	return nil
}

// checkSize refuses lists whose manifests would take too much memory, before any is read.
func checkSize(records []listRecord) error {
	var files, entries int64
	for _, r := range records {
		files, entries = files+r.Added-r.Deleted, entries+r.Added+r.Deleted
	}
	if err := checkFileCount(files); err != nil || entries <= maxEntries {
		return err
	}
	return unsupported("a table of %d manifest entries, where the limit is %d: compact its manifests", entries, maxEntries)
}

// Delta returns the files that a commit added and removed, without their
// deletion vectors.
func (s *Store) Delta(ctx context.Context, snap *Snapshot) (Delta, error) {
	if snap.ID == 0 {
		return Delta{}, nil
	}
	manifests, err := s.readManifests(ctx, nil, listRef{snap.stored.DeltaList, snap.stored.DeltaListSize})
	if err != nil {
		return Delta{}, s.blameExpiry(ctx, snap, err)
	}
	return netChange(nil, manifests), nil
}

// loadKept is load for a snapshot that may expire meanwhile.
func (s *Store) loadKept(ctx context.Context, snap *Snapshot, from *Version) (*Version, Delta, error) {
	v, d, err := s.load(ctx, snap, from)
	return v, d, s.blameExpiry(ctx, snap, err)
}

// blameExpiry turns the apparent damage of a snapshot that is gone into errs.Expired.
func (s *Store) blameExpiry(ctx context.Context, snap *Snapshot, err error) error {
	if errors.Is(err, errs.Corrupt) {
		state, stateErr := s.stateOf(ctx, snap)
		if stateErr == nil && state != intact {
			return errs.Newf(errs.Expired, "snapshot %d has expired", snap.ID)
		}
		return cmp.Or(stateErr, s.checkFloor(ctx, snap.ID), err)
	}
	return err
}

// load builds snap's version from any other version, and returns the difference.
// Its cost follows the manifests that the two do not share.
func (s *Store) load(ctx context.Context, snap *Snapshot, from *Version) (*Version, Delta, error) {
	j := &snap.stored
	manifests, err := s.readManifests(ctx, from.manifests, listRef{j.BaseList, j.BaseListSize}, listRef{j.DeltaList, j.DeltaListSize})
	if err != nil {
		return nil, Delta{}, err
	}
	d := netChange(from.manifests, manifests)
	vectors := from.vectors
	if j.IndexManifest != from.stored.IndexManifest {
		if vectors, err = s.readVectors(ctx, snap); err != nil {
			return nil, Delta{}, err
		}
		d.Added = append(d.Added, from.remasked(vectors, d.Removed)...)
	}
	for i, f := range d.Added {
		d.Added[i] = f.masked(vectors[f.Name])
	}
	v, removed := from.apply(d)
	if snap.own && v.rows != snap.TotalRows {
		return nil, Delta{}, s.damaged(snapshotPath(snap.ID), fmt.Errorf("its manifests hold %d rows, not %d", v.rows, snap.TotalRows))
	}
	v.Snapshot, v.manifests, v.vectors = *snap, manifests, vectors
	return v, Delta{Added: d.Added, Removed: removed}, nil
}

// netChange returns what turns the files of one list of manifests into those
// of another, in the order of their entries. Entries that cancel leave nothing.
func netChange(before, after []*manifestFile) (d Delta) {
	shared := map[*manifestFile]int{}
	for _, m := range before {
		shared[m]--
	}
	for _, m := range after {
		shared[m]++
	}
	changed := slices.DeleteFunc(slices.Concat(after, before), func(m *manifestFile) bool { return shared[m] == 0 })
	var entries int
	for _, m := range changed {
		entries += len(m.Added)
	}
	balance := make(map[identity]int, entries)
	for _, m := range changed {
		sign := max(-1, min(shared[m], 1))
		for _, f := range m.Added {
			balance[f.identity()] += sign
		}
		for _, f := range m.Removed {
			balance[f.identity()] -= sign
		}
	}
	for _, m := range changed {
		for _, f := range slices.Concat(m.Added, m.Removed) {
			id := f.identity()
			if n := balance[id]; n > 0 {
				d.Added, balance[id] = append(d.Added, f), 0
			} else if n < 0 {
				d.Removed, balance[id] = append(d.Removed, f), 0
			}
		}
	}
	return d
}

// listRef names a manifest list. A size of 0 is unknown.
type listRef struct {
	name string
	size int64
}

func (s *Store) readLists(ctx context.Context, refs ...listRef) ([]listRecord, error) {
	lists := make([][]listRecord, len(refs))
	err := inParallel(len(refs), func(i int) (err error) {
		lists[i], err = readContainer[listRecord](ctx, s, refs[i].name, refs[i].size, listFields)
		return err
	})
	return slices.Concat(lists...), err
}

// readManifests returns the manifests of the lists, reading those not among known.
func (s *Store) readManifests(ctx context.Context, known []*manifestFile, refs ...listRef) ([]*manifestFile, error) {
	records, err := s.readLists(ctx, refs...)
	if err != nil {
		return nil, err
	}
	if err := checkSize(records); err != nil {
		return nil, err
	}
	byName := make(map[string]*manifestFile, len(known))
	for _, m := range known {
		byName[m.record.Name] = m
	}
	manifests := make([]*manifestFile, len(records))
	var held heldBytes
	var unread []int
	for i, r := range records {
		if manifests[i] = byName[r.Name]; manifests[i] == nil {
			unread = append(unread, i)
		} else {
			held.total.Add(manifests[i].weight.held())
		}
	}
	fetched := semaphore.NewWeighted(maxFetchedBytes)
	err = inParallel(len(unread), func(n int) (err error) {
		r := records[unread[n]]
		size := max(0, min(r.Size, maxFetchedBytes))
		if err := fetched.Acquire(ctx, size); err != nil {
			return err
		}
		defer fetched.Release(size)
		if err := checkHeld(held.total.Load()); err != nil {
			return err
		}
		manifests[unread[n]], err = s.readManifest(ctx, r, &held)
		return err
	})
	return manifests, err
}
