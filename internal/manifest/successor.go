package manifest

import "context"

// HasSuccessor reports whether the snapshot after v exists, in one request.
// Unlike Next, it takes an expired successor or a rolled-back v for no news.
func (s *Store) HasSuccessor(ctx context.Context, v *Version) (bool, error) {
	return s.exists(ctx, snapshotPath(v.ID+1))
}
