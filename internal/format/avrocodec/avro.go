// Package avrocodec is the implementation of package format/avro, with what a
// schema registry needs besides. It checks each length before it spends memory.
package avrocodec

import (
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// Schema describes Avro records. It is safe to share.
type Schema struct {
	parsed *avro.Schema // what the records are written in
	wire   *resolution
}

// resolution reads records of the writer's type as the reader's.
type resolution struct{ writer, reader *wireType }

func (r *resolution) Root() *record.Node { return r.reader.node }

// Parse reads a schema's JSON. The references define named types that it uses,
// each after those that it depends on.
func Parse(text string, references ...string) (*Schema, error) {
	var cache avro.SchemaCache
	var parsed *avro.Schema
	for _, text := range append(references[:len(references):len(references)], text) {
		err := stream.CheckSchemaSize(len(text))
		if err != nil {
			return nil, err
		}
		if parsed, err = cache.Parse(text); err != nil {
			return nil, errs.Newf(errs.Invalid, "not an Avro schema: %v", err)
		}
	}
	t, err := names{}.build(parsed.Root(), "")
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "not an Avro schema: %v", err)
	}
	return &Schema{parsed, &resolution{t, t}}, nil
}

// Load reads an .avsc file.
func Load(path string) (*Schema, error) {
	text, err := stream.ReadSchema(path)
	if err != nil {
		return nil, err
	}
	s, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Resolve returns a schema that reads the writer's records as the reader's, by
// Avro's rules for aliases, defaults and promotion. It has the reader's columns
// and cannot be written.
func Resolve(writer, reader *Schema) (*Schema, error) {
	if err := avro.CheckCompatibility(writer.parsed, reader.parsed); err != nil {
		return nil, errs.Newf(errs.Invalid, "the given schema cannot read the writer's records: %v", err)
	}
	return &Schema{writer.parsed, &resolution{writer.wire.writer, reader.wire.reader}}, nil
}

// String returns the JSON of the schema that the records are written in.
func (s *Schema) String() string { return s.parsed.String() }

// Columns returns the columns of a table that holds the records.
func (s *Schema) Columns() ([]schema.Field, error) { return s.wire.Root().Columns() }

// Record returns the schema in the form that package registry works with.
func (s *Schema) Record() record.Schema { return s.wire }

// Codec returns the format of messages that hold one record and no header.
func (s *Schema) Codec() format.Codec { return record.NewCodec(record.Bare(s.wire)) }

// NewReader reads records that lie back to back.
func (s *Schema) NewReader(r io.Reader, table *schema.Schema, o format.Options) format.Reader {
	return record.NewReader(r, s.wire, record.BackToBack, table, o)
}

// NewWriter writes batches with these columns as records, back to back.
func (s *Schema) NewWriter(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
	return record.NewWriter(w, s.wire, record.BackToBack, columns)
}
