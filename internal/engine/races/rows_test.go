package races

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// batch builds rows from text such as "a1=5 -b2=0": the key a1 gets the value
// 5, and b2 is deleted. A key's first letter is its partition.
func (p *process) batch(rows string) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, p.table.Schema().Changes())
	defer builder.Release()
	for row := range strings.FieldsSeq(rows) {
		kind := schema.Insert
		if row[0] == '-' {
			kind, row = schema.Delete, row[1:]
		}
		key, text, _ := strings.Cut(row, "=")
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			panic(err)
		}
		builder.Field(0).(*array.StringBuilder).Append(key[:1])
		builder.Field(1).(*array.StringBuilder).Append(key)
		builder.Field(2).(*array.Int64Builder).Append(value)
		builder.Field(3).(*array.Int8Builder).Append(int8(kind))
	}
	return builder.NewRecordBatch()
}

func rowAt(batch arrow.RecordBatch, i int) (key, row string) {
	key = strings.Clone(batch.Column(1).ValueStr(i))
	return key, key + "=" + batch.Column(2).ValueStr(i)
}

// bulk is enough rows, in key order, to fill the smallest write buffer.
func bulk(partition string, value int) string {
	rows := make([]string, 2000)
	for i := range rows {
		rows[i] = fmt.Sprintf("%s%04d=%d", partition, i, value)
	}
	return strings.Join(rows, " ")
}

type writer struct {
	*tablestore.Writer
	p *process
}

func (p *process) writer(options ...tablestore.WriterOption) writer {
	p.Helper()
	w, err := p.table.Writer(p.ctx, options...)
	p.ok(err)
	return writer{w, p}
}

func (w writer) try(rows string, options ...tablestore.WriteOption) error {
	_, err := w.Write(w.p.ctx, w.p.batch(rows), options...)
	return err
}

func (w writer) write(rows string, options ...tablestore.WriteOption) tablestore.Position {
	w.p.Helper()
	position, err := w.Write(w.p.ctx, w.p.batch(rows), options...)
	w.p.ok(err)
	return position
}

type txn struct {
	*tablestore.Txn
	p *process
}

func (p *process) begin(batches ...string) txn {
	p.Helper()
	x, err := p.table.Begin(p.ctx)
	p.ok(err)
	return p.fill(x, batches...)
}

func (p *process) overwrite(rows string, options ...tablestore.OverwriteOption) txn {
	p.Helper()
	x, err := p.table.Overwrite(p.ctx, options...)
	p.ok(err)
	return p.fill(x, rows)
}

func (p *process) fill(x *tablestore.Txn, batches ...string) txn {
	p.Helper()
	for _, rows := range batches {
		p.ok(x.Write(p.ctx, p.batch(rows)))
	}
	return txn{x, p}
}

func (x txn) commit() error { return x.Commit(x.p.ctx) }

func (x txn) advancing(from, to string) func() error {
	return func() error { return x.Commit(x.p.ctx, advance(from, to)) }
}

func advance(from, to string) tablestore.WriteOption { return tablestore.Advance("source", from, to) }

// commit runs a transaction for each batch.
func (p *process) commit(batches ...string) {
	p.Helper()
	for _, rows := range batches {
		p.ok(p.begin(rows).commit())
	}
}

type scanner interface {
	Scan(context.Context, ...tablestore.ScanOption) (*tablestore.Rows, error)
}

func (w *world) scan(from scanner, options ...tablestore.ScanOption) (string, error) {
	reader, err := from.Scan(w.ctx, options...)
	if err != nil {
		return "", err
	}
	defer reader.Release()
	var rows []string
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			_, row := rowAt(reader.RecordBatch(), i)
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), reader.Err()
}

func (w *world) wantIn(from scanner, want string) {
	w.Helper()
	got, err := w.scan(from)
	w.ok(err)
	w.equal("the scan", got, want)
}

func (w *world) equal(what, got, want string) {
	w.Helper()
	if got != want {
		w.Fatalf("%s gives %.200q, want %.200q", what, got, want)
	}
}

// want checks what a new process reads, before and after it flushes and compacts.
func (w *world) want(rows string) {
	w.Helper()
	p := w.process()
	w.wantIn(p.table, rows)
	w.ok(p.compact())
	w.wantIn(p.table, rows)
}

func (w *world) wantSource(want string) {
	w.Helper()
	got, err := w.process().table.SourcePosition(w.ctx, "source")
	w.ok(err)
	w.equal("the source", got, want)
}

// replica folds changes by key, and spells those since the last look.
type replica struct {
	rows     map[string]string
	news     []string
	position tablestore.Position
}

func newReplica() *replica { return &replica{rows: map[string]string{}} }

func (r *replica) apply(changes tablestore.Changes) {
	for i, kind := range changes.Batch.Column(3).(*array.Int8).Int8Values() {
		key, row := rowAt(changes.Batch, i)
		if r.rows[key] = row; schema.RowKind(kind).Retracts() {
			delete(r.rows, key)
			row = "-" + key
		}
		r.news = append(r.news, row)
	}
	r.position = changes.Position
}

func (r *replica) String() string { return strings.Join(slices.Sorted(maps.Values(r.rows)), " ") }

func (r *replica) look() string {
	news := strings.Join(r.news, " ")
	r.news = nil
	return news
}

func (r *replica) catchUp(p *process, options ...tablestore.StreamOption) error {
	for changes, err := range p.table.Stream(p.ctx, append(options, tablestore.UntilCaughtUp())...) {
		if err != nil {
			return err
		}
		r.apply(changes)
	}
	return nil
}
