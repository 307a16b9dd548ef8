package sst

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/schema"
)

// ReadOptions selects rows and columns.
type ReadOptions struct {
	// Columns are numbered as in the table; after its n columns come the row
	// kind (n) and the sequence number (n+1). With none, batches only count rows.
	Columns  []int
	From, To int64           // a range of row numbers; To 0 means the end
	Rows     *roaring.Bitmap // only these row numbers; nil means all
	// Filter is bound to the file's schema and applied exactly. Other columns
	// are read only for the blocks in which it keeps a row.
	Filter    *filter.Filter
	Allocator memory.Allocator // nil means memory.DefaultAllocator
	Counters  *Counters        // may be nil, or shared by cursors
}

// Counters adds up what reads cost and what they avoided.
type Counters struct {
	Bytes, Pages, PagesSkipped, RowGroupsSkipped atomic.Int64
}

// source decodes blocks of a fixed set of leaf columns, in ascending order.
type source interface {
	// load puts the block's values into leaves. They last until the next call.
	load(block int, leaves []*page.Values) error
	close()
}

// stage is columns that are read together: first the filter's, then the rest.
type stage struct {
	leaves []*shred.Node
	source source
}

// cursorScratch is the working memory that passes from one cursor to the next.
type cursorScratch struct {
	assembler      shred.Assembler
	picks, matches []int32
	mask           rowMask
}

var cursorScratchPool = sync.Pool{New: func() any { return new(cursorScratch) }}

// Cursor yields the selected rows in file order, at most a block at a time.
// It is not safe for concurrent use.
type Cursor struct {
	ctx     context.Context
	reader  *Reader
	options ReadOptions
	schema  *arrow.Schema
	err     error
	*cursorScratch

	block, end  int // the blocks left
	pruner      pruner
	early, late stage
	leaves      []*page.Values // the current block, by leaf column
	arrays      []arrow.Array  // built from it, by column number
}

// Read starts reading. The options are borrowed until the cursor is closed.
func (r *Reader) Read(ctx context.Context, o ReadOptions) *Cursor {
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	if o.Counters == nil {
		o.Counters = new(Counters)
	}
	if o.To == 0 || o.To > r.Rows() {
		o.To = r.Rows()
	}
	c := &Cursor{ctx: ctx, reader: r, options: o, pruner: pruner{group: -1}}
	fields := make([]arrow.Field, len(o.Columns))
	for i, column := range o.Columns {
		if column < 0 || column >= len(r.fields) {
			c.err = errs.Newf(errs.Invalid, "data file %s has no column number %d", r.name, column)
			return c
		}
		fields[i] = r.fields[column]
	}
	if o.From < o.To {
		c.block, c.end = r.blockOf(o.From), r.blockOf(o.To-1)+1
	}
	c.schema, c.cursorScratch = arrow.NewSchema(fields, nil), cursorScratchPool.Get().(*cursorScratch)
	c.mask.to = 0
	c.leaves, c.arrays = make([]*page.Values, r.meta.NumColumns()), make([]arrow.Array, len(r.fields))
	taken := make([]bool, len(r.fields))
	if o.Filter != nil {
		c.early = c.newStage(o.Filter.Columns(), taken)
	}
	c.late = c.newStage(o.Columns, taken)
	return c
}

func (c *Cursor) newStage(columns []int, taken []bool) (s stage) {
	for _, column := range columns {
		if n := c.reader.nodes[column]; n != nil && !taken[column] {
			s.leaves, taken[column] = append(s.leaves, n.Leaves...), true
		}
	}
	switch {
	case len(s.leaves) == 0:
	case c.reader.native:
		s.source = newNativeSource(c, s.leaves)
	default:
		s.source = newForeignSource(c, s.leaves)
	}
	return s
}

// Next returns a batch of at least one row, which the caller releases, or io.EOF.
func (c *Cursor) Next() (arrow.RecordBatch, error) {
	for c.err == nil {
		if c.block >= c.end {
			c.err = io.EOF
			break
		}
		var b arrow.RecordBatch
		b, c.err = c.readBlock()
		if c.block++; b != nil {
			return b, nil
		}
	}
	return nil, c.err
}

// Close frees the cursor's memory. Batches already returned stay valid.
func (c *Cursor) Close() {
	if c.cursorScratch == nil {
		return
	}
	for _, s := range []stage{c.early, c.late} {
		if s.source != nil {
			s.source.close()
		}
	}
	cursorScratchPool.Put(c.cursorScratch)
	*c = Cursor{err: fmt.Errorf("cursor on data file %s: %w", c.reader.name, errs.Closed)}
}

