package auto

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/avro"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/protobuf"
	"github.com/tablestore/tablestore/format/thrift"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/internal/format/jsonschema"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// recordSchema is what the schemas of Avro, Protobuf and Thrift share.
type recordSchema interface {
	fmt.Stringer
	Columns() ([]schema.Field, error)
	NewReader(io.Reader, *schema.Schema, format.Options) (format.Reader, error)
	NewWriter(io.Writer, *arrow.Schema) (format.Writer, error)
	Codec() format.Codec
}

func defineRecords(s recordSchema, err error) (*definition, error) {
	if err != nil {
		return nil, err
	}
	return &definition{text: s.String(), columns: s.Columns, read: s.NewReader, write: s.NewWriter, messages: s.Codec()}, nil
}

// defineNumbered is for a format whose fields have ids.
func defineNumbered[S interface {
	recordSchema
	ForTable([]schema.Field) S
}](s S, err error) (*definition, error) {
	d, err := defineRecords(s, err)
	if err == nil {
		d.forTable = func(columns []schema.Field) recordSchema { return s.ForTable(columns) }
	}
	return d, err
}

// sinkCodec writes each column to the field whose id the table has for it.
type sinkCodec struct {
	format.Codec
	forTable func([]schema.Field) recordSchema
	source   func() *schema.Schema
}

func (c sinkCodec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	return c.forTable(c.source().Fields).Codec().NewEncoder(s, primaryKey)
}

func loadProtobuf(o Options) (*definition, error) {
	return defineNumbered(protobuf.Load(o.Records.IDL, o.Records.Message, o.Records.ImportPaths...))
}

func deriveProtobuf(name string, columns []schema.Field, _ Records) (*definition, error) {
	return defineRecords(protobuf.FromColumns(name, columns))
}

func thriftProtocol(name string) (thrift.Protocol, error) {
	switch name {
	case "", "binary":
		return thrift.Binary, nil
	case "compact":
		return thrift.Compact, nil
	}
	return 0, errs.Newf(errs.Invalid, "no Thrift protocol is called %q: use binary or compact", name)
}

func loadThrift(o Options) (*definition, error) {
	protocol, err := thriftProtocol(o.Records.Protocol)
	if err != nil {
		return nil, err
	}
	return defineNumbered(thrift.Load(o.Records.IDL, o.Records.Message, protocol, o.Records.ImportPaths...))
}

func deriveThrift(_ string, columns []schema.Field, r Records) (*definition, error) {
	protocol, err := thriftProtocol(r.Protocol)
	if err != nil {
		return nil, err
	}
	return defineRecords(thrift.FromColumns("Record", columns, protocol))
}

func loadAvro(o Options) (*definition, error) { return defineAvro(avro.Load(o.Records.IDL)) }

func deriveAvro(name string, columns []schema.Field, _ Records) (*definition, error) {
	return defineAvro(avro.FromColumns(name, columns))
}

const avroMagic = "Obj\x01"

// defineAvro writes containers, and reads those or bare records.
func defineAvro(s *avro.Schema, err error) (*definition, error) {
	d, err := defineRecords(s, err)
	if err != nil {
		return nil, err
	}
	d.write = func(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
		return s.NewContainerWriter(w, columns, "")
	}
	d.read = func(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
		buffered := bufio.NewReader(r)
		start, err := buffered.Peek(len(avroMagic))
		switch {
		case err != nil && err != io.EOF: //nolint:errorlint // A wrapped EOF is an input that was cut short.
			return nil, fmt.Errorf("read %s: %w", o.Name, err)
		case string(start) == avroMagic:
			return s.NewContainerReader(buffered, table, o)
		}
		return s.NewReader(buffered, table, o)
	}
	return d, nil
}

func readAvroContainer(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
	return avro.NewContainerReader(c, s, o)
}

func inferAvroContainer(c *content) ([]schema.Field, error) {
	s, err := avro.FromContainer(c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	return s.Columns()
}

func loadDebeziumAvro(o Options) (*definition, error) {
	text, err := stream.ReadSchema(o.Records.IDL)
	if err != nil {
		return nil, err
	}
	s, err := debeziumcodec.ParseAvro(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Records.IDL, err)
	}
	events := debeziumcodec.Options(o.Debezium)
	return &definition{
		columns: func() ([]schema.Field, error) { return s.Columns(events) },
		read: func(r io.Reader, table *schema.Schema, options format.Options) (format.Reader, error) {
			return s.NewReader(r, table, events, options)
		},
		messages: s.Codec(events),
	}, nil
}

func loadJSONSchema(o Options) (*definition, error) {
	s, err := jsonschema.Load(o.Records.IDL)
	if err != nil {
		return nil, err
	}
	return &definition{columns: s.Columns, messages: declaredCodec{jsonl.Codec(), s}}, nil
}

// declaredCodec takes its columns from a JSON Schema, and not from values.
type declaredCodec struct {
	format.Codec
	schema *jsonschema.Schema
}

func (c declaredCodec) Infer(context.Context, []format.Message) ([]schema.Field, error) {
	return c.schema.Columns()
}

func (c declaredCodec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	if o.Evolve != nil {
		columns, err := c.schema.Columns()
		if err == nil {
			s, err = o.Evolve(columns)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.Codec.NewDecoder(s, o)
}
