package sst

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tablestore/tablestore/internal/pool"
)

// Description is a file's layout, for people to read.
type Description struct {
	CreatedBy   string
	Checksummed bool // false for another writer's file
	Size, Rows  int64
	Blocks      int
	BloomSize   int64
	RowGroups   []RowGroupDescription
	Columns     []ColumnDescription
}

// RowGroupDescription is the size of one row group.
type RowGroupDescription struct{ Rows, Size int64 }

// ColumnDescription covers one Parquet leaf column in all row groups.
type ColumnDescription struct {
	Path, Type, Compression string
	Encodings               []string
	Size, UncompressedSize  int64
}

// Describe reports on the file without reading any more of it.
func (r *Reader) Describe() Description {
	d := Description{CreatedBy: r.meta.GetCreatedBy(), Checksummed: r.native, Size: r.size, Rows: r.Rows(), Blocks: len(r.blocks)}
	for _, c := range r.meta.Schema.Columns() {
		d.Columns = append(d.Columns, ColumnDescription{Path: c.Path(), Type: c.PhysicalType().String()})
	}
	for i, g := range r.meta.RowGroups {
		group := RowGroupDescription{Rows: g.NumRows}
		for leaf, stored := range g.Columns {
			m, c := stored.MetaData, &d.Columns[leaf]
			group.Size += m.TotalCompressedSize
			c.Size, c.UncompressedSize = c.Size+m.TotalCompressedSize, c.UncompressedSize+m.TotalUncompressedSize
			c.Compression = compress.Compression(m.Codec).String()
			for _, e := range m.Encodings {
				if name := parquet.Encoding(e).String(); !slices.Contains(c.Encodings, name) {
					c.Encodings = append(c.Encodings, name)
				}
			}
		}
		d.RowGroups = append(d.RowGroups, group)
		d.BloomSize += int64(r.groups[i].blooms.size)
	}
	return d
}

// Verify reads the whole file. It checks every checksum, that all columns
// decode, that keys ascend, and that the index finds each of them.
func (r *Reader) Verify(ctx context.Context) error {
	magic, err := r.readAt(ctx, nil, 0, int64(len(parquetMagic)))
	if err != nil {
		return err
	}
	if string(magic) != parquetMagic {
		return r.corrupt("it does not begin as a Parquet file does")
	}
	if err := r.verifyColumns(ctx); err != nil {
		return err
	}
	if !r.native {
		return r.eachKey(ctx, func([]byte, int) error { return nil })
	}
	if err := r.verifyUnread(ctx); err != nil {
		return err
	}
	x, err := r.loadIndex(ctx)
	if err != nil {
		return err
	}
	return r.eachKey(ctx, func(key []byte, block int) error {
		if x.Block(key) != block || !x.filters[block].Test(key) {
			return r.corrupt("the index misses a key of block %d", block)
		}
		return nil
	})
}

func (r *Reader) verifyColumns(ctx context.Context) error {
	all := make([]int, len(r.fields))
	for i := range all {
		all[i] = i
	}
	c := r.Read(ctx, ReadOptions{Columns: all, Allocator: pool.Allocator()})
	defer c.Close()
	for {
		b, err := c.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		b.Release()
	}
}

// verifyUnread checks what a plain scan leaves alone: the _KEY_ columns and the page index.
func (r *Reader) verifyUnread(ctx context.Context) error {
	for _, g := range r.groups {
		var wanted []extent
		for _, c := range g.chunks[:min(len(g.chunks), len(r.schema.Key()))] {
			wanted = append(append(wanted, c.dictionary), c.pages...)
		}
		w, err := r.fetch(ctx, wanted, new(Counters))
		if err != nil {
			return err
		}
		for _, e := range wanted {
			data, _ := w.find(e.offset, int64(e.size))
			if err := r.check(e, data, "page"); err != nil {
				return err
			}
		}
	}
	_, err := r.readChecked(ctx, r.pageIndex, "page index")
	return err
}
