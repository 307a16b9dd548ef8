package debezium_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	columns := must(schema.ParseColumns("id INT, born DATE"))
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	events := strings.NewReader(`
{"op": "c", "after": {"id": 1, "born": 365}}
{"op": "d", "before": {"id": 2}}`)

	reader := must(debezium.NewReader(events, table, debezium.Options{Dialect: "debezium"}, format.Options{}))
	defer func() { check(reader.Close()) }()
	batch := must(reader.Read())
	defer batch.Release()
	check(jsonl.NewWriter(os.Stdout, batch.Schema()).Write(batch))
	// Output:
	// {"id":1,"born":"1971-01-01","_op":"+I"}
	// {"id":2,"born":null,"_op":"-D"}
}

func ExampleCodec() {
	columns := must(schema.ParseColumns("id INT, name STRING"))
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	rows := must(jsonl.NewReader(strings.NewReader(`{"id": 1, "name": "Ada", "_op": "-D"}`), table, format.Options{}))
	defer func() { check(rows.Close()) }()
	changes := must(rows.Read())
	defer changes.Release()

	encoder := must(debezium.Codec(debezium.Options{Tombstones: true}).NewEncoder(changes.Schema(), table.PrimaryKey))
	check(encoder.Encode(context.Background(), changes, func(m format.Message) error {
		fmt.Printf("key %s, value %s\n", m.Key, cmp.Or(string(m.Value), "none"))
		return nil
	}))
	// Output:
	// key {"id":1}, value {"before":{"id":1,"name":"Ada"},"after":null,"op":"d"}
	// key {"id":1}, value none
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
