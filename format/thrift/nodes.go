package thrift

import (
	"github.com/tablestore/tablestore/format/thrift/internal/idl"
	"github.com/tablestore/tablestore/format/thrift/internal/wire"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

// kinds gives each kind of the IDL its layout and its column.
var kinds = [...]struct {
	wire   wire.Type
	column schema.Kind
}{
	idl.Bool:   {wire.Bool, schema.Boolean},
	idl.I8:     {wire.I8, schema.TinyInt},
	idl.I16:    {wire.I16, schema.SmallInt},
	idl.I32:    {wire.I32, schema.Int},
	idl.I64:    {wire.I64, schema.BigInt},
	idl.Double: {wire.Double, schema.Double},
	idl.String: {wire.Bytes, schema.VarChar},
	idl.Binary: {wire.Bytes, schema.VarBinary},
	idl.UUID:   {wire.UUID, schema.VarChar},
	idl.Enum:   {wire.I32, schema.VarChar},
	idl.Struct: {wire.Struct, schema.Row},
	idl.List:   {wire.List, schema.Array},
	idl.Set:    {wire.Set, schema.Array},
	idl.Map:    {wire.Map, schema.Map},
}

func layout(t *idl.Type) wire.Type { return kinds[t.Kind].wire }

func typeOf(n *record.Node) *idl.Type { return n.Wire.(*idl.Type) }

// packed reports whether n is a struct within itself, which a column holds as
// bytes in the compact protocol.
func packed(n *record.Node) bool {
	return n.Type.Kind == schema.VarBinary && typeOf(n).Kind == idl.Struct
}

// nodes holds the node of each type, and nil for a struct that is being built.
type nodes map[*idl.Type]*record.Node

func (built nodes) of(t *idl.Type) *record.Node {
	n, seen := built[t]
	if n != nil {
		return n
	}
	n = &record.Node{Type: schema.Type{Kind: kinds[t.Kind].column}, Wire: t}
	if seen {
		n.Type.Kind = schema.VarBinary
	}
	switch n.Type.Kind {
	case schema.VarChar, schema.VarBinary:
		return n
	case schema.Row:
		built[t] = nil
		for _, f := range t.Fields {
			n.Fields = append(n.Fields, &record.Field{Name: f.Name, ID: new(int32(f.ID)), Node: built.of(f.Type)})
		}
	case schema.Map:
		n.Key, n.Elem = built.of(t.Key), built.of(t.Elem)
	case schema.Array:
		n.Elem = built.of(t.Elem)
	}
	built[t] = n
	return n
}
