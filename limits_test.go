package tablestore_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

func TestPartitionsAreCountedOverAWholeTransaction(t *testing.T) {
	f := newFixture(t, "p INT, id INT", schema.Definition{PrimaryKey: []string{"p", "id"}, PartitionBy: []string{"p"}})
	rows := make([][]string, limits.PartitionsPerWrite+1)
	for p := range rows {
		rows[p] = []string{strconv.Itoa(p), "1", "+I"}
	}
	txn := must(f.table.Begin(f.ctx))
	defer txn.Abort()
	f.add(txn, rows[:10]...)
	f.add(txn, rows[5:limits.PartitionsPerWrite]...)
	oneMore := f.batch(rows[limits.PartitionsPerWrite])
	defer oneMore.Release()
	if err := txn.Write(f.ctx, oneMore); !errors.Is(err, tablestore.ErrInvalid) || !strings.Contains(err.Error(), "at most 100000 partitions") {
		t.Fatalf("got %v", err)
	}
	f.add(txn, rows[0])
}
