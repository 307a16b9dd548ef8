package view

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/printable"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// minRecyclingBudget is the least write buffer that has room for the spare
// buffers of flushes and compactions, which the collector counts twice.
const minRecyclingBudget = 128 << 20

// Shape is all that follows from one version of a table's schema.
type Shape struct {
	Schema   *schema.Schema
	Settings options.Settings
	Tree     *lsm.Tree
	Layout   keys.Layout
	// Unwritable says why we cannot write the table, or is nil.
	Unwritable error

	hashed bool
	// nullable is the schema of a lookup's result.
	nullable *arrow.Schema
	// primary is the primary key's columns as a table of their own.
	primary                   *schema.Schema
	primaryTypes              []arrow.DataType
	partition, key, bucketKey keyPart
}

// keyPart is some columns of the primary key.
type keyPart struct {
	types []arrow.DataType
	// places are positions in the primary key; -1 for a column outside it.
	places []int
}

// wholeTable is the partition key of a table without partition columns.
var wholeTable = string(binrow.Encode(nil, nil, nil))

func (t *Table) newShape(s *schema.Schema) (*Shape, error) {
	if err := options.Readable(s); err != nil {
		return nil, err
	}
	settings, err := options.Parse(s.Options)
	if err != nil {
		return nil, err
	}
	mem := t.FileAllocator
	if settings.WriteBufferBytes < minRecyclingBudget {
		mem = t.Allocator
	}
	tree, err := lsm.New(t.files, s, lsm.Options{
		Allocator: mem, Compression: "zstd", CompressionLevel: settings.CompressionLevel,
		TargetFileSize: settings.TargetFileBytes, MemoryBudget: settings.WriteBufferBytes,
	})
	if err != nil {
		return nil, err
	}
	primary := &schema.Schema{PrimaryKey: s.PrimaryKey}
	for _, column := range schemaops.Indexes(s, s.PrimaryKey) {
		primary.Fields = append(primary.Fields, s.Fields[column])
	}
	return &Shape{
		Schema: s, Settings: settings, Tree: tree, Unwritable: options.Writable(s), hashed: options.Hashed(s), primary: primary,
		Layout:       keys.Layout{Partition: schemaops.Indexes(s, s.PartitionBy), Key: schemaops.Indexes(s, s.Key()), BucketKey: schemaops.Indexes(s, s.BucketKey())},
		nullable:     nullable(s.Arrow()),
		primaryTypes: newKeyPart(s, s.PrimaryKey).types,
		partition:    newKeyPart(s, s.PartitionBy), key: newKeyPart(s, s.Key()), bucketKey: newKeyPart(s, s.BucketKey()),
	}, nil
}

func newKeyPart(s *schema.Schema, names []string) (part keyPart) {
	for _, name := range names {
		part.types = append(part.types, s.Arrow().Field(s.Index(name)).Type)
		part.places = append(part.places, slices.Index(s.PrimaryKey, name))
	}
	return part
}

// pick appends the part's share of a whole primary key to dst.
func pick[T any](dst []T, part keyPart, primary []T) []T {
	for _, place := range part.places {
		dst = append(dst, primary[place])
	}
	return dst
}

// PartitionValues decodes a partition key.
func (s *Shape) PartitionValues(partition string) ([]value.Value, error) {
	return binrow.Decode([]byte(partition), s.partition.types)
}

// PartitionName spells a partition as "column=value/...", for people.
func (s *Shape) PartitionName(values []value.Value) string {
	pairs := make([]string, len(values))
	for i, v := range values {
		pairs[i] = printable.Pair(s.Schema.PartitionBy[i], string(value.AppendText(nil, s.partition.types[i], v)))
	}
	return strings.Join(pairs, "/")
}
