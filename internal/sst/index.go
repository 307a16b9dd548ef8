package sst

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/pool"
	"github.com/tablestore/tablestore/internal/schemaops"
)

// Index finds the block of a key. Keys are in the order-preserving encoding.
// It is immutable, and stays usable after its Reader is closed.
type Index struct {
	blocks    []block
	firstKeys []string
	filters   []*bloom.BloomFilter
}

// Index loads the file's index on first use. For another writer's file, that reads the key columns.
func (r *Reader) Index(ctx context.Context) (*Index, error) {
	return r.index.get(ctx, func() (*Index, error) {
		if r.native {
			return r.loadIndex(ctx)
		}
		return r.buildIndex(ctx)
	})
}

func (r *Reader) loadIndex(ctx context.Context) (*Index, error) {
	var wanted []extent
	for _, g := range r.groups {
		wanted = append(wanted, g.blooms)
	}
	w, err := r.fetch(ctx, wanted, new(Counters))
	if err != nil {
		return nil, err
	}
	x := &Index{blocks: r.blocks}
	for _, g := range r.groups {
		data, _ := w.find(g.blooms.offset, int64(g.blooms.size))
		if err := r.check(g.blooms, data, "bloom filter"); err != nil {
			return nil, err
		}
		words := page.As[uint64](slices.Clone(data))
		for _, b := range r.blocks[g.firstBlock:][:g.blocks] {
			n := bloomWords(b.to - b.from)
			if n > len(words) {
				return nil, r.corrupt("the bloom filter at offset %d is too short", g.blooms.offset)
			}
			x.firstKeys, x.filters = append(x.firstKeys, b.firstKey), append(x.filters, bloom.From(words[:n:n], bloomHashes))
			words = words[n:]
		}
	}
	return x, nil
}

func (r *Reader) buildIndex(ctx context.Context) (*Index, error) {
	x := &Index{blocks: r.blocks}
	err := r.eachKey(ctx, func(key []byte, block int) error {
		if block == len(x.filters) {
			from, to := x.Rows(block)
			x.firstKeys, x.filters = append(x.firstKeys, string(key)), append(x.filters, newBloom(to-from))
		}
		x.filters[block].Add(key)
		return nil
	})
	return x, err
}

func newBloom(rows int64) *bloom.BloomFilter {
	return bloom.New(uint(64*bloomWords(rows)), bloomHashes)
}

// eachKey visits every row's key, and fails if they do not ascend.
func (r *Reader) eachKey(ctx context.Context, visit func(key []byte, block int) error) error {
	c := r.Read(ctx, ReadOptions{Columns: schemaops.Indexes(r.schema, r.schema.Key()), Allocator: pool.Allocator()})
	defer c.Close()
	var encoded *keys.Keys
	var key, last []byte
	for block := 0; ; block++ {
		b, err := c.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		encoded = keys.Encode(b.Columns(), encoded)
		for i := 0; i < int(b.NumRows()) && err == nil; i++ {
			key, last = encoded.AppendKey(last[:0], i), key
			if row := r.blocks[block].from + int64(i); row > 0 && string(key) <= string(last) {
				err = r.corrupt("the key of row %d does not ascend", row)
			} else {
				err = visit(key, block)
			}
		}
		b.Release()
		if err != nil {
			return err
		}
	}
}

// MayContain is false if the file lacks the key, in about 99 of 100 such cases.
func (x *Index) MayContain(key []byte) bool {
	block := x.Block(key)
	return block >= 0 && x.BlockMayContain(block, key)
}

// BlockMayContain is MayContain for a key whose block is known.
func (x *Index) BlockMayContain(block int, key []byte) bool { return x.filters[block].Test(key) }

// Block returns the only block that can hold the key, or -1.
func (x *Index) Block(key []byte) int {
	low, high := 0, len(x.firstKeys)
	for low < high {
		if middle := (low + high) / 2; x.firstKeys[middle] <= string(key) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low - 1
}

// Rows returns the range of row numbers in a block.
func (x *Index) Rows(block int) (from, to int64) { return x.blocks[block].from, x.blocks[block].to }

// Blocks returns the number of blocks.
func (x *Index) Blocks() int { return len(x.blocks) }

// MemorySize estimates the bytes that the index holds.
func (x *Index) MemorySize() int64 {
	const perBlock = 96
	size := 0
	for i, b := range x.blocks {
		size += perBlock + len(x.firstKeys[i]) + 8*bloomWords(b.to-b.from)
	}
	return int64(size)
}
