// Package bridge carries unexported functions of package schema to package
// schemaops, which schema cannot import. Nothing else uses it.
package bridge

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Funcs is written over schema's types, which this package cannot name.
type Funcs[Schema, Type, Change any] struct {
	Conform  func(*Schema, memory.Allocator, arrow.RecordBatch) (arrow.RecordBatch, error)
	Upgrade  func(*Schema, memory.Allocator, arrow.RecordBatch, *Schema) (arrow.RecordBatch, error)
	Evolve   func(memory.Allocator, arrow.Array, Type, Type) (arrow.Array, error)
	Holds    func(Type, Type) bool
	Identify func(string, *int32, ...string) Change
}

// Schema holds the Funcs of package schema, which sets it as it starts.
var Schema any
