// Package jsonschema turns a JSON Schema into a table's columns, and columns
// into a JSON Schema. Package jsonl reads and writes the records, and the
// table's types judge their values.
package jsonschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

const (
	// typeKeyword holds a value's SQL type, which JSON Schema cannot always tell.
	typeKeyword = "x-tablestore-type"
	// maxWork bounds the bytes that are visited, which references could make exponential.
	maxWork = 2 * limits.SchemaBytes
	// visitCost is the least that one visit counts for.
	visitCost = 256
)

// Schema is a JSON Schema of objects.
type Schema struct {
	text       []byte
	references map[string]string
}

// Load reads a file, whose references must all lie within it.
func Load(path string) (*Schema, error) {
	text, err := stream.ReadSchema(path)
	if err != nil {
		return nil, err
	}
	s, err := Parse(text, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse reads a schema. references has the other documents that its "$ref"s
// name; nothing is fetched.
func Parse(text []byte, references map[string]string) (*Schema, error) {
	if err := stream.CheckSchemaSize(len(text)); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, errs.Newf(errs.Invalid, "not a JSON Schema: %v", err)
	}
	return &Schema{bytes.Clone(text), references}, nil
}

// String returns the schema's text.
func (s *Schema) String() string { return string(s.text) }

// Columns returns a nullable column for each property, in order. A value that
// may be of several types, or that contains itself, is a STRING of its JSON.
func (s *Schema) Columns() ([]schema.Field, error) {
	w := walker{Schema: s, open: map[string]bool{}, found: map[string][]byte{}}
	t, err := w.typeOf(s.text, "", 0)
	if err == nil && t.Kind != schema.Row {
		err = errors.New(`it must describe an object with "properties"`)
	}
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "the JSON Schema: %v", err)
	}
	return infer.Checked(t.Fields, "the JSON Schema")
}

type node struct {
	Ref                  string `json:"$ref"`
	SQL                  string `json:"x-tablestore-type"`
	Type                 json.RawMessage
	Format               string
	ContentEncoding      string
	Properties           json.RawMessage
	AdditionalProperties json.RawMessage
	Items                json.RawMessage
	AllOf, AnyOf, OneOf  []json.RawMessage
}

// null is the type of what can only be null.
var null = schema.Type{Kind: schema.Array}

func isNull(t schema.Type) bool { return t.Kind == null.Kind && t.Elem == nil }

func orText(t schema.Type) schema.Type {
	if isNull(t) {
		return infer.String
	}
	return t
}

type walker struct {
	*Schema
	open  map[string]bool // references being followed
	found map[string][]byte
	work  int
}

// typeOf reads text, which lies in the named document.
func (w *walker) typeOf(text []byte, document string, depth int) (schema.Type, error) {
	if w.work += len(text) + visitCost; w.work > maxWork || depth > 4*limits.NestingDepth {
		return null, fmt.Errorf("it is too large or nests too deep: the limits are %d MiB with references spelled out, and %d levels of types", maxWork>>20, limits.NestingDepth)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return infer.String, nil // true, absent, or a tuple's list
	}
	var n node
	if err := json.Unmarshal(text, &n); err != nil {
		return null, err
	}
	if n.SQL != "" {
		return schema.ParseType(n.SQL)
	}
	var parts []schema.Type
	if n.Type != nil || n.Properties != nil {
		t, err := w.declared(&n, document, depth+1)
		if err != nil {
			return null, err
		}
		if t.Kind != schema.VarChar || !bytes.Contains(n.Type, []byte("object")) { // else others may list its properties
			parts = append(parts, t)
		}
	}
	if n.Ref != "" {
		t, err := w.follow(n.Ref, document, depth+1)
		if err != nil {
			return null, err
		}
		parts = append(parts, t)
	}
	for _, branch := range slices.Concat(n.AllOf, n.AnyOf, n.OneOf) {
		if isConstraint(branch) && len(parts) > 0 {
			continue
		}
		t, err := w.typeOf(branch, document, depth+1)
		if err != nil {
			return null, err
		}
		parts = append(parts, t)
	}
	if parts == nil {
		return infer.String, nil
	}
	all := null
	for _, t := range parts {
		all = unite(all, t)
	}
	return all, nil
}

// isConstraint tells whether a branch only narrows a type that is given elsewhere.
func isConstraint(branch []byte) bool {
	var n node
	return json.Unmarshal(branch, &n) == nil && n.Type == nil && n.Properties == nil && n.Ref == "" && len(n.AllOf)+len(n.AnyOf)+len(n.OneOf) == 0
}

