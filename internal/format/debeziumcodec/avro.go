package debeziumcodec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

const headerBytes = 5

var (
	errNoHeader    = errors.New("an event must start with a registry's header: a byte 0 or 1 and a four-byte id")
	errNotEnvelope = errs.Newf(errs.Invalid, `the Avro schema is not that of Debezium's events, which have "op" and a record "after"`)
	errNoRegistry  = errs.Newf(errs.Invalid, "debezium-avro is written with schema ids, so it needs a registry")
)

// AvroRegistry keeps the schemas of Avro events. Package registry has one.
type AvroRegistry interface {
	// Unwrap returns the schema that a key or value names, and its Avro data.
	// For a key that is JSON, it returns no schema.
	Unwrap(ctx context.Context, data []byte, isKey bool) (*AvroSchema, []byte, error)
	// Register returns the header for keys or values that have this schema. If
	// keys are to be JSON, it returns none.
	Register(ctx context.Context, schema []byte, isKey bool) (header []byte, err error)
}

// AvroCodec returns the format of Avro events whose schemas are in r.
func AvroCodec(r AvroRegistry, o Options) format.Codec { return avroCodec{r, o} }

// Codec returns the format of messages that are a registry's five-byte header,
// whatever its id, and an event with schema s. It does not write.
func (s *AvroSchema) Codec(o Options) format.Codec { return avroCodec{oneSchema{s}, o} }

type oneSchema struct{ *AvroSchema }

func (s oneSchema) Unwrap(_ context.Context, data []byte, isKey bool) (*AvroSchema, []byte, error) {
	framed := len(data) >= headerBytes && data[0] <= 1
	switch {
	case isKey && framed:
		return nil, []byte("{}"), nil // without its schema, it gives no column
	case isKey:
		return nil, data, nil
	case !framed:
		return nil, nil, errNoHeader
	}
	return s.AvroSchema, data[headerBytes:], nil
}

func (oneSchema) Register(context.Context, []byte, bool) ([]byte, error) { return nil, errNoRegistry }

func newAvroConfig(d Options, o format.Options) (*config, error) {
	if d.Keys || d.SchemaWrapper || d.Dialect != "" && d.Dialect != dialectDebezium {
		return nil, errs.Newf(errs.Invalid, "--keys, --schema-wrapper and --dialect (Options.Keys, SchemaWrapper and Dialect) are for JSON events, not Avro")
	}
	return newConfig(d, o)
}

// Columns returns the columns of the events' rows, then those of o.Metadata.
func (s *AvroSchema) Columns(o Options) ([]schema.Field, error) {
	c, err := newAvroConfig(o, format.Options{})
	if err != nil {
		return nil, err
	}
	var seen observer
	if err := seen.avro(s); err != nil {
		return nil, err
	}
	return seen.fields(c, "the Avro schema")
}

func (o *observer) avro(s *AvroSchema) error {
	if !s.IsEnvelope() {
		return errNotEnvelope
	}
	o.envelope.columns, o.envelope.changed = imageColumns(&s.wire), true
	return o.declare()
}

// NewReader reads a file of events with schema s. Each has a registry's header,
// and may be followed by a line feed, as Kafka's console tools print them. In
// errors, an event's number is its line.
func (s *AvroSchema) NewReader(r io.Reader, table *schema.Schema, d Options, o format.Options) (format.Reader, error) {
	c, err := newAvroConfig(d, o)
	if err != nil {
		return nil, err
	}
	if !s.IsEnvelope() {
		return nil, errNotEnvelope
	}
	lines := stream.NewSource(&avroLines{from: r, root: s.root}, o.Name, o.Eager)
	return stream.NewReader(lines, table, &events{config: c, columns: imageColumns(&s.wire)}, o), nil
}

// avroLines reads a file of Avro events as lines of JSON.
type avroLines struct {
	from            io.Reader
	root            *avroType
	input           avroInput
	buffer, pending []byte // pending is the end of buffer
	lines           []byte
	ended, err      error // of from, and of the lines
}

func (l *avroLines) Read(p []byte) (int, error) {
	for len(l.lines) == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.err = l.convert()
	}
	n := copy(p, l.lines)
	l.lines = l.lines[n:]
	return n, nil
}

// convert makes lines of the events at hand or, if there is none, reads on.
func (l *avroLines) convert() error {
	in := &l.input
	in.text, in.err = in.text[:0], nil
	for len(l.pending) > 0 && in.err == nil && len(in.text) < 256<<10 {
		if l.pending[0] == '\n' {
			l.pending = l.pending[1:]
			continue
		}
		if in.data = l.pending; l.pending[0] > 1 {
			in.fail(errNoHeader)
		}
		in.take(headerBytes)
		if in.value(l.root); in.err == nil {
			in.text = append(in.text, '\n')
			l.pending, l.lines = in.data, in.text
		}
	}
	switch {
	case len(l.lines) > 0:
		return nil
	case in.err != nil && (!errors.Is(in.err, errShort) || errors.Is(l.ended, io.EOF)):
		return errs.Newf(errs.Invalid, "%v", in.err)
	case l.ended != nil:
		return l.ended
	case len(l.pending) > limits.RowBytes:
		return errs.Newf(errs.Invalid, "%v", errLarge)
	}
	l.buffer = slices.Grow(append(l.buffer[:0], l.pending...), max(256<<10, len(l.pending)))
	n, err := l.from.Read(l.buffer[len(l.buffer):cap(l.buffer)])
	l.pending, l.ended = l.buffer[:len(l.buffer)+n], err
	return nil
}

