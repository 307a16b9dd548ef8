//go:build cgo

package sql_test

import (
	"context"
	"fmt"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/sql"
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

// Create a table, write to it and query it.
func Example() {
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "mem://"))
	defer func() { check(wh.Close()) }()

	session := must(sql.Open(ctx, wh, sql.Options{}))
	defer func() { check(session.Close()) }()

	must(session.Execute(ctx, "CREATE TABLE orders (id BIGINT, total DOUBLE, PRIMARY KEY (id) NOT ENFORCED)"))
	must(session.Execute(ctx, "INSERT INTO orders VALUES (1, 9.5), (2, 120.5), (3, 300)"))

	rows := must(session.Execute(ctx, "SELECT sum(total) FROM orders WHERE total > ?", 100)).Rows
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}
	check(rows.Err())
	// Output: [420.5]
}
