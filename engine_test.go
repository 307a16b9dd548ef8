package tablestore_test

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

func keyedByID(options map[string]string) schema.Definition {
	return schema.Definition{PrimaryKey: []string{"id"}, Options: options}
}

func (f *fixture) commit(rows ...[]string) {
	txn := must(f.table.Begin(f.ctx))
	f.add(txn, rows...)
	check(txn.Commit(f.ctx))
}

// elsewhere opens the warehouse again, as another process would.
func (f *fixture) elsewhere() *tablestore.Warehouse {
	other := must(tablestore.Open(f.ctx, f.location))
	f.t.Cleanup(func() { check(other.Close()) })
	return other
}

func TestFullCompactionEndsWhereMarkersAreKept(t *testing.T) {
	f := newFixture(t, "id INT, s INT", keyedByID(map[string]string{"sequence.field": "s"}))
	f.commit([]string{"1", "2", "+I"}, []string{"2", "2", "+I"})
	f.commit([]string{"1", "9", "-D"})
	for range 2 {
		check(admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
	}
	f.commit([]string{"1", "1", "+I"})
	f.equal("scan", f.scan(), [][]string{{"2", "2"}})
}

func TestDropStopsAWriterElsewhere(t *testing.T) {
	f := newFixture(t, "id INT", keyedByID(map[string]string{"tablestore.log": "objects"}))
	w := must(f.table.Writer(f.ctx))
	f.write(w, []string{"1", "+I"})
	other := f.elsewhere()
	check(other.DropTable(f.ctx, "t"))
	if err := other.DropTable(f.ctx, "t"); !errors.Is(err, tablestore.ErrNotFound) {
		t.Errorf("second drop: %v", err)
	}
	definition := keyedByID(nil)
	definition.Columns = must(schema.ParseColumns("id INT"))
	must(other.CreateTable(f.ctx, "t", definition))
	batch := f.batch([]string{"2", "+I"})
	defer batch.Release()
	if _, err := w.Write(f.ctx, batch); !errors.Is(err, tablestore.ErrFenced) {
		t.Errorf("write to a dropped table: %v", err)
	}
}

func TestNilBatchesAreRefused(t *testing.T) {
	f := newFixture(t, "id INT", keyedByID(nil))
	txn := must(f.table.Begin(f.ctx))
	defer txn.Abort()
	_, _, lookup := f.table.Lookup(f.ctx, nil)
	for _, err := range []error{txn.Write(f.ctx, nil), lookup} {
		if !errors.Is(err, tablestore.ErrInvalid) {
			t.Errorf("got %v", err)
		}
	}
}
