// Package damage_test flips bits in, cuts and removes each stored file of a
// table, and then reads, writes, verifies and mends it.
package damage_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// Total is summed, so a row that is lost or applied twice shows.
type row struct {
	Region string
	ID     int64
	Total  int64
}

const (
	keys = 6
	// Each write adds its own power of ten to every key.
	flushedTotal, wholeTotal = 11111, 111_11111
)

func rows(amount int64) (all []row) {
	for id := range int64(keys) {
		all = append(all, row{[]string{"eu", "us"}[id%2], id, amount})
	}
	return all
}

// image holds the files of a table by their path within it.
type image map[string][]byte

func tableDir(warehouse string) string { return filepath.Join(warehouse, "default.db", "t") }

func capture(dir string) image {
	files := image{}
	check(fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// restore makes the files all that dir holds.
func (m image) restore(dir string) {
	check(os.RemoveAll(dir))
	for path, data := range m {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		check(os.WriteFile(filepath.Join(dir, path), data, 0o666))
	}
}

func (m image) paths(part string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(path string) bool { return !strings.Contains(path, part) })
}

func open(warehouse string, options ...tablestore.Option) *tablestore.Warehouse {
	return must(tablestore.Open(ctx, warehouse, append(options, tablestore.WithLogger(slog.New(slog.DiscardHandler)))...))
}

func create(w *tablestore.Warehouse, log string) *tablestore.Table {
	return must(w.CreateTable(ctx, "t", schema.Definition{
		Columns: must(tablestore.ColumnsOf[row]()), PrimaryKey: []string{"region", "id"}, PartitionBy: []string{"region"},
		Options: map[string]string{
			"merge-engine": "aggregation", "fields.total.aggregate-function": "sum",
			"write-only": "true", "tablestore.flush-interval": "1h", "tablestore.log": log,
		},
	}))
}

func flush(table *tablestore.Table, rows []row) error {
	w, err := table.Writer(ctx, tablestore.WriterName("w"))
	if err != nil {
		return err
	}
	return errors.Join(must(tablestore.Typed[row](table)).Upsert(ctx, w, rows...), w.Close(ctx))
}

// crashedTable has a file of every kind, and a writer that never closed.
// Snapshot 1 is only a tag, 3, 5 and 6 are flushes, 7 compacts one partition,
// and 4 and 8 change the schema.
func crashedTable(t *testing.T, log string) image {
	dir := t.TempDir()
	w := open(dir)
	defer func() { check(w.Close()) }()
	table := create(w, log)
	typed := must(tablestore.Typed[row](table))
	check(flush(table, rows(1)))
	must(table.CreateTag(ctx, "old", tablestore.AtSnapshot(1)))
	check(flush(table, rows(10)))
	check(flush(table, rows(100)))
	must(admin.Expire(ctx, table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)}))
	for _, err := range table.Stream(ctx, tablestore.Consumer("billing"), tablestore.UntilCaughtUp()) {
		check(err)
	}
	check(table.Alter(ctx, schema.AddColumn("note", schema.Type{Kind: schema.Int})))
	check(flush(table, rows(1000)))
	check(flush(table, rows(10_000)))
	check(admin.Compact(ctx, table, admin.CompactOptions{Full: true, Where: "region = 'eu'"}))
	writer := must(table.Writer(ctx, tablestore.WriterName("w")))
	for _, amount := range []int64{1e5, 1e6, 1e7} {
		check(typed.Upsert(ctx, writer, rows(amount)...))
	}
	check(table.Alter(ctx, schema.RenameColumn("note", "remark")))
	files := capture(tableDir(dir))
	check(writer.Close(ctx))
	for _, path := range files.paths(".log") {
		files[path] = must(os.ReadFile(filepath.Join(tableDir(dir), path))) // without the zeros ahead
	}
	return files
}

func spell(batch arrow.RecordBatch) (lines []string) {
	for i := range int(batch.NumRows()) {
		var line strings.Builder
		for c, column := range batch.Columns() {
			fmt.Fprintf(&line, "%s=%s ", batch.ColumnName(c), column.ValueStr(i))
		}
		lines = append(lines, line.String())
	}
	return lines
}

// A use returns the rows that it saw, as text.
type use func(*tablestore.Table) ([]string, error)

func scan(options ...tablestore.ScanOption) use {
	return func(table *tablestore.Table) (lines []string, err error) {
		reader, err := table.Scan(ctx, options...)
		if err != nil {
			return nil, err
		}
		defer reader.Release()
		for reader.Next() {
			lines = append(lines, spell(reader.RecordBatch())...)
		}
		slices.Sort(lines)
		return lines, reader.Err()
	}
}

func get(table *tablestore.Table) (lines []string, err error) {
	for _, r := range rows(0) {
		found, err := table.Get(ctx, r.Region, r.ID)
		if errors.Is(err, tablestore.ErrNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		batch := found.Batch()
		lines = append(lines, spell(batch)...)
		batch.Release()
	}
	return lines, nil
}

func stream(option tablestore.StreamOption) use {
	return func(table *tablestore.Table) (lines []string, err error) {
		for changes, err := range table.Stream(ctx, option, tablestore.BeforeImages(), tablestore.UntilCaughtUp()) {
			if err != nil {
				return nil, err
			}
			lines = append(lines, spell(changes.Batch)...)
		}
		slices.Sort(lines)
		return lines, nil
	}
}

func write(table *tablestore.Table) ([]string, error) {
	if err := flush(table, rows(1e9)); err != nil {
		return nil, err
	}
	return scan()(table)
}

// try uses the table as a new process would.
func try(warehouse string, do use, options ...tablestore.Option) (lines []string, err error) {
	w := open(warehouse, options...)
	defer func() { err = errors.Join(err, w.Close()) }()
	table, err := w.Table(ctx, "t")
	if err != nil {
		return nil, err
	}
	return do(table)
}

// verify returns the faults and the damaged hints, as text.
func verify(warehouse string) (faults, hints string) {
	w := open(warehouse)
	defer func() { check(w.Close()) }()
	result, err := admin.Verify(ctx, w, "t", admin.VerifyOptions{})
	if err != nil {
		return err.Error(), ""
	}
	for _, f := range result.Findings {
		faults += f.File + ": " + f.Problem + "\n"
	}
	for _, f := range result.Hints {
		hints += f.File + ": " + f.Problem + "\n"
	}
	return faults, hints
}

// wantSound checks that the table has no fault, and every key the given total.
func wantSound(t *testing.T, warehouse string, total int64) {
	t.Helper()
	lines, err := try(warehouse, scan())
	wrong := func(line string) bool { return !strings.Contains(line, fmt.Sprintf("total=%d ", total)) }
	if err != nil || len(lines) != keys || slices.ContainsFunc(lines, wrong) {
		t.Fatalf("got %q and %v, want totals of %d", lines, err, total)
	}
	if faults, _ := verify(warehouse); faults != "" {
		t.Fatal(faults)
	}
}

func openMetadata(warehouse string) (blob.Store, *manifest.Store) {
	store := must(blob.Open(ctx, tableDir(warehouse)))
	return store, manifest.Open(store)
}
