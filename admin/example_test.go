package admin_test

import (
	"context"
	"fmt"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// openCounters returns a table whose one row has been written in three commits.
func openCounters(ctx context.Context) (*tablestore.Warehouse, *tablestore.Table) {
	type Counter struct{ ID, Count int64 }
	wh := must(tablestore.Open(ctx, "mem://"))
	table := must(wh.CreateTable(ctx, "counters", schema.Definition{
		Columns:    must(tablestore.ColumnsOf[Counter]()),
		PrimaryKey: []string{"id"},
	}))
	counters := must(tablestore.Typed[Counter](table))
	for count := range int64(3) {
		txn := must(table.Begin(ctx))
		check(counters.Upsert(ctx, txn, Counter{1, count}))
		check(txn.Commit(ctx))
	}
	return wh, table
}

// Merge a table into one run for each bucket, and delete its history.
func ExampleCompact() {
	ctx := context.Background()
	wh, table := openCounters(ctx)
	defer func() { check(wh.Close()) }()

	check(admin.Compact(ctx, table, admin.CompactOptions{Full: true}))
	removed := must(admin.Expire(ctx, table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration(0))}))
	fmt.Println(removed.Snapshots, "snapshots expired")

	for file, err := range admin.Files(ctx, table, admin.FilesOptions{}) {
		check(err)
		fmt.Println("a file of", file.Rows, "row")
	}
	// Output:
	// 3 snapshots expired
	// a file of 1 row
}

func ExampleMetricsOf() {
	ctx := context.Background()
	wh, table := openCounters(ctx)
	defer func() { check(wh.Close()) }()

	fmt.Println(admin.MetricsOf(table).Transactions)
	// Output: 3
}
