package registry_test

import (
	"context"
	"os"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/registry"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	server := srfake.New() // stands in for Confluent's registry
	defer server.Close()
	server.SeedSchema("users-value", 1, 7, sr.Schema{
		Schema: `{"type": "record", "name": "User", "fields": [{"name": "id", "type": "int"}, {"name": "name", "type": "string"}]}`,
	})

	ctx, topic := context.Background(), registry.Options{Topic: "users"}
	client := must(registry.Open(server.URL()))
	columns := must(client.Table(ctx, topic)).Columns
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))

	decoder := must(must(client.Codec(topic)).NewDecoder(table, format.Options{}))
	messages := []format.Message{{Value: []byte("\x00\x00\x00\x00\x07" + "\x02\x06Ada")}} // schema 7, then a record
	check(decoder.Decode(ctx, messages, jsonl.NewWriter(os.Stdout, table.Changes()).Write))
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
