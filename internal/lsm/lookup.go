package lsm

import (
	"context"
	"slices"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/kvindex"
	"github.com/tablestore/tablestore/internal/manifest"
)

// maxPinnedBytes is how much in decoded blocks a batched lookup holds before
// it copies out the rows that it has found.
const maxPinnedBytes = 32 << 20

// Get returns the row of a key, merged from a bucket's runs and from its
// unflushed versions, given oldest first. The row's Batch is nil if there is
// none or it is retracted. It is one of the tail's batches or belongs to the
// garbage collector, and must not be released.
func (t *Tree) Get(ctx context.Context, runs []manifest.Run, key []byte, tail []columns.Row) (columns.Row, error) {
	var space [8]version
	versions, err := t.findVersions(ctx, runs, nil, key, len(tail) > 0, space[:0])
	switch {
	case err != nil || len(versions)+len(tail) == 0:
		return columns.Row{}, err
	case len(tail) == 0 && len(versions) == 1 && versions[0].packed != nil:
		return unlessRetracted(columns.Row{Batch: kvindex.Unpack(t.fullShape.schema, [][]byte{versions[0].packed})}), nil
	case len(tail) == 0 && len(versions) == 1:
		return t.liveRowOf(ctx, &versions[0])
	case len(versions) == 0 && (len(tail) == 1 || t.fold.LastWins()):
		return unlessRetracted(tail[len(tail)-1]), nil
	}
	var found records
	if err := found.add(ctx, t, versions, nil, tail); err != nil {
		return columns.Row{}, err
	}
	batch, err := found.merge(t)
	if err != nil {
		return columns.Row{}, err
	}
	return unlessRetracted(columns.Row{Batch: batch}), nil
}

func unlessRetracted(record columns.Row) columns.Row {
	if retracts(columns.Kinds(record.Batch)[record.Index]) {
		return columns.Row{}
	}
	return record
}

// liveRowOf reads the row kind only where it may matter, since that misses the processor's cache.
func (t *Tree) liveRowOf(ctx context.Context, v *version) (columns.Row, error) {
	values, err := t.valueBlock(ctx, v.file, v.index, v.block)
	if err != nil {
		return columns.Row{}, err
	}
	values.prefetcher.touch(values.batch, v.row)
	row := columns.Row{Batch: values.batch, Index: v.row}
	if values.retracts {
		return unlessRetracted(row), nil
	}
	return row, nil
}

// Lookup is Get for the keys of k at the given positions, but returns
// retractions too; out is indexed as k is.
// It visits the keys in order, so each block is decoded at most once
// however small the cache. tail may be nil, and may reuse the slice it returns.
func (t *Tree) Lookup(ctx context.Context, runs []manifest.Run, k *keys.Keys, rows []int32, tail func(i int32) []columns.Row, out []columns.Row) error {
	rows = slices.Clone(rows)
	tags := make([]int32, len(rows))
	k.Sort(rows, tags)
	rows, err := t.lookUpCached(ctx, runs, k, rows, tail, out)
	if err != nil || len(rows) == 0 {
		return err
	}
	k.Sort(rows, tags[:len(rows)])
	var (
		fingers  = make([]finger, len(runs))
		found    records
		key      []byte
		versions []version
	)
	if t.files.local != nil && dense(runs, len(rows)) {
		for i := range fingers {
			fingers[i].dense = true
		}
	}
	for _, i := range rows {
		var unflushed []columns.Row
		if tail != nil {
			unflushed = tail(i)
		}
		key, out[i] = k.AppendKey(key[:0], int(i)), columns.Row{}
		if versions, err = t.findVersions(ctx, runs, fingers, key, len(unflushed) > 0, versions[:0]); err != nil {
			return err
		}
		if len(versions)+len(unflushed) == 0 {
			continue
		}
		found.targets = append(found.targets, i)
		if err = found.add(ctx, t, versions, fingers, unflushed); err == nil && found.pinnedBytes > maxPinnedBytes {
			err = found.deliver(t, out, true)
		}
		if err != nil {
			return err
		}
	}
	// Blocks that the cache has no room for would live as long as the result.
	return found.deliver(t, out, found.pinnedBytes > t.files.blockBytes)
}

// A version is a stored record of a key.
type version struct {
	file       *manifest.File
	index      *fileIndex
	run        int
	block, row int
	sequence   int64
	packed     []byte // the row, if the key-value index gave it
}

