package lsm

import (
	"context"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/sst"
)

// collected allocates what lookups return and cache, which is never released.
var collected = memory.NewGoAllocator()

// fileIndex is a file's key index with a cache slot for each block's keys and values.
type fileIndex struct {
	*sst.Index
	file     *openFile
	blocks   []blockSlots
	segments []segmentSlot
}

type blockSlots struct {
	keys   cache.Slot[keyBlock]
	values cache.Slot[valueBlock]
}

// A keyBlock is a block's keys with a hash table of them, which tells in one
// miss of the processor's cache that a key is absent, and in two where it is.
type keyBlock struct {
	keys      *keys.Keys
	slots     []uint32 // bits of a hash above rowMask, and the row plus one; 0 if free
	rowMask   uint32
	sequences []int64 // per row, or one for all
}

func newKeyBlock(k *keys.Keys, sequences []int64) keyBlock {
	b := keyBlock{keys: k, sequences: sequences, slots: make([]uint32, 2*k.Len()), rowMask: 1<<bits.Len(uint(k.Len())) - 1}
	for row := range k.Len() {
		hash := k.Hash(row)
		slot := b.home(hash)
		for b.slots[slot] != 0 {
			slot = b.after(slot)
		}
		b.slots[slot] = uint32(hash)&^b.rowMask | uint32(row+1)
	}
	return b
}

func (b *keyBlock) home(hash uint64) int { return int(hash >> 32 * uint64(len(b.slots)) >> 32) }

func (b *keyBlock) after(slot int) int {
	if slot++; slot == len(b.slots) {
		return 0
	}
	return slot
}

// candidate returns the first row from a slot on that may have the hash, or -1, and that row's slot.
func (b *keyBlock) candidate(hash uint64, slot int) (row int32, at int) {
	for b.slots[slot] != 0 && b.slots[slot]^uint32(hash) > b.rowMask {
		slot = b.after(slot)
	}
	return int32(b.slots[slot]&b.rowMask) - 1, slot
}

func (b *keyBlock) search(key []byte) (_ int, found bool) {
	hash := keys.Hash(key)
	row, slot := b.candidate(hash, b.home(hash))
	for row >= 0 && !b.keys.Equal(int(row), key) {
		row, slot = b.candidate(hash, b.after(slot))
	}
	return int(row), row >= 0
}

func (b *keyBlock) memorySize() int64 {
	return b.keys.MemorySize() + 4*int64(len(b.slots)) + 8*int64(cap(b.sequences))
}

type valueBlock struct {
	batch      arrow.RecordBatch // a change batch
	retracts   bool              // some row does
	prefetcher prefetcher
	schemaID   int64
	bytes      int64
}

// index returns f's index, which needs no release.
func (fs *Files) index(ctx context.Context, f *manifest.File) (*fileIndex, error) {
	if o := fs.find(f); o != nil {
		if x := o.index.Load(); x != nil {
			return x, nil
		}
	}
	o, err := fs.acquire(ctx, f)
	if err != nil {
		return nil, err
	}
	defer o.release()
	index, err := o.reader.Index(ctx)
	if err != nil {
		return nil, err
	}
	x := &fileIndex{Index: index, file: o, blocks: make([]blockSlots, index.Blocks()), segments: make([]segmentSlot, index.Blocks()/segmentBlocks+1)}
	if o.index.CompareAndSwap(nil, x) {
		fs.account(o, x.memorySize())
	}
	return o.index.Load(), nil
}

func (x *fileIndex) memorySize() int64 {
	size := x.MemorySize()
	for i := range x.segments {
		if s := x.segments[i].loaded.Load(); s != nil {
			size += s.MemorySize()
		}
	}
	return size
}

func (x *fileIndex) drop(c *cache.Cache) {
	for i := range x.blocks {
		x.blocks[i].keys.Drop(c)
		x.blocks[i].values.Drop(c)
	}
}

func (t *Tree) keyBlock(ctx context.Context, f *manifest.File, x *fileIndex, block int) (*keyBlock, error) {
	slot := &x.blocks[block].keys
	if b := slot.Get(); b != nil {
		return b, nil
	}
	c, err := t.readBlock(ctx, f, x, block, read{shape: t.keyShape, sequences: true})
	if err != nil {
		return nil, err
	}
	b := newKeyBlock(keys.Encode(t.keyShape.pick(c.batch, t.key), nil), c.sequences)
	return slot.Put(t.files.blocks, b, b.memorySize(), nil), nil
}

func (t *Tree) valueBlock(ctx context.Context, f *manifest.File, x *fileIndex, block int) (*valueBlock, error) {
	slot := &x.blocks[block].values
	if b := slot.Get(); b != nil && b.schemaID == t.schema.ID {
		return b, nil
	}
	c, err := t.readBlock(ctx, f, x, block, read{shape: t.fullShape})
	if err != nil {
		return nil, err
	}
	b := valueBlock{batch: c.batch, schemaID: t.schema.ID, bytes: columns.Size(c.batch), prefetcher: newPrefetcher(c.batch)}
	b.retracts = slices.ContainsFunc(columns.Kinds(c.batch), retracts)
	return slot.Put(t.files.blocks, b, b.bytes, nil), nil
}

// readBlock decodes every row of a block, masked or not, into one chunk that needs no release.
func (t *Tree) readBlock(ctx context.Context, f *manifest.File, x *fileIndex, block int, r read) (*chunk, error) {
	r.from, r.to = x.Rows(block)
	r.mem, r.unmasked = collected, true
	src, err := t.readFile(ctx, f, r)
	if err != nil {
		return nil, err
	}
	var batches []arrow.RecordBatch
	var whole chunk
	var rows int64
	err = forward(src, func(c *chunk) error {
		batches, rows = append(batches, c.batch), rows+c.batch.NumRows()
		if whole.sequences == nil {
			whole.sequences = c.sequences
		} else if f.MinSequence != f.MaxSequence {
			whole.sequences = append(whole.sequences, c.sequences...)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case rows == 0 || rows != r.to-r.from:
		return nil, errs.Newf(errs.Corrupt, "data file %s: block %d has %d rows, but the index says %d",
			t.files.dir.Path(f.Path), block, rows, r.to-r.from)
	case len(batches) == 1:
		whole.batch = batches[0]
	default:
		whole.batch = columns.Concat(collected, batches)
	}
	return &whole, nil
}
