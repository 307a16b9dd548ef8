package tablestore_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/schema"
)

// pathsBelow lists every file and directory, relative to dir.
func pathsBelow(dir string) (paths []string) {
	check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, filepath.ToSlash(must(filepath.Rel(dir, path))))
		return err
	}))
	return paths
}

func TestNamesThatWouldEscapeAreRefused(t *testing.T) {
	top := t.TempDir()
	f := newFixtureAt(t, filepath.Join(top, "a", "wh"), "id INT", schema.Definition{PrimaryKey: []string{"id"}})
	w := must(f.table.Writer(f.ctx))
	position := f.write(w, []string{"1", "+I"})
	check(w.Close(f.ctx))
	must(f.table.CreateTag(f.ctx, "good", tablestore.Point{}))
	definition := schema.Definition{Columns: f.table.Schema().Fields, PrimaryKey: []string{"id"}}
	before := pathsBelow(top)
	for _, name := range testutil.EscapingNames {
		refused := func(what string, err error) {
			if !errors.Is(err, tablestore.ErrInvalid) {
				t.Errorf("%s %q: got %v", what, name, err)
			}
		}
		for _, table := range []string{name, name + ".t", "default." + name} {
			_, err := f.warehouse.CreateTable(f.ctx, table, definition)
			refused("create table", err)
			_, err = f.warehouse.Table(f.ctx, table)
			refused("open table", err)
			_, err = admin.Recover(f.ctx, f.warehouse, table, admin.RecoverOptions{})
			refused("recover table", err)
			refused("drop table", f.warehouse.DropTable(f.ctx, table))
		}
		refused("create database", f.warehouse.CreateDatabase(f.ctx, name))
		refused("drop database", f.warehouse.DropDatabase(f.ctx, name))
		_, err := f.table.CreateTag(f.ctx, name, tablestore.Point{})
		refused("create tag", err)
		refused("delete tag", f.table.DeleteTag(f.ctx, name))
		refused("save consumer", admin.SaveConsumer(f.ctx, f.table, name, position))
		refused("delete consumer", admin.DeleteConsumer(f.ctx, f.table, name))
	}
	if after := pathsBelow(top); !slices.Equal(after, before) {
		t.Errorf("the files are now %q, not %q", after, before)
	}
}

func TestEachPartitionIsOneDirectoryOfTheTable(t *testing.T) {
	top := t.TempDir()
	f := newFixtureAt(t, filepath.Join(top, "wh"), "`../p` STRING, id INT", schema.Definition{
		PrimaryKey: []string{"../p", "id"}, PartitionBy: []string{"../p"}, Options: map[string]string{"partition.default-name": "../../../outside"},
	})
	var rows [][]string
	txn := must(f.table.Begin(f.ctx))
	for i, text := range append(slices.Clone(testutil.EscapingNames), " ", "%2F", "/", "NUL", testutil.AwkwardText) {
		rows = append(rows, []string{strings.ToValidUTF8(text, "?"), strconv.Itoa(i)})
		f.add(txn, append(rows[i], "+I"))
	}
	check(txn.Commit(f.ctx))
	f.reopen()
	f.equalSets("rows", f.scan(), rows)
	var files int
	for _, path := range pathsBelow(top) {
		if placed, _ := filepath.Match("wh/default.db/t/..%2Fp=*/bucket-0/*.parquet", path); placed {
			files++
		} else if strings.HasSuffix(path, ".parquet") {
			t.Errorf("a data file is at %s", path)
		}
	}
	if files != len(rows) {
		t.Errorf("%d files for %d partitions", files, len(rows))
	}
}
