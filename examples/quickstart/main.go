// Command quickstart is the README's example: it creates a table from a struct,
// writes to it, looks up a key and streams its rows.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

func main() {
	ctx := context.Background()

	type Order struct{ ID, Cents int64 }
	wh := must(tablestore.Open(ctx, "mem://")) // or a directory, or s3://bucket/prefix
	columns := must(tablestore.ColumnsOf[Order]())
	table := must(wh.CreateTable(ctx, "orders", schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	orders, w := must(tablestore.Typed[Order](table)), must(table.Writer(ctx))
	check(orders.Upsert(ctx, w, Order{1, 950}, Order{2, 1200})) // durable and visible on return
	fmt.Println(must(orders.Get(ctx, 2)))                       // {2 1200}
	for change, err := range orders.Stream(ctx, tablestore.UntilCaughtUp()) {
		fmt.Println(must(change, err).Row) // each row; without the option, then each change
	}
	check(wh.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
