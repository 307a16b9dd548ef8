package sql

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// following is a SELECT in streaming mode.
type following struct {
	table            []string
	columns, aliases []string // nil for *
	options          []tablestore.StreamOption
}

func refuseStreaming(what string) error {
	return unsupported("%s cannot follow a table: streaming mode takes SELECT columns FROM one table WHERE a plain condition; SET '%s' = 'batch' for more", what, runtimeMode)
}

func (p *parser) following() (f following) {
	if !p.Accept("SELECT") || p.Is("DISTINCT") {
		p.Fail(refuseStreaming(p.keyword()))
	}
	if !p.Accept("*") {
		p.series(func() {
			start, named := p.Offset(), p.Token.Kind == sqltext.Word || p.Token.Kind == sqltext.Name
			column, alias := p.Token.Text, ""
			if p.skip(); p.Accept("AS") {
				alias = p.identifier()
			}
			if !named || !p.isAny(",", "FROM") {
				p.failAt(start, refuseStreaming("an expression or aggregate"))
			}
			f.columns, f.aliases = append(f.columns, column), append(f.aliases, alias)
		})
	}
	if p.Expect("FROM"); p.Is("(") {
		p.Fail(refuseStreaming("a subquery"))
	}
	f.table = p.dotted()
	f.options = p.streamStart()
	if p.Accept("WHERE") {
		start, where := p.Offset(), p.expression("GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "FETCH", "WINDOW", "QUALIFY", "UNION", "EXCEPT", "INTERSECT")
		plain := sqltext.Mask(where.text)
		if _, err := filter.Parse(plain, where.args...); err != nil {
			p.failAt(start, refuseStreaming("this condition ("+err.Error()+")"))
		}
		f.options = append(f.options, tablestore.Where(plain, where.args...))
	}
	switch {
	case p.isAny(",", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL"):
		p.Fail(refuseStreaming("a join"))
	case p.isAny("GROUP", "ORDER"):
		p.Fail(refuseStreaming(p.keyword() + " BY"))
	case p.isAny("FOR", "AT"):
		p.Fail(refuseStreaming("time travel"))
	case p.Is("AS"), p.Token.Kind == sqltext.Name:
		p.Fail(refuseStreaming("a table's alias"))
	case !p.atEnd():
		p.Fail(refuseStreaming("a query with " + strconv.Quote(p.Token.Text)))
	}
	return f
}

// streamStart reads the hint that says where a stream starts.
func (p *parser) streamStart() []tablestore.StreamOption {
	start, hint := p.Offset(), p.hint("scan.mode", "scan.timestamp-millis")
	mode, millis := hint["scan.mode"], hint["scan.timestamp-millis"]
	n, err := strconv.ParseInt(millis, 10, 64)
	switch {
	case millis == "" && slices.Contains([]string{"", "default", "latest-full"}, mode):
		return nil
	case millis == "" && mode == "latest":
		return []tablestore.StreamOption{tablestore.FromLatest()}
	case err == nil && (mode == "" || mode == "from-timestamp"):
		return []tablestore.StreamOption{tablestore.FromTime(time.UnixMilli(n))}
	}
	p.failAt(start, unsupported("'scan.mode' is latest-full, latest, or from-timestamp with a number as 'scan.timestamp-millis'"))
	return nil
}

func (c *call) follow(ctx context.Context) (*Result, error) {
	f := c.following()
	if err := c.finish(); err != nil {
		return nil, err
	}
	table, err := c.table(ctx, f.table)
	if err != nil {
		return nil, err
	}
	if f.columns == nil { // named, so that a column that is added later changes nothing
		for _, field := range table.Schema().Fields {
			f.columns = append(f.columns, field.Name)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	unwatch := context.AfterFunc(c.session.open, cancel)
	next, stop := iter.Pull2(table.Stream(ctx, append(f.options, tablestore.Columns(f.columns...), tablestore.EveryPosition())...))
	r := &changeReader{next: next, stop: func() { unwatch(); cancel(); stop() }}
	r.references.Store(1)
	// The first step comes at once, and fixes where the stream starts.
	if !r.pull() {
		r.Release()
		return nil, r.err
	}
	r.stored = r.pending.Schema()
	fields := r.stored.Fields()
	for i, alias := range f.aliases {
		if alias != "" {
			fields[i].Name = alias
		}
	}
	r.schema = arrow.NewSchema(fields, nil)
	return &Result{Rows: r, Streaming: true}, nil
}

// changeReader reads a stream as Arrow records.
type changeReader struct {
	references     atomic.Int64
	next           func() (tablestore.Changes, error, bool)
	stop           func()
	stored, schema *arrow.Schema     // without and with the aliases
	pending        arrow.RecordBatch // borrowed from the stream
	batch          arrow.RecordBatch
	err            error
}

func (r *changeReader) pull() bool {
	changes, err, ok := r.next()
	r.pending, r.err = changes.Batch, err
	return ok && err == nil
}

func (r *changeReader) Next() bool {
	r.dropBatch()
	for r.pending == nil || r.pending.NumRows() == 0 {
		if r.err != nil || !r.pull() {
			return false
		}
	}
	changes := r.pending
	r.pending = nil
	if !slices.EqualFunc(changes.Schema().Fields(), r.stored.Fields(), func(a, b arrow.Field) bool { return arrow.TypeEqual(a.Type, b.Type) }) {
		r.err = invalid("a column's type has changed: run the query again")
		return false
	}
	r.batch = array.NewRecordBatch(r.schema, changes.Columns(), changes.NumRows())
	return true
}

func (r *changeReader) dropBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *changeReader) Schema() *arrow.Schema          { return r.schema }
func (r *changeReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *changeReader) Record() arrow.RecordBatch      { return r.batch }
func (r *changeReader) Err() error                     { return r.err }
func (r *changeReader) Retain()                        { r.references.Add(1) }

func (r *changeReader) Release() {
	if r.references.Add(-1) == 0 {
		r.dropBatch()
		r.stop()
	}
}
