package record

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Envelope tells which schema a message's value or key follows. For a key, a
// nil Schema means text: a JSON object of the primary key or, when reading,
// also the bare value of its one column.
type Envelope interface {
	// Open returns the schema of m's value or key, and the bytes of the record.
	// Its error makes the message bad, unless it comes from [Fatal].
	Open(ctx context.Context, m *format.Message, key bool) (Schema, []byte, error)
	// Seal returns the schema to write these columns in, and the bytes that
	// precede each record. An encoder calls it once for values, once for keys.
	Seal(ctx context.Context, columns []schema.Field, key bool) (Schema, []byte, error)
}

// Fatal marks an error that is not the record's fault, so that it ends the read
// even where bad records are set aside.
func Fatal(err error) error { return fatal{err} }

type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

// Bare returns the envelope of messages that hold one record of s and nothing
// else, with text keys.
func Bare(s Schema) Envelope { return bare{s} }

type bare struct{ schema Schema }

func (b bare) Open(_ context.Context, m *format.Message, key bool) (Schema, []byte, error) {
	if key {
		return nil, m.Key, nil
	}
	return b.schema, m.Value, nil
}

func (b bare) Seal(_ context.Context, _ []schema.Field, key bool) (Schema, []byte, error) {
	if key {
		return nil, nil, nil
	}
	return b.schema, nil, nil
}

// NewCodec returns the format of messages that hold one record each. Only a nil
// value is a tombstone, since a record can be empty.
func NewCodec(e Envelope) format.Codec { return codec{e} }

type codec struct{ envelope Envelope }

// Infer returns the columns of the last message's schema.
func (c codec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	if b, ok := c.envelope.(bare); ok {
		return b.schema.Root().Columns()
	}
	cause := errs.Newf(errs.Invalid, "no message has a value to take the columns from")
	for i := range slices.Backward(messages) {
		m := &messages[i]
		if m.Value == nil {
			continue
		}
		s, _, err := c.envelope.Open(ctx, m, false)
		if err == nil {
			return s.Root().Columns()
		}
		if errors.As(err, new(fatal)) {
			return nil, err
		}
		cause = locate(&format.Error{File: stream.Place(m)}, m.Value, err)
	}
	return nil, cause
}

type decoder struct {
	*table
	envelope Envelope
}

func (c codec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	return &decoder{newTable(s, o), c.envelope}, nil
}

func (d *decoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for i := range messages {
		m := &messages[i]
		err := d.message(ctx, m, emit)
		if err != nil {
			d.rows.Rollback(d.rows.Rows())
			err = d.reject(&format.Error{File: stream.Place(m)}, m.Value, err)
		}
		if err != nil {
			return errors.Join(d.flush(emit), err)
		}
		if d.rows.Full() || d.held >= batchBytes {
			if err := d.flush(emit); err != nil {
				return err
			}
		}
	}
	return d.flush(emit)
}

func (d *decoder) message(ctx context.Context, m *format.Message, emit func(arrow.RecordBatch) error) error {
	tombstone := m.Value == nil
	s, data, err := d.envelope.Open(ctx, m, tombstone)
	switch {
	case err != nil:
		return err
	case len(data) > limits.RowBytes:
		return ErrLong
	case s == nil:
		if err := d.textKey(data); err != nil {
			return err
		}
		return d.rows.End(schema.Delete)
	}
	decode := d.decoders[binding{s, tombstone}]
	if decode == nil {
		if err := d.flush(emit); err != nil {
			return Fatal(err)
		}
		if decode, err = d.bind(s, tombstone); err != nil {
			return Fatal(err)
		}
	}
	if err := d.whole(decode, data); err != nil {
		return err
	}
	if tombstone {
		d.kind = schema.Delete
	}
	return d.end(len(data))
}

var errKey = errors.New("a tombstone needs a key: a JSON object of the primary key, or the bare value of its one column")

