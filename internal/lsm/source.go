package lsm

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/schema"
)

const (
	maxBatchRows  = 32 << 10
	maxBatchBytes = 4 << 20
	// Below this many rows, a goroutine that reads ahead costs more than it saves.
	minPrefetchRows = 16 << 10
)

// A chunk is a batch, never empty, on its way through a chain of sources.
type chunk struct {
	batch     arrow.RecordBatch
	keys      *keys.Keys // set by keyed
	sequences []int64    // per row, one for all rows, or nil if not asked for
	rowBytes  int64      // average; 0 until a merge needs it

	// Where the rows lie, for the key phase of a scan.
	part      *part
	first     int64
	positions []uint32 // nil if the rows follow on from first
}

var spareKeys = sync.Pool{New: func() any { return new(keys.Keys) }}

func (c *chunk) rows() int { return int(c.batch.NumRows()) }

func (c *chunk) sequence(row int) int64 { return c.sequences[min(row, len(c.sequences)-1)] }

func (c *chunk) position(row int) int64 {
	if c.positions != nil {
		return int64(c.positions[row])
	}
	return c.first + int64(row)
}

// release accepts a nil chunk.
func (c *chunk) release() {
	if c == nil {
		return
	}
	c.batch.Release()
	if c.keys != nil {
		spareKeys.Put(c.keys)
	}
}

// slice returns a new chunk that shares rows [from, to).
func (c *chunk) slice(from, to int) *chunk {
	out := &chunk{batch: c.batch.NewSlice(int64(from), int64(to)), sequences: c.sequences}
	if len(c.sequences) > 1 {
		out.sequences = c.sequences[from:to]
	}
	return out
}

// keep consumes c and returns the given rows of it, or nil if there are none.
func (c *chunk) keep(mem memory.Allocator, rows []int32) *chunk {
	if len(rows) == c.rows() {
		return c
	}
	defer c.release()
	if len(rows) == 0 {
		return nil
	}
	out := &chunk{batch: columns.Take(mem, c.batch, rows), sequences: c.sequences}
	if len(c.sequences) > 1 {
		out.sequences = make([]int64, len(rows))
		for i, row := range rows {
			out.sequences[i] = c.sequences[row]
		}
	}
	return out
}

func retracts(kind int8) bool { return schema.RowKind(kind).Retracts() }

// withoutRetractions consumes c, whose last column is the row kind. It may return nil.
func (c *chunk) withoutRetractions(mem memory.Allocator) *chunk {
	kinds := columns.Kinds(c.batch)
	if !slices.ContainsFunc(kinds, retracts) {
		return c
	}
	rows := make([]int32, 0, len(kinds))
	for i, kind := range kinds {
		if !retracts(kind) {
			rows = append(rows, int32(i))
		}
	}
	return c.keep(mem, rows)
}

func bytesPerRow(b arrow.RecordBatch) int64 { return columns.Size(b)/b.NumRows() + 1 }

// rowsWithin returns how many rows of the given size make a batch of at most batchBytes.
func rowsWithin(batchBytes, rowBytes int64) int {
	return int(min(max(batchBytes/rowBytes, 1), maxBatchRows))
}

// A source yields chunks, which the caller releases, and then nil. It must be
// closed exactly once, and closes the sources that it wraps.
type source interface {
	next() (*chunk, error)
	close()
}

// drain passes each chunk of src, borrowed, to use, and closes src.
func drain(src source, use func(*chunk) error) error {
	defer src.close()
	for {
		c, err := src.next()
		if c == nil {
			return err
		}
		err = use(c)
		c.release()
		if err != nil {
			return err
		}
	}
}

// mapped applies a function that consumes a chunk and may return nil to skip it.
type mapped struct {
	source
	apply func(*chunk) *chunk
}

func (m mapped) next() (*chunk, error) {
	for {
		c, err := m.source.next()
		if c == nil {
			return nil, err
		}
		if c = m.apply(c); c != nil {
			return c, nil
		}
	}
}

// keyed encodes the key columns of each chunk.
func keyed(src source, s *shape, key []int) source {
	return mapped{src, func(c *chunk) *chunk {
		c.keys = keys.Encode(s.pick(c.batch, key), spareKeys.Get().(*keys.Keys))
		return c
	}}
}

// selected keeps the rows that match f, which may be nil, and narrows them from one shape to another.
func selected(mem memory.Allocator, src source, f *filter.Filter, from, to *shape) source {
	var rows []int32
	return mapped{src, func(c *chunk) *chunk {
		defer c.release()
		out := &chunk{batch: from.project(c.batch, to)}
		if f == nil {
			return out
		}
		rows = f.Select(func(i int) arrow.Array { return from.column(c.batch, i) }, c.rows(), rows[:0])
		return out.keep(mem, rows)
	}}
}

// chained reads a number of sources in turn, opening each when it is reached.
type chained struct {
	count, opened int
	open          func(i int) (source, error)
	current       source
}

func chain(count int, open func(i int) (source, error)) source {
	return &chained{count: count, open: open}
}

// lazy puts off opening a source until its first chunk is wanted.
func lazy(open func() (source, error)) source {
	return chain(1, func(int) (source, error) { return open() })
}

func (s *chained) next() (*chunk, error) {
	for {
		if s.current != nil {
			if c, err := s.current.next(); c != nil || err != nil {
				return c, err
			}
			s.close()
		}
		if s.opened == s.count {
			return nil, nil
		}
		src, err := s.open(s.opened)
		if err != nil {
			return nil, err
		}
		s.current = src
		s.opened++
	}
}

func (s *chained) close() {
	if s.current != nil {
		s.current.close()
		s.current = nil
	}
}
