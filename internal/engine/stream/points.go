package stream

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/lsm"
)

// Difference emits what turns the table at one point into that at another,
// under the newer schema and without positions.
func Difference(ctx context.Context, t *view.Table, from, to view.Point, config Config, emit Emit) error {
	before, err := t.At(ctx, from)
	if err != nil {
		return err
	}
	after, err := t.At(ctx, to)
	if err != nil {
		return err
	}
	if before, err = before.WithSchema(after.Schema); err != nil {
		return err
	}
	if after, err = after.WithSchema(before.Schema); err != nil {
		return err
	}
	out, err := newOutput(t.Allocator, after.Shape, config, emit)
	if err != nil {
		return err
	}
	defer out.discard()
	// Where either has unflushed rows, files alone do not tell which keys may differ.
	was, is := before.Buckets(out.selection.Filter), after.Buckets(out.selection.Filter)
	logged := map[string]bool{}
	for _, buckets := range [][]lsm.Bucket{was, is} {
		for _, bucket := range buckets {
			logged[bucket.Partition] = logged[bucket.Partition] || bucket.Tail != nil
		}
	}
	if err := out.difference(ctx, before, after, logged); err != nil {
		return err
	}
	if err := eachRecord(ctx, before, was, logged, after, func(own, other []columns.Row) error { return out.pairs(own, other, true) }); err != nil {
		return err
	}
	if err := eachRecord(ctx, after, is, logged, before, out.newKeys); err != nil {
		return err
	}
	return out.complete("")
}

// eachRecord visits the records of some partitions of a view, each beside its key's record in another.
func eachRecord(ctx context.Context, v *view.View, buckets []lsm.Bucket, partitions map[string]bool, other *view.View, visit func(own, other []columns.Row) error) error {
	for _, bucket := range buckets {
		if !partitions[bucket.Partition] {
			continue
		}
		for batch, err := range v.Records(ctx, bucket) {
			var found []columns.Row
			if err == nil {
				found, err = probe(ctx, other, batch)
			}
			if err != nil {
				return err
			}
			own := make([]columns.Row, len(found))
			for i := range own {
				own[i] = columns.Row{Batch: batch, Index: i}
			}
			if err := visit(own, found); err != nil {
				return err
			}
		}
	}
	return nil
}

func probe(ctx context.Context, v *view.View, batch arrow.RecordBatch) ([]columns.Row, error) {
	keys, err := v.NewProbe(batch)
	if err != nil {
		return nil, err
	}
	return v.Probe(ctx, keys)
}

// newKeys emits the records whose keys had none before.
func (o *output) newKeys(after, before []columns.Row) error {
	for i, old := range before {
		if old.Batch != nil {
			before[i], after[i] = columns.Row{}, columns.Row{}
		}
	}
	return o.pairs(before, after, true)
}
