package lsm

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/merge"
)

// Merge returns a bucket's records as change batches in key order, one row per
// key. Keys whose record is a retraction are left out unless keepDeletes is set.
func (t *Tree) Merge(ctx context.Context, b Bucket, keepDeletes bool) Cursor {
	return newCursor(ctx, func(ctx context.Context) source {
		return t.mergeBucket(ctx, b, merging{read: read{shape: t.fullShape}, dropDeletes: !keepDeletes})
	})
}

// merging configures a k-way merge.
type merging struct {
	read        read // of every part; its shape has the key, what the merge engine needs, and the row kind
	dropDeletes bool
	serial      bool  // start no goroutines
	batchBytes  int64 // of the output; 0 for maxBatchBytes
}

func (t *Tree) mergeBucket(ctx context.Context, b Bucket, o merging) source {
	all := sections(t.parts(b))
	return chain(len(all), func(i int) (source, error) { return t.mergeSection(ctx, all[i], o), nil })
}

func (t *Tree) mergeSection(ctx context.Context, s section, o merging) source {
	bySequence, r := s.bySequence(), o.read
	r.sequences = r.sequences || bySequence
	sources := make([]source, len(s))
	for i, run := range s {
		sources[i] = chain(len(run), func(i int) (source, error) { return t.readKeyed(ctx, run[i], 0, run[i].rows, r) })
		if !o.serial {
			sources[i] = t.readAhead(ctx, sources[i], run, 0)
		}
	}
	m := &mergeSource{merger: newMerger(sources), merging: o, mem: t.mem, bySequence: bySequence}
	if !t.fold.LastWins() {
		m.fold = t.fold
	}
	return m
}

// mergeSource yields one row per key of its inputs.
type mergeSource struct {
	*merger
	merging
	mem        memory.Allocator
	fold       *merge.Func // nil if the newest version wins
	bySequence bool

	pending   []entry // of the window, not yet emitted
	batchRows int
	batches   []arrow.RecordBatch // of the active inputs
	kinds     [][]int8            // likewise, if deletes are dropped
	slots     []int32             // per input, its position in batches
	refs      []columns.Ref
	ends      []int32
}

func (m *mergeSource) next() (c *chunk, err error) {
	for c == nil && err == nil {
		if len(m.pending) > 0 {
			c, err = m.emit()
			continue
		}
		if more, err := m.advance(); !more {
			return nil, err
		}
		if len(m.active) > 1 {
			m.beginWindow()
			continue
		}
		in := &m.inputs[m.active[0]]
		c = m.finish(in.chunk.slice(in.from, in.to))
	}
	return c, err
}

func (m *mergeSource) beginWindow() {
	m.pending = m.order(m.active)
	m.batches, m.kinds = m.batches[:0], m.kinds[:0]
	m.slots = slices.Grow(m.slots[:0], len(m.inputs))[:len(m.inputs)]
	var rowBytes int64
	for slot, i := range m.active {
		c := m.inputs[i].chunk
		m.slots[i], m.batches = int32(slot), append(m.batches, c.batch)
		if m.dropDeletes {
			m.kinds = append(m.kinds, columns.Kinds(c.batch))
		}
		if c.rowBytes == 0 {
			c.rowBytes = bytesPerRow(c.batch)
		}
		rowBytes = max(rowBytes, c.rowBytes)
	}
	m.batchRows = rowsWithin(cmp.Or(m.batchBytes, maxBatchBytes), rowBytes)
}

func (m *mergeSource) ref(e entry) columns.Ref {
	return columns.Ref{Batch: m.slots[e.input()], Row: int32(e.row())}
}

// emit builds a chunk from the pending keys. It returns nil if all that it took were dropped.
func (m *mergeSource) emit() (*chunk, error) {
	sequences := m.takeKeys()
	if len(m.refs) == 0 {
		return nil, nil
	}
	s := m.read.shape
	if m.fold == nil {
		return &chunk{batch: columns.GatherBatch(m.mem, s.schema, m.batches, m.refs), sequences: sequences}, nil
	}
	batch, err := m.fold.Merge(m.mem, s.schema, s.tableColumns(), m.batches, m.refs, m.ends)
	if err != nil {
		return nil, err
	}
	return m.finish(&chunk{batch: batch, sequences: sequences}), nil
}

// takeKeys moves a batch's worth of pending keys to refs and ends, and returns
// each key's newest sequence number if the caller wants them.
func (m *mergeSource) takeKeys() (sequences []int64) {
	pending, refs, ends := m.pending, m.refs[:0], m.ends[:0]
	if m.read.sequences {
		sequences = make([]int64, 0, min(m.batchRows, len(pending)))
	}
	for taken := 0; len(pending) > 0 && taken < m.batchRows; taken++ {
		versions := pending[:m.versions(pending)]
		pending = pending[len(versions):]
		if m.bySequence && len(versions) > 1 {
			m.sortBySequence(versions)
		}
		newest := versions[len(versions)-1]
		if m.fold != nil {
			for _, e := range versions {
				refs = append(refs, m.ref(e))
			}
			ends = append(ends, int32(len(refs)))
		} else if ref := m.ref(newest); m.dropDeletes && retracts(m.kinds[ref.Batch][ref.Row]) {
			continue
		} else {
			refs = append(refs, ref)
		}
		if sequences != nil {
			sequences = append(sequences, m.sequence(newest))
		}
	}
	m.pending, m.refs, m.ends = pending, refs, ends
	return sequences
}

func (m *mergeSource) finish(c *chunk) *chunk {
	if m.dropDeletes {
		return c.withoutRetractions(m.mem)
	}
	return c
}
