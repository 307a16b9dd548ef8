// Package auto picks formats by name or file extension: it reads files, globs
// and standard input as one run of change batches, infers the columns that hold
// them all, and prints batches.
//
// Every input is read in full and in the order given, or an error names it; a
// glob that matches nothing is an error too.
package auto

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/format/ipc"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/parquet"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// ErrNoFormat means that no format was named and an input's extension has none.
var ErrNoFormat = errors.New("cannot tell the format from the file's name")

// codec is one format. It may lack read and infer, or write.
type codec struct {
	name       string
	extensions []string
	binary     bool
	// seeks means that read and infer get a file in content.seekable.
	seeks bool
	// whole returns the length of the whole records at the start of a live
	// input, or 0 if there is none yet. If nil, infer reads only a header.
	whole func(data []byte, o Options) int

	read  func(*content, *schema.Schema, format.Options) (format.Reader, error)
	infer func(*content) ([]schema.Field, error)
	write func(io.Writer, *arrow.Schema, WriterOptions) (format.Writer, error)
	// messages returns the format's form for a broker, if it has one.
	messages func(Options) format.Codec
	// load reads the schema that Options.Records names. What the definition can do
	// takes the place of read, infer and messages.
	load func(Options) (*definition, error)
	// derive makes a schema for columns. A format that has it writes by a
	// definition, and reads only the fields that the table has.
	derive func(name string, columns []schema.Field, r Records) (*definition, error)
}

// codecs has every format, in the order that help lists them.
var codecs = []*codec{
	{
		name: "table",
		write: func(w io.Writer, s *arrow.Schema, o WriterOptions) (format.Writer, error) {
			return newTableWriter(w, s, o.Live), nil
		},
	},
	{
		name: "csv", extensions: []string{".csv", ".tsv"}, whole: wholeCSV,
		read: func(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
			return csv.NewReader(c, s, c.options.CSV, o)
		},
		infer: func(c *content) ([]schema.Field, error) {
			o := c.options.CSV
			o.Doubt = c.options.Doubt
			return csv.Infer(c, o, c.name)
		},
		write: func(w io.Writer, s *arrow.Schema, o WriterOptions) (format.Writer, error) {
			return csv.NewWriter(w, s, o.CSV), nil
		},
	},
	{
		name: "jsonl", extensions: []string{".jsonl", ".ndjson", ".json"}, whole: wholeJSON,
		read: func(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
			return jsonl.NewReader(c, s, o)
		},
		infer: func(c *content) ([]schema.Field, error) { return jsonl.Infer(c, c.name) },
		write: func(w io.Writer, s *arrow.Schema, _ WriterOptions) (format.Writer, error) {
			return jsonl.NewWriter(w, s), nil
		},
		messages: func(Options) format.Codec { return jsonl.Codec() },
		load:     loadJSONSchema,
	},
	{
		name: "parquet", extensions: []string{".parquet"}, binary: true, seeks: true,
		read: func(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
			return parquet.NewReader(c.seekable, s, o)
		},
		infer: func(c *content) ([]schema.Field, error) { return parquet.Infer(c.seekable, c.name) },
		write: func(w io.Writer, s *arrow.Schema, _ WriterOptions) (format.Writer, error) {
			return parquet.NewWriter(w, s), nil
		},
	},
	{
		name: "arrow", extensions: []string{".arrow", ".arrows", ".feather", ".ipc"}, binary: true,
		read: func(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
			return ipc.NewReader(c, s, o)
		},
		infer: func(c *content) ([]schema.Field, error) { return ipc.Infer(c, c.name) },
		write: func(w io.Writer, s *arrow.Schema, _ WriterOptions) (format.Writer, error) {
			return ipc.NewWriter(w, s), nil
		},
	},
	{
		name: "debezium-json", whole: wholeJSON,
		read: func(c *content, s *schema.Schema, o format.Options) (format.Reader, error) {
			return debezium.NewReader(c, s, c.options.Debezium, o)
		},
		infer: func(c *content) ([]schema.Field, error) { return debezium.Infer(c, c.options.Debezium, c.name) },
		write: func(w io.Writer, s *arrow.Schema, o WriterOptions) (format.Writer, error) {
			return debezium.NewWriter(w, s, o.PrimaryKey, o.Debezium)
		},
		messages: func(o Options) format.Codec { return debezium.Codec(o.Debezium) },
	},
	{
		name: "avro", extensions: []string{".avro"}, binary: true,
		read: readAvroContainer, infer: inferAvroContainer, load: loadAvro, derive: deriveAvro,
	},
	{name: "debezium-avro", binary: true, load: loadDebeziumAvro},
	{name: "protobuf", binary: true, load: loadProtobuf, derive: deriveProtobuf},
	{name: "thrift", binary: true, load: loadThrift, derive: deriveThrift},
}

