package jsonl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

var (
	errTrailing = errors.New("a message must hold one JSON object and nothing more")
	errLong     = fmt.Errorf("the message is past the limit of %d MiB", limits.RowBytes>>20)
	errKey      = errors.New("a tombstone needs a key: a JSON object of the primary key, or the bare value of its one column")
)

// Codec returns the format of messages that hold one row each, as an object
// with an optional "_op". A message's key is an object of the primary key; it
// is read only from a tombstone, which deletes that key.
func Codec() format.Codec { return codec{} }

type codec struct{}

func (codec) Infer(_ context.Context, messages []format.Message) ([]schema.Field, error) {
	return inferAll(messages)
}

func inferAll(messages []format.Message) ([]schema.Field, error) {
	var table infer.Table
	var s jsontext.Scanner
	var first error
	good := false
	for i := range messages {
		m := &messages[i]
		if len(m.Value) == 0 {
			continue
		}
		// Syntax comes first, so that half a message is no evidence.
		s.Reset(m.Value)
		_, err := s.Raw()
		if err = cmp.Or(err, atEnd(&s)); err == nil {
			s.Reset(m.Value)
			err = table.Object(&s)
		}
		if good = good || err == nil; err != nil && first == nil {
			first = &format.Error{File: stream.Place(m), Record: string(m.Value), Err: err}
		}
	}
	if !good && first != nil {
		return nil, first
	}
	return table.Fields("")
}

func atEnd(s *jsontext.Scanner) error {
	if s.Peek(); s.Pos < len(s.Data) {
		return errTrailing
	}
	return nil
}

type decoder struct {
	format.Decoder
	evolves  bool
	messages []format.Message // those being decoded

	rows    *rows.Builder
	row     *jsontext.Row
	scanner jsontext.Scanner
}

func (codec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	d := &decoder{evolves: o.Evolve != nil}
	d.Decoder = stream.NewDecoder(s, o, func(b *rows.Builder) stream.ParseMessage {
		d.rows, d.row = b, jsontext.NewRow(b)
		d.row.Lenient = d.evolves // a null alone tells no type, so it adds no column
		return d.parse
	})
	return d, nil
}

func (d *decoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	d.messages = messages
	return d.Decoder.Decode(ctx, messages, emit)
}

func (d *decoder) parse(m *format.Message) error {
	if len(m.Value) > limits.RowBytes {
		return errLong
	}
	if len(m.Value) == 0 {
		if err := d.readKey(m.Key); err != nil {
			return err
		}
		return d.rows.End(schema.Delete)
	}
	d.scanner.Reset(m.Value)
	kind, err := d.row.Read(&d.scanner)
	if err = cmp.Or(err, atEnd(&d.scanner)); err == nil {
		return d.rows.End(kind)
	}
	if d.evolves && errors.Is(err, rows.ErrUnknown) {
		return cmp.Or(d.newColumns(m), err)
	}
	return err
}

func (d *decoder) readKey(key []byte) error {
	d.scanner.Reset(key)
	first := d.scanner.Peek()
	if first == '{' {
		return cmp.Or(d.row.ReadKey(&d.scanner), atEnd(&d.scanner))
	}
	var column *jsontext.Decoder
	for i, c := range d.row.Columns {
		if !d.rows.IsKey(i) {
			continue
		}
		if column != nil || len(key) == 0 {
			return errKey
		}
		column = c
	}
	var err error
	if first == '"' {
		err = column.Whole(&d.scanner)
	} else {
		err = column.Column.Text(key)
	}
	if err != nil {
		return rows.In(column.Column.Name, err)
	}
	return nil
}

// newColumns asks for the columns that a message needs, with types that suit
// all the messages at hand. It returns nil if they cannot be columns.
func (d *decoder) newColumns(m *format.Message) error {
	if _, err := inferAll([]format.Message{*m}); err != nil {
		return nil
	}
	needed, s := map[string]bool{}, &d.scanner
	s.Reset(m.Value)
	err := s.Members(func(name []byte) error {
		key := string(name)
		value, err := s.Raw()
		needed[key] = d.row.Find(key) < 0 && string(value) != "null"
		return err
	})
	columns, _ := inferAll(d.messages) // m is good, so this cannot fail
	if columns = slices.DeleteFunc(columns, func(f schema.Field) bool { return !needed[f.Name] }); err != nil || len(columns) == 0 {
		return err
	}
	return &stream.Change{Columns: columns}
}

type encoder struct {
	fields, keyFields []arrow.Field
	key               []int
	buffer            []byte // messages are cut from it, and it is never reused
}

func (codec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	e := &encoder{fields: s.Fields()}
	for _, name := range primaryKey {
		found := s.FieldIndices(name)
		if len(found) == 0 {
			return nil, errs.Newf(errs.Invalid, "the key column %q is not among the columns", name)
		}
		e.key, e.keyFields = append(e.key, found[0]), append(e.keyFields, s.Field(found[0]))
	}
	return e, nil
}

func (e *encoder) Encode(_ context.Context, changes arrow.RecordBatch, emit func(format.Message) error) error {
	if err := stream.CheckColumns(changes, e.fields); err != nil {
		return err
	}
	columns := make([]jsontext.Encoder, len(e.fields))
	for i, f := range e.fields {
		columns[i] = jsontext.NewEncoder(f.Name, changes.Column(i))
	}
	keyColumns := make([]jsontext.Encoder, len(e.key))
	for i, column := range e.key {
		keyColumns[i] = columns[column]
	}
	key, value := jsontext.NewObjectEncoder(e.keyFields, keyColumns), jsontext.NewObjectEncoder(e.fields, columns)
	for row := range int(changes.NumRows()) {
		if err := emit(format.Message{Key: e.cut(key, row), Value: e.cut(value, row)}); err != nil {
			return err
		}
	}
	return nil
}

func (e *encoder) cut(encode jsontext.Encoder, row int) []byte {
	if cap(e.buffer) < 1<<10 {
		e.buffer = make([]byte, 0, 64<<10)
	}
	text := encode(e.buffer, row)
	e.buffer = text[len(text):]
	return slices.Clip(text)
}
