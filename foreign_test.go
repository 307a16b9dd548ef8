package tablestore_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/schema"
)

// sampleWarehouse opens a copy of the tables that Paimon's Java library wrote.
func sampleWarehouse(t *testing.T) *fixture {
	f := newFixture(t, "id INT", schema.Definition{PrimaryKey: []string{"id"}})
	check(os.CopyFS(f.location, os.DirFS(testutil.Sample(t, "paimon/warehouse"))))
	return f
}

// editSchema changes a table's first schema file, as another engine might have written it.
func (f *fixture) editSchema(table string, edit func(file, options map[string]any)) {
	path := filepath.Join(f.location, "default.db", table, "schema", "schema-0")
	var file map[string]any
	check(json.Unmarshal(must(os.ReadFile(path)), &file))
	delete(file, "tablestore.format-version")
	delete(file, "tablestore.checksum")
	edit(file, file["options"].(map[string]any))
	check(os.WriteFile(path, must(json.Marshal(file)), 0o600))
}

// edited returns a closed table of one row, in two snapshots, with more options.
func edited(t *testing.T, options string, edit func(file map[string]any)) *fixture {
	f := newFixture(t, "id INT, p INT, v INT", schema.Definition{PrimaryKey: []string{"id"}})
	for range 2 {
		txn := must(f.table.Begin(f.ctx))
		f.add(txn, []string{"1", "2", "3", "+I"})
		check(txn.Commit(f.ctx))
	}
	check(f.warehouse.Close())
	f.editSchema("t", func(file, stored map[string]any) {
		for option := range strings.FieldsSeq(options) {
			name, text, _ := strings.Cut(option, "=")
			stored[name] = text
		}
		if edit != nil {
			edit(file)
		}
	})
	f.warehouse = must(tablestore.Open(f.ctx, f.location))
	return f
}

func wantRefusal(t *testing.T, what string, err error, named string) {
	t.Helper()
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), named) {
		t.Errorf("%s: got %v, want a refusal that names %q", what, err, named)
	}
}

func (f *fixture) refusesWrites(named string) {
	f.t.Helper()
	_, err := f.table.Writer(f.ctx)
	wantRefusal(f.t, "Writer", err, named)
	_, err = f.table.Begin(f.ctx)
	wantRefusal(f.t, "Begin", err, named)
	_, err = f.table.Overwrite(f.ctx)
	wantRefusal(f.t, "Overwrite", err, named)
	_, err = f.table.Delete(f.ctx, "id = 1")
	wantRefusal(f.t, "Delete", err, named)
	wantRefusal(f.t, "Compact", admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}), named)
	wantRefusal(f.t, "Rescale", admin.Rescale(f.ctx, f.table, 7), named)
	wantRefusal(f.t, "Rollback", f.table.Rollback(f.ctx, tablestore.AtSnapshot(1)), named)
	wantRefusal(f.t, "Alter", f.table.Alter(f.ctx, schema.SetOption("write-only", "true")), named)
}

func TestForeignSamples(t *testing.T) {
	f := sampleWarehouse(t)
	for name, count := range map[string]int{"test_pk_global_index_golden": 6, "test_pk_full_text_golden": 4} {
		f.table = must(f.warehouse.Table(f.ctx, name))
		rows := f.scan(tablestore.Sorted())
		if len(rows) != count || !slices.IsSortedFunc(rows, slices.Compare) {
			t.Fatalf("%s: got %q, want %d rows in order", name, rows, count)
		}
		f.equalSets("scan", f.scan(), rows)
		f.equalSets("filtered scan", f.scan(tablestore.Where("id > "+rows[1][0])), rows[2:])
		f.equalSets("stream", (&replica{keyColumns: 1}).catchUp(f), rows)
		history := replica{keyColumns: 1, exact: true}
		for changes, err := range f.table.Stream(f.ctx, tablestore.FromEarliest(), tablestore.BeforeImages(), tablestore.UntilCaughtUp()) {
			check(err)
			history.apply(t, changes)
		}
		f.equalSets("stream from the start", history.catchUp(f), rows)
		for _, row := range rows {
			batch := must(f.table.Get(f.ctx, row[0])).Batch()
			f.equal("lookup", spell(batch), [][]string{row})
			batch.Release()
		}
		if _, err := f.table.Get(f.ctx, -1); !errors.Is(err, tablestore.ErrNotFound) {
			t.Errorf("%s: an absent key gave %v", name, err)
		}
		f.refusesWrites(".index.columns")
	}
	_, err := f.warehouse.Table(f.ctx, "test_pk_vector_golden")
	wantRefusal(t, "opening", err, "VECTOR")
}

func TestForeignIndexesThatNoOptionNames(t *testing.T) {
	f := sampleWarehouse(t)
	f.editSchema("test_pk_full_text_golden", func(file, _ map[string]any) { file["options"] = map[string]string{"bucket": "1"} })
	f.table = must(f.warehouse.Table(f.ctx, "test_pk_full_text_golden"))
	f.refusesWrites("full-text")
}

