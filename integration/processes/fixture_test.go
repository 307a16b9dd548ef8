package processes_test

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/tablestore/tablestore"
	_ "github.com/tablestore/tablestore/driver/kafka"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/blob"
	_ "github.com/tablestore/tablestore/internal/blob/s3"
	"github.com/tablestore/tablestore/schema"
)

type options = map[string]string

var (
	// summed makes a row that is applied twice as visible as one that is lost.
	summed = options{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
	// busy keeps flushes and compactions running nearly all the time.
	busy = options{"write-buffer-size": "128kb", "tablestore.flush-interval": "20ms", "num-sorted-run.compaction-trigger": "3"}
	// forgetful expires snapshots, and trims the log, almost at once.
	forgetful = options{"snapshot.num-retained.max": "3"}
)

type backend string

const (
	disk  backend = "disk"
	s3    backend = "s3"
	kafka backend = "kafka"
)

func onEveryBackend(t *testing.T, test func(*testing.T, backend)) {
	t.Helper()
	for _, b := range []backend{disk, s3, kafka} {
		t.Run(string(b), func(t *testing.T) {
			t.Parallel()
			test(t, b)
		})
	}
}

// fixture is a handle on the table of a warehouse. Two of them share nothing but the storage.
type fixture struct {
	t        *testing.T
	ctx      context.Context
	location string
	table    *tablestore.Table
}

func definition(t *testing.T, sets ...options) schema.Definition {
	t.Helper()
	columns, err := schema.ParseColumns(tableColumns)
	harness.Check(t, err)
	d := schema.Definition{Columns: columns, PrimaryKey: []string{"p", "k"}, PartitionBy: []string{"p"}, Options: options{}}
	for _, set := range sets {
		maps.Copy(d.Options, set)
	}
	return d
}

func (b backend) create(t *testing.T, sets ...options) *fixture {
	t.Helper()
	f := &fixture{t: t, ctx: t.Context(), location: t.TempDir()}
	d := definition(t, sets...)
	switch b {
	case disk:
	case s3:
		f.location = harness.S3Warehouse(t)
	case kafka:
		d.Options["tablestore.log"] = "kafka://" + harness.Server(t, "kafka")
	}
	t.Cleanup(f.drop)
	var err error
	f.table, err = harness.Open(t, f.location).CreateTable(f.ctx, tableName, d)
	harness.Check(t, err)
	return f
}

func (f *fixture) drop() {
	ctx := context.WithoutCancel(f.ctx)
	warehouse, err := tablestore.Open(ctx, f.location)
	harness.Check(f.t, err)
	harness.Check(f.t, errors.Join(warehouse.DropTable(ctx, tableName), warehouse.Close()))
}

// at opens the table anew, at its own location or at one that leads there.
func (f *fixture) at(location string) *fixture {
	f.t.Helper()
	table, err := harness.Open(f.t, location).Table(f.ctx, tableName)
	harness.Check(f.t, err)
	return &fixture{t: f.t, ctx: f.ctx, location: location, table: table}
}

func (f *fixture) start(role, source string) *process {
	f.t.Helper()
	return start(f.t, job{Role: role, Location: f.location, Source: source})
}

func (f *fixture) writer(options ...tablestore.WriterOption) *tablestore.Writer {
	f.t.Helper()
	writer, err := f.table.Writer(f.ctx, options...)
	harness.Check(f.t, err)
	return writer
}

func (f *fixture) write(writer *tablestore.Writer, r rows, options ...tablestore.WriteOption) tablestore.Position {
	f.t.Helper()
	after, err := writer.Write(f.ctx, r.batch(), options...)
	harness.Check(f.t, err)
	return after
}

func (f *fixture) commit(r rows) {
	f.t.Helper()
	harness.Check(f.t, commit(f.ctx, f.table, r))
}

// overwrite returns an overwrite that has its rows and is not yet committed.
func (f *fixture) overwrite(r rows, options ...tablestore.OverwriteOption) *tablestore.Txn {
	f.t.Helper()
	txn, err := f.table.Overwrite(f.ctx, options...)
	harness.Check(f.t, err)
	f.t.Cleanup(txn.Abort)
	harness.Check(f.t, txn.Write(f.ctx, r.batch()))
	return txn
}

func (f *fixture) scan(options ...tablestore.ScanOption) rows {
	f.t.Helper()
	r, err := collect(f.table.Scan(f.ctx, options...))
	harness.Check(f.t, err)
	return r
}

func (f *fixture) position(source string) int {
	f.t.Helper()
	step, err := position(f.ctx, f.table, source)
	harness.Check(f.t, err)
	return step
}

// catchUp applies a stream to a replica, up to the present.
func (f *fixture) catchUp(replica rows, options ...tablestore.StreamOption) rows {
	f.t.Helper()
	for changes, err := range f.table.Stream(f.ctx, append(options, tablestore.BeforeImages(), tablestore.UntilCaughtUp())...) {
		harness.Check(f.t, err)
		for _, c := range changesOf(changes.Batch) {
			replica.apply(f.t, c)
		}
	}
	return replica
}

// list returns what lies in a directory of the table.
func (f *fixture) list(dir string) []blob.Entry {
	f.t.Helper()
	store, err := blob.Open(f.ctx, f.location)
	harness.Check(f.t, err)
	entries, err := store.Sub("default.db/"+tableName).List(f.ctx, dir)
	harness.Check(f.t, errors.Join(err, store.Close()))
	return entries
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}
