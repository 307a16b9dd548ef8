package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Probe is a batch of primary keys, ready to be looked up in any view of the table.
type Probe struct {
	Keys *keys.Keys
	// Partitions lists the batch's rows by partition key.
	Partitions map[string][]int32

	hashes []int32
}

// NewProbe prepares the keys of a change batch.
func (s *Shape) NewProbe(batch arrow.RecordBatch) (*Probe, error) {
	if err := s.checkAddressable(); err != nil {
		return nil, err
	}
	primary := make([]arrow.Array, len(s.Schema.PrimaryKey))
	for i, name := range s.Schema.PrimaryKey {
		primary[i] = batch.Column(s.Schema.Index(name))
	}
	return s.newProbe(primary), nil
}

func (s *Shape) newProbe(primary []arrow.Array) *Probe {
	return &Probe{
		Keys:       keys.Encode(pick(nil, s.key, primary), nil),
		Partitions: GroupByPartition(pick(nil, s.partition, primary), primary[0].Len()),
		hashes:     binrow.HashColumns(pick(nil, s.bucketKey, primary), nil),
	}
}

// ByPartition lists the rows of a change batch by partition key.
func (s *Shape) ByPartition(batch arrow.RecordBatch) map[string][]int32 {
	var partitionColumns []arrow.Array
	for _, column := range s.Layout.Partition {
		partitionColumns = append(partitionColumns, batch.Column(column))
	}
	return GroupByPartition(partitionColumns, int(batch.NumRows()))
}

// GroupByPartition lists row numbers by the partition key that some columns spell.
func GroupByPartition(partitionColumns []arrow.Array, count int) map[string][]int32 {
	if len(partitionColumns) == 0 {
		all := make([]int32, count)
		for i := range all {
			all[i] = int32(i)
		}
		return map[string][]int32{wholeTable: all}
	}
	encoder, lists := binrow.NewRowEncoder(partitionColumns), map[string]*[]int32{}
	var key []byte
	for row := range count {
		key = encoder.Append(key[:0], row)
		list := lists[string(key)]
		if list == nil {
			list = new([]int32)
			lists[string(key)] = list
		}
		*list = append(*list, int32(row))
	}
	groups := make(map[string][]int32, len(lists))
	for partition, list := range lists {
		groups[partition] = *list
	}
	return groups
}

// Probe returns each key's merged record: a row, a delete marker, or nothing.
func (v *View) Probe(ctx context.Context, probe *Probe) ([]columns.Row, error) {
	var groups []keyGroup
	for partition, rows := range probe.Partitions {
		groups = v.appendGroups(groups, keyGroup{partition: partition, stored: v.Version.Partition(partition), rows: rows}, probe)
	}
	// In a fixed order, so that a failure repeats.
	slices.SortFunc(groups, func(a, b keyGroup) int { return cmp.Or(cmp.Compare(a.partition, b.partition), a.bucket-b.bucket) })
	records, err := v.probeGroups(ctx, groups, probe, v.Tail.Rows() > 0)
	if err != nil {
		return nil, v.Explain(ctx, err)
	}
	return records, nil
}

// ProbeFiles is Probe in a chosen set of files, for keys that are all of one partition.
func (v *View) ProbeFiles(ctx context.Context, p *manifest.Partition, probe *Probe) ([]columns.Row, error) {
	groups := v.appendGroups(nil, keyGroup{partition: p.Key, stored: p, rows: probe.Partitions[p.Key]}, probe)
	return v.probeGroups(ctx, groups, probe, false)
}

// A keyGroup is the keys of a probe that fall into one bucket.
type keyGroup struct {
	partition string
	stored    *manifest.Partition // nil if it has no files
	bucket    int
	rows      []int32
}

// appendGroups splits a partition's keys by bucket.
func (v *View) appendGroups(groups []keyGroup, all keyGroup, probe *Probe) []keyGroup {
	p := all.stored
	if p == nil || !v.hashed || p.TotalBuckets == 1 {
		return append(groups, all)
	}
	byBucket := make([][]int32, p.TotalBuckets)
	for _, row := range all.rows {
		bucket := binrow.Bucket(probe.hashes[row], p.TotalBuckets)
		byBucket[bucket] = append(byBucket[bucket], row)
	}
	for bucket, rows := range byBucket {
		if len(rows) > 0 {
			groups = append(groups, keyGroup{all.partition, p, bucket, rows})
		}
	}
	return groups
}

func (v *View) probeGroups(ctx context.Context, groups []keyGroup, probe *Probe, withTail bool) ([]columns.Row, error) {
	records := make([]columns.Row, probe.Keys.Len())
	return records, share(len(records), len(groups), func(i int) error {
		g := groups[i]
		if g.stored != nil && !v.hashed {
			return v.probeEveryBucket(ctx, g.stored, probe, g.rows, records)
		}
		var tail func(int32) []columns.Row
		if withTail {
			var key []byte
			var versions []columns.Row
			tail = func(row int32) []columns.Row {
				key = probe.Keys.AppendKey(key[:0], int(row))
				versions = v.versions(g.partition, key, versions[:0])
				return versions
			}
		}
		return v.Tree.Lookup(ctx, runsOf(g.stored.Bucket(g.bucket)), probe.Keys, g.rows, tail, records)
	})
}

func (v *View) probeEveryBucket(ctx context.Context, p *manifest.Partition, probe *Probe, rows []int32, records []columns.Row) error {
	for _, bucket := range p.Buckets {
		found := make([]columns.Row, len(records))
		if err := v.Tree.Lookup(ctx, bucket.Runs, probe.Keys, rows, nil, found); err != nil {
			return err
		}
		for _, row := range rows {
			if found[row].Batch != nil && !Live(records[row]) {
				records[row] = found[row]
			}
		}
	}
	return nil
}
