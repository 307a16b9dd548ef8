package debeziumcodec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
)

// mapEntry marks the records that Kafka Connect lists a map's entries as, when
// its keys are not strings.
const mapEntry = "MapEntry"

// AvroSchema is the Avro schema of a connector's events, or of their keys. It
// is safe for concurrent use.
type AvroSchema struct {
	root *avroType
	wire wireType
}

// avroType is a node of an Avro schema.
type avroType struct {
	kind     string
	size     int         // of a fixed
	children []*avroType // fields, branches, or the one type of items
	labels   [][]byte    // JSON: field names with their colon, or symbols
	isPair   bool        // a record that is a map's entry
}

// ParseAvro reads the text of an .avsc file.
func ParseAvro(text []byte) (*AvroSchema, error) {
	if err := stream.CheckSchemaSize(len(text)); err != nil {
		return nil, err
	}
	parsed, err := avro.Parse(string(text))
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%v", err)
	}
	root, wire, err := fromAvro(parsed.Root().ExpandReferences(), 0)
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%v", err)
	}
	return &AvroSchema{root, wire}, nil
}

// IsEnvelope reports whether s describes change events.
func (s *AvroSchema) IsEnvelope() bool {
	return imageColumns(&s.wire) != nil && slices.ContainsFunc(s.wire.Fields, func(f wireType) bool { return f.Field == "op" })
}

var (
	connectTypes = map[string]string{
		"null": "null", "boolean": "boolean", "int": "int32", "long": "int64", "float": "float", "double": "double", "string": "string",
		"enum": "string", "bytes": "bytes", "fixed": "bytes", "record": "struct", "array": "array", "map": "map", "union": "union",
	}
	logicalNames = map[string]string{
		"decimal": "Decimal", "date": "Date", "time-millis": "Time", "time-micros": "MicroTime",
		"timestamp-millis": "Timestamp", "timestamp-micros": "MicroTimestamp", "timestamp-nanos": "NanoTimestamp",
		"local-timestamp-millis": "Timestamp", "local-timestamp-micros": "MicroTimestamp", "local-timestamp-nanos": "NanoTimestamp",
	}
)

// fromAvro undoes what Kafka Connect's Avro converter does to a schema.
func fromAvro(n *avro.SchemaNode, depth int) (*avroType, wireType, error) {
	t, w := &avroType{kind: n.Type, size: n.Size}, wireOfAvro(n)
	if w.Type == "" {
		return nil, w, fmt.Errorf("the type %s contains itself, or is repeated too often", n.Type)
	}
	if depth > 2*limits.NestingDepth+4 { // each level may be a union, and so may the envelope's
		return nil, w, fmt.Errorf("types nest deeper than %d levels", limits.NestingDepth)
	}
	inner := slices.Clone(n.Branches)
	for _, f := range n.Fields {
		inner = append(inner, f.Type)
		t.labels = append(t.labels, append(jsontext.AppendString(nil, f.Name), ':'))
	}
	if items := cmp.Or(n.Items, n.Values); items != nil {
		inner = append(inner, *items)
	}
	for _, symbol := range n.Symbols {
		t.labels = append(t.labels, jsontext.AppendString(nil, symbol))
	}
	wires := make([]wireType, len(inner))
	for i := range inner {
		child, wire, err := fromAvro(&inner[i], depth+1)
		if err != nil {
			return nil, w, err
		}
		t.children, wires[i] = append(t.children, child), wire
	}
	switch n.Type {
	case "union":
		if wires = slices.DeleteFunc(wires, func(w wireType) bool { return w.Type == "null" }); len(wires) == 1 {
			w = wires[0]
		}
	case "record":
		for i, f := range n.Fields {
			wires[i].Field = f.Name
		}
		w.Fields = wires
	case "map":
		w.Keys, w.Values = &wireType{Type: "string"}, &wires[0]
	case "array":
		item := inner[0]
		isEntry := item.Props["connect.internal.type"] == mapEntry || item.Name == mapEntry && item.Namespace == "io.confluent.connect.avro"
		if w.Items = &wires[0]; isEntry && len(item.Fields) == 2 {
			t.children[0].isPair = true
			w.Type, w.Items, w.Keys, w.Values = "map", nil, &wires[0].Fields[0], &wires[0].Fields[1]
		}
	}
	return t, w, nil
}

func wireOfAvro(n *avro.SchemaNode) wireType {
	w := wireType{Type: connectTypes[n.Type], Parameters: map[string]string{}}
	if narrow, _ := n.Props["connect.type"].(string); n.Type == "int" && (narrow == "int8" || narrow == "int16") {
		w.Type = narrow
	}
	if w.Name, _ = n.Props["connect.name"].(string); w.Name == "" && logicalNames[n.LogicalType] != "" {
		w.Name = "io.debezium.data." + logicalNames[n.LogicalType]
	} else if w.Name == "" && n.Type == "record" {
		w.Name = n.Namespace + "." + n.Name
	}
	if n.LogicalType == "decimal" && n.Props["connect.parameters"] == nil {
		w.Parameters["scale"], w.Parameters["connect.decimal.precision"] = strconv.Itoa(n.Scale), strconv.Itoa(n.Precision)
	}
	parameters, _ := n.Props["connect.parameters"].(map[string]any)
	for name, value := range parameters {
		w.Parameters[name] = fmt.Sprint(value)
	}
	return w
}

type object = map[string]any

// toAvro declares w as Kafka Connect's Avro converter would. name is for a
// record; those inside it add their field names.
func toAvro(w *wireType, name string) any {
	t := object{"type": w.Type}
	switch w.Type {
	case "int8", "int16":
		t["type"], t["connect.type"] = "int", w.Type
	case "int32":
		t["type"] = "int"
	case "int64":
		t["type"] = "long"
	case "array":
		t["items"] = toAvro(w.Items, name)
	case "map":
		if w.Keys.Type == "string" && w.Keys.Name == "" {
			t["values"] = toAvro(w.Values, name)
			break
		}
		key, value := *w.Keys, *w.Values
		key.Field, value.Field = "key", "value"
		entry := toAvro(&wireType{Type: "struct", Fields: []wireType{key, value}}, name).(object)
		entry["connect.internal.type"] = mapEntry
		t["type"], t["items"] = "array", entry
	case "struct":
		fields := make([]object, len(w.Fields))
		for i, f := range w.Fields {
			if fields[i] = (object{"name": f.Field, "type": toAvro(&f, name+"."+f.Field+".Value")}); f.Optional {
				fields[i]["default"] = nil
			}
		}
		t["type"], t["name"], t["fields"] = "record", name, fields
	}
	if w.Name != "" {
		t["connect.name"] = w.Name
	}
	if w.semantic() == "Decimal" {
		t["logicalType"], t["connect.parameters"] = "decimal", w.Parameters
		t["precision"], t["scale"] = w.parameter("connect.decimal.precision", 0), w.parameter("scale", 0)
	}
	var declared any = t
	if len(t) == 1 {
		declared = t["type"]
	}
	if w.Optional {
		return []any{"null", declared}
	}
	return declared
}

// declareAvro returns a schema's text, and the schema.
func declareAvro(declared any) ([]byte, *AvroSchema, error) {
	text, err := json.Marshal(declared)
	s, parseErr := ParseAvro(text)
	return text, s, errors.Join(err, parseErr)
}
