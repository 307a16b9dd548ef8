// Package avro reads and writes Avro: container files, files of bare records
// that lie back to back, and messages of one record each.
//
// Fields find their columns by name or alias, and those without one are
// skipped. An enum is its symbol. A union of null and one type is that type;
// any other is a ROW with a member for each branch, of which one is set.
package avro

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/avrocodec"
	"github.com/tablestore/tablestore/schema"
)

// Schema describes Avro records. It is safe to share.
type Schema struct{ inner *avrocodec.Schema }

func wrap(inner *avrocodec.Schema, err error) (*Schema, error) {
	if err != nil {
		return nil, err
	}
	return &Schema{inner}, nil
}

// Load reads an .avsc file.
func Load(path string) (*Schema, error) { return wrap(avrocodec.Load(path)) }

// Parse reads a schema's JSON. The references define named types that it uses,
// each after those that it depends on.
func Parse(text string, references ...string) (*Schema, error) {
	return wrap(avrocodec.Parse(text, references...))
}

// FromColumns returns a record that holds the columns. It takes the given name,
// with "_" for what Avro does not allow in one.
func FromColumns(name string, columns []schema.Field) (*Schema, error) {
	return wrap(avrocodec.FromColumns(name, columns))
}

// FromContainer returns the schema in the header of a container file. It may read
// past the header.
func FromContainer(r io.Reader) (*Schema, error) { return wrap(avrocodec.FromContainer(r)) }

// Resolve returns a schema that reads the writer's records as the reader's, by
// Avro's rules for aliases, defaults and promotion. It has the reader's columns
// and cannot be written.
func Resolve(writer, reader *Schema) (*Schema, error) {
	return wrap(avrocodec.Resolve(writer.inner, reader.inner))
}

// String returns the JSON of the schema that the records are written in.
func (s *Schema) String() string { return s.inner.String() }

// Columns returns the columns of a table that holds every field.
func (s *Schema) Columns() ([]schema.Field, error) { return s.inner.Columns() }

// NewReader reads records that lie back to back, as changes to table.
func (s *Schema) NewReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	return s.inner.NewReader(r, table, o), nil
}

// NewWriter writes batches with these columns as records, back to back.
func (s *Schema) NewWriter(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
	return s.inner.NewWriter(w, columns)
}

// Codec returns the format of messages that hold one record and no header.
func (s *Schema) Codec() format.Codec { return s.inner.Codec() }

// NewContainerReader reads a container file by the schema in its header, as
// changes to table.
func NewContainerReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	return avrocodec.NewContainerReader(r, table, o)
}

// NewContainerReader reads a container file as records of s; see [Resolve].
func (s *Schema) NewContainerReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	return s.inner.NewContainerReader(r, table, o)
}

// NewContainerWriter writes batches with these columns as a container file. The
// compression is "null", "deflate", "snappy" or "zstandard"; empty means "snappy".
func (s *Schema) NewContainerWriter(w io.Writer, columns *arrow.Schema, compression string) (format.Writer, error) {
	return s.inner.NewContainerWriter(w, columns, compression)
}
