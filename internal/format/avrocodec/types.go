package avrocodec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindBytes
	kindString
	kindFixed
	kindEnum
	kindArray
	kindMap
	kindRecord
	kindUnion
)

const (
	maxPrecision = 38
	uuidBytes    = 16
)

var kinds = map[string]kind{
	"null": kindNull, "boolean": kindBoolean, "int": kindInt, "long": kindLong, "float": kindFloat,
	"double": kindDouble, "bytes": kindBytes, "string": kindString, "fixed": kindFixed, "enum": kindEnum,
	"array": kindArray, "map": kindMap, "record": kindRecord, "error": kindRecord, "union": kindUnion,
}

var leafKinds = map[kind]schema.Kind{
	kindNull: schema.VarChar, kindBoolean: schema.Boolean, kindInt: schema.Int, kindLong: schema.BigInt,
	kindFloat: schema.Float, kindDouble: schema.Double, kindBytes: schema.VarBinary, kindString: schema.VarChar,
	kindFixed: schema.VarBinary, kindEnum: schema.VarChar, kindArray: schema.Array, kindMap: schema.Map,
	kindRecord: schema.Row, kindUnion: schema.Row,
}

// times are the logical types of time. Tables keep a time of day to the millisecond.
var times = map[string]struct {
	carrier kind
	digits  int
	column  schema.Type
}{
	"date":                   {kindInt, 0, schema.Type{Kind: schema.Date}},
	"time-millis":            {kindInt, 3, schema.Type{Kind: schema.Time, Precision: 3}},
	"time-micros":            {kindLong, 6, schema.Type{Kind: schema.Time, Precision: 3}},
	"timestamp-millis":       {kindLong, 3, schema.Type{Kind: schema.TimestampLTZ, Precision: 3}},
	"timestamp-micros":       {kindLong, 6, schema.Type{Kind: schema.TimestampLTZ, Precision: 6}},
	"timestamp-nanos":        {kindLong, 9, schema.Type{Kind: schema.TimestampLTZ, Precision: 9}},
	"local-timestamp-millis": {kindLong, 3, schema.Type{Kind: schema.Timestamp, Precision: 3}},
	"local-timestamp-micros": {kindLong, 6, schema.Type{Kind: schema.Timestamp, Precision: 6}},
	"local-timestamp-nanos":  {kindLong, 9, schema.Type{Kind: schema.Timestamp, Precision: 9}},
}

// wireType is an Avro type, with its references resolved.
type wireType struct {
	kind   kind
	source *avro.SchemaNode
	name   string // without namespace; of an unnamed type, its keyword
	node   *record.Node
	digits int  // after the seconds, of a time or timestamp
	empty  bool // its values take no bytes

	items    *wireType   // of an array or map
	fields   []*wireType // as source.Fields
	branches []*wireType
	null     int // the position of the null branch, or -1
}

// tagged reports whether t is a union that makes a ROW.
func (t *wireType) tagged() bool {
	return t.kind == kindUnion && len(t.branches)-min(t.null+1, 1) > 1
}

// member returns the position in a union's ROW of a branch that is not null.
func (t *wireType) member(branch int) int {
	if t.null >= 0 && branch > t.null {
		return branch - 1
	}
	return branch
}

func (t *wireType) isDecimal() bool { return t.node.Type.Kind == schema.Decimal }

func (t *wireType) isUUID() bool { return t.kind == kindFixed && t.node.Type.Kind == schema.VarChar }

// names holds the named types by full name.
type names map[string]*wireType

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (known names) build(n *avro.SchemaNode, namespace string) (t *wireType, err error) {
	k, ok := kinds[n.Type]
	if !ok {
		if t = cmp.Or(known[namespace+"."+n.Type], known[n.Type], known["."+n.Type]); t == nil {
			return nil, fmt.Errorf("the type %q is not defined", n.Type)
		}
		return t, nil
	}
	t = &wireType{kind: k, source: n, name: n.Type, null: -1, node: &record.Node{Type: schema.Type{Kind: leafKinds[k]}}}
	if k == kindRecord || k == kindEnum || k == kindFixed {
		if t.name, namespace = shortName(n.Name), n.Namespace; t.name != n.Name {
			namespace = strings.TrimSuffix(n.Name, "."+t.name)
		}
		known[namespace+"."+t.name] = t
	}
	switch k {
	case kindRecord:
		err = known.buildFields(t, namespace)
	case kindUnion:
		err = known.buildBranches(t, namespace)
	case kindArray, kindMap:
		items := n.Items
		if k == kindMap {
			items, t.node.Key = n.Values, &record.Node{Type: schema.Type{Kind: schema.VarChar}}
		}
		if t.items, err = known.build(items, namespace); err == nil {
			t.node.Elem = t.items.node
		}
	default:
		t.empty = k == kindNull || k == kindFixed && n.Size == 0
		t.applyLogicalType()
	}
	return t, err
}

// applyLogicalType passes over one that it does not know, as Avro prescribes.
func (t *wireType) applyLogicalType() {
	n := t.source
	switch time, ok := times[n.LogicalType]; {
	case ok && time.carrier == t.kind:
		t.node.Type, t.digits = time.column, time.digits
	case n.LogicalType == "decimal" && n.Precision > 0 && n.Precision <= maxPrecision && (t.kind == kindBytes || t.kind == kindFixed):
		t.node.Type = schema.Type{Kind: schema.Decimal, Precision: n.Precision, Scale: n.Scale}
	case n.LogicalType == "uuid" && t.kind == kindFixed && n.Size == uuidBytes:
		t.node.Type.Kind = schema.VarChar
	}
}

func (known names) buildFields(t *wireType, namespace string) error {
	for i := range t.source.Fields {
		f := &t.source.Fields[i]
		field, err := known.build(&f.Type, namespace)
		if err != nil {
			return err
		}
		t.fields = append(t.fields, field)
		t.node.Fields = append(t.node.Fields, &record.Field{Name: f.Name, Aliases: f.Aliases, Doc: f.Doc, Node: field.node})
	}
	t.empty = !slices.ContainsFunc(t.fields, func(f *wireType) bool { return !f.empty })
	return nil
}

func (known names) buildBranches(t *wireType, namespace string) error {
	for i := range t.source.Branches {
		branch, err := known.build(&t.source.Branches[i], namespace)
		if err != nil {
			return err
		}
		if t.branches = append(t.branches, branch); branch.kind == kindNull {
			t.null = i
			continue
		}
		name := branch.name
		if slices.ContainsFunc(t.node.Fields, func(f *record.Field) bool { return f.Name == name }) {
			name = fmt.Sprintf("%s_%d", name, i)
		}
		t.node.Fields = append(t.node.Fields, &record.Field{Name: name, Node: branch.node})
	}
	switch len(t.node.Fields) {
	case 0:
		t.node.Type.Kind = schema.VarChar
	case 1:
		t.node = t.node.Fields[0].Node
	}
	return nil
}
