package lsm

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/kvindex"
)

// records are the versions found for a number of keys, not yet merged.
type records struct {
	rows        []columns.Row // by key, oldest first
	ends        []int32       // of each key's rows
	targets     []int32       // of each key in the output
	pinnedBytes int64         // of the blocks that rows point into
	packed      [][]byte      // of the rows without a Batch, by their Index
}

func (r *records) add(ctx context.Context, t *Tree, versions []version, fingers []finger, tail []columns.Row) error {
	for i := range versions {
		if packed := versions[i].packed; packed != nil {
			r.rows, r.packed = append(r.rows, columns.Row{Index: len(r.packed)}), append(r.packed, packed)
			r.pinnedBytes += int64(len(packed)) + kvindex.MeanPageBytes
			continue
		}
		var at *finger
		if fingers != nil {
			at = &fingers[versions[i].run]
		}
		fresh := at != nil && at.values == nil
		row, err := t.rowOf(ctx, &versions[i], at)
		if err != nil {
			return err
		}
		if fresh {
			r.pinnedBytes += at.values.bytes
		}
		r.rows = append(r.rows, row)
	}
	if t.fold.LastWins() {
		tail = tail[max(len(tail)-1, 0):]
	}
	r.rows = append(r.rows, tail...)
	r.ends = append(r.ends, int32(len(r.rows)))
	return nil
}

// unpack gives a batch to the rows from the key-value index.
func (r *records) unpack(t *Tree) {
	if len(r.packed) == 0 {
		return
	}
	batch := kvindex.Unpack(t.fullShape.schema, r.packed)
	for i := range r.rows {
		if r.rows[i].Batch == nil {
			r.rows[i].Batch = batch
		}
	}
	r.packed = nil
}

// merge copies the records into a batch with one row per key.
func (r *records) merge(t *Tree) (arrow.RecordBatch, error) {
	r.unpack(t)
	s := t.fullShape
	batch := columns.GatherRows(collected, s.schema, s.columns, r.rows)
	if len(r.rows) == len(r.ends) {
		return batch, nil
	}
	refs := make([]columns.Ref, len(r.rows))
	for i := range refs {
		refs[i].Row = int32(i)
	}
	return t.fold.Merge(collected, s.schema, nil, []arrow.RecordBatch{batch}, refs, r.ends)
}

// deliver writes each key's record to out and empties r. With detach, out refers to no block.
func (r *records) deliver(t *Tree, out []columns.Row, detach bool) error {
	r.unpack(t)
	if len(r.rows) > len(r.ends) || detach {
		batch, err := r.merge(t)
		if err != nil {
			return err
		}
		for i := range r.targets {
			r.rows[i] = columns.Row{Batch: batch, Index: i}
		}
	}
	for i, target := range r.targets {
		out[target] = r.rows[i]
	}
	clear(r.rows)
	*r = records{rows: r.rows[:0], ends: r.ends[:0], targets: r.targets[:0]}
	return nil
}
