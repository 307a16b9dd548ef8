package lsm

import (
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/manifest"
)

// passKeys is how many keys go through a pass together: enough for their
// misses to overlap, and few enough for what they touch to stay near the core.
const passKeys = 256

// minKeysPerCore repays waking a core.
const minKeysPerCore = 1024

// A cachedLookup answers the keys that need no read and no merge. That work is
// bound by misses of the processor's cache, so each step is a short loop over
// many keys, in which the misses overlap.
type cachedLookup struct {
	tree *Tree
	keys *keys.Keys
	out  []columns.Row
	rest []int32 // keys that it cannot answer
	key  []byte
}

// A pendingKey may have a version in the runs still to be searched.
type pendingKey struct {
	hash     uint64
	place    *place // in the current run; nil if that lacks the key
	position int32  // in keys and out
	row      int32
}

// A place is the block of one run that some keys fall into.
type place struct {
	keys   *keyBlock   // nil if the block must be read
	values *valueBlock // likewise
	final  bool        // a version here supersedes those of the older runs
}

// unread is the place of keys that the cache alone cannot decide.
var unread = new(place)

// lookUpCached takes positions in key order, and returns those that it leaves to the caller.
func (t *Tree) lookUpCached(ctx context.Context, runs []manifest.Run, k *keys.Keys, positions []int32, tail func(int32) []columns.Row, out []columns.Row) ([]int32, error) {
	l := cachedLookup{tree: t, keys: k, out: out}
	pending := make([]pendingKey, 0, len(positions))
	for _, i := range positions {
		var unflushed []columns.Row
		if tail != nil {
			unflushed = tail(i)
		}
		switch out[i] = (columns.Row{}); {
		case len(unflushed) == 0:
			pending = append(pending, pendingKey{hash: k.Hash(int(i)), position: i})
		case t.fold.LastWins():
			out[i] = unflushed[len(unflushed)-1]
		default:
			l.rest = append(l.rest, i)
		}
	}
	cores := min(len(pending)/minKeysPerCore, runtime.GOMAXPROCS(0))
	if cores < 2 {
		err := l.search(ctx, runs, pending)
		return l.rest, err
	}
	var group errgroup.Group
	rests := make([][]int32, cores)
	for i := range cores {
		group.Go(func() error {
			share := cachedLookup{tree: t, keys: k, out: out}
			err := share.search(ctx, runs, pending[i*len(pending)/cores:(i+1)*len(pending)/cores])
			rests[i] = share.rest
			return err
		})
	}
	err := group.Wait()
	return append(l.rest, slices.Concat(rests...)...), err
}

func (l *cachedLookup) search(ctx context.Context, runs []manifest.Run, pending []pendingKey) error {
	for r := 0; r < len(runs) && len(pending) > 0; r++ {
		if err := l.locate(ctx, runs[r].Files, maxSequence(runs[r+1:]), pending); err != nil {
			return err
		}
		kept := pending[:0]
		for from := 0; from < len(pending); from += passKeys {
			some := pending[from:min(from+passKeys, len(pending))]
			findCandidates(some)
			kept = l.settle(some, kept)
		}
		pending = kept
	}
	return nil
}

func maxSequence(runs []manifest.Run) int64 {
	highest := int64(math.MinInt64)
	for _, run := range runs {
		for _, f := range run.Files {
			highest = max(highest, f.MaxSequence)
		}
	}
	return highest
}

// locate gives each key its place in a run. A cached block's table is both
// cheaper and surer than its bloom filter.
func (l *cachedLookup) locate(ctx context.Context, files []*manifest.File, olderSequence int64, pending []pendingKey) (err error) {
	var (
		file    *manifest.File
		index   *fileIndex
		current *place
	)
	for i := range pending {
		p := &pending[i]
		if current != nil && keys.Compare(l.keys, int(p.position), current.keys.keys, current.keys.keys.Len()-1) <= 0 {
			p.place = current
			continue
		}
		p.place, current, l.key = nil, nil, l.keys.AppendKey(l.key[:0], int(p.position))
		f := fileFor(files, l.key)
		if f == nil {
			continue
		}
		if f != file {
			if index, err = l.tree.files.index(ctx, f); err != nil {
				return err
			}
			file = f
		}
		block := index.Block(l.key)
		if block < 0 {
			continue
		}
		slots := &index.blocks[block]
		if cached := slots.keys.Get(); cached != nil {
			current = &place{keys: cached, final: l.tree.fold.LastWins() && f.MinSequence >= olderSequence}
			if values := slots.values.Get(); values != nil && values.schemaID == l.tree.schema.ID && f.Deletions == nil {
				current.values = values
			}
			p.place = current
		} else if index.BlockMayContain(block, l.key) {
			p.place = unread
		}
	}
	return nil
}

// findCandidates touches each key's slot, reads the row that it names, and touches that row's key.
func findCandidates(pending []pendingKey) {
	var touched uint64
	for i := range pending {
		if p := &pending[i]; p.place != nil && p.place != unread {
			touched += uint64(p.place.keys.slots[p.place.keys.home(p.hash)])
		}
	}
	for i := range pending {
		if p := &pending[i]; p.place != nil && p.place != unread {
			if p.row, _ = p.place.keys.candidate(p.hash, p.place.keys.home(p.hash)); p.row < 0 {
				p.place = nil
			}
		}
	}
	for i := range pending {
		if p := &pending[i]; p.place != nil && p.place != unread {
			touched += p.place.keys.keys.Prefix[p.row]
		}
	}
	runtime.KeepAlive(touched)
}

// settle records the versions in one run, and appends to kept the keys that older runs still bear on.
func (l *cachedLookup) settle(pending, kept []pendingKey) []pendingKey {
	for _, p := range pending {
		at := p.place
		switch {
		case at == nil:
			kept = append(kept, p)
		case at.values == nil || l.out[p.position].Batch != nil || keys.Compare(l.keys, int(p.position), at.keys.keys, int(p.row)) != 0:
			// It takes a read, a merge or a look past a colliding hash.
			l.rest = append(l.rest, p.position)
		default:
			if l.out[p.position] = (columns.Row{Batch: at.values.batch, Index: int(p.row)}); !at.final {
				kept = append(kept, p)
			}
		}
	}
	return kept
}
