// Package mirror tests the mirror against a real PostgreSQL.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/value"
)

// fixture is a database and a warehouse of a test's own.
type fixture struct {
	*testing.T
	url, dir  string
	conn      *pgx.Conn
	warehouse *tablestore.Warehouse
	options   postgres.MirrorOptions

	mutex sync.Mutex
	notes []string
}

// setUp runs the statements, and mirrors the table t unless told otherwise.
func setUp(t *testing.T, statements ...string) *fixture {
	t.Parallel()
	f := &fixture{T: t, url: harness.Postgres(t), dir: t.TempDir()}
	f.conn, f.warehouse = harness.Connect(t, f.url), harness.Open(t, f.dir)
	f.options = postgres.MirrorOptions{Tables: []string{"t"}, Logger: slog.New(noteHandler{slog.DiscardHandler, f})}
	f.sql(statements...)
	return f
}

// noteHandler keeps what the mirror logs.
type noteHandler struct {
	slog.Handler
	f *fixture
}

func (noteHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	h.f.mutex.Lock()
	defer h.f.mutex.Unlock()
	h.f.Log(r.Message)
	h.f.notes = append(h.f.notes, r.Message)
	return nil
}

// sql runs each text as a transaction.
func (f *fixture) sql(statements ...string) {
	f.Helper()
	for _, statement := range statements {
		if _, err := f.conn.Exec(f.Context(), statement); err != nil {
			f.Fatalf("%s: %v", statement, err)
		}
	}
}

func (f *fixture) number(query string) (n int64) {
	f.Helper()
	harness.Check(f, f.conn.QueryRow(f.Context(), query).Scan(&n))
	return n
}

func (f *fixture) noted(part string) int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return strings.Count(strings.Join(f.notes, "\n"), part)
}

func (f *fixture) tryOnce(recopy ...string) error {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	o := f.options
	o.Once, o.Recopy = true, recopy
	return postgres.Mirror(ctx, f.warehouse, f.url, o)
}

func (f *fixture) once(recopy ...string) {
	f.Helper()
	harness.Check(f, f.tryOnce(recopy...))
}

// start runs the mirror until the test ends, and waits for its stream.
func (f *fixture) start() {
	f.Helper()
	before := f.noted("following")
	var running sync.WaitGroup
	running.Go(func() {
		if err := postgres.Mirror(f.Context(), f.warehouse, f.url, f.options); !errors.Is(err, context.Canceled) {
			f.Errorf("the mirror ended with %v", err)
		}
	})
	f.Cleanup(running.Wait)
	f.eventually("the stream starts", func() bool { return f.noted("following") > before })
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) || f.Failed() {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *fixture) table(name string) *tablestore.Table {
	f.Helper()
	table, err := f.warehouse.Table(f.Context(), "public."+name)
	harness.Check(f, err)
	return table
}

func spell(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for row := range rows {
		for i, column := range batch.Columns() {
			rows[row] += fmt.Sprintf("%s=%s ", batch.ColumnName(i), value.AppendText(nil, column.DataType(), value.At(column, row)))
		}
	}
	return rows
}

func (f *fixture) ours(name string) (rows []string) {
	f.Helper()
	scan, err := f.table(name).Scan(f.Context())
	harness.Check(f, err)
	defer scan.Release()
	for scan.Next() {
		rows = append(rows, spell(scan.RecordBatch())...)
	}
	harness.Check(f, scan.Err())
	slices.Sort(rows)
	return rows
}

// theirs suits integers, decimals and text, which both sides spell alike.
func (f *fixture) theirs(query string) (rows []string) {
	f.Helper()
	result, err := f.conn.Query(f.Context(), query, pgx.QueryExecModeSimpleProtocol)
	harness.Check(f, err)
	for result.Next() {
		row := ""
		for i, text := range result.RawValues() {
			if text == nil {
				text = []byte("null")
			}
			row += fmt.Sprintf("%s=%s ", result.FieldDescriptions()[i].Name, text)
		}
		rows = append(rows, row)
	}
	harness.Check(f, result.Err())
	slices.Sort(rows)
	return rows
}

func (f *fixture) wantRows(got, want []string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("got %d rows, want %d:\n%.400q\n%.400q", len(got), len(want), got[:min(len(got), 8)], want[:min(len(want), 8)])
	}
}

func (f *fixture) wantEqual(names ...string) {
	f.Helper()
	for _, name := range names {
		f.wantRows(f.ours(name), f.theirs("SELECT * FROM "+name))
	}
}

func (f *fixture) awaitEqual(name string) {
	f.Helper()
	f.eventually(name+" equals its source", func() bool { return slices.Equal(f.ours(name), f.theirs("SELECT * FROM "+name)) })
}

func (f *fixture) wantError(err error, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func (f *fixture) status() postgres.TableStatus {
	f.Helper()
	tables, err := postgres.MirrorStatus(f.Context(), f.warehouse, f.url, f.options)
	harness.Check(f, err)
	return tables[0]
}

const (
	simple     = "CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t SELECT i, i, 'v' || i FROM generate_series(1, 20) i"
	ourSlots   = " FROM pg_replication_slots WHERE database = current_database()"
	toastValue = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 3000) i)"
)
