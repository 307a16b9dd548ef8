package protocodec

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

// form is how a message becomes a value.
type form uint8

const (
	asRow     form = iota
	asWrapped      // the value of its one field
	asTimestamp
	asDuration
	asJSON
	asBytes // its encoding, where it holds itself
)

// wrapperSuffix marks a message that only lets a list or a map lie in another.
const wrapperSuffix = "_Values"

// jsonMessages are the well-known types that stand for JSON.
var jsonMessages = map[protoreflect.FullName]func() proto.Message{
	"google.protobuf.Struct":    func() proto.Message { return new(structpb.Struct) },
	"google.protobuf.Value":     func() proto.Message { return new(structpb.Value) },
	"google.protobuf.ListValue": func() proto.Message { return new(structpb.ListValue) },
}

func formOf(m protoreflect.MessageDescriptor) form {
	single := m.Fields().Len() == 1
	switch name := m.FullName(); {
	case name == "google.protobuf.Timestamp":
		return asTimestamp
	case name == "google.protobuf.Duration":
		return asDuration
	case jsonMessages[name] != nil:
		return asJSON
	case single && name.Parent() == "google.protobuf" && strings.HasSuffix(string(name), "Value"),
		single && strings.HasSuffix(string(name), wrapperSuffix) && m.Fields().Get(0).Cardinality() == protoreflect.Repeated:
		return asWrapped
	}
	return asRow
}

// formAt is formOf for a message whose node is n.
func formAt(m protoreflect.MessageDescriptor, n *record.Node) form {
	if f := formOf(m); f != asWrapped && f != asRow || n.Wire != asBytes {
		return f
	}
	return asBytes
}

var (
	textType     = schema.Type{Kind: schema.VarChar, Length: schema.MaxLength}
	bytesType    = schema.Type{Kind: schema.VarBinary, Length: schema.MaxLength}
	unsignedType = schema.Type{Kind: schema.Decimal, Precision: 20}
)

// scalars has each kind's encoding and, unless it is a message, its column.
var scalars = map[protoreflect.Kind]struct {
	wire   protowire.Type
	column schema.Type
}{
	protoreflect.BoolKind:     {protowire.VarintType, schema.Type{Kind: schema.Boolean}},
	protoreflect.EnumKind:     {protowire.VarintType, textType},
	protoreflect.Int32Kind:    {protowire.VarintType, schema.Type{Kind: schema.Int}},
	protoreflect.Sint32Kind:   {protowire.VarintType, schema.Type{Kind: schema.Int}},
	protoreflect.Uint32Kind:   {protowire.VarintType, schema.Type{Kind: schema.BigInt}},
	protoreflect.Int64Kind:    {protowire.VarintType, schema.Type{Kind: schema.BigInt}},
	protoreflect.Sint64Kind:   {protowire.VarintType, schema.Type{Kind: schema.BigInt}},
	protoreflect.Uint64Kind:   {protowire.VarintType, unsignedType},
	protoreflect.Sfixed32Kind: {protowire.Fixed32Type, schema.Type{Kind: schema.Int}},
	protoreflect.Fixed32Kind:  {protowire.Fixed32Type, schema.Type{Kind: schema.BigInt}},
	protoreflect.FloatKind:    {protowire.Fixed32Type, schema.Type{Kind: schema.Float}},
	protoreflect.Sfixed64Kind: {protowire.Fixed64Type, schema.Type{Kind: schema.BigInt}},
	protoreflect.Fixed64Kind:  {protowire.Fixed64Type, unsignedType},
	protoreflect.DoubleKind:   {protowire.Fixed64Type, schema.Type{Kind: schema.Double}},
	protoreflect.StringKind:   {protowire.BytesType, textType},
	protoreflect.BytesKind:    {protowire.BytesType, bytesType},
	protoreflect.MessageKind:  {wire: protowire.BytesType},
	protoreflect.GroupKind:    {wire: protowire.StartGroupType},
}

// nodes has the type of each message. It is nil while that is being worked out.
type nodes map[protoreflect.FullName]*record.Node

func (all nodes) row(m protoreflect.MessageDescriptor) *record.Node {
	all[m.FullName()] = nil
	n := &record.Node{Type: schema.Type{Kind: schema.Row}}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		field := &record.Field{Name: string(f.Name()), ID: new(int32(f.Number())), Node: all.field(f)}
		if name := f.JSONName(); name != "" && !protoreflect.Name(name).IsValid() {
			field.Aliases = []string{name} // a column's name that no field can have
		}
		n.Fields = append(n.Fields, field)
	}
	return n
}

func (all nodes) field(f protoreflect.FieldDescriptor) *record.Node {
	switch {
	case f.IsMap():
		return &record.Node{Type: schema.Type{Kind: schema.Map}, Key: all.value(f.MapKey()), Elem: all.value(f.MapValue())}
	case f.IsList():
		return &record.Node{Type: schema.Type{Kind: schema.Array}, Elem: all.value(f)}
	}
	return all.value(f)
}

func (all nodes) value(f protoreflect.FieldDescriptor) *record.Node {
	m := f.Message()
	if m == nil {
		return &record.Node{Type: scalars[f.Kind()].column, Wire: f.Kind()}
	}
	n, seen := all[m.FullName()]
	switch form := formOf(m); {
	case form == asTimestamp:
		return &record.Node{Type: schema.Type{Kind: schema.TimestampLTZ, Precision: 9}}
	case form == asDuration:
		return &record.Node{Type: schema.Type{Kind: schema.Decimal, Precision: 21, Scale: 9}}
	case form == asJSON:
		return &record.Node{Type: textType}
	case seen && n == nil:
		return &record.Node{Type: bytesType, Wire: asBytes}
	case seen:
		return n
	case form == asWrapped:
		all[m.FullName()] = nil
		n = all.field(m.Fields().Get(0))
	default:
		n = all.row(m)
	}
	all[m.FullName()] = n
	return n
}
