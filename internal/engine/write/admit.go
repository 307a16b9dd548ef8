package write

import (
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

var errTooManyPartitions = errs.Newf(errs.Invalid, "one write may touch at most %d partitions: partition by a column with fewer values", limits.PartitionsPerWrite)

// admit turns a user's batch into a change batch. It refuses whatever a flush
// or a merge would refuse later, when the rows are already acknowledged.
// Touched, unless nil, collects the partitions of a write of several batches.
func (t *Table) admit(shape *view.Shape, batch arrow.RecordBatch, touched map[string]bool) (arrow.RecordBatch, error) {
	if batch == nil {
		return nil, errs.Newf(errs.Invalid, "the batch is nil")
	}
	conformed, err := schemaops.Conform(shape.Schema, t.Allocator, batch)
	if err != nil {
		return nil, err
	}
	defer conformed.Release()
	if len(shape.Layout.Partition) > 0 {
		if err := t.checkPartitions(shape, conformed, touched); err != nil {
			return nil, err
		}
	}
	return shape.Tree.Func().Admit(t.Allocator, conformed)
}

func (t *Table) checkPartitions(shape *view.Shape, batch arrow.RecordBatch, touched map[string]bool) error {
	version, partitions := t.Last().Version, shape.ByPartition(batch)
	maps.DeleteFunc(partitions, func(partition string, _ []int32) bool { return touched[partition] })
	if len(touched)+len(partitions) > limits.PartitionsPerWrite {
		return errTooManyPartitions
	}
	for partition, rows := range partitions {
		if version.Partition(partition) != nil {
			continue
		}
		if column, err := t.checkDirectory(shape.Schema, partition); err != nil {
			return &schema.RowError{Row: int(rows[0]), Column: shape.Schema.PartitionBy[column], Err: err}
		}
	}
	if touched != nil {
		for partition := range partitions {
			touched[partition] = true
		}
	}
	return nil
}

// checkDirectory refuses a partition that cannot have its directory, and
// returns the partition column to blame.
func (t *Table) checkDirectory(s *schema.Schema, partition string) (int, error) {
	dir, err := t.Meta.BucketDir(s, partition, 0)
	if err != nil {
		return 0, err
	}
	levels := strings.Split(dir, "/")
	for i, level := range levels[len(levels)-1-len(s.PartitionBy) : len(levels)-1] {
		if len(level) > limits.PartitionNameBytes {
			return i, fmt.Errorf("the partition's directory name has %d bytes, over the limit of %d", len(level), limits.PartitionNameBytes)
		}
	}
	if len(dir) > limits.PartitionPathBytes {
		return 0, fmt.Errorf("the partition's path has %d bytes, over the limit of %d", len(dir), limits.PartitionPathBytes)
	}
	return 0, blob.CheckName(t.Dir, dir)
}
