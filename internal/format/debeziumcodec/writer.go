package debeziumcodec

import (
	"context"
	"encoding/json"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// encoder turns batches into keys and values.
type encoder struct {
	options                    Options
	all, columns, keys         []arrow.Field
	keyWrapper, valueWrapper   []byte // what precedes a payload
	pairs                      pairing
	net                        collapser
	key, row, keyText, message []byte // scratch
}

// send borrows a message's key and value. A tombstone's value is nil.
type send func(key, value []byte) error

func newEncoder(s *arrow.Schema, primaryKey []string, o Options, keyed bool) (*encoder, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	e := &encoder{options: o, all: s.Fields(), net: collapser{index: map[string]int{}}}
	e.columns = slices.DeleteFunc(s.Fields(), func(f arrow.Field) bool { return f.Name == schema.KindColumn })
	if keyed || o.Collapse {
		if len(primaryKey) == 0 {
			return nil, errs.Newf(errs.Invalid, "keys and collapsing need a primary key")
		}
		for _, name := range primaryKey {
			named, found := s.FieldsByName(name)
			if !found {
				return nil, errs.Newf(errs.Invalid, "keys and collapsing need the key column %q in the output", name)
			}
			e.keys = append(e.keys, named[0])
		}
	}
	switch {
	case o.Tombstones && !keyed:
		return nil, errs.Newf(errs.Invalid, "a tombstone is only a key, so in a file it needs --keys (Options.Keys)")
	case !o.SchemaWrapper:
		return e, nil
	case o.Dialect != "" && o.Dialect != dialectDebezium:
		return nil, errs.Newf(errs.Invalid, "the schema wrapper declares Debezium's spelling of values, not that of the dialect %s", o.Dialect)
	}
	e.options.Dialect = dialectDebezium
	return e, e.declare()
}

func (e *encoder) declare() (err error) {
	named := func(field, name string, columns []arrow.Field) wireType {
		w := wireOf(arrow.Field{Name: field, Type: arrow.StructOf(columns...), Nullable: field != ""})
		w.Name = "tablestore." + name
		return w
	}
	wrap := func(w wireType) ([]byte, error) {
		text, err := json.Marshal(w)
		return slices.Concat([]byte(`{"schema":`), text, []byte(`,"payload":`)), err
	}
	if e.keyWrapper, err = wrap(named("", "Key", e.keys)); err != nil {
		return err
	}
	e.valueWrapper, err = wrap(wireType{Type: "struct", Name: "tablestore.Envelope", Fields: []wireType{
		named("before", "Value", e.columns), named("after", "Value", e.columns), {Field: "op", Type: "string"},
	}})
	return err
}

func (e *encoder) Encode(ctx context.Context, changes arrow.RecordBatch, emit func(format.Message) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var slab []byte // many messages share one allocation
	keep := func(data []byte) []byte {
		if data == nil {
			return nil
		}
		if len(data) > cap(slab)-len(slab) {
			slab = make([]byte, 0, max(len(data), min(64<<10, 2*len(data)*int(changes.NumRows()))))
		}
		slab = append(slab, data...)
		return slices.Clip(slab[len(slab)-len(data):])
	}
	return e.encode(changes, func(key, value []byte) error { return emit(format.Message{Key: keep(key), Value: keep(value)}) })
}

func (e *encoder) encode(b arrow.RecordBatch, to send) error {
	if err := stream.CheckColumns(b, e.all); err != nil {
		return err
	}
	column := func(name string) arrow.Array {
		if at := b.Schema().FieldIndices(name); at != nil {
			return b.Column(at[0])
		}
		return nil
	}
	d := dialect(e.options.Dialect)
	row := d.object(e.columns, func(i int) arrow.Array { return column(e.columns[i].Name) })
	key := d.object(e.keys, func(i int) arrow.Array { return column(e.keys[i].Name) })
	kinds, _ := column(schema.KindColumn).(*array.Int8)
	direct := func(v event) error { return e.send(v, to) }
	emit := direct
	if e.options.Collapse {
		emit = e.net.add
	}
	for i := range int(b.NumRows()) {
		var err error
		if e.key, e.row = key(e.key[:0], i), row(e.row[:0], i); kinds == nil {
			err = emit(event{op: 'r', key: e.key, after: e.row})
		} else {
			err = e.pairs.add(schema.RowKind(kinds.Value(i)), e.key, e.row, emit)
		}
		if err != nil {
			return err
		}
	}
	return e.net.drain(direct)
}

func (e *encoder) send(v event, to send) error {
	e.keyText = closeWrapper(append(append(e.keyText[:0], e.keyWrapper...), v.key...), e.keyWrapper)
	if e.options.Dialect == dialectFlink && v.op != 'd' { // it knows only c and d
		if len(v.before) > 0 {
			if err := to(e.keyText, e.value(event{op: 'd', before: v.before})); err != nil {
				return err
			}
		}
		v = event{op: 'c', after: v.after}
	}
	if err := to(e.keyText, e.value(v)); err != nil || v.op != 'd' || !e.options.Tombstones {
		return err
	}
	return to(e.keyText, nil)
}

func (e *encoder) value(v event) []byte {
	m := append(e.message[:0], e.valueWrapper...)
	m = appendOrNull(append(m, `{"before":`...), v.before)
	m = appendOrNull(append(m, `,"after":`...), v.after)
	e.message = closeWrapper(append(append(m, `,"op":"`...), v.op, '"', '}'), e.valueWrapper)
	return e.message
}

func closeWrapper(dst, wrapper []byte) []byte {
	if wrapper == nil {
		return dst
	}
	return append(dst, '}')
}

func appendOrNull(dst, text []byte) []byte {
	if len(text) == 0 {
		return append(dst, "null"...)
	}
	return append(dst, text...)
}

type writer struct {
	*encoder
	w      io.Writer
	buffer []byte
}

// NewWriter prints batches of schema s as events, one to a line. A -U and the +U
// after it make one update. Rows without a kind are snapshot reads. Only
// Options.Keys and Options.Collapse need primaryKey.
func NewWriter(w io.Writer, s *arrow.Schema, primaryKey []string, o Options) (format.Writer, error) {
	e, err := newEncoder(s, primaryKey, o, o.Keys)
	if err != nil {
		return nil, err
	}
	return &writer{encoder: e, w: w}, nil
}

func (w *writer) Write(b arrow.RecordBatch) error {
	if err := w.encode(b, w.line); err != nil {
		return err
	}
	return w.flush()
}

func (w *writer) line(key, value []byte) error {
	if w.options.Keys {
		w.buffer = append(append(w.buffer, key...), '\t')
	}
	if w.buffer = append(appendOrNull(w.buffer, value), '\n'); len(w.buffer) < 64<<10 {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() (err error) {
	if len(w.buffer) > 0 {
		_, err = w.w.Write(w.buffer)
		w.buffer = w.buffer[:0]
	}
	return err
}

func (w *writer) Close() error {
	if err := w.pairs.flush(func(v event) error { return w.send(v, w.line) }); err != nil {
		return err
	}
	return w.flush()
}
