package compat_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

var newRelease = flag.String("store", "", "archive this version's tables in a new directory of this name in "+storedDir)

// TestStore runs the recipes, so that they do not rot, and with -store keeps the result.
func TestStore(t *testing.T) {
	dir := t.TempDir()
	wh := openWarehouse(t, dir)
	var tables []expected
	for _, recipe := range recipes {
		b := &builder{t: t, wh: wh}
		recipe(b)
		tables = append(tables, b.expected)
	}
	files := readFiles(t, dir) // while the writers are open, as after a crash
	host, _ := os.Hostname()
	for path, data := range files {
		if bytes.Contains(data, []byte(dir)) || *newRelease != "" && len(host) > 3 && bytes.Contains(data, []byte(host)) {
			t.Fatalf("%s holds the warehouse's path or the host's name", path)
		}
	}
	out := filepath.Join(t.TempDir(), "release")
	if *newRelease != "" {
		check(t, os.MkdirAll(storedDir, 0o755))
		out = filepath.Join(storedDir, *newRelease)
	}
	if err := os.Mkdir(out, 0o755); err != nil {
		t.Fatalf("a release's tables are never written again: %v", err)
	}
	check(t, os.WriteFile(filepath.Join(out, archiveName), pack(t, files), 0o644))
	check(t, os.WriteFile(filepath.Join(out, expectedName), marshalExpected(t, tables), 0o644))
	checkRelease(t, out)
}

// builder writes one table, and notes what its recipe says that it then holds.
type builder struct {
	expected
	t      *testing.T
	wh     *tablestore.Warehouse
	table  *tablestore.Table
	writer *tablestore.Writer
	last   tablestore.Position
}

// create leaves all flushing, compaction and expiry to the recipe.
func (b *builder) create(name, columns string, d schema.Definition) {
	var err error
	d.Columns, err = schema.ParseColumns(columns)
	check(b.t, err)
	if d.Options == nil {
		d.Options = map[string]string{}
	}
	d.Options["write-only"], d.Options["tablestore.flush-interval"] = "true", "1h"
	b.expected = expected{
		Table: name, Key: d.PrimaryKey, Present: state{Columns: columns},
		Snapshots: map[int64]state{}, Tags: map[string]state{}, Sources: map[string]string{},
	}
	b.table, err = b.wh.CreateTable(b.t.Context(), name, d)
	check(b.t, err)
	b.openWriter()
}

func (b *builder) openWriter() {
	var err error
	b.writer, err = b.table.Writer(b.t.Context(), tablestore.WriterName(storedWriter))
	check(b.t, err)
}

func (b *builder) restartWriter() {
	check(b.t, b.writer.Close(b.t.Context()))
	b.openWriter()
}

func (b *builder) advance(source, to string) tablestore.WriteOption {
	from := b.Sources[source]
	b.Sources[source] = to
	return tablestore.Advance(source, from, to)
}

func (b *builder) log(rows string, options ...tablestore.WriteOption) {
	var err error
	b.last, err = b.writer.Write(b.t.Context(), parseRows(b.t, b.table.Schema(), []byte(rows)), options...)
	check(b.t, err)
}

func (b *builder) commit(rows string, options ...tablestore.WriteOption) {
	txn, err := b.table.Begin(b.t.Context())
	check(b.t, err)
	check(b.t, txn.Write(b.t.Context(), parseRows(b.t, txn.Schema(), []byte(rows))))
	check(b.t, txn.Commit(b.t.Context(), options...))
}

func (b *builder) flush() { check(b.t, b.table.Flush(b.t.Context())) }

func (b *builder) compact() {
	check(b.t, admin.Compact(b.t.Context(), b.table, admin.CompactOptions{Full: true}))
}

func (b *builder) expire() {
	_, err := admin.Expire(b.t.Context(), b.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
	check(b.t, err)
}

func (b *builder) alter(columns string, changes ...schema.Change) {
	check(b.t, b.table.Alter(b.t.Context(), changes...))
	b.Present.Columns = columns
}

func (b *builder) holding(rows string) state {
	return state{Columns: b.Present.Columns, WireIDs: b.Present.WireIDs, Rows: json.RawMessage(rows)}
}

func (b *builder) snapshotHolds(rows string) {
	var newest int64
	for snapshot, err := range b.table.Snapshots(b.t.Context()) {
		check(b.t, err)
		newest = snapshot.ID
	}
	b.Snapshots[newest] = b.holding(rows)
	time.Sleep(2 * time.Millisecond) // so that nothing later shares the snapshot's time
}

func (b *builder) tag(name, rows string) {
	_, err := b.table.CreateTag(b.t.Context(), name, tablestore.Point{})
	check(b.t, err)
	b.Tags[name] = b.holding(rows)
}

// stopReading saves a consumer and a position just after the last logged write.
func (b *builder) stopReading() {
	b.Consumer, b.Position = "reader", b.last
	check(b.t, admin.SaveConsumer(b.t.Context(), b.table, b.Consumer, b.Position))
}

func (b *builder) holds(rows string)      { b.Present = b.holding(rows) }
func (b *builder) lacks(keys string)      { b.Absent = json.RawMessage(keys) }
func (b *builder) streams(changes string) { b.Changes = json.RawMessage(changes) }

func (b *builder) merges(next, merged string) {
	b.Next, b.Merged = json.RawMessage(next), json.RawMessage(merged)
}
