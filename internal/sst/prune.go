package sst

import (
	"context"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/internal/value"
)

// pageStats is the page index of one of our files. A column chunk's part is parsed on first use.
type pageStats struct {
	data   segment
	chunks []lazy[metadata.ColumnIndex] // by row group, then leaf column
}

// pruner holds what the filter's columns say about the cursor's row group.
type pruner struct {
	group    int
	excluded bool
	pages    map[int]metadata.ColumnIndex // by column number
}

// HasBloomFilters is false for another writer's file, whose Index costs a read of all its keys.
func (r *Reader) HasBloomFilters() bool { return r.native }

// enterGroup consults the statistics when the cursor reaches a new row group.
func (c *Cursor) enterGroup() error {
	r, f, p := c.reader, c.options.Filter, &c.pruner
	group := r.blocks[c.block].group
	if f == nil || group == p.group {
		return nil
	}
	*p = pruner{group: group}
	if p.excluded = !f.MayMatch(func(column int) (value.Stats, bool) { return r.chunkStats(group, column) }); p.excluded {
		if r.blocks[r.groups[group].firstBlock].from >= c.options.From { // once, however the file is split
			c.options.Counters.RowGroupsSkipped.Add(1)
		}
		return nil
	}
	if !r.native || r.groups[group].blocks == 1 {
		return nil
	}
	p.pages = make(map[int]metadata.ColumnIndex)
	for _, column := range f.Columns() {
		if n := r.nodes[column]; n != nil && n.Flat() {
			var err error
			if p.pages[column], err = r.columnIndex(c.ctx, group, n.Column); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Cursor) mayMatch(block int) bool {
	r, p := c.reader, &c.pruner
	if p.pages == nil {
		return !p.excluded
	}
	b, i := &r.blocks[block], block-r.groups[p.group].firstBlock
	return c.options.Filter.MayMatch(func(column int) (value.Stats, bool) {
		index := p.pages[column]
		if index == nil {
			return value.Stats{}, false
		}
		stats := value.Stats{Nulls: index.GetNullCounts()[i], Rows: b.to - b.from}
		if n := r.nodes[column]; !index.GetNullPages()[i] {
			stats.Min, stats.Max = n.Value(index.GetMinValues()[i]), n.Value(index.GetMaxValues()[i])
		}
		return stats, true
	})
}

func (r *Reader) chunkStats(group, column int) (value.Stats, bool) {
	n, g := r.nodes[column], r.meta.RowGroups[group]
	if n == nil {
		return value.Stats{Nulls: g.NumRows, Rows: g.NumRows}, true
	}
	stored := g.Columns[n.Leaves[0].Column].MetaData.Statistics
	if !n.Flat() || stored == nil {
		return value.Stats{}, false
	}
	stats := value.Stats{Nulls: -1, Rows: g.NumRows}
	if stored.NullCount != nil {
		stats.Nulls = *stored.NullCount
	}
	if stats.Nulls > 0 && !r.fields[column].Nullable { // those nulls read as zeros
		return value.Stats{}, false
	}
	if r.native || foreignBoundsHold(n) {
		stats.Min, stats.Max = n.Value(stored.MinValue), n.Value(stored.MaxValue)
	}
	return stats, true
}

// foreignBoundsHold is false where other writers leave out NaN or have no order.
func foreignBoundsHold(n *shred.Node) bool {
	t := n.Format.Type
	return t != parquet.Types.Float && t != parquet.Types.Double && t != parquet.Types.Int96
}

// columnIndex returns nil for a chunk without one.
func (r *Reader) columnIndex(ctx context.Context, group, leaf int) (metadata.ColumnIndex, error) {
	stored := r.meta.RowGroups[group].Columns[leaf]
	if stored.ColumnIndexOffset == nil {
		return nil, nil
	}
	all, err := r.pageStats.get(ctx, func() (*pageStats, error) {
		data, err := r.readChecked(ctx, r.pageIndex, "page index")
		r.loaded.Store(int64(len(data)))
		chunks := make([]lazy[metadata.ColumnIndex], len(r.groups)*r.meta.NumColumns())
		return &pageStats{segment{r.pageIndex.offset, data}, chunks}, err
	})
	if err != nil {
		return nil, err
	}
	index, err := all.chunks[group*r.meta.NumColumns()+leaf].get(ctx, func() (*metadata.ColumnIndex, error) {
		data, ok := all.data.find(stored.GetColumnIndexOffset(), int64(stored.GetColumnIndexLength()))
		if !ok {
			return nil, r.corrupt("a column index lies outside the page index")
		}
		const perPage = 112
		r.loaded.Add(int64(len(data) + perPage*r.groups[group].blocks))
		return new(metadata.NewColumnIndex(r.meta.Schema.Column(leaf), data, nil, nil)), nil
	})
	if err != nil {
		return nil, err
	}
	return *index, nil
}