// InputFormats returns the names that [Options.Format] takes.
func InputFormats() []string {
	return names(func(c *codec) bool { return c.read != nil || c.load != nil })
}

// OutputFormats returns the names that [NewWriter] takes.
func OutputFormats() []string {
	return names(func(c *codec) bool { return c.write != nil || c.derive != nil })
}

// MessageFormats returns the names that [Codec] takes.
func MessageFormats() []string {
	return names(func(c *codec) bool { return c.messages != nil || c.load != nil })
}

// Codec returns the named format for messages. Of o it uses the formats' own
// options, and refuses those of another format.
func Codec(name string, o Options) (format.Codec, error) {
	c, err := byName(name, MessageFormats())
	if err != nil {
		return nil, err
	}
	if err := o.Check(name); err != nil {
		return nil, err
	}
	d, err := c.define(o, c.messages == nil)
	switch {
	case err != nil:
		return nil, err
	case d == nil:
		return c.messages(o), nil
	case d.forTable != nil && o.Source != nil:
		d.messages = sinkCodec{d.messages, d.forTable, o.Source}
	}
	return o.Records.Narrow(d.messages), nil
}

// Check refuses the CSV and Debezium options, unless they are those of the named
// format of messages.
func (o Options) Check(name string) error {
	if other := o.unused(func(n string) bool { return n == name }); other != "" {
		return errs.Newf(errs.Invalid, "options for %s were given, but the messages are %s", other, name)
	}
	return nil
}

// Binary tells whether the named format is unfit for a terminal.
func Binary(name string) bool {
	return slices.Contains(names(func(c *codec) bool { return c.binary }), name)
}

func names(keep func(*codec) bool) []string {
	var kept []string
	for _, c := range codecs {
		if keep(c) {
			kept = append(kept, c.name)
		}
	}
	return kept
}

func byName(name string, allowed []string) (*codec, error) {
	for _, c := range codecs {
		if c.name == name && slices.Contains(allowed, name) {
			return c, nil
		}
	}
	return nil, errs.Newf(errors.ErrUnsupported, "the format %q is not one of %s", name, strings.Join(allowed, ", "))
}

func byExtension(path string) (*codec, error) {
	extension, _ := extensions(path)
	for _, c := range codecs {
		if slices.Contains(c.extensions, extension) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", path, ErrNoFormat)
}

// extensions splits "a.csv.gz" into ".csv" and ".gz".
func extensions(path string) (data, compression string) {
	path = strings.ToLower(path)
	if last := filepath.Ext(path); unpackers[last] != nil {
		return filepath.Ext(strings.TrimSuffix(path, last)), last
	}
	return filepath.Ext(path), ""
}

// WriterOptions configures [NewWriter].
type WriterOptions struct {
	CSV      csv.Options
	Debezium debezium.Options
	// Records names the schema of Avro, Protobuf or Thrift. Without an IDL, it is
	// derived from Table, or if that has no columns, from the batches' own. With
	// one, Table's ids lead renamed columns to their fields.
	Records Records
	Table   Table
	// PrimaryKey names the table's key, which Debezium's Collapse needs.
	PrimaryKey []string
	// Live makes "table" print each batch at once. Otherwise it holds back its
	// first rows, to fit its columns to them.
	Live bool
}

// NewWriter prints batches of schema s in the named format. "table" is for
// people: its columns are aligned and its text is [Printable].
func NewWriter(w io.Writer, name string, s *arrow.Schema, o WriterOptions) (format.Writer, error) {
	c, err := byName(name, OutputFormats())
	if err != nil {
		return nil, err
	}
	if c.derive != nil {
		return c.writeRecords(w, s, o)
	}
	if err := o.Records.check(&codec{name: name}); err != nil {
		return nil, err
	}
	return c.write(w, s, o)
}
