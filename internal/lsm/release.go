package lsm

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A releaser hands a run's rows over to the readers, a split at a time, once
// nothing more can supersede them.
type releaser struct {
	scan   *scan
	submit func(source) error
	parts  []*part // those with rows still to release
	splits []int64 // the remaining boundaries of parts[0]; nil before it is begun
}

func (r *releaser) releaseAll(ctx context.Context) error { return r.releaseBefore(ctx, nil, 0) }

// releaseBefore releases the splits that end at or before a row of part p.
func (r *releaser) releaseBefore(ctx context.Context, p *part, row int64) error {
	for len(r.parts) > 0 && r.parts[0] != p {
		if err := r.releaseSplits(ctx, r.parts[0].rows); err != nil {
			return err
		}
		r.parts[0].dead = nil
		r.parts, r.splits = r.parts[1:], nil
	}
	if p == nil {
		return nil
	}
	return r.releaseSplits(ctx, row)
}

func (r *releaser) releaseSplits(ctx context.Context, end int64) (err error) {
	s, p := r.scan, r.parts[0]
	if p.skipped {
		return nil
	}
	if r.splits == nil {
		if r.splits, err = s.splits(ctx, p); err != nil {
			return err
		}
		s.countRead(p)
	}
	for ; len(r.splits) > 1 && r.splits[1] <= end; r.splits = r.splits[1:] {
		from, to := r.splits[0], r.splits[1]
		live := p.live(from, to)
		if live != nil {
			s.stats.add(&s.counts.RowsSuperseded, to-from-int64(live.GetCardinality()))
			if live.IsEmpty() {
				continue
			}
		}
		if err := r.submit(lazy(func() (source, error) { return s.liveRows(ctx, p, from, to, live) })); err != nil {
			return err
		}
	}
	return nil
}

// live returns the rows in [from, to) that are not dead, or nil if that is all of them.
func (p *part) live(from, to int64) *roaring.Bitmap {
	if p.dead == nil {
		return nil
	}
	base := from &^ (1<<16 - 1) // shifting by whole containers is free
	words := slices.Clone(p.dead[base/64 : (to+63)/64])
	for i := range words {
		words[i] = ^words[i]
	}
	live := roaring.AddOffset(roaring.FromDense(words, false), uint32(base))
	live.RemoveRange(uint64(base), uint64(from))
	live.RemoveRange(uint64(to), uint64(to)+64)
	if int64(live.GetCardinality()) == to-from {
		return nil
	}
	return live
}
