package cdc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/schema"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func eventsAfter(position string) io.Reader {
	events := map[string]string{"": `
		{"op": "c", "after": {"id": 1, "status": "new", "notes": "a long text"}}
		{"op": "u", "after": {"id": 1, "status": "paid", "notes": "__debezium_unavailable_value"}}`}
	return strings.NewReader(events[position])
}

func ExampleTarget() {
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "mem://"))
	defer func() { check(wh.Close()) }()
	table := must(wh.CreateTable(ctx, "orders", schema.Definition{
		Columns: must(schema.ParseColumns("id INT, status STRING, notes STRING")), PrimaryKey: []string{"id"},
	}))

	target := must(cdc.OpenTarget(ctx, table, cdc.TargetOptions{Source: "shop", Logged: true}))
	defer func() { check(target.Close(ctx)) }()

	reader := must(debezium.NewReader(eventsAfter(target.Position()), target.Schema(), debezium.Options{}, format.Options{
		Truncate: func() error { return target.Truncate(ctx) },
		Evolve:   func(columns []schema.Field) (*schema.Schema, error) { return target.Evolve(ctx, columns) },
	}))
	defer func() { check(reader.Close()) }()
	for batch, err := reader.Read(); !errors.Is(err, io.EOF); batch, err = reader.Read() {
		check(err)
		check(target.Write(ctx, batch))
		batch.Release()
	}
	check(target.Commit(ctx, "offset-2"))

	row := must(table.Get(ctx, 1))
	fmt.Println(row.Value("status"), row.Value("notes"), target.Position())
	// Output: paid a long text offset-2
}
