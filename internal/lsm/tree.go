// Package lsm reads and writes the sorted runs of a table's buckets.
//
// Every file holds ascending, unique keys, and the files of a run do not
// overlap. Scans, merges and lookups all give the same record for a key: its
// versions folded by the merge engine in the order of their sequence numbers,
// the unflushed tail last. Files are immutable, so nothing here locks a table.
package lsm

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/merge"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// Options configures a Tree. Zero values take the defaults given.
type Options struct {
	Allocator        memory.Allocator // memory.DefaultAllocator
	Compression      string           // as in sst.WriterOptions
	CompressionLevel int
	TargetFileSize   int64 // bytes; 128 MiB
	MemoryBudget     int64 // bytes that one scan aims to stay within; 256 MiB
}

// Tree reads files of any schema as one schema, and writes files in that
// schema. It is safe for concurrent use.
type Tree struct {
	files   *Files
	schema  *schema.Schema
	options Options
	mem     memory.Allocator
	fold    *merge.Func

	key        []int // trimmed key's columns, in key order
	primaryKey []int // with the partition columns, in declared order
	keyShape   *shape
	kindShape  *shape
	fullShape  *shape // a change batch
}

// Bucket is one bucket of a view.
type Bucket struct {
	Partition        string
	ID, TotalBuckets int
	Runs             []manifest.Run // newest first
	Tail             *memtable.Run  // newer than all files and in the Tree's schema; may be nil
}

// New returns a Tree over files. It fails if the schema's merge options are not supported.
func New(files *Files, s *schema.Schema, o Options) (*Tree, error) {
	fold, err := merge.New(s)
	if err != nil {
		return nil, err
	}
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	o.TargetFileSize = cmp.Or(o.TargetFileSize, 128<<20)
	o.MemoryBudget = cmp.Or(o.MemoryBudget, 256<<20)
	t := &Tree{
		files: files, schema: s, options: o, mem: o.Allocator, fold: fold,
		key: schemaops.Indexes(s, s.Key()), primaryKey: schemaops.Indexes(s, s.PrimaryKey),
	}
	all := make([]int, len(s.Fields)+1)
	for i := range all {
		all[i] = i
	}
	t.keyShape = t.shapeOf(union(t.key))
	t.kindShape = t.shapeOf([]int{t.kindColumn()})
	t.fullShape = &shape{columns: all, schema: s.Changes()}
	return t, nil
}

// Func returns the table's merge function.
func (t *Tree) Func() *merge.Func { return t.fold }

func (t *Tree) kindColumn() int { return len(t.schema.Fields) }

func (t *Tree) types(numbers []int) []arrow.DataType {
	types := make([]arrow.DataType, len(numbers))
	for i, c := range numbers {
		types[i] = t.schema.Arrow().Field(c).Type
	}
	return types
}
