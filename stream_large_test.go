package tablestore_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/schema"
)

func TestLargeBeforeImagesComeInPieces(t *testing.T) {
	f := newFixtureAt(t, "mem://", "id INT, doc STRING", schema.Definition{PrimaryKey: []string{"id"}})
	w := must(f.table.Writer(f.ctx))
	var large, small [][]string
	for id := range 20 {
		large = append(large, []string{strconv.Itoa(id), strings.Repeat("x", 1<<20), "+I"})
		small = append(small, []string{strconv.Itoa(id), "x", "+I"})
	}
	start := f.write(w, large...)
	f.write(w, small...)
	check(w.Close(f.ctx))
	var rows, batches int64
	for changes, err := range f.table.Stream(f.ctx, tablestore.FromPosition(start), tablestore.BeforeImages(), tablestore.Where("doc >= 'x'"), tablestore.UntilCaughtUp()) {
		check(err)
		if kinds := columns.Kinds(changes.Batch); len(kinds) > 0 {
			if rows, batches = rows+int64(len(kinds)), batches+1; schema.RowKind(kinds[len(kinds)-1]) != schema.UpdateAfter {
				t.Errorf("a batch ends within an update: %v", kinds)
			}
		}
	}
	if rows != 40 || batches != 2 {
		t.Errorf("%d rows in %d batches, want 40 in 2", rows, batches)
	}
}
