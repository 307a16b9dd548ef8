package format_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/schema"
)

// Any format's Reader feeds any format's Writer.
func Example() {
	columns := must(schema.ParseColumns("id INT, price DECIMAL(5, 2)"))
	table := must(schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	input := strings.NewReader("id,price\n1,9.50\n2,free\n3,12\n")
	var rejects strings.Builder

	reader := must(csv.NewReader(input, table, csv.Options{}, format.Options{
		Name: "prices.csv",
		Reject: func(bad *format.Error) error {
			fmt.Fprintf(&rejects, "line %d, column %s\n", bad.Line, bad.Column)
			return nil
		},
	}))
	writer := jsonl.NewWriter(os.Stdout, table.Changes())
	for {
		batch, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		check(writer.Write(batch))
		batch.Release()
	}
	check(errors.Join(reader.Close(), writer.Close()))

	fmt.Print("rejected: ", &rejects)
	// Output:
	// {"id":1,"price":"9.50","_op":"+I"}
	// {"id":3,"price":"12.00","_op":"+I"}
	// rejected: line 3, column price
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
