package lsm

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tablestore/tablestore/internal/keys"
)

const (
	// Probing a bloom filter costs about as much as decoding and passing over a
	// dozen keys, and saves nothing where every block is hit. It is chosen when
	// the oldest run has this many rows for each newer one.
	probeRatio = 64
	// keyPrefetch is how many chunks of keys each run may decode ahead of the merge.
	keyPrefetch = 4
	// One goroutine decoding a run's keys keeps about this many reading rows.
	workersPerKeyReader = 4
)

// maskSection is the key phase of a scan. It merges a section's keys to find
// the superseded rows, and submits the read of each file split as soon as the
// merge has passed it.
func (s *scan) maskSection(ctx context.Context, sec section, submit func(source) error) error {
	for _, p := range slices.Concat(sec...) {
		if p.skipped {
			s.stats.add(&s.counts.FilesSkippedByValue, 1)
			s.stats.add(&s.counts.FilesKeysOnly, 1)
		}
	}
	bySequence := sec.bySequence()
	suspects, err := s.suspects(ctx, sec, bySequence)
	if err != nil {
		return err
	}
	sources, releasers := make([]source, len(sec)), make([]releaser, len(sec))
	for i, run := range sec {
		sources[i] = s.readKeys(ctx, run, bySequence, suspects)
		releasers[i] = releaser{scan: s, parts: run, submit: submit}
	}
	m := newMerger(sources)
	defer m.close()
	for {
		more, err := m.advance()
		for i := 0; i < len(releasers) && err == nil; i++ {
			if in := &m.inputs[i]; in.chunk != nil {
				err = releasers[i].releaseBefore(ctx, in.chunk.part, in.chunk.position(in.from))
			} else {
				err = releasers[i].releaseAll(ctx)
			}
		}
		if err != nil || !more {
			return err
		}
		switch {
		case len(m.active) == 1:
		case bySequence:
			m.markBySequence()
		default:
			m.markByRun()
		}
	}
}

// readKeys reads a run's keys: those in suspects for a part that is listed there, else all.
func (s *scan) readKeys(ctx context.Context, run []*part, sequences bool, suspects map[*part]*roaring.Bitmap) source {
	run = slices.DeleteFunc(slices.Clone(run), func(p *part) bool { return suspects[p] != nil && suspects[p].IsEmpty() })
	src := chain(len(run), func(i int) (source, error) {
		p := run[i]
		return s.inOrder(ctx, p, s.perBucket/workersPerKeyReader, func(from, to int64) (source, error) {
			r := read{shape: s.keyShape, sequences: sequences, positions: true, counters: &s.stats.reads}
			if suspects[p] != nil {
				r.rows = roaring.And(rowRange(from, to), suspects[p])
			}
			return s.readKeyed(ctx, p, from, to, r)
		})
	})
	return s.readAhead(ctx, src, run, keyPrefetch)
}

// suspects chooses the method. For a hash probe it returns, per file of the
// oldest run, the rows of the blocks that may hold a newer key; the other
// blocks' keys are never read. For a sort-merge it returns nil.
func (s *scan) suspects(ctx context.Context, sec section, bySequence bool) (map[*part]*roaring.Bitmap, error) {
	newer, oldest := sec[:len(sec)-1], sec[len(sec)-1]
	if bySequence || countRows(oldest) < probeRatio*countRows(newer...) {
		s.stats.add(&s.counts.SortMerges, 1)
		return nil, nil
	}
	s.stats.add(&s.counts.HashProbes, 1)
	suspects := make(map[*part]*roaring.Bitmap, len(oldest))
	for _, p := range oldest {
		suspects[p] = roaring.New()
	}
	for _, run := range newer {
		p := &prober{files: s.files, parts: oldest, suspects: suspects}
		err := drain(s.readKeys(ctx, run, false, nil), func(c *chunk) error { return p.probe(ctx, c.keys) })
		if err != nil {
			return nil, err
		}
	}
	return suspects, nil
}

// A prober looks for ascending keys in the bloom filters of one run.
type prober struct {
	files    *Files
	parts    []*part // those not yet passed
	suspects map[*part]*roaring.Bitmap
	index    *fileIndex // of parts[0], once needed
	key      []byte
}

func (p *prober) probe(ctx context.Context, k *keys.Keys) (err error) {
	for i := range k.Len() {
		p.key = k.AppendKey(p.key[:0], i)
		for len(p.parts) > 0 && p.parts[0].maxKey < string(p.key) {
			p.parts, p.index = p.parts[1:], nil
		}
		if len(p.parts) == 0 || string(p.key) < p.parts[0].minKey {
			continue
		}
		if p.index == nil {
			if p.index, err = p.files.index(ctx, p.parts[0].file); err != nil {
				return err
			}
		}
		if p.index.MayContain(p.key) {
			from, to := p.index.Rows(p.index.Block(p.key))
			p.suspects[p.parts[0]].AddRange(uint64(from), uint64(to))
		}
	}
	return nil
}
