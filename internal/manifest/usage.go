package manifest

import (
	"context"
	"path"
)

// usage is what one snapshot refers to, other than its live data files.
type usage struct {
	// metadata holds the size by path, 0 if unknown, of its lists, manifests,
	// indexes, statistics and changelog files.
	metadata map[string]int64
	delta    Delta
}

func (s *Store) readUsage(ctx context.Context, snap *Snapshot, withDelta bool) (*usage, error) {
	j := &snap.stored
	u := &usage{metadata: map[string]int64{}}
	if _, err := s.useList(ctx, u, listRef{j.BaseList, j.BaseListSize}, false); err != nil {
		return nil, err
	}
	var err error
	if u.delta, err = s.useList(ctx, u, listRef{j.DeltaList, j.DeltaListSize}, withDelta); err != nil {
		return nil, err
	}
	if j.ChangelogList != "" {
		changelog, err := s.useList(ctx, u, listRef{name: j.ChangelogList}, true)
		if err != nil {
			return nil, err
		}
		for _, f := range changelog.Added {
			if err := f.addPaths(u.metadata); err != nil {
				return nil, err
			}
		}
	}
	indexes, err := s.readIndexManifest(ctx, snap)
	if err != nil {
		return nil, err
	}
	for _, f := range indexes {
		u.metadata[f.path] = f.Size
	}
	if j.IndexManifest != "" {
		u.metadata[manifestPath(j.IndexManifest)] = 0
	}
	if isBaseName(j.Statistics) {
		u.metadata["statistics/"+j.Statistics] = 0
	}
	return u, nil
}

// useList adds a list and its manifests to u, and on request returns their entries.
func (s *Store) useList(ctx context.Context, u *usage, ref listRef, withEntries bool) (Delta, error) {
	records, err := s.readLists(ctx, ref)
	if err != nil {
		return Delta{}, err
	}
	u.metadata[manifestPath(ref.name)] = ref.size
	var manifests []*manifestFile
	var held heldBytes
	for _, r := range records {
		if isBaseName(r.Name) {
			u.metadata[manifestPath(r.Name)] = r.Size
		}
		if withEntries {
			m, err := s.readManifest(ctx, r, &held)
			if err != nil {
				return Delta{}, err
			}
			manifests = append(manifests, m)
		}
	}
	return netChange(nil, manifests), nil
}

// addPaths adds the file and its sidecars to a map of size by path.
func (f *File) addPaths(sizes map[string]int64) error {
	r, err := f.decode()
	if err != nil {
		return err
	}
	sizes[f.Path] = f.Size
	for _, name := range r.ExtraFiles {
		if isBaseName(name) {
			sizes[path.Dir(f.Path)+"/"+name] = 0
		}
	}
	return nil
}

// files yields every live file.
func (v *Version) files(yield func(*File) bool) {
	for _, p := range v.Partitions() {
		for f := range p.files {
			if !yield(f) {
				return
			}
		}
	}
}