// A finger keeps the blocks that a batched lookup last used in one run.
type finger struct {
	index  *fileIndex
	file   *manifest.File
	block  int
	keys   *keyBlock
	values *valueBlock
	dense  bool // the batch has too many keys for the key-value index
}

// findVersions appends the stored versions that decide a key's record, oldest
// first. fingers is nil or has one element per run.
func (t *Tree) findVersions(ctx context.Context, runs []manifest.Run, fingers []finger, key []byte, inTail bool, dst []version) ([]version, error) {
	lastWins := t.fold.LastWins()
	if lastWins && inTail {
		return dst, nil
	}
	for i := range runs {
		f := fileFor(runs[i].Files, key)
		// Only other engines' files can hold a newer version in an older run.
		if f == nil || lastWins && len(dst) > 0 && f.MaxSequence <= dst[0].sequence {
			continue
		}
		at := &finger{}
		if fingers != nil {
			at = &fingers[i]
		}
		v, ok, err := t.findInFile(ctx, f, at, key)
		if err != nil {
			return nil, err
		}
		if v.run = i; ok {
			dst = insertVersion(dst, v, lastWins)
		}
	}
	return dst, nil
}

// insertVersion adds v, which is from an older run than the others.
func insertVersion(versions []version, v version, newestOnly bool) []version {
	if newestOnly && len(versions) > 0 {
		if v.sequence > versions[0].sequence {
			versions[0] = v
		}
		return versions
	}
	versions = append(versions, v)
	for i := len(versions) - 1; i > 0 && versions[i-1].sequence >= v.sequence; i-- {
		versions[i-1], versions[i] = v, versions[i-1]
	}
	return versions
}

// fileFor returns the file of a run whose key range holds key, or nil.
func fileFor(files []*manifest.File, key []byte) *manifest.File {
	low, high := 0, len(files)
	for low < high {
		if mid := int(uint(low+high) >> 1); files[mid].MaxKey < string(key) {
			low = mid + 1
		} else {
			high = mid
		}
	}
	if low == len(files) || string(key) < files[low].MinKey {
		return nil
	}
	return files[low]
}

func (t *Tree) findInFile(ctx context.Context, f *manifest.File, at *finger, key []byte) (_ version, found bool, err error) {
	if at.file != f {
		x, err := t.files.index(ctx, f)
		if err != nil {
			return version{}, false, err
		}
		*at = finger{file: f, index: x, dense: at.dense}
	}
	block := at.index.Block(key)
	if block < 0 {
		return version{}, false, nil
	}
	v := version{file: f, index: at.index, block: block}
	if at.keys == nil || at.block != block {
		if cached := at.index.blocks[block].keys.Get(); cached != nil {
			_, found = cached.search(key)
		} else {
			found = at.index.BlockMayContain(block, key)
		}
		if !found {
			return version{}, false, nil
		}
		if !at.dense && t.wantsSegment(at.index, block) {
			if record, answered := t.findInSegment(ctx, f, at.index, block, key); answered {
				if record.Row == nil {
					return version{}, false, nil
				}
				v.sequence, v.packed = record.Sequence, record.Row
				return t.unlessMasked(ctx, v, record.Position)
			}
		}
		at.block, at.values = block, nil
		if at.keys, err = t.keyBlock(ctx, f, at.index, block); err != nil {
			return version{}, false, err
		}
	}
	if v.row, found = at.keys.search(key); !found {
		return version{}, false, nil
	}
	v.sequence = at.keys.sequences[min(v.row, len(at.keys.sequences)-1)]
	if f.Deletions == nil {
		return v, true, nil
	}
	first, _ := at.index.Rows(block)
	return t.unlessMasked(ctx, v, uint32(first)+uint32(v.row))
}

// unlessMasked finds v, unless a deletion vector has its position in the file.
func (t *Tree) unlessMasked(ctx context.Context, v version, position uint32) (_ version, found bool, err error) {
	deleted, err := t.files.deleted(ctx, v.index.file, v.file)
	return v, err == nil && (deleted == nil || !deleted.Contains(position)), err
}

// rowOf fetches a version's values. at is nil or the finger that found it.
func (t *Tree) rowOf(ctx context.Context, v *version, at *finger) (columns.Row, error) {
	if at != nil && at.values != nil {
		return columns.Row{Batch: at.values.batch, Index: v.row}, nil
	}
	values, err := t.valueBlock(ctx, v.file, v.index, v.block)
	if err != nil {
		return columns.Row{}, err
	}
	if at != nil {
		at.values = values
	}
	return columns.Row{Batch: values.batch, Index: v.row}, nil
}
