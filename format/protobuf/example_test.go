package protobuf_test

import (
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/protobuf"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	user := must(protobuf.Parse(`syntax = "proto3"; message User { int32 id = 1; string name = 2; }`, "User", nil))
	columns := must(user.Columns())
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))

	file := strings.NewReader("\x07" + "\x08\x01" + "\x12\x03Ada") // a length, then two fields
	reader := must(user.NewReader(file, table, format.Options{}))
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
