package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// Tag is a named snapshot, whose files outlive expiry.
type Tag struct {
	Name     string
	Snapshot *Snapshot
}

func tagPath(name string) string { return "tag/tag-" + name }

// CreateTag names a snapshot. It fails with errs.Exists if the name is taken,
// and with errs.Expired if expiry has reached the snapshot.
func (s *Store) CreateTag(ctx context.Context, name string, snap *Snapshot) error {
	if err := checkName("tag", name); err != nil {
		return err
	}
	if snap.ID == 0 {
		return errs.Newf(errs.Invalid, "tag %s: the table has no snapshot yet", name)
	}
	taken, err := s.exists(ctx, tagPath(name))
	if err == nil && !taken {
		err = s.dir.PutIfAbsent(ctx, tagPath(name), snap.data)
	}
	if taken || errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("tag %s: %w", name, errs.Exists)
	} else if err != nil {
		return err
	}
	if err := s.checkKept(ctx, snap.ID); err != nil {
		return errors.Join(fmt.Errorf("tag %s: %w", name, err), s.dir.Delete(context.WithoutCancel(ctx), tagPath(name)))
	}
	return nil
}

// Tag returns the version that a tag names, or errs.NotFound.
func (s *Store) Tag(ctx context.Context, name string) (*Version, error) {
	if err := checkName("tag", name); err != nil {
		return nil, err
	}
	snap, err := s.readTag(ctx, name)
	if err != nil {
		return nil, err
	}
	v, _, err := s.load(ctx, snap, &Version{})
	return v, err
}

func (s *Store) readTag(ctx context.Context, name string) (*Snapshot, error) {
	data, err := s.dir.Get(ctx, tagPath(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("tag %s: %w", name, errs.NotFound)
	} else if err != nil {
		return nil, err
	}
	snap, err := parseSnapshot(data)
	if err != nil {
		return nil, s.damaged(tagPath(name), err)
	}
	if err = s.inherit(ctx, snap); errors.Is(err, errUnknownOffset) || errors.Is(err, errs.Expired) {
		snap.LogOffset, snap.Sources, err = -1, nil, nil
	}
	return snap, err
}

// Tags returns every tag, by name.
func (s *Store) Tags(ctx context.Context) ([]Tag, error) {
	return readAll(ctx, s, "tag", func(name string) (Tag, error) {
		snap, err := s.readTag(ctx, name)
		return Tag{name, snap}, err
	})
}

// DeleteTag removes a tag, or fails with errs.NotFound. Files that only the
// tag kept become orphans.
func (s *Store) DeleteTag(ctx context.Context, name string) error {
	if err := checkName("tag", name); err != nil {
		return err
	}
	return s.deleteNamed(ctx, "tag", name)
}

func (s *Store) deleteNamed(ctx context.Context, kind, name string) error {
	path := kind + "/" + kind + "-" + name
	if found, err := s.exists(ctx, path); err != nil {
		return err
	} else if !found {
		return fmt.Errorf("%s %s: %w", kind, name, errs.NotFound)
	}
	if err := s.dir.Delete(ctx, path); err != nil {
		return err
	}
	return blob.Secure(s.dir, kind)
}

// readAll reads every tag or consumer, leaving out those for which read
// returns errs.NotFound.
func readAll[T any](ctx context.Context, s *Store, kind string, read func(name string) (T, error)) ([]T, error) {
	names, err := s.listNames(ctx, kind)
	if err != nil {
		return nil, err
	}
	var all []T
	for _, name := range names {
		item, err := read(name)
		if err == nil {
			all = append(all, item)
		} else if !errors.Is(err, errs.NotFound) {
			return nil, err
		}
	}
	// Files are deleted by what was found, so a power cut must not take that back.
	return all, blob.Secure(s.dir, kind)
}
