package csv_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/schema"
)

func Example() {
	const file = "id;price;sold\n1;0,25;25.12.2024\n"
	columns := must(csv.Infer(strings.NewReader(file), csv.Options{}, "sales.csv"))
	fmt.Println(columns)

	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	reader := must(csv.NewReader(strings.NewReader(file), table, csv.Options{}, format.Options{Name: "sales.csv"}))
	defer func() { check(reader.Close()) }()
	batch := must(reader.Read())
	defer batch.Release()
	check(csv.NewWriter(os.Stdout, batch.Schema(), csv.Options{}).Write(batch))
	// Output:
	// [id BIGINT price DOUBLE sold DATE]
	// id,price,sold,_op
	// 1,0.25,2024-12-25,+I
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