func (d *decoder) textKey(key []byte) error {
	s := d.rows.Schema()
	if len(key) > 0 && key[0] == '{' {
		if d.keyRow == nil {
			d.keyRow = jsontext.NewRow(d.rows)
		}
		d.scanner.Reset(key)
		return d.keyRow.ReadKey(&d.scanner)
	}
	if len(key) == 0 || len(s.PrimaryKey) != 1 {
		return errKey
	}
	if err := d.rows.Columns[s.Index(s.PrimaryKey[0])].Text(key); err != nil {
		return rows.In(s.PrimaryKey[0], err)
	}
	return nil
}

func (d *decoder) flush(emit func(arrow.RecordBatch) error) error {
	if d.rows.Rows() == 0 {
		return nil
	}
	batch := d.finish()
	defer batch.Release()
	return emit(batch)
}

type encoder struct {
	envelope   Envelope
	columns    *arrow.Schema
	key        []int
	value      *RowEncoder // nil before the first batch
	keys       *RowEncoder // nil for text keys
	valueStart []byte
	keyStart   []byte
	buffer     []byte // messages are cut from it, and it is never reused
}

func (c codec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	e := &encoder{envelope: c.envelope, columns: s}
	for _, name := range primaryKey {
		found := s.FieldIndices(name)
		if len(found) == 0 {
			return nil, errs.Newf(errs.Invalid, "the key column %q is not among the columns", name)
		}
		e.key = append(e.key, found[0])
	}
	return e, nil
}

func (e *encoder) keyFields() []arrow.Field {
	fields := make([]arrow.Field, len(e.key))
	for i, column := range e.key {
		fields[i] = e.columns.Field(column)
	}
	return fields
}

func (e *encoder) seal(ctx context.Context, s *arrow.Schema, key bool) (*RowEncoder, []byte, error) {
	columns, err := schema.FromArrow(s)
	if err != nil {
		return nil, nil, err
	}
	written, start, err := e.envelope.Seal(ctx, columns, key)
	if err != nil || written == nil {
		return nil, nil, err
	}
	encoder, err := newRowEncoder(written, e.columns, s)
	return encoder, start, err
}

func (e *encoder) start(ctx context.Context) (err error) {
	if len(e.key) > 0 {
		if e.keys, e.keyStart, err = e.seal(ctx, arrow.NewSchema(e.keyFields(), nil), true); err != nil {
			return err
		}
	}
	e.value, e.valueStart, err = e.seal(ctx, e.columns, false)
	return err
}

func (e *encoder) keyEncoder(changes arrow.RecordBatch) (Encode, error) {
	switch {
	case len(e.key) == 0:
		return nil, nil
	case e.keys != nil:
		return e.keys.Encode, e.keys.Load(changes)
	}
	columns := make([]jsontext.Encoder, len(e.key))
	for i, column := range e.key {
		columns[i] = jsontext.NewEncoder(changes.ColumnName(column), changes.Column(column))
	}
	object := jsontext.NewObjectEncoder(e.keyFields(), columns)
	return func(dst []byte, row int) ([]byte, error) { return object(dst, row), nil }, nil
}

func (e *encoder) Encode(ctx context.Context, changes arrow.RecordBatch, emit func(format.Message) error) error {
	if err := stream.CheckColumns(changes, e.columns.Fields()); err != nil {
		return err
	}
	if e.value == nil {
		if err := e.start(ctx); err != nil {
			return err
		}
	}
	key, err := e.keyEncoder(changes)
	if err != nil {
		return err
	}
	if err := e.value.Load(changes); err != nil {
		return err
	}
	for row := range int(changes.NumRows()) {
		kind := e.value.Kind(row)
		if kind == schema.UpdateBefore {
			continue
		}
		var m format.Message
		if key != nil {
			m.Key, err = e.cut(e.keyStart, key, row)
		}
		if err == nil && kind != schema.Delete {
			m.Value, err = e.cut(e.valueStart, e.value.Encode, row)
		}
		if err != nil {
			return fmt.Errorf("writing a message: %w", err)
		}
		if err := emit(m); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) cut(start []byte, encode Encode, row int) ([]byte, error) {
	if cap(e.buffer) < 1<<10 {
		e.buffer = make([]byte, 0, 64<<10)
	}
	data, err := encode(append(e.buffer, start...), row)
	if err != nil {
		return nil, err
	}
	e.buffer = data[len(data):]
	return slices.Clip(data), nil
}
