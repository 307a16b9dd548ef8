// Package schemaops holds what the module does with a schema and its users need
// not: fitting batches to it, and carrying rows from one version to another.
//
// No conversion rounds or truncates: a value fits exactly or is an error. The
// caller releases each result, which shares what did not have to change.
package schemaops

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/schemaops/bridge"
	"github.com/tablestore/tablestore/schema"
)

var hidden = bridge.Schema.(bridge.Funcs[schema.Schema, schema.Type, schema.Change])

// Conform turns a caller's batch into a change batch of s, by the rules that
// [schema.Schema.Changes] states. An error is a *schema.RowError.
func Conform(s *schema.Schema, mem memory.Allocator, b arrow.RecordBatch) (arrow.RecordBatch, error) {
	return hidden.Conform(s, mem, b)
}

// Upgrade converts a change batch of another version of the schema to s,
// matching columns by id. Going back to an older version fails if a value no
// longer fits it.
func Upgrade(s *schema.Schema, mem memory.Allocator, b arrow.RecordBatch, from *schema.Schema) (arrow.RecordBatch, error) {
	return hidden.Upgrade(s, mem, b, from)
}

// Evolve converts a, written as type from, to type to. Members of rows are
// matched by id at every depth, and new ones are null.
func Evolve(mem memory.Allocator, a arrow.Array, from, to schema.Type) (arrow.Array, error) {
	return hidden.Evolve(mem, a, from, to)
}

// Holds reports whether every value of old, null aside, is also one of t. Of
// nested types it compares only the kinds.
func Holds(t, old schema.Type) bool { return hidden.Holds(t, old) }

// IdentifyColumn gives a column a WireID, unless that is nil, and more Aliases.
func IdentifyColumn(path string, wireID *int32, aliases ...string) schema.Change {
	return hidden.Identify(path, wireID, aliases...)
}

// Indexes returns the Index in s of each name.
func Indexes(s *schema.Schema, names []string) []int {
	indexes := make([]int, len(names))
	for i, name := range names {
		indexes[i] = s.Index(name)
	}
	return indexes
}
