// Package protobuf reads and writes Protocol Buffers: files of records that
// each follow their length as a varint, and messages of one bare record.
//
// Fields fill columns by number, so a renamed field stays the same column. A
// field that tracks presence is null when it is absent; any other has its zero.
package protobuf

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/protocodec"
	"github.com/tablestore/tablestore/schema"
)

// Schema is one message type. It is safe to share.
type Schema struct{ inner *protocodec.Schema }

func wrap(inner *protocodec.Schema, err error) (*Schema, error) {
	if err != nil {
		return nil, err
	}
	return &Schema{inner}, nil
}

// Load reads a .proto file or, under any other extension, a descriptor set.
// Imports are looked for in importPaths, then in the file's directory and those
// above it. message may lack its package, or be empty if the file has only one
// that no other uses.
func Load(path, message string, importPaths ...string) (*Schema, error) {
	return wrap(protocodec.Load(path, message, importPaths...))
}

// Parse reads .proto text. imports has the text of each file that it needs, but
// the well-known ones, by name; no file is opened. An empty message means the first.
func Parse(text, message string, imports map[string]string) (*Schema, error) {
	return wrap(protocodec.Parse(text, message, imports))
}

// ParseDescriptorSet reads what protoc --include_imports --descriptor_set_out
// writes. message is as for [Load].
func ParseDescriptorSet(data []byte, message string) (*Schema, error) {
	return wrap(protocodec.ParseDescriptorSet(data, message))
}

// FromColumns returns a proto3 message that holds the columns. It takes the given
// name, with "_" for what Protobuf does not allow in one. A field's number is its
// column's WireID, or else the column's id plus one, so that it lasts through
// changes to the table.
func FromColumns(name string, columns []schema.Field) (*Schema, error) {
	return wrap(protocodec.FromColumns(name, columns))
}

// String returns the .proto text of a schema that [FromColumns] made, and of any
// other its message's name.
func (s *Schema) String() string { return s.inner.String() }

// Columns returns the columns of a table that holds every field.
func (s *Schema) Columns() ([]schema.Field, error) { return s.inner.Columns() }

// ForTable returns the schema for writing the table with these columns. A column
// that has been renamed then finds its field by number.
func (s *Schema) ForTable(columns []schema.Field) *Schema { return &Schema{s.inner.ForTable(columns)} }

// NewReader reads length-delimited records, as changes to table.
func (s *Schema) NewReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	return s.inner.NewReader(r, table, o), nil
}

// NewWriter writes batches with these columns as length-delimited records.
func (s *Schema) NewWriter(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
	return s.inner.NewWriter(w, columns)
}

// Codec returns the format of messages that hold one record and no header.
func (s *Schema) Codec() format.Codec { return s.inner.Codec() }
