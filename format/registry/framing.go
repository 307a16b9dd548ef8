package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// framing reads and makes headers, for one decoder or encoder.
type framing struct {
	*codec
	inflater   inflater
	keySchemas map[record.Schema]*keySchema
}

// open returns the schema that a key or value names, and what follows its
// header. A key without a header has no schema.
func (f *framing) open(ctx context.Context, data []byte, isKey bool) (*entry, []byte, error) {
	magic := f.client.service.magic()
	framed := len(data) >= headerBytes && data[0] == magic
	if isKey && (!framed || f.keys == "") {
		return nil, data, nil
	}
	if !framed {
		return nil, nil, fmt.Errorf("the value does not start with the registry's header, a byte %d and a four-byte id", magic)
	}
	e, err := f.client.byID(ctx, f.values, int32(binary.BigEndian.Uint32(data[1:])))
	if err != nil {
		return nil, nil, err
	}
	data, err = f.inflater.inflate(e.compression, data[headerBytes:])
	return e, data, err
}

// openAs is open for a reader that takes values in the given formats, and keys
// in JSON besides.
func (f *framing) openAs(ctx context.Context, data []byte, isKey bool, one, other string) (*entry, []byte, error) {
	e, data, err := f.open(ctx, data, isKey)
	switch {
	case err != nil || e == nil || isKey && e.format == formatJSON:
		return nil, data, err
	case e.format != one && e.format != other:
		return nil, nil, e.unusable(fmt.Errorf("it is %s, but the messages are read as %s", e.format, cmp.Or(f.options.Format, one)))
	}
	return e, data, nil
}

// Open is for package record.
func (f *framing) Open(ctx context.Context, m *format.Message, isKey bool) (s record.Schema, data []byte, err error) {
	one, other := formatAvro, formatProtobuf
	if data = m.Value; isKey {
		data = m.Key
	} else if named := f.options.Format; named != "" {
		one, other = named, named
	}
	e, data, err := f.openAs(ctx, data, isKey, one, other)
	var text string
	switch {
	case e != nil:
		if s, data, err = e.open(data); err == nil && isKey && e.format == formatProtobuf {
			s = f.byName(s)
		}
	case err == nil && len(data) < len(m.Key) && json.Unmarshal(data, &text) == nil:
		data = []byte(text) // the key was a JSON string
	}
	if isOutage(err) {
		err = record.Fatal(err)
	}
	return s, data, err
}

// keySchema fills columns by name, since a key's field numbers are not the value's.
type keySchema struct {
	record.Schema
	root record.Node
}

func (k *keySchema) Root() *record.Node { return &k.root }

func (k *keySchema) NewDecoder(p *record.Plan) (record.Decode, error) {
	numbered := *p
	numbered.Node = k.Schema.Root()
	return k.Schema.NewDecoder(&numbered)
}

func (k *keySchema) Fit(columns []schema.Field) record.Schema {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].WireID = nil
	}
	return newKeySchema(record.Fit(k.Schema, columns))
}

func newKeySchema(s record.Schema) *keySchema {
	k := &keySchema{s, *s.Root()}
	k.root.Fields = nil
	for _, field := range s.Root().Fields {
		named := *field
		named.ID, k.root.Fields = nil, append(k.root.Fields, &named)
	}
	return k
}

func (f *framing) byName(s record.Schema) *keySchema {
	if f.keySchemas[s] == nil {
		f.keySchemas[s] = newKeySchema(s)
	}
	return f.keySchemas[s]
}

// Seal is for package record.
func (f *framing) Seal(ctx context.Context, columns []schema.Field, isKey bool) (record.Schema, []byte, error) {
	if isKey && f.keys == "" {
		return nil, nil, nil
	}
	name := "Value"
	if isKey {
		name = "Key"
	}
	var stored []schema.Field
	if f.options.Source != nil {
		stored = f.options.Source().Fields
	}
	columns, identified := slices.Clone(columns), true
	for i, c := range columns {
		if at := slices.IndexFunc(stored, func(s schema.Field) bool { return s.Name == c.Name }); at >= 0 {
			columns[i] = stored[at]
		} else {
			identified = false
		}
	}
	e, err := newEntry(cmp.Or(f.options.Format, formatAvro), name, columns)
	if err == nil && e.format == formatProtobuf && !isKey && !identified {
		err = f.checkNumbers(ctx, e)
	}
	if err != nil {
		return nil, nil, err
	}
	header, err := f.register(ctx, e, isKey)
	return e.record, header, err
}

// checkNumbers refuses a Protobuf schema that gives a number of the subject's
// latest to another field. Readers would put its values in the wrong column.
func (f *framing) checkNumbers(ctx context.Context, e *entry) error {
	last, err := f.client.service.latest(ctx, f.values)
	switch {
	case errors.Is(err, errs.NotFound), err == nil && last.format != formatProtobuf:
		return nil
	case err != nil:
		return f.client.wrap(err)
	}
	if err := last.parse(); err != nil {
		return err
	}
	return sameNumbers(last.record.Root(), e.record.Root(), 0)
}

func sameNumbers(old, next *record.Node, depth int) error {
	if old == nil || next == nil || depth > limits.NestingDepth {
		return nil
	}
	for _, was := range old.Fields {
		for _, now := range next.Fields {
			if was.ID == nil || now.ID == nil || *was.ID != *now.ID {
				continue
			}
			if was.Name != now.Name {
				return errs.Newf(errs.Invalid, "Protobuf field %d is %q in the registry, and would now be %q: write to another subject", *was.ID, was.Name, now.Name)
			}
			if err := sameNumbers(was.Node, now.Node, depth+1); err != nil {
				return err
			}
		}
	}
	return sameNumbers(old.Elem, next.Elem, depth+1)
}

// Unwrap implements [debeziumcodec.AvroRegistry].
func (f *framing) Unwrap(ctx context.Context, data []byte, isKey bool) (*debeziumcodec.AvroSchema, []byte, error) {
	e, data, err := f.openAs(ctx, data, isKey, formatAvro, formatAvro)
	if e == nil {
		return nil, data, err
	}
	s, err := e.asDebezium()
	return s, data, err
}

// Register implements [debeziumcodec.AvroRegistry].
func (f *framing) Register(ctx context.Context, text []byte, isKey bool) ([]byte, error) {
	if isKey && f.keys == "" {
		return nil, nil
	}
	return f.register(ctx, &entry{format: formatAvro, text: text}, isKey)
}

func (f *framing) register(ctx context.Context, e *entry, isKey bool) ([]byte, error) {
	subject := f.values
	if isKey {
		subject = f.keys
	}
	if e.format == formatAvro { // Pravega's type must be the record's full name
		var named struct{ Name, Namespace string }
		if err := json.Unmarshal(e.text, &named); err != nil {
			return nil, err
		}
		e.typeName = strings.TrimPrefix(named.Namespace+"."+named.Name, ".")
	}
	header, err := f.client.service.register(ctx, subject, e)
	if err != nil {
		return nil, f.client.wrap(err)
	}
	return header, nil
}
