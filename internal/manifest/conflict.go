package manifest

import (
	"github.com/tablestore/tablestore/internal/errs"
)

func identities(files []*File) map[identity]bool {
	set := make(map[identity]bool, len(files))
	for _, f := range files {
		set[f.identity()] = true
	}
	return set
}

// successor applies c to v and returns the entries to record, or fails if c
// does not fit.
func (v *Version) successor(c *Change) (*Version, Delta, error) {
	added, err := v.admit(c)
	if err != nil {
		return nil, Delta{}, err
	}
	next, removed := v.apply(Delta{Added: added, Removed: c.Removed})
	if err := checkIdentities(c.Delta, removed); err != nil {
		return nil, Delta{}, err
	}
	if err := checkBuckets(v, next, added); err != nil {
		return nil, Delta{}, err
	}
	return next, Delta{Added: added, Removed: removed}, nil
}

// admit returns c's new files as the next version will hold them.
func (v *Version) admit(c *Change) ([]*File, error) {
	moved := make(map[string]bool, len(c.Removed))
	for _, f := range c.Removed {
		moved[f.Path] = true
	}
	added := make([]*File, len(c.Added))
	for i, f := range c.Added {
		// Expiry deletes a removed file without looking at later snapshots.
		if f.committed && !moved[f.Path] {
			return nil, errs.Newf(errs.Invalid, "%s has been committed before, and cannot be added again", f.Path)
		}
		if b := v.Partition(f.Partition).Bucket(f.Bucket); c.Kind == Append && b != nil && f.MinSequence <= b.MaxSequence {
			return nil, errs.Newf(errs.Conflict, "%s begins at sequence number %d, but its bucket has reached %d", f.Path, f.MinSequence, b.MaxSequence)
		}
		committed, err := f.asCommitted()
		if err != nil {
			return nil, err
		}
		added[i] = committed.masked(v.vectors[f.Name])
	}
	return added, nil
}

// checkIdentities compares d with the live files that applying it displaced.
func checkIdentities(d Delta, displaced []*File) error {
	live, seen := identities(displaced), make(map[identity]bool, len(d.Added))
	for _, f := range d.Removed {
		if !live[f.identity()] {
			return errs.Newf(errs.Conflict, "%s is no longer at level %d: another commit has removed it", f.Path, f.Level)
		}
	}
	for _, f := range d.Added {
		if live[f.identity()] || seen[f.identity()] {
			return errs.Newf(errs.Conflict, "%s is already at level %d", f.Path, f.Level)
		}
		seen[f.identity()] = true
	}
	return nil
}

// checkBuckets looks for overlap and mixed bucket counts where files were added.
func checkBuckets(parent, next *Version, added []*File) error {
	checked, recounted := map[*Bucket]bool{}, map[*Partition]bool{}
	for _, f := range added {
		old, p := parent.Partition(f.Partition), next.Partition(f.Partition)
		if f.Bucket < 0 || f.TotalBuckets > 0 && f.Bucket >= f.TotalBuckets {
			return errs.Newf(errs.Invalid, "%s is not in one of %d buckets", f.Path, f.TotalBuckets)
		}
		if (f.TotalBuckets != p.TotalBuckets || old != nil && f.TotalBuckets != old.TotalBuckets) && !recounted[p] {
			recounted[p] = true
			if err := p.checkBucketCount(f); err != nil {
				return err
			}
		}
		if b := p.Bucket(f.Bucket); f.Level > 0 && !checked[b] {
			checked[b] = true
			if err := b.checkOverlap(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Partition) checkBucketCount(added *File) error {
	for f := range p.files {
		if f.TotalBuckets != added.TotalBuckets {
			return errs.Newf(errs.Conflict, "%s was written for %d buckets, but its partition has %d", added.Path, added.TotalBuckets, f.TotalBuckets)
		}
	}
	return nil
}

func (b *Bucket) checkOverlap() error {
	for i := 1; i < len(b.Runs); i++ {
		if before, run := b.Runs[i-1], b.Runs[i]; run.Level > 0 && run.Level == before.Level {
			return errs.Newf(errs.Conflict, "%s and %s overlap at level %d", before.Files[len(before.Files)-1].Path, run.Files[0].Path, run.Level)
		}
	}
	return nil
}
