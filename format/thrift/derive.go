package thrift

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notInName  = regexp.MustCompile(`^\d|^$|\W`)
	scalars    = map[schema.Kind]string{
		schema.Boolean: "bool", schema.TinyInt: "i8", schema.SmallInt: "i16", schema.Int: "i32", schema.BigInt: "i64",
		schema.Float: "double", schema.Double: "double",
		schema.Char: "string", schema.VarChar: "string", schema.Binary: "binary", schema.VarBinary: "binary",
	}
)

// FromColumns returns a struct with an optional field for each column. It takes
// the given name, with "_" for what Thrift does not allow in one. A field's id is
// its column's WireID; the others are numbered in order after the highest, or from
// 1. Thrift has no decimals, dates or times, so such a column is refused.
func FromColumns(name string, columns []schema.Field, p Protocol) (*Schema, error) {
	d := deriver{root: notInName.ReplaceAllString(name, "_")}
	if _, err := d.structure("", columns); err != nil {
		return nil, err
	}
	text := strings.Join(d.structs, "\n")
	s, err := Parse(text, d.root, p)
	if err != nil {
		return nil, err
	}
	s.text = text
	return s, nil
}

type deriver struct {
	root    string // the outermost struct's name
	structs []string
}

func (d *deriver) structure(prefix string, fields []schema.Field) (string, error) {
	var highest int32
	for _, f := range fields {
		if f.WireID != nil {
			highest = max(highest, *f.WireID)
		}
	}
	var body strings.Builder
	for _, f := range fields {
		if !identifier.MatchString(f.Name) {
			return "", errs.Newf(errs.Invalid, "column %q: a Thrift field's name has only letters, digits and _", prefix+f.Name)
		}
		spelled, err := d.spell(prefix+f.Name, f.Type)
		if err != nil {
			return "", err
		}
		id := f.WireID
		if id == nil {
			highest++
			id = &highest
		}
		fmt.Fprintf(&body, "  %d: optional %s %s\n", *id, spelled, f.Name)
	}
	name := d.root
	if prefix != "" {
		if name = fmt.Sprintf("Row%d", len(d.structs)+1); name == d.root {
			name += "_"
		}
	}
	d.structs = append(d.structs, fmt.Sprintf("struct %s {\n%s}\n", name, &body))
	return name, nil
}

func (d *deriver) spell(path string, t schema.Type) (string, error) {
	switch t.Kind {
	case schema.Row:
		return d.structure(path+".", t.Fields)
	case schema.Array:
		elem, err := d.spell(path, *t.Elem)
		return "list<" + elem + ">", err
	case schema.Map:
		key, err := d.spell(path, *t.Key)
		if err != nil {
			return "", err
		}
		value, err := d.spell(path, *t.Elem)
		return "map<" + key + ", " + value + ">", err
	}
	if name := scalars[t.Kind]; name != "" {
		return name, nil
	}
	return "", errs.Newf(errs.Invalid, "column %q: Thrift has no type for %s", path, t)
}
