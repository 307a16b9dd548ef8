package lsm

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/value"
)

// tailSource yields one merged row for each of the keys [from, to) of an ordered memtable run.
type tailSource struct {
	ctx      context.Context
	tree     *Tree
	run      *memtable.Run
	shape    *shape
	from, to int
	sequence int64
	rowBytes int64

	gatherer *columns.Gatherer // over all the run's batches; nil if they outnumber the keys
	refs     []columns.Ref
	ends     []int32
}

func (t *Tree) readTail(ctx context.Context, run *memtable.Run, s *shape, from, to int, sequence int64) *tailSource {
	sample := run.Batches[run.Refs[0].Batch]
	src := &tailSource{ctx: ctx, tree: t, run: run, shape: s, from: from, to: to, sequence: sequence, rowBytes: bytesPerRow(sample)}
	if t.fold.LastWins() && len(run.Batches) <= to-from {
		src.gatherer = columns.NewProjectingGatherer(s.schema, s.columns, run.Batches)
	}
	return src
}

func (s *tailSource) next() (*chunk, error) {
	if err := s.ctx.Err(); err != nil || s.from == s.to {
		return nil, err
	}
	to := min(s.to, s.from+rowsWithin(maxBatchBytes, s.rowBytes))
	batch, err := s.merged(s.from, to)
	if err != nil {
		return nil, err
	}
	c := &chunk{batch: batch, first: int64(s.from), sequences: []int64{s.sequence}}
	s.from, s.rowBytes = to, bytesPerRow(batch)
	return c, nil
}

// newest gathers the last version of each of the keys [from, to).
func (s *tailSource) newest(from, to int) arrow.RecordBatch {
	s.refs = s.refs[:0]
	for _, end := range s.run.Ends[from:to] {
		s.refs = append(s.refs, s.run.Refs[end-1])
	}
	if s.gatherer != nil {
		return s.gatherer.GatherScattered(s.tree.mem, s.refs)
	}
	batches, refs := columns.Narrow(s.run.Batches, s.refs)
	return columns.NewProjectingGatherer(s.shape.schema, s.shape.columns, batches).Gather(s.tree.mem, refs)
}

func (s *tailSource) merged(from, to int) (arrow.RecordBatch, error) {
	t, run := s.tree, s.run
	if t.fold.LastWins() {
		return s.newest(from, to), nil
	}
	var start int32
	if from > 0 {
		start = run.Ends[from-1]
	}
	s.ends = s.ends[:0]
	for _, end := range run.Ends[from:to] {
		s.ends = append(s.ends, end-start)
	}
	whole, err := t.fold.Merge(t.mem, t.fullShape.schema, nil, run.Batches, run.Refs[start:run.Ends[to-1]], s.ends)
	if err != nil {
		return nil, err
	}
	defer whole.Release()
	return t.fullShape.project(whole, s.shape), nil
}

func (s *tailSource) close() {}

// tailKey returns the key bytes of one row of a memtable run.
func (t *Tree) tailKey(run *memtable.Run, ref columns.Ref) string {
	values := make([]value.Value, len(t.key))
	for i, c := range t.key {
		values[i] = value.At(run.Batches[ref.Batch].Column(c), int(ref.Row))
	}
	return string(keys.Append(nil, t.types(t.key), values))
}
