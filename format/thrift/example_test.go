package thrift_test

import (
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/thrift"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	user := must(thrift.Parse(`struct User { 1: i32 id, 2: string name }`, "User", thrift.Compact))
	columns := must(user.Columns())
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))

	file := strings.NewReader("\x15\x02" + "\x18\x03Ada" + "\x00") // two fields, then the struct's end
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