// readBlock returns nil if the block has no selected row.
func (c *Cursor) readBlock() (_ arrow.RecordBatch, err error) {
	defer c.reader.recoverCorrupt(&err)
	defer c.releaseArrays()
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.enterGroup(); err != nil {
		return nil, err
	}
	if !c.wants(c.block) {
		c.options.Counters.PagesSkipped.Add(int64(len(c.early.leaves) + len(c.late.leaves)))
		return nil, nil
	}
	picks, err := c.selectRows()
	if err != nil {
		return nil, err
	}
	rows := c.count(picks)
	if rows == 0 {
		c.options.Counters.PagesSkipped.Add(int64(len(c.late.leaves)))
		return nil, nil
	}
	if err := c.build(c.late, c.options.Columns, picks); err != nil {
		return nil, err
	}
	out := make([]arrow.Array, len(c.options.Columns))
	for i, column := range c.options.Columns {
		out[i] = c.arrays[column]
	}
	return array.NewRecordBatch(c.schema, out, int64(rows)), nil
}

// span returns the rows of a block that lie in the cursor's range.
func (c *Cursor) span(block int) (from, to int64) {
	b := &c.reader.blocks[block]
	return max(b.from, c.options.From), min(b.to, c.options.To)
}

// wants reports whether a block of the current row group may hold a selected row.
func (c *Cursor) wants(block int) bool {
	from, to := c.span(block)
	if rows := c.options.Rows; rows != nil && !rows.IntersectsWithInterval(uint64(from), uint64(to)) {
		return false
	}
	return c.mayMatch(block)
}

// selectRows returns the positions in the block that the range, the bitmap and the filter keep; nil for all.
func (c *Cursor) selectRows() ([]int32, error) {
	b, all := &c.reader.blocks[c.block], c.count(nil)
	kept := all
	if from, to := c.span(c.block); c.options.Rows != nil || to-from < int64(all) {
		c.mask.cover(b, &c.options)
		kept = c.mask.count(b)
	}
	switch {
	case c.options.Filter == nil:
		return c.pickRows(kept), nil
	case kept == all || kept < all/2:
		return c.applyFilter(c.pickRows(kept))
	}
	// Testing a few rows too many costs less than gathering the others first.
	matches, err := c.applyFilter(nil)
	if err != nil {
		return nil, err
	}
	if matches == nil {
		c.releaseArrays()
		return c.pickRows(kept), nil
	}
	return c.mask.narrow(b, matches), nil
}

// pickRows lists the block's rows in the mask, given their number; nil for all.
func (c *Cursor) pickRows(kept int) []int32 {
	if kept == c.count(nil) {
		return nil
	}
	c.picks = page.Resize(c.picks, kept)
	c.mask.list(&c.reader.blocks[c.block], c.picks)
	return c.picks
}

func (c *Cursor) count(picks []int32) int {
	if picks == nil {
		b := &c.reader.blocks[c.block]
		return int(b.to - b.from)
	}
	return len(picks)
}

// applyFilter narrows picks. The filter's columns stay built if it keeps every row.
func (c *Cursor) applyFilter(picks []int32) ([]int32, error) {
	f, rows := c.options.Filter, c.count(picks)
	if err := c.build(c.early, f.Columns(), picks); err != nil {
		return nil, err
	}
	c.matches = f.Select(func(column int) arrow.Array { return c.arrays[column] }, rows, slices.Grow(c.matches[:0], rows))
	if len(c.matches) == rows {
		return picks, nil
	}
	c.releaseArrays()
	if picks != nil {
		for i, at := range c.matches {
			c.matches[i] = picks[at]
		}
	}
	return c.matches, nil
}

// build loads a stage and makes the arrays of those columns that lack one.
func (c *Cursor) build(s stage, columns []int, picks []int32) (err error) {
	r, mem := c.reader, c.options.Allocator
	if s.source != nil {
		if err := s.source.load(c.block, c.leaves); err != nil {
			return err
		}
		c.options.Counters.Pages.Add(int64(len(s.leaves)))
	}
	for _, column := range columns {
		switch n := r.nodes[column]; {
		case c.arrays[column] != nil:
		case n == nil:
			c.arrays[column] = nulls(mem, r.fields[column].Type, c.count(picks))
		default:
			if c.arrays[column], err = c.assembler.Build(mem, n, c.leaves, c.count(nil), picks); err != nil {
				return r.corrupt("column %s: %w", r.fields[column].Name, err)
			}
		}
	}
	return c.checkKinds()
}

func (c *Cursor) checkKinds() error {
	if kinds, ok := c.arrays[len(c.arrays)-2].(*array.Int8); ok && !c.reader.native {
		for _, kind := range kinds.Int8Values() {
			if uint8(kind) > uint8(schema.Delete) {
				return c.reader.corrupt("%s holds %d", kindName, kind)
			}
		}
	}
	return nil
}

func nulls(mem memory.Allocator, t arrow.DataType, rows int) arrow.Array {
	b := array.NewBuilder(mem, t)
	defer b.Release()
	b.AppendNulls(rows)
	return b.NewArray()
}

func (c *Cursor) releaseArrays() {
	for i, a := range c.arrays {
		if a != nil {
			a.Release()
			c.arrays[i] = nil
		}
	}
}
