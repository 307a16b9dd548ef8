package view

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// Live reports whether a merged record is a row of the table.
func Live(record columns.Row) bool {
	return record.Batch != nil && !schema.RowKind(columns.Kinds(record.Batch)[record.Index]).Retracts()
}

// getBuffers let a lookup run without allocating.
type getBuffers struct {
	primary, part  []value.Value
	partition, key []byte
	tail           []columns.Row
}

var getPool = sync.Pool{New: func() any { return new(getBuffers) }}

// Get returns the row with a primary key, or errs.NotFound.
func (v *View) Get(ctx context.Context, key []any) (columns.Row, error) {
	b := getPool.Get().(*getBuffers)
	defer getPool.Put(b)
	if err := v.parseKey(b, key); err != nil {
		return columns.Row{}, err
	}
	partition := wholeTable
	if len(v.partition.types) > 0 {
		b.part = pick(b.part[:0], v.partition, b.primary)
		b.partition = binrow.Encode(b.partition[:0], v.partition.types, b.part)
		partition = unsafe.String(&b.partition[0], len(b.partition)) // only compared, never kept
	}
	b.part = pick(b.part[:0], v.key, b.primary)
	b.key = keys.Append(b.key[:0], v.key.types, b.part)
	b.tail = v.versions(partition, b.key, b.tail[:0])
	defer clear(b.tail)

	p, bucket := v.Version.Partition(partition), 0
	if p != nil && !v.hashed {
		return v.search(ctx, p, b.key)
	} else if p != nil && p.TotalBuckets > 1 {
		b.part = pick(b.part[:0], v.bucketKey, b.primary)
		bucket = binrow.Bucket(binrow.Hash(v.bucketKey.types, b.part), p.TotalBuckets)
	}
	record, err := v.Tree.Get(ctx, runsOf(p.Bucket(bucket)), b.key, b.tail)
	if err != nil {
		return columns.Row{}, v.Explain(ctx, err)
	}
	if record.Batch == nil {
		return columns.Row{}, errs.NotFound
	}
	return record, nil
}

// versions appends the rows of the tail that bear on a key's record.
func (v *View) versions(partition string, key []byte, dst []columns.Row) []columns.Row {
	if !v.Tree.Func().LastWins() {
		return v.Tail.Find(partition, key, dst)
	}
	if newest := v.Tail.Newest(partition, key); newest.Batch != nil {
		return append(dst, newest)
	}
	return dst
}

func (v *View) parseKey(b *getBuffers, key []any) error {
	if len(key) != len(v.primary.Fields) {
		return errs.Newf(errs.Invalid, "got %d key values, but the primary key is (%s)", len(key), strings.Join(v.Schema.PrimaryKey, ", "))
	}
	b.primary = b.primary[:0]
	for i, t := range v.primaryTypes {
		parsed, err := value.Of(t, key[i])
		if err != nil {
			return errs.Newf(errs.Invalid, "key column %s: %w", v.Schema.PrimaryKey[i], err)
		}
		b.primary = append(b.primary, parsed)
	}
	return v.checkAddressable()
}

func (s *Shape) checkAddressable() error {
	if slices.Contains(s.partition.places, -1) {
		return errs.Newf(errors.ErrUnsupported, "cannot look up keys where the primary key lacks a partition column (cross-partition upsert)")
	}
	return nil
}

// search probes every bucket, for tables whose buckets were not chosen by hash.
func (v *View) search(ctx context.Context, p *manifest.Partition, key []byte) (columns.Row, error) {
	for _, bucket := range p.Buckets {
		if record, err := v.Tree.Get(ctx, bucket.Runs, key, nil); err != nil || record.Batch != nil {
			return record, err
		}
	}
	return columns.Row{}, errs.NotFound
}

func runsOf(bucket *manifest.Bucket) []manifest.Run {
	if bucket == nil {
		return nil
	}
	return bucket.Runs
}

// Lookup returns one row per row of a user's batch of keys, null where absent.
func (v *View) Lookup(ctx context.Context, batch arrow.RecordBatch) (arrow.RecordBatch, []bool, error) {
	probe, err := v.ProbeOf(batch)
	if err != nil {
		return nil, nil, err
	}
	records, err := v.Probe(ctx, probe)
	if err != nil {
		return nil, nil, err
	}
	return v.Gather(records)
}

// ProbeOf prepares a user's batch of keys.
func (v *View) ProbeOf(batch arrow.RecordBatch) (*Probe, error) {
	conformed, err := v.conformKeys(batch)
	if err != nil {
		return nil, err
	}
	defer conformed.Release()
	return v.newProbe(conformed.Columns()), nil
}

func (v *View) conformKeys(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	if err := v.checkAddressable(); err != nil {
		return nil, err
	}
	if batch == nil {
		return nil, errs.Newf(errs.Invalid, "the batch of keys is nil")
	}
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, name := range v.Schema.PrimaryKey {
		i := findField(batch.Schema(), name)
		if i < 0 {
			return nil, errs.Newf(errs.Invalid, "the keys lack the primary-key column %q", name)
		}
		fields, arrays = append(fields, batch.Schema().Field(i)), append(arrays, batch.Column(i))
	}
	projected := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows())
	defer projected.Release()
	return schemaops.Conform(v.primary, v.table.Allocator, projected)
}
