package schema_test

import (
	"fmt"

	"github.com/tablestore/tablestore/schema"
)

func Example() {
	columns := must(schema.ParseColumns("id INT, amount INT"))
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))

	next := must(table.Apply(
		schema.RenameColumn("amount", "cents"),
		schema.WidenColumn("cents", schema.Type{Kind: schema.BigInt}),
		schema.AddColumn("tags", must(schema.ParseType("ARRAY<STRING>"))),
	))
	for _, column := range next.Fields {
		fmt.Println(column.ID, column)
	}
	// Output:
	// 0 id INT NOT NULL
	// 1 cents BIGINT
	// 2 tags ARRAY<STRING>
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
