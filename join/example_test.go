package join_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/join"
	"github.com/tablestore/tablestore/schema"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// Add each user's name to a batch of clicks.
func Example() {
	type User struct {
		ID   int64
		Name string
	}
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "mem://"))
	defer func() { check(wh.Close()) }()
	users := must(wh.CreateTable(ctx, "users", schema.Definition{
		Columns: must(tablestore.ColumnsOf[User]()), PrimaryKey: []string{"id"},
	}))
	check(must(tablestore.Typed[User](users)).Upsert(ctx, must(users.Writer(ctx)), User{7, "Ada"}))

	columns := arrow.NewSchema([]arrow.Field{{Name: "user_id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	clicks, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, strings.NewReader(`[{"user_id": 7}, {"user_id": 9}]`))
	check(err)
	defer clicks.Release()

	joiner := must(join.New(ctx, users, clicks.Schema(), join.Options{
		On: []join.Pair{{Input: "user_id", Table: "id"}}, Columns: []string{"name"},
	}))
	for joined, err := range joiner.Join(ctx, clicks) {
		check(err)
		fmt.Println(joined.Columns()) // borrowed for this iteration
	}
	// Output: [[7 9] ["Ada" (null)]]
}
