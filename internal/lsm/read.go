package lsm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// A read asks for rows of one file, in the Tree's schema.
type read struct {
	shape     *shape
	from, to  int64           // to is 0 for the end of the file
	rows      *roaring.Bitmap // nil for all; the read takes it over
	filter    *filter.Filter  // applied as far as pushable allows
	sequences bool
	positions bool // number the rows; not with a filter
	unmasked  bool // ignore the deletion vector
	mem       memory.Allocator
	counters  *sst.Counters
}

// fileSource is a read in progress.
type fileSource struct {
	ctx      context.Context
	tree     *Tree
	read     read
	file     *manifest.File
	open     *openFile
	cursor   *sst.Cursor
	stored   []int // per column of the shape, its number in the file or -1
	position int64
	numbers  roaring.ManyIntIterable
}

func (t *Tree) readFile(ctx context.Context, f *manifest.File, r read) (source, error) {
	o, err := t.files.acquire(ctx, f)
	if err != nil {
		return nil, err
	}
	if r.mem == nil {
		r.mem = t.mem
	}
	r.to = cmp.Or(r.to, f.Rows)
	if f.Deletions != nil && !r.unmasked {
		deleted, err := t.files.deleted(ctx, o, f)
		if err != nil {
			o.release()
			return nil, err
		}
		if r.rows == nil {
			r.rows = rowRange(r.from, r.to)
		}
		r.rows.AndNot(deleted)
	}
	s := &fileSource{ctx: ctx, tree: t, read: r, file: f, open: o, position: r.from}
	if r.positions && r.rows != nil {
		s.numbers = r.rows.ManyIterator()
	}
	pushed, _ := t.pushable(r.filter, o.schema)
	s.cursor = o.reader.Read(ctx, sst.ReadOptions{
		Columns: s.mapColumns(), From: r.from, To: r.to, Rows: r.rows,
		Filter: pushed, Allocator: r.mem, Counters: r.counters,
	})
	return s, nil
}

func rowRange(from, to int64) *roaring.Bitmap {
	rows := roaring.New()
	rows.AddRange(uint64(from), uint64(to))
	return rows
}

// mapColumns returns the file's column numbers to fetch.
func (s *fileSource) mapColumns() []int {
	var fetch []int
	for _, c := range s.read.shape.columns {
		stored := s.tree.storedColumn(c, s.open.schema)
		s.stored = append(s.stored, stored)
		if stored >= 0 {
			fetch = append(fetch, stored)
		}
	}
	if s.readsSequences() {
		fetch = append(fetch, len(s.open.schema.Fields)+1)
	}
	return fetch
}

func (s *fileSource) readsSequences() bool {
	return s.read.sequences && s.file.MinSequence != s.file.MaxSequence
}

func (s *fileSource) next() (*chunk, error) {
	if err := s.ctx.Err(); err != nil {
		return nil, err
	}
	raw, err := s.cursor.Next()
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer raw.Release()
	batch, err := s.evolve(raw)
	if err != nil {
		return nil, fmt.Errorf("data file %s: %w", s.tree.files.dir.Path(s.file.Path), err)
	}
	c := &chunk{batch: batch, first: s.position}
	s.position += batch.NumRows()
	if s.numbers != nil {
		c.positions = make([]uint32, c.rows())
		s.numbers.NextMany(c.positions)
	}
	if s.readsSequences() {
		c.sequences = slices.Clone(raw.Column(int(raw.NumCols()) - 1).(*array.Int64).Int64Values())
	} else if s.read.sequences {
		c.sequences = []int64{s.file.MaxSequence}
	}
	return c, nil
}

// evolve turns a batch in the file's schema into the shape asked for.
func (s *fileSource) evolve(raw arrow.RecordBatch) (arrow.RecordBatch, error) {
	t, want, old := s.tree, s.read.shape, s.open.schema
	if old.ID == t.schema.ID {
		return array.NewRecordBatch(want.schema, raw.Columns()[:len(want.columns)], raw.NumRows()), nil
	}
	arrays := make([]arrow.Array, 0, len(want.columns))
	defer func() {
		for _, a := range arrays {
			a.Release()
		}
	}()
	fetched := raw.Columns()
	for i, c := range want.columns {
		if s.stored[i] < 0 {
			arrays = append(arrays, array.MakeArrayOfNull(s.read.mem, want.schema.Field(i).Type, int(raw.NumRows())))
			continue
		}
		a := fetched[0]
		fetched = fetched[1:]
		if c == t.kindColumn() {
			a.Retain()
			arrays = append(arrays, a)
			continue
		}
		a, err := schemaops.Evolve(s.read.mem, a, old.Fields[s.stored[i]].Type, t.schema.Fields[c].Type)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", t.schema.Fields[c].Name, err)
		}
		arrays = append(arrays, a)
	}
	return array.NewRecordBatch(want.schema, arrays, raw.NumRows()), nil
}

func (s *fileSource) close() {
	s.cursor.Close()
	s.open.release()
}

// storedColumn returns the number that a column has in another schema, or -1.
func (t *Tree) storedColumn(column int, stored *schema.Schema) int {
	switch {
	case stored.ID == t.schema.ID:
		return column
	case column == t.kindColumn():
		return len(stored.Fields)
	}
	id := t.schema.Fields[column].ID
	return slices.IndexFunc(stored.Fields, func(f schema.Field) bool { return f.ID == id })
}

// pushable returns the part of f that holds as it is for a file of another
// schema, and whether that is all of f.
func (t *Tree) pushable(f *filter.Filter, stored *schema.Schema) (*filter.Filter, bool) {
	if f == nil || stored.ID == t.schema.ID {
		return f, true
	}
	unchanged := slices.DeleteFunc(slices.Clone(f.Columns()), func(c int) bool {
		return t.storedColumn(c, stored) != c || !sameType(stored.Fields[c].Type, t.schema.Fields[c].Type)
	})
	if len(unchanged) == len(f.Columns()) {
		return f, true
	}
	return f.Only(unchanged), false
}

func sameType(a, b schema.Type) bool {
	a.NotNull = b.NotNull
	return reflect.DeepEqual(a, b)
}

// mayMatch reports whether a file's statistics allow a row that matches f, which may be nil.
func (t *Tree) mayMatch(ctx context.Context, file *manifest.File, f *filter.Filter) (bool, error) {
	if f == nil {
		return true, nil
	}
	stored, err := t.files.manifests.Schema(ctx, file.SchemaID)
	if err != nil {
		return false, err
	}
	return f.MayMatch(func(column int) (value.Stats, bool) {
		c := t.storedColumn(column, stored)
		if c < 0 {
			return value.Stats{Nulls: file.Rows, Rows: file.Rows}, true
		}
		if stored.ID != t.schema.ID && !sameType(stored.Fields[c].Type, t.schema.Fields[column].Type) {
			return value.Stats{}, false
		}
		return file.Stats(stored, c)
	}), nil
}
