// Package columns holds the Arrow kernels that move rows between batches, for
// every type that a table can have.
//
// Sources are borrowed and may be slices. Results are the caller's to release.
// One result holds at most 2 GiB of strings per column, which is Arrow's limit;
// Gatherer.Fit and Pieces tell a caller with huge values where to cut.
package columns

import (
	"math"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Ref names a row in a list of sources. A negative Batch stands for null.
type Ref struct{ Batch, Row int32 }

// Row is a row of a batch. A nil Batch means that it is absent.
type Row struct {
	Batch arrow.RecordBatch
	Index int
}

// Gatherer copies rows out of a fixed list of batches, whose buffers it looks
// up once. It borrows the batches for as long as it is used, and is safe for
// concurrent use.
type Gatherer struct {
	schema  *arrow.Schema
	columns []*column
}

// NewGatherer prepares to gather the first s.NumFields() columns of sources.
// A source that no Ref will name may be nil.
func NewGatherer(s *arrow.Schema, sources []arrow.RecordBatch) *Gatherer {
	return NewProjectingGatherer(s, nil, sources)
}

// NewProjectingGatherer is NewGatherer with field i of s taken from the
// sources' column columns[i]. Nil columns means column i.
func NewProjectingGatherer(s *arrow.Schema, columns []int, sources []arrow.RecordBatch) *Gatherer {
	g := &Gatherer{schema: s, columns: make([]*column, s.NumFields())}
	for i := range g.columns {
		g.columns[i] = newColumn(s.Field(i).Type, len(sources))
	}
	for at, b := range sources {
		if b == nil {
			continue
		}
		arrays := b.Columns()
		for i, c := range g.columns {
			if columns != nil {
				i = columns[i]
			}
			c.set(at, viewOf(arrays[i].Data()))
		}
	}
	return g
}

// Gather returns the rows that refs name, in that order.
func (g *Gatherer) Gather(mem memory.Allocator, refs []Ref) arrow.RecordBatch {
	return g.gather(mem, selectRefs(refs))
}

// Column returns field i of the rows that refs name.
func (g *Gatherer) Column(mem memory.Allocator, i int, refs []Ref) arrow.Array {
	return g.columns[i].array(mem, selectRefs(refs))
}

// Nulls returns a test of whether field i of a row is null, or nil if that
// field is null in no source.
func (g *Gatherer) Nulls(i int) func(Ref) bool {
	validity := g.columns[i].validity
	if validity == nil {
		return nil
	}
	return func(r Ref) bool { return validity[r.Batch].bit(r.Row) == 0 }
}

// Fit returns how many of the leading refs hold at most limit bytes of strings
// and list elements together, but at least one. The refs must be distinct. It
// looks at no row if the sources as a whole are within the limit.
func (g *Gatherer) Fit(refs []Ref, limit int64) int {
	var total int64
	for _, c := range g.columns {
		total += c.totalWeight()
	}
	if total <= limit {
		return len(refs)
	}
	for i, r := range refs {
		if r.Batch < 0 {
			continue
		}
		for _, c := range g.columns {
			limit -= c.values.weight(span{r.Batch, r.Row, 1})
		}
		if limit < 0 {
			return max(i, 1)
		}
	}
	return len(refs)
}

func (g *Gatherer) gather(mem memory.Allocator, s *selection) arrow.RecordBatch {
	arrays := make([]arrow.Array, len(g.columns))
	for i, c := range g.columns {
		arrays[i] = c.array(mem, s)
	}
	return NewBatch(g.schema, arrays, s.rows)
}

// NewBatch makes a batch that takes over the caller's references to arrays.
func NewBatch(s *arrow.Schema, arrays []arrow.Array, rows int) arrow.RecordBatch {
	b := array.NewRecordBatch(s, arrays, int64(rows))
	for _, a := range arrays {
		a.Release()
	}
	return b
}

// Gather returns the values that refs name. The first source gives the type.
func Gather(mem memory.Allocator, sources []arrow.Array, refs []Ref) arrow.Array {
	t := sources[0].DataType()
	sources, refs = Narrow(sources, refs)
	c := newColumn(t, len(sources))
	for at, a := range sources {
		if a != nil {
			c.set(at, viewOf(a.Data()))
		}
	}
	return c.array(mem, selectRefs(refs))
}

// GatherBatch returns the rows that refs name. Repeated calls over the same
// sources are faster through a Gatherer.
func GatherBatch(mem memory.Allocator, s *arrow.Schema, sources []arrow.RecordBatch, refs []Ref) arrow.RecordBatch {
	sources, refs = Narrow(sources, refs)
	return NewGatherer(s, sources).Gather(mem, refs)
}

// GatherRows returns the given columns (nil for all) of rows, with nulls for an absent row.
func GatherRows(mem memory.Allocator, s *arrow.Schema, columns []int, rows []Row) arrow.RecordBatch {
	sources, refs := RefsOf(rows)
	return NewProjectingGatherer(s, columns, sources).Gather(mem, refs)
}

// GatherColumn returns one column, of type t, of the rows that refs name, unless
// they hold more than an array can. refs may repeat.
func GatherColumn(mem memory.Allocator, t arrow.DataType, sources []arrow.RecordBatch, number int, refs []Ref) (_ arrow.Array, fits bool) {
	c := newColumn(t, len(sources))
	for at, b := range sources {
		c.set(at, viewOf(b.Column(number).Data()))
	}
	if !c.fits(refs) {
		return nil, false
	}
	return c.array(mem, selectRefs(refs)), true
}

// fits looks at no row if the heaviest source would fit once for each of them.
func (c *column) fits(refs []Ref) bool {
	var heaviest, total int64
	for source, rows := range c.rows {
		if rows > 0 {
			heaviest = max(heaviest, c.values.weight(span{int32(source), 0, rows}))
		}
	}
	if heaviest*int64(len(refs)) <= math.MaxInt32 {
		return true
	}
	for _, r := range refs {
		if r.Batch >= 0 {
			total += c.values.weight(span{r.Batch, r.Row, 1})
		}
	}
	return total <= math.MaxInt32
}

// RefsOf restates rows as references into a list of their distinct batches.
func RefsOf(rows []Row) (sources []arrow.RecordBatch, refs []Ref) {
	refs = make([]Ref, len(rows))
	places := map[unsafe.Pointer]int32{nil: -1} // a pointer hashes much faster than an interface
	last, place := unsafe.Pointer(nil), int32(-1)
	for i, r := range rows {
		var batch unsafe.Pointer
		if r.Batch != nil {
			batch = reflect.ValueOf(r.Batch).UnsafePointer()
		}
		if batch != last {
			var seen bool
			if place, seen = places[batch]; !seen {
				place = int32(len(sources))
				sources, places[batch] = append(sources, r.Batch), place
			}
			last = batch
		}
		refs[i] = Ref{place, int32(r.Index)}
	}
	return sources, refs
}

// Narrow returns an equivalent of sources and refs with no more sources than refs.
func Narrow[T any](sources []T, refs []Ref) ([]T, []Ref) {
	if len(sources) <= len(refs) {
		return sources, refs
	}
	used, renamed := make([]T, 0, len(refs)), make([]Ref, len(refs))
	for i, r := range refs {
		if r.Batch >= 0 {
			if i == 0 || r.Batch != refs[i-1].Batch {
				used = append(used, sources[r.Batch])
			}
			r.Batch = int32(len(used) - 1)
		}
		renamed[i] = r
	}
	return used, renamed
}

// Take returns the given rows of b.
func Take(mem memory.Allocator, b arrow.RecordBatch, rows []int32) arrow.RecordBatch {
	refs := make([]Ref, len(rows))
	for i, row := range rows {
		refs[i].Row = row
	}
	return NewGatherer(b.Schema(), []arrow.RecordBatch{b}).Gather(mem, refs)
}

// Concat joins one or more batches of the same schema.
func Concat(mem memory.Allocator, batches []arrow.RecordBatch) arrow.RecordBatch {
	if len(batches) == 1 {
		batches[0].Retain()
		return batches[0]
	}
	s := &selection{spans: make([]span, 0, len(batches))}
	for i, b := range batches {
		s.add(span{int32(i), 0, int32(b.NumRows())})
	}
	return NewGatherer(batches[0].Schema(), batches).gather(mem, s)
}
