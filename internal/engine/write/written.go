package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Written returns the last row that the transaction wrote for each of a user's
// keys, and which of the keys it has deleted since.
func (x *Txn) Written(ctx context.Context, keys arrow.RecordBatch) (rows arrow.RecordBatch, found, deleted []bool, err error) {
	if x.ended {
		return nil, nil, nil, errEnded
	}
	if err := x.stage.wait(ctx); err != nil {
		x.end(err)
		return nil, nil, nil, err
	}
	v := x.table.Last().As(x.stage.shape)
	probe, err := v.ProbeOf(keys)
	if err != nil {
		return nil, nil, nil, err
	}
	s := search{probe, make([]columns.Row, probe.Keys.Len()), make([]bool, probe.Keys.Len())}
	s.inBuffer(x.stage)
	for _, files := range slices.Backward(x.stage.spills) {
		if err := s.inSpill(ctx, v, files); err != nil {
			return nil, nil, nil, err
		}
	}
	if rows, found, err = v.Gather(s.records); err != nil {
		return nil, nil, nil, err
	}
	return rows, found, s.deleted, nil
}

// search goes through a stage from its newest rows to its oldest.
type search struct {
	probe   *view.Probe // keeps the keys that have no row yet
	records []columns.Row
	deleted []bool
}

// meet takes a key's next older record, and reports whether that is a row.
func (s search) meet(key int32, record columns.Row) bool {
	live := view.Live(record)
	if live {
		s.records[key] = record
	} else if record.Batch != nil {
		s.deleted[key] = true
	}
	return live
}

func (s search) inBuffer(stage *stage) {
	var key []byte
	var versions []columns.Row
	for partition, rows := range s.probe.Partitions {
		s.probe.Partitions[partition] = slices.DeleteFunc(rows, func(row int32) bool {
			key = s.probe.Keys.AppendKey(key[:0], int(row))
			if s.meet(row, stage.buffer.Newest(partition, key)) {
				return true
			}
			versions = stage.buffer.Find(partition, key, versions[:0])
			slices.Reverse(versions)
			return slices.ContainsFunc(versions, func(record columns.Row) bool { return s.meet(row, record) })
		})
	}
}

func (s search) inSpill(ctx context.Context, v *view.View, files []*manifest.File) error {
	partitions := map[string]*manifest.Partition{}
	for _, file := range files {
		if len(s.probe.Partitions[file.Partition]) == 0 {
			continue
		}
		p := partitions[file.Partition]
		if p == nil {
			p = &manifest.Partition{Key: file.Partition, TotalBuckets: file.TotalBuckets}
			partitions[p.Key] = p
		}
		// A bucket's files follow each other, and are one run.
		if n := len(p.Buckets); n == 0 || p.Buckets[n-1].ID != file.Bucket {
			p.Buckets = append(p.Buckets, &manifest.Bucket{ID: file.Bucket, Runs: make([]manifest.Run, 1)})
		}
		run := &p.Buckets[len(p.Buckets)-1].Runs[0]
		run.Files, run.Size = append(run.Files, file), run.Size+file.Size
	}
	for _, p := range partitions {
		slices.SortFunc(p.Buckets, func(a, b *manifest.Bucket) int { return cmp.Compare(a.ID, b.ID) })
		records, err := v.ProbeFiles(ctx, p, s.probe)
		if err != nil {
			return err
		}
		s.probe.Partitions[p.Key] = slices.DeleteFunc(s.probe.Partitions[p.Key], func(row int32) bool { return s.meet(row, records[row]) })
	}
	return nil
}
