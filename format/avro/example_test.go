package avro_test

import (
	"bytes"
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/avro"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	columns := must(schema.ParseColumns("id INT, name STRING"))
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	rows := must(jsonl.NewReader(strings.NewReader(`{"id": 1, "name": "Ada"}`), table, format.Options{}))
	defer func() { check(rows.Close()) }()
	changes := must(rows.Read())
	defer changes.Release()

	var file bytes.Buffer
	user := must(avro.FromColumns("User", table.Fields))
	writer := must(user.NewContainerWriter(&file, changes.Schema(), "zstandard"))
	check(writer.Write(changes))
	check(writer.Close())

	reader := must(avro.NewContainerReader(&file, table, format.Options{}))
	defer func() { check(reader.Close()) }()
	batch := must(reader.Read())
	defer batch.Release()
	check(jsonl.NewWriter(os.Stdout, batch.Schema()).Write(batch))
	// Output: {"id":1,"name":"Ada","_op":"+I"}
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
