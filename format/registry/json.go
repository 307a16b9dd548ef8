package registry

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// jsonCodec is package jsonl's behind a header. The schema gives columns, and
// the table's types then judge the values.
type jsonCodec struct{ *framing }

func (c jsonCodec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	e, err := c.newest(ctx, messages)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return nil, errs.Newf(errs.Invalid, "no message names a schema of the registry")
	}
	return e.columns(formatJSON, debeziumcodec.Options{})
}

type jsonDecoder struct {
	*framing
	table   *schema.Schema
	options format.Options
	plain   format.Decoder
	fitted  map[*entry]bool  // the table has their columns
	run     []format.Message // without headers, not yet decoded
}

func (c jsonCodec) NewDecoder(s *schema.Schema, o format.Options) (_ format.Decoder, err error) {
	d := &jsonDecoder{framing: c.framing, table: s, options: o, fitted: map[*entry]bool{}}
	if o.Evolve != nil {
		d.options.Evolve = func(columns []schema.Field) (_ *schema.Schema, err error) {
			d.table, err = o.Evolve(columns)
			return d.table, err
		}
	}
	d.plain, err = jsonl.Codec().NewDecoder(s, d.options)
	return d, err
}

func (d *jsonDecoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	flush := func() error {
		run := d.run
		d.run = run[:0]
		return d.plain.Decode(ctx, run, emit)
	}
	for _, m := range messages {
		bare, e, bad := d.strip(ctx, m)
		if isNew := e != nil && d.options.Evolve != nil && !d.fitted[e]; bad != nil || isNew {
			if err := flush(); err != nil {
				return err
			}
			if bad != nil {
				if err := d.options.Reject(&format.Error{File: stream.Place(&m), Record: string(m.Value), Err: bad}); err != nil {
					return err
				}
				continue
			}
			if err := d.fit(e); err != nil {
				return fmt.Errorf("%s: %w", stream.Place(&m), err)
			}
		}
		if d.run = append(d.run, bare); e != nil && e.compression != "" { // the next message reuses its bytes
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

func (d *jsonDecoder) strip(ctx context.Context, m format.Message) (_ format.Message, e *entry, err error) {
	if len(m.Value) == 0 {
		_, m.Key, err = d.openAs(ctx, m.Key, true, formatJSON, formatJSON)
		return m, nil, err
	}
	e, m.Value, err = d.openAs(ctx, m.Value, false, formatJSON, formatJSON)
	if m.Value = bytes.TrimRight(m.Value, "\x00"); err == nil && len(m.Value) == 0 {
		err = errs.Newf(errs.Invalid, "nothing follows the header")
	}
	return m, e, err
}

// fit adds the columns that e declares and the table lacks.
func (d *jsonDecoder) fit(e *entry) error {
	columns, err := e.columns(formatJSON, debeziumcodec.Options{})
	if err != nil {
		return err
	}
	columns = slices.DeleteFunc(columns, func(f schema.Field) bool {
		return slices.ContainsFunc(d.table.Fields, func(have schema.Field) bool { return strings.EqualFold(have.Name, f.Name) })
	})
	if d.fitted[e] = true; len(columns) == 0 {
		return nil
	}
	if _, err := d.options.Evolve(columns); err != nil {
		return err
	}
	d.plain, err = jsonl.Codec().NewDecoder(d.table, d.options)
	return err
}

type jsonEncoder struct {
	*framing
	plain                  format.Encoder
	columns, key           []schema.Field
	valueHeader, keyHeader []byte
	slab                   []byte // messages are cut from it, and it is never reused
}

func (c jsonCodec) NewEncoder(s *arrow.Schema, primaryKey []string) (_ format.Encoder, err error) {
	e := &jsonEncoder{framing: c.framing}
	rows := arrow.NewSchema(slices.DeleteFunc(s.Fields(), func(f arrow.Field) bool { return f.Name == schema.KindColumn }), nil)
	if e.plain, err = jsonl.Codec().NewEncoder(rows, primaryKey); err != nil {
		return nil, err
	}
	if e.columns, err = schema.FromArrow(rows); err != nil {
		return nil, err
	}
	for _, name := range primaryKey {
		e.key = append(e.key, e.columns[rows.FieldIndices(name)[0]])
	}
	return e, nil
}

// Encode writes as the binary formats do: a delete is a tombstone, and -U is left out.
func (e *jsonEncoder) Encode(ctx context.Context, changes arrow.RecordBatch, emit func(format.Message) error) (err error) {
	if e.valueHeader == nil {
		if _, e.keyHeader, err = e.Seal(ctx, e.key, true); err != nil {
			return err
		}
		if _, e.valueHeader, err = e.Seal(ctx, e.columns, false); err != nil {
			return err
		}
	}
	var kinds *array.Int8
	fields, columns := changes.Schema().Fields(), slices.Clone(changes.Columns())
	if at := changes.Schema().FieldIndices(schema.KindColumn); at != nil {
		kinds, _ = columns[at[0]].(*array.Int8)
		fields, columns = slices.Delete(fields, at[0], at[0]+1), slices.Delete(columns, at[0], at[0]+1)
	}
	rows := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, changes.NumRows())
	defer rows.Release()
	row := -1
	return e.plain.Encode(ctx, rows, func(m format.Message) error {
		kind := schema.Insert
		if row++; kinds != nil {
			kind = schema.RowKind(kinds.Value(row))
		}
		switch kind {
		case schema.UpdateBefore:
			return nil
		case schema.Delete:
			return emit(format.Message{Key: e.cut(e.keyHeader, m.Key)})
		}
		return emit(format.Message{Key: e.cut(e.keyHeader, m.Key), Value: e.cut(e.valueHeader, m.Value)})
	})
}

func (e *jsonEncoder) cut(header, text []byte) []byte {
	if cap(e.slab) < 1<<10 {
		e.slab = make([]byte, 0, 64<<10)
	}
	data := append(append(e.slab, header...), text...)
	e.slab = data[len(data):]
	return slices.Clip(data)
}