func TestForeignFeaturesThatWeCannotRead(t *testing.T) {
	refused := func(named, options string, edit func(map[string]any)) {
		f := edited(t, options, edit)
		_, err := f.warehouse.Table(f.ctx, "t")
		wantRefusal(t, "opening", err, named)
	}
	for _, option := range []string{
		"type=format-table", "data-evolution.enabled=true", "pk-clustering-override=true", "sequence.snapshot-ordering=TRUE",
		"bucket=-2", "file.format=orc", "file.format=avro",
	} {
		refused(option, option, nil)
	}
	refused("first-row", "merge-engine=first-row", nil)
	refused("newest", "merge-engine=newest", nil)
	refused("product", "merge-engine=aggregation fields.v.aggregate-function=product", nil)
	refused("remove-record-on-delete", "merge-engine=partial-update partial-update.remove-record-on-delete=true", nil)
	refused("without a primary key", "", func(file map[string]any) { file["primaryKeys"] = []string{} })
	for _, name := range []string{"VARIANT", "BLOB", "GEOMETRY", "GEOGRAPHY"} {
		refused(name, "", func(file map[string]any) { file["fields"].([]any)[2].(map[string]any)["type"] = name })
	}
}

func TestForeignFeaturesThatWeOnlyRead(t *testing.T) {
	readOnly := func(named, options string) {
		f := edited(t, options, nil)
		f.table = must(f.warehouse.Table(f.ctx, "t"))
		f.equal(named, f.scan(), [][]string{{"1", "2", "3"}})
		f.refusesWrites(named)
	}
	for _, option := range []string{
		"bucket=-1", "deletion-vectors.enabled=true", "row-tracking.enabled=true", "primary-key.nullable=true", "bucket-function.type=hive",
		"data-file.external-paths=elsewhere", "rowkind.field=v",
		"changelog-producer=input", "changelog-producer=lookup", "changelog-producer=full-compaction",
	} {
		readOnly(option, option)
	}
	readOnly("pk-btree.index.columns", "pk-btree.index.columns=v")
	readOnly("bucket=-1", "bucket=-1 bucket-function.type=default")

	f := newFixture(t, "id INT, p INT", schema.Definition{PrimaryKey: []string{"id", "p"}, PartitionBy: []string{"p"}})
	txn := must(f.table.Begin(f.ctx))
	f.add(txn, []string{"1", "2", "+I"})
	check(txn.Commit(f.ctx))
	f.editSchema("t", func(file, options map[string]any) { file["primaryKeys"], options["bucket"] = []string{"id"}, "-1" })
	f.reopen()
	f.refusesWrites("cross-partition")
	_, err := f.table.Get(f.ctx, 1)
	wantRefusal(t, "Get", err, "cross-partition")
}

func TestForeignFeaturesThatStopExpiry(t *testing.T) {
	for _, c := range []struct{ named, options, path string }{
		{"branches", "", "branch/branch-test/schema/schema-0"},
		{"long-lived changelogs", "", "changelog/changelog-1"},
		{"changelog.time-retained", "changelog.time-retained=7d", ""},
		{"changelog.num-retained.max", "changelog.num-retained.max=100", ""},
	} {
		f := edited(t, c.options+" snapshot.num-retained.max=1", nil)
		if c.path != "" {
			path := filepath.Join(f.location, "default.db", "t", c.path)
			check(os.MkdirAll(filepath.Dir(path), 0o700))
			check(os.WriteFile(path, []byte("{}"), 0o600))
		}
		f.table = must(f.warehouse.Table(f.ctx, "t"))
		_, err := admin.Expire(f.ctx, f.table, admin.ExpireOptions{})
		wantRefusal(t, "Expire", err, c.named)
		_, err = admin.Expire(f.ctx, f.table, admin.ExpireOptions{Keep: 10, Orphans: true})
		wantRefusal(t, "deleting orphans", err, c.named)
		f.equal("the first snapshot", f.scan(tablestore.AtSnapshot(1)), [][]string{{"1", "2", "3"}})
	}
}

func TestForeignReadersLimitWidening(t *testing.T) {
	f := newFixture(t, "id INT, t ARRAY<TIME(0)>, c CHAR(3), b ROW<b BINARY(3)>, m MAP<INT, INT>", schema.Definition{PrimaryKey: []string{"id"}})
	for column, to := range map[string]string{"t": "ARRAY<TIME(3)>", "c": "CHAR(5)", "b": "ROW<b BINARY(5)>", "m": "MAP<BIGINT, INT>"} {
		err := f.table.Alter(f.ctx, schema.WidenColumn(column, must(schema.ParseType(to))))
		if !errors.Is(err, tablestore.ErrInvalid) || !strings.Contains(err.Error(), "Paimon") {
			t.Errorf("widening to %s: got %v, want a refusal for Paimon's sake", to, err)
		}
	}
}