type avroCodec struct {
	registry AvroRegistry
	options  Options
}

func (c avroCodec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	config, err := newAvroConfig(c.options, format.Options{})
	if err != nil {
		return nil, err
	}
	var o observer
	var first error
	seen := map[*AvroSchema]bool{}
	for i := range messages {
		m := &messages[i]
		if len(m.Value) == 0 {
			continue
		}
		s, _, err := c.registry.Unwrap(ctx, m.Value, false)
		if err == nil && !seen[s] {
			seen[s], err = true, o.avro(s)
		}
		if err != nil && first == nil {
			first = &format.Error{File: stream.Place(m), Err: err}
		}
	}
	fields, err := o.fields(config, fmt.Sprintf("%d messages", len(messages)))
	if err != nil {
		return nil, cmp.Or(first, err)
	}
	return fields, nil
}

type avroDecoder struct {
	format.Decoder
	registry AvroRegistry
	ctx      context.Context // of the call to Decode

	parser                 *parser
	valueSchema, keySchema *AvroSchema // what the parser is set up for
	values, keys           avroInput
	asJSON                 format.Message
}

func (c avroCodec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	config, err := newAvroConfig(c.options, o)
	if err != nil {
		return nil, err
	}
	d := &avroDecoder{registry: c.registry}
	d.Decoder = stream.NewDecoder(s, o, func(b *rows.Builder) stream.ParseMessage {
		d.parser, d.valueSchema, d.keySchema = newParser(config, b), nil, nil
		d.parser.keyAsJSON = d.key
		return d.message
	})
	return d, nil
}

func (d *avroDecoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	d.ctx = ctx
	return d.Decoder.Decode(ctx, messages, emit)
}

func (d *avroDecoder) message(m *format.Message) error {
	if d.asJSON = *m; len(m.Value) > 0 {
		s, data, err := d.registry.Unwrap(d.ctx, m.Value, false)
		if err != nil {
			return err
		}
		if d.asJSON.Value, err = d.values.whole(s, data); err != nil {
			return err
		}
		if e := &d.parser.envelope; s != d.valueSchema {
			d.valueSchema, e.columns, e.changed = s, imageColumns(&s.wire), true
		}
	}
	return d.parser.message(&d.asJSON)
}

func (d *avroDecoder) key(key []byte) ([]byte, error) {
	if len(key) == 0 {
		return nil, nil
	}
	s, data, err := d.registry.Unwrap(d.ctx, key, true)
	if err != nil || s == nil {
		return data, err
	}
	if k := &d.parser.keys[0]; s != d.keySchema {
		d.keySchema, k.columns, k.changed = s, s.wire.Fields, true
	}
	return d.keys.whole(s, data)
}

type avroEncoder struct {
	json       *encoder
	registry   AvroRegistry
	key, value avroPart
	registered bool
	out        avroOutput
}

// avroPart is how keys or values are written.
type avroPart struct {
	text, header []byte
	schema       *AvroSchema
}

func (c avroCodec) NewEncoder(s *arrow.Schema, primaryKey []string) (_ format.Encoder, err error) {
	if _, alone := c.registry.(oneSchema); alone {
		return nil, errNoRegistry
	}
	if _, err := newAvroConfig(c.options, format.Options{}); err != nil {
		return nil, err
	}
	c.options.Dialect = dialectDebezium
	e := &avroEncoder{registry: c.registry}
	if e.json, err = newEncoder(s, primaryKey, c.options, true); err != nil {
		return nil, err
	}
	key := wireOf(arrow.Field{Type: arrow.StructOf(e.json.keys...)})
	row := wireOf(arrow.Field{Type: arrow.StructOf(e.json.columns...), Nullable: true})
	if e.key.text, e.key.schema, err = declareAvro(toAvro(&key, "tablestore.Key")); err != nil {
		return nil, err
	}
	e.value.text, e.value.schema, err = declareAvro(object{"type": "record", "name": "tablestore.Envelope", "fields": []object{
		{"name": "before", "type": toAvro(&row, "tablestore.Value"), "default": nil},
		{"name": "after", "type": []string{"null", "tablestore.Value"}, "default": nil},
		{"name": "op", "type": "string"},
	}})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *avroEncoder) Encode(ctx context.Context, changes arrow.RecordBatch, emit func(format.Message) error) (err error) {
	if !e.registered {
		if e.value.header, err = e.registry.Register(ctx, e.value.text, false); err != nil {
			return err
		}
		if e.key.header, err = e.registry.Register(ctx, e.key.text, true); err != nil {
			return err
		}
		e.registered = true
	}
	return e.json.encode(changes, func(key, value []byte) (err error) {
		var m format.Message
		if m.Key, err = e.cut(&e.key, key); err != nil {
			return err
		}
		if m.Value, err = e.cut(&e.value, value); err != nil {
			return err
		}
		return emit(m)
	})
}

// cut returns text as a part, in bytes that are never used again.
func (e *avroEncoder) cut(part *avroPart, text []byte) (_ []byte, err error) {
	out := &e.out
	if text == nil {
		return nil, nil
	}
	if cap(out.data) < 1<<10 {
		out.data = make([]byte, 0, 64<<10)
	}
	if out.scanner.Reset(text); part.header == nil {
		out.data = append(out.data, text...)
	} else {
		out.data = append(out.data, part.header...)
		err = out.value(part.schema.root)
	}
	data := slices.Clip(out.data)
	out.data = out.data[len(data):]
	return data, err
}
