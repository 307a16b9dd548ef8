package protocodec

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

// Schema is one message type. It is safe to share.
type Schema struct {
	wire *wire
	text string
}

// wire is the schema as package record sees it.
type wire struct {
	message protoreflect.MessageDescriptor
	root    *record.Node
}

func newSchema(m protoreflect.MessageDescriptor) *Schema {
	return &Schema{wire: &wire{m, nodes{}.row(m)}}
}

// Columns returns the columns of a table that holds every field.
func (s *Schema) Columns() ([]schema.Field, error) { return s.wire.root.Columns() }

// String returns the .proto text of a schema that [FromColumns] made, and of any
// other its message's name.
func (s *Schema) String() string {
	if s.text == "" {
		return s.Name()
	}
	return s.text
}

// Record is for package registry.
func (s *Schema) Record() record.Schema { return s.wire }

func (w *wire) Root() *record.Node { return w.root }

// ForTable returns the schema for writing the table with these columns. A column
// that has been renamed then finds its field by number.
func (s *Schema) ForTable(columns []schema.Field) *Schema {
	return &Schema{&wire{s.wire.message, s.wire.root.ForTable(columns)}, s.text}
}

// NewReader reads length-delimited records as rows of table.
func (s *Schema) NewReader(r io.Reader, table *schema.Schema, o format.Options) format.Reader {
	return record.NewReader(r, s.wire, record.Delimited, table, o)
}

// NewWriter writes batches with the given columns as length-delimited records.
func (s *Schema) NewWriter(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
	fields, err := schema.FromArrow(columns)
	if err != nil {
		return nil, err
	}
	return record.NewWriter(w, s.wire.Fit(fields), record.Delimited, columns)
}

// Codec returns the format of messages that hold one record and nothing else.
func (s *Schema) Codec() format.Codec { return codec{record.NewCodec(record.Bare(s.wire)), s} }
