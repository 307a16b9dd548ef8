// Command shop is the program that try-install.sh builds in a module of its own.
package main

import (
	"context"
	"fmt"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

type Order struct {
	ID     int64
	Status string
}

func main() {
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "warehouse"))
	table := must(wh.CreateTable(ctx, "orders", schema.Definition{
		Columns:    must(tablestore.ColumnsOf[Order]()),
		PrimaryKey: []string{"id"},
	}))
	orders := must(tablestore.Typed[Order](table))

	position := must(orders.Apply(ctx, must(table.Writer(ctx)), []tablestore.Change[Order]{
		{Kind: schema.Insert, Row: Order{1, "new"}},
		{Kind: schema.Insert, Row: Order{2, "new"}},
		{Kind: schema.Insert, Row: Order{3, "new"}},
		{Kind: schema.UpdateAfter, Row: Order{1, "paid"}},
		{Kind: schema.Delete, Row: Order{ID: 2}},
	}))
	for order, err := range orders.Scan(ctx, tablestore.Sorted()) {
		fmt.Println("scan", must(order, err))
	}
	fmt.Println("get", must(orders.Get(ctx, 1)))

	txn := must(table.Overwrite(ctx))
	check(orders.Upsert(ctx, txn, Order{1, "paid"}, Order{4, "new"}))
	check(txn.Commit(ctx))
	for change, err := range orders.Stream(ctx, tablestore.FromPosition(position), tablestore.BeforeImages(), tablestore.UntilCaughtUp()) {
		check(err)
		fmt.Println("follow", change.Row, change.Kind)
	}
	check(wh.Close())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
