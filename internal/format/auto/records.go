package auto

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Records names the schema of Avro, Protobuf or Thrift records, or of JSON.
type Records struct {
	// IDL is a .thrift, .proto or .avsc file, a descriptor set or a JSON Schema.
	IDL string
	// Message is the Protobuf message or Thrift struct, if IDL has several.
	Message string
	// ImportPaths are searched for what a .proto or .thrift file imports.
	ImportPaths []string
	// Protocol is Thrift's: "binary", the default, or "compact".
	Protocol string
	// Fields, if set, are the only ones that become columns, whether the table is
	// inferred or evolves. A dotted name reaches into a nested record.
	Fields []string
}

// definition is a schema in one format. Of a format that needs none to read or
// write, it has only columns.
type definition struct {
	columns  func() ([]schema.Field, error)
	read     func(io.Reader, *schema.Schema, format.Options) (format.Reader, error)
	write    func(io.Writer, *arrow.Schema) (format.Writer, error)
	messages format.Codec
	forTable func([]schema.Field) recordSchema // nil if fields have no ids
	text     string                            // of one that was derived from columns
}

// idlFormats has the format that each extension of an IDL implies.
var idlFormats = map[string]string{
	".avsc": "avro", ".thrift": "thrift", ".json": "jsonl",
	".proto": "protobuf", ".desc": "protobuf", ".binpb": "protobuf", ".protoset": "protobuf", ".pb": "protobuf",
}

// Format returns the format that the extension of IDL implies, if any.
func (r Records) Format() string { return idlFormats[strings.ToLower(filepath.Ext(r.IDL))] }

// check refuses the options that c has no use for.
func (r Records) check(c *codec) error {
	for _, option := range []struct {
		name       string
		set, taken bool
	}{
		{"--idl", r.IDL != "", c.load != nil},
		{"--message", r.Message != "", r.IDL != "" && (c.name == "protobuf" || c.name == "thrift")},
		{"--import-path", r.ImportPaths != nil, r.IDL != "" && (c.name == "protobuf" || c.name == "thrift")},
		{"--protocol", r.Protocol != "", c.name == "thrift"},
		{"--fields", r.Fields != nil, c.derive != nil},
	} {
		if option.set && !option.taken {
			return errs.Newf(errs.Invalid, "%s does not apply to %s%s", option.name, c.name, r.lacking(c))
		}
	}
	return nil
}

func (r Records) lacking(c *codec) string {
	if r.IDL == "" && c.derive != nil {
		return " without --idl"
	}
	return ""
}

// define loads the schema that o names, if it names one. An error tells that
// one is missing where needed is set.
func (c *codec) define(o Options, needed bool) (*definition, error) {
	switch err := o.Records.check(c); {
	case err != nil:
		return nil, err
	case o.Records.IDL != "":
		return c.load(o)
	case needed:
		return nil, errs.Newf(errs.Invalid, "%s needs a schema: name its file with --idl, or for a broker a --registry", c.name)
	}
	return nil, nil
}

// Columns returns the columns of the schema that o.Records names.
func Columns(o Options) ([]schema.Field, error) {
	c, err := byName(cmp.Or(o.Format, o.Records.Format(), "jsonl"), names(func(c *codec) bool { return c.load != nil }))
	if err != nil {
		return nil, err
	}
	d, err := c.define(o, true)
	if err != nil {
		return nil, err
	}
	return o.Records.Keep(d.columns())
}

// IDLFormats returns the names that [IDL] takes.
func IDLFormats() []string { return names(func(c *codec) bool { return c.derive != nil }) }

// IDL returns the text of the schema in which [NewWriter] writes a table's
// columns if it is given none. With kinds, it also has the field "_op".
func IDL(name string, table Table, kinds bool) (string, error) {
	c, err := byName(name, IDLFormats())
	if err != nil {
		return "", err
	}
	d, err := c.derive(table.record(), table.fields(kinds), Records{})
	if err != nil {
		return "", err
	}
	return d.text, nil
}

// Table is what a schema is derived from.
type Table struct {
	Name    string
	Columns []schema.Field
}

// record returns a name that all formats take: "OrderLines" for "shop.order_lines".
func (t Table) record() string {
	name := ""
	other := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	for _, word := range strings.FieldsFunc(t.Name[strings.LastIndex(t.Name, ".")+1:], other) {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	if name == "" || name[0] <= '9' {
		return "Row" + name
	}
	return name
}

func (t Table) fields(kinds bool) []schema.Field {
	if !kinds {
		return t.Columns
	}
	return append(slices.Clip(t.Columns), schema.Field{Name: schema.KindColumn, Type: schema.Type{Kind: schema.VarChar, Length: schema.MaxLength}})
}

// writeRecords writes in the schema that o names, or else in one that it derives.
func (c *codec) writeRecords(w io.Writer, s *arrow.Schema, o WriterOptions) (_ format.Writer, err error) {
	d, err := c.define(Options{Records: o.Records}, false)
	if err == nil && d == nil {
		if o.Table.Columns == nil {
			if o.Table.Columns, err = schema.FromArrow(s); err != nil {
				return nil, err
			}
		}
		d, err = c.derive(o.Table.record(), o.Table.fields(s.HasField(schema.KindColumn)), o.Records)
	}
	if err != nil {
		return nil, err
	}
	if d.forTable != nil {
		return d.forTable(o.Table.Columns).NewWriter(w, s)
	}
	return d.write(w, s)
}
