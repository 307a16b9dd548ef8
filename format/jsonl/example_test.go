package jsonl_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	const file = `{"id": 1, "tags": ["new"]}
{"id": 2, "_op": "-D"}`
	columns := must(jsonl.Infer(strings.NewReader(file), "items.jsonl"))
	fmt.Println(columns)

	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	reader := must(jsonl.NewReader(strings.NewReader(file), table, format.Options{Name: "items.jsonl"}))
	defer func() { check(reader.Close()) }()
	batch := must(reader.Read())
	defer batch.Release()
	check(jsonl.NewWriter(os.Stdout, batch.Schema()).Write(batch))
	// Output:
	// [id BIGINT tags ARRAY<STRING>]
	// {"id":1,"tags":["new"],"_op":"+I"}
	// {"id":2,"tags":null,"_op":"-D"}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
