package service

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
)

// While groupsInFlight are under way, further keys gather into the next.
const groupsInFlight, maxGroupKeys = 2, 1024

// Row is one row of a table. It needs no release.
type Row struct {
	batch arrow.RecordBatch
	index int
}

// Column returns the array that holds the row's i-th column, and the row's place in it.
func (r Row) Column(i int) (values arrow.Array, index int) { return r.batch.Column(i), r.index }

// Value returns the named column as tablestore.Row.Value does.
func (r Row) Value(column string) any {
	indexes := r.batch.Schema().FieldIndices(column)
	if len(indexes) == 0 {
		return nil
	}
	values := r.batch.Column(indexes[0])
	if arrow.IsNested(values.DataType().ID()) {
		return values.GetOneForMarshal(r.index)
	}
	return value.Go(values.DataType(), value.At(values, r.index))
}

// Batch returns the row as a batch of one, which is the caller's to release.
func (r Row) Batch() arrow.RecordBatch { return r.batch.NewSlice(int64(r.index), int64(r.index+1)) }

// ErrNoRow is Get's error for a key that the table lacks. Like that for a
// missing table, it matches tablestore.ErrNotFound.
var ErrNoRow = errs.Newf(tablestore.ErrNotFound, "no row has that key")

// Get is tablestore.Table.Get through the service. Calls that overlap share
// round trips, and none waits for company.
func (c *Client) Get(ctx context.Context, table string, key ...any) (Row, error) {
	l := c.lookupsOf(table)
	if s := l.keySchema.Load(); s != nil {
		row, err := c.getInGroup(ctx, table, l, s, key)
		if err == nil || errors.Is(err, ErrNoRow) || errors.Is(err, ErrBusy) {
			return row, err
		}
		// The key's columns may have changed, or the failure be another caller's.
	}
	d, err := c.Describe(ctx, table)
	if err != nil {
		return Row{}, err
	}
	var fields []arrow.Field
	for _, i := range schemaops.Indexes(d.Schema, d.Schema.PrimaryKey) {
		fields = append(fields, d.Schema.Arrow().Field(i))
	}
	s := arrow.NewSchema(fields, nil)
	if known := l.keySchema.Load(); known == nil || !known.Equal(s) {
		l.keySchema.Store(s)
	}
	alone := &keyGroup{schema: s}
	if alone.values, err = keyValues(s, key); err != nil {
		return Row{}, err
	}
	alone.lookUp(ctx, c, table)
	return alone.row(0)
}

func keyValues(s *arrow.Schema, key []any) ([]value.Value, error) {
	if len(key) != s.NumFields() || len(key) == 0 {
		return nil, errs.Newf(errs.Invalid, "got %d key values, but the primary key has %d columns", len(key), s.NumFields())
	}
	values := make([]value.Value, len(key))
	for i, given := range key {
		var err error
		if values[i], err = value.Of(s.Field(i).Type, given); err != nil {
			return nil, errs.Newf(errs.Invalid, "key column %s: %w", s.Field(i).Name, err)
		}
	}
	return values, nil
}

// keyGroup is the keys of one round trip. None joins once that has begun, so
// each sees the writes acknowledged before its own call.
type keyGroup struct {
	schema *arrow.Schema
	values []value.Value // key after key
	done   chan struct{}

	rows  arrow.RecordBatch
	found []bool
	err   error
}

func (c *Client) getInGroup(ctx context.Context, table string, l *tableLookups, s *arrow.Schema, key []any) (Row, error) {
	values, err := keyValues(s, key)
	if err != nil {
		return Row{}, err
	}
	l.mu.Lock()
	g := l.gathering
	leads := g == nil || g.schema != s || len(g.values) >= maxGroupKeys*len(values)
	if leads {
		g = &keyGroup{schema: s, done: make(chan struct{})}
		l.gathering = g
	}
	place := len(g.values) / len(values)
	g.values = append(g.values, values...)
	l.mu.Unlock()
	if !leads {
		select {
		case <-g.done:
			return g.row(place)
		case <-ctx.Done():
			return Row{}, ctx.Err()
		}
	}
	defer close(g.done)
	select {
	case l.inFlight <- struct{}{}:
		defer l.inFlight.release()
	case <-ctx.Done(): // the lookup then fails at once
	}
	l.mu.Lock()
	if l.gathering == g {
		l.gathering = nil
	}
	l.mu.Unlock()
	g.lookUp(ctx, c, table)
	return g.row(place)
}

func (g *keyGroup) lookUp(ctx context.Context, c *Client, table string) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, g.schema)
	defer builder.Release()
	for i, v := range g.values {
		value.Append(builder.Field(i%g.schema.NumFields()), v)
	}
	keys := builder.NewRecordBatch()
	defer keys.Release()
	g.rows, g.found, g.err = c.Lookup(ctx, table, keys) // the rows are on Go's heap, and left to its collector
}

func (g *keyGroup) row(place int) (Row, error) {
	switch {
	case g.err != nil:
		return Row{}, g.err
	case !g.found[place]:
		return Row{}, ErrNoRow
	}
	return Row{g.rows, place}, nil
}