// unite returns a type for the values of both.
func unite(a, b schema.Type) schema.Type {
	switch {
	case isNull(a):
		return b
	case isNull(b) || a.String() == b.String():
		return a
	case a.Kind == schema.Row && b.Kind == schema.Row:
		a.Fields = slices.Clone(a.Fields)
		for _, f := range b.Fields {
			if i := slices.IndexFunc(a.Fields, func(have schema.Field) bool { return have.Name == f.Name }); i >= 0 {
				a.Fields[i].Type = unite(a.Fields[i].Type, f.Type)
			} else {
				a.Fields = append(a.Fields, f)
			}
		}
		return a
	case rows.IsNumber(a.Kind) && rows.IsNumber(b.Kind):
		return schema.Type{Kind: schema.Double}
	}
	return infer.String
}

func (w *walker) follow(ref, document string, depth int) (schema.Type, error) {
	name, pointer, _ := strings.Cut(ref, "#")
	document = cmp.Or(name, document)
	key := document + "#" + pointer
	if w.open[key] || key == "#" {
		return infer.String, nil
	}
	if w.found[key] == nil {
		w.found[key] = w.find(document, pointer)
	}
	if len(w.found[key]) == 0 {
		return null, fmt.Errorf("the reference %.200q cannot be resolved", ref)
	}
	w.open[key] = true
	defer delete(w.open, key)
	return w.typeOf(w.found[key], document, depth)
}

// find returns what a JSON pointer names, if anything.
func (w *walker) find(document, pointer string) []byte {
	text := w.text
	if document != "" {
		text = []byte(w.references[document])
	}
	pointer, err := url.PathUnescape(pointer)
	if err != nil || pointer != "" && pointer[0] != '/' {
		return nil
	}
	w.work += len(text) / 16 // passing over text is cheaper than reading it
	for _, step := range strings.Split(pointer, "/")[1:] {
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(text, &elements) == nil && i >= 0 && i < len(elements) {
			text = elements[i]
			continue
		}
		_ = json.Unmarshal(text, &members) // what is no object has no member
		text = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return text
}

var (
	scalars = map[string]schema.Type{
		"null": null, "boolean": {Kind: schema.Boolean}, "integer": {Kind: schema.BigInt}, "number": {Kind: schema.Double}, "string": infer.String,
	}
	formats = map[string]schema.Type{"date": {Kind: schema.Date}, "date-time": {Kind: schema.TimestampLTZ, Precision: 6}}
)

func (w *walker) declared(n *node, document string, depth int) (schema.Type, error) {
	names := []string{"object"}
	if n.Type != nil && json.Unmarshal(n.Type, &names[0]) != nil && json.Unmarshal(n.Type, &names) != nil {
		return null, errors.New(`"type" must be a name or a list of names`)
	}
	all := null
	for _, name := range names {
		t, known := scalars[name]
		var err error
		switch formatted, isFormatted := formats[n.Format]; {
		case name == "object":
			t, err = w.object(n, document, depth)
		case name == "array":
			var element schema.Type
			element, err = w.typeOf(n.Items, document, depth)
			t = schema.Type{Kind: schema.Array, Elem: new(orText(element))}
		case name == "string" && isFormatted:
			t = formatted
		case name == "string" && n.ContentEncoding == "base64":
			t = schema.Type{Kind: schema.VarBinary, Length: schema.MaxLength}
		case !known:
			err = fmt.Errorf(`the type %.40q is not array, object, %s`, name, strings.Join(slices.Sorted(maps.Keys(scalars)), ", "))
		}
		if err != nil {
			return null, err
		}
		all = unite(all, t)
	}
	return all, nil
}

func (w *walker) object(n *node, document string, depth int) (schema.Type, error) {
	row := schema.Type{Kind: schema.Row}
	if s := (&jsontext.Scanner{Data: n.Properties}); s.Peek() == '{' {
		err := s.Members(func(member []byte) error {
			name := string(member)
			text, err := s.Raw()
			if err != nil {
				return err
			}
			t, err := w.typeOf(text, document, depth)
			if err != nil {
				return rows.In(name, err)
			}
			row.Fields = append(row.Fields, schema.Field{Name: name, Type: orText(t)})
			return nil
		})
		if err != nil || row.Fields != nil {
			return row, err
		}
	}
	if !bytes.HasPrefix(n.AdditionalProperties, []byte("{")) {
		return infer.String, nil
	}
	value, err := w.typeOf(n.AdditionalProperties, document, depth)
	return schema.Type{Kind: schema.Map, Key: new(infer.String), Elem: new(orText(value))}, err
}
