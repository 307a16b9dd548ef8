package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// Delete overwrites the partitions in which a condition matches with their
// other rows, and returns how many it left out.
func (t *Table) Delete(ctx context.Context, where *filter.Expr) (deleted int64, err error) {
	x, err := t.beginOverwrite(ctx, view.OpDelete, Target{})
	if err != nil {
		return 0, err
	}
	defer x.Abort()
	base := x.overwrite.base
	matched, selected, deleted, err := matching(ctx, base, where)
	if err != nil || deleted == 0 {
		return 0, err
	}
	if err := x.rewrite(ctx, base, matched, selected); err != nil {
		return 0, err
	}
	return deleted, nil
}

// matching counts the rows for which a condition holds, and finds their partitions.
func matching(ctx context.Context, v *view.View, where *filter.Expr) (partitions func(string) bool, bound *filter.Filter, rows int64, err error) {
	selection, err := v.Bind(view.Query{Columns: append([]string{}, v.Schema.PartitionBy...), Where: where})
	if err != nil {
		return nil, nil, 0, err
	}
	matched := map[string]bool{}
	for batch, err := range v.Scan(ctx, selection, false, nil) {
		if err != nil {
			return nil, nil, 0, err
		}
		rows += batch.NumRows()
		for partition := range view.GroupByPartition(batch.Columns(), int(batch.NumRows())) {
			matched[partition] = true
		}
	}
	return func(partition string) bool { return matched[partition] }, selection.Filter, rows, nil
}

// Rewrite makes an overwrite replace the partitions in which a condition
// matches, and carries their delete markers over.
func (x *Txn) Rewrite(ctx context.Context, where *filter.Expr) error {
	if x.ended {
		return errEnded
	}
	if x.overwrite == nil || x.stage.hasSpilled() || x.stage.buffer.Rows() > 0 {
		return errs.Newf(errs.Invalid, "only an overwrite that has no rows yet can become a rewrite")
	}
	base := x.overwrite.base
	matched, _, _, err := matching(ctx, base, where)
	if err != nil {
		return err
	}
	if x.overwrite.replaces = matched; !base.Tree.Func().KeepsDeletes() {
		return nil
	}
	if err = x.carry(ctx, base, markers); err != nil {
		x.end(err)
	}
	return err
}

func markers(records arrow.RecordBatch) (rows []int32) {
	for row, kind := range columns.Kinds(records) {
		if schema.RowKind(kind).Retracts() {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Rollback overwrites the partitions that differ from a past view with what
// they held then. The target may narrow them.
func (t *Table) Rollback(ctx context.Context, point view.Point, target Target) error {
	if point == nil {
		return errs.Newf(errs.Invalid, "a rollback needs a snapshot, tag or time to go back to")
	}
	// Found before the base is fixed, so that it holds no row that will also be replayed.
	past, err := t.At(ctx, point)
	if err != nil {
		return err
	}
	x, err := t.beginOverwrite(ctx, view.OpRollback, target)
	if err != nil {
		return err
	}
	defer x.Abort()
	base, named := x.overwrite.base, x.overwrite.replaces
	if past, err = past.WithSchema(base.Schema); err != nil {
		return err
	}
	if past.Schema.ID != base.Schema.ID {
		return errSchemaMoved
	}
	differs := map[string]bool{}
	for _, bucket := range slices.Concat(past.Buckets(nil), base.Buckets(nil)) {
		if bucket.Tail != nil {
			differs[bucket.Partition] = true
		} else if _, seen := differs[bucket.Partition]; !seen {
			differs[bucket.Partition] = !slices.EqualFunc(view.Files(past.Version.Partition(bucket.Partition)), view.Files(base.Version.Partition(bucket.Partition)),
				func(a, b *manifest.File) bool { return a.Name == b.Name })
		}
	}
	return x.rewrite(ctx, past, func(partition string) bool { return differs[partition] && (named == nil || named(partition)) }, nil)
}

// rewrite fills an overwrite of some partitions with a view's records of them,
// less the rows that a filter matches, and commits it.
func (x *Txn) rewrite(ctx context.Context, from *view.View, partitions func(string) bool, without *filter.Filter) error {
	x.overwrite.replaces = partitions
	err := x.carry(ctx, from, func(records arrow.RecordBatch) []int32 {
		return survivors(records, without, from.Tree.Func().KeepsDeletes())
	})
	if err != nil {
		return err
	}
	return x.Commit(ctx, nil)
}

// carry adds to an overwrite the chosen ones of a view's records in its partitions.
func (x *Txn) carry(ctx context.Context, from *view.View, choose func(records arrow.RecordBatch) []int32) error {
	for _, bucket := range from.Buckets(nil) {
		if !x.overwrite.replaces(bucket.Partition) {
			continue
		}
		for batch, err := range from.Records(ctx, bucket) {
			if err != nil {
				return err
			}
			kept := columns.Take(x.table.Allocator, batch, choose(batch))
			err = x.stage.add(ctx, kept)
			kept.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func survivors(records arrow.RecordBatch, without *filter.Filter, keepMarkers bool) []int32 {
	var matches, rows []int32
	if without != nil {
		matches = without.Select(records.Column, int(records.NumRows()), nil)
	}
	for row, kind := range columns.Kinds(records) {
		matched := len(matches) > 0 && matches[0] == int32(row)
		if matched {
			matches = matches[1:]
		}
		if marker := schema.RowKind(kind).Retracts(); marker && keepMarkers || !marker && !matched {
			rows = append(rows, int32(row))
		}
	}
	return rows
}
