// Package thrift reads and writes structs in Thrift's binary and compact
// protocols, as an IDL describes them.
//
// A file holds records back to back, and a message holds one. Fields meet
// columns by id. Those without a column are skipped when reading and left out
// when writing.
package thrift

import (
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/thrift/internal/idl"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

// Protocol is an encoding. Records do not tell which one they are in.
type Protocol int

// The protocols.
const (
	Binary Protocol = iota
	Compact
)

// Schema is one struct of an IDL, in one protocol. It is safe to share.
type Schema struct {
	layer layer
	text  string
}

// layer implements record.Schema, whose methods Schema must not export.
type layer struct {
	root     *record.Node
	protocol Protocol
}

func (l *layer) Root() *record.Node { return l.root }

// Load reads the struct called message from an IDL file. That name is
// "file.Name" for a struct of an included file, and may be empty if there is
// only one. Includes are sought beside the file that names them, then in importPaths.
func Load(path, message string, p Protocol, importPaths ...string) (*Schema, error) {
	file, err := idl.Load(path, importPaths...)
	if err != nil {
		return nil, err
	}
	return choose(file, path, message, p)
}

// Parse is Load for the text of an IDL that includes no other.
func Parse(text, message string, p Protocol) (*Schema, error) {
	const name = "the IDL"
	file, err := idl.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return choose(file, name, message, p)
}

func choose(file *idl.File, name, message string, p Protocol) (*Schema, error) {
	root := file.Struct(message)
	if message == "" && len(file.Structs) == 1 {
		root = file.Structs[0]
	}
	if root != nil {
		return &Schema{layer{nodes{}.of(root), p}, root.Name}, nil
	}
	var names []string
	for _, t := range file.Structs {
		names = append(names, t.Name)
	}
	switch list := strings.Join(names, ", "); {
	case list == "":
		return nil, errs.Newf(errs.Invalid, "%s defines no struct; name one of an included file as file.Name", name)
	case message == "":
		return nil, errs.Newf(errs.Invalid, "%s defines several structs, so name the message: %.1000s", name, list)
	default:
		return nil, errs.Newf(errs.Invalid, "%s has no struct called %q, only: %.1000s", name, message, list)
	}
}

// String returns the IDL of a schema that [FromColumns] made, and of any other
// its struct's name.
func (s *Schema) String() string { return s.text }

// Columns returns the columns of a table that holds every field.
func (s *Schema) Columns() ([]schema.Field, error) { return s.layer.root.Columns() }

// ForTable returns the schema for writing the table with these columns. A column
// that has been renamed then finds its field by id.
func (s *Schema) ForTable(columns []schema.Field) *Schema {
	return &Schema{layer{s.layer.root.ForTable(columns), s.layer.protocol}, s.text}
}

// NewReader reads records that lie back to back, as changes to table.
func (s *Schema) NewReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	return record.NewReader(r, &s.layer, record.BackToBack, table, o), nil
}

// NewWriter writes batches with these columns as records, back to back.
func (s *Schema) NewWriter(w io.Writer, columns *arrow.Schema) (format.Writer, error) {
	return record.NewWriter(w, &s.layer, record.BackToBack, columns)
}

// Codec returns the format of messages that hold one record and no header.
func (s *Schema) Codec() format.Codec { return record.NewCodec(record.Bare(&s.layer)) }
