package tablestore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// The examples panic on errors: check(err) does, and so does must(value, err),
// which otherwise returns the value.

type Order struct {
	ID       int64
	Customer string
	Total    string `tablestore:",DECIMAL(10, 2)"`
}

// openOrders returns a table of three orders.
func openOrders(ctx context.Context) (*tablestore.Warehouse, *tablestore.Table) {
	wh := must(tablestore.Open(ctx, "mem://"))
	table := must(wh.CreateTable(ctx, "orders", schema.Definition{
		Columns:    must(tablestore.ColumnsOf[Order]()),
		PrimaryKey: []string{"id"},
	}))
	w := must(table.Writer(ctx))
	orders := must(tablestore.Typed[Order](table))
	check(orders.Upsert(ctx, w, Order{1, "Ada", "120.50"}, Order{2, "Bo", "15.00"}, Order{3, "Cy", "300.00"}))
	check(w.Close(ctx))
	return wh, table
}

// Create a table from a struct, write to it and read it.
func Example() {
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "mem://"))
	defer func() { check(wh.Close()) }()

	table := must(wh.CreateTable(ctx, "orders", schema.Definition{
		Columns:    must(tablestore.ColumnsOf[Order]()),
		PrimaryKey: []string{"id"},
	}))
	orders := must(tablestore.Typed[Order](table))

	w := must(table.Writer(ctx))
	check(orders.Upsert(ctx, w, Order{1, "Ada", "120.50"}, Order{2, "Bo", "15.00"}))
	check(orders.Delete(ctx, w, Order{ID: 2}))

	fmt.Println(must(orders.Get(ctx, 1)))
	_, err := orders.Get(ctx, 2)
	fmt.Println(errors.Is(err, tablestore.ErrNotFound))
	// Output:
	// {1 Ada 120.50}
	// true
}

// A struct with some of the columns reads only those.
func ExampleTyped() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	type Buyer struct {
		Name string `tablestore:"customer"`
	}
	buyers := must(tablestore.Typed[Buyer](table))
	for buyer, err := range buyers.Scan(ctx, tablestore.Where("total > ?", 100), tablestore.Sorted()) {
		check(err)
		fmt.Println(buyer.Name)
	}
	// Output:
	// Ada
	// Cy
}

func ExampleWriter_Write() {
	ctx := context.Background()
	wh := must(tablestore.Open(ctx, "mem://"))
	defer func() { check(wh.Close()) }()
	table := must(wh.CreateTable(ctx, "users", schema.Definition{
		Columns:    must(schema.ParseColumns("id BIGINT, name STRING")),
		PrimaryKey: []string{"id"},
	}))

	b := array.NewRecordBuilder(memory.DefaultAllocator, table.Schema().Arrow())
	defer b.Release()
	b.Field(0).(*array.Int64Builder).AppendValues([]int64{1, 2, 1}, nil)
	b.Field(1).(*array.StringBuilder).AppendValues([]string{"Ada", "Bo", "Ada L."}, nil)
	batch := b.NewRecordBatch()
	defer batch.Release()

	w := must(table.Writer(ctx))
	must(w.Write(ctx, batch))
	fmt.Println(must(table.Count(ctx)), must(table.Get(ctx, 1)).Value("name"))
	// Output: 2 Ada L.
}

func ExampleTable_Scan() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	rows := must(table.Scan(ctx, tablestore.Columns("customer"), tablestore.Where("total > ?", 100), tablestore.Sorted()))
	defer rows.Release()
	for rows.Next() {
		customers := rows.RecordBatch().Column(0).(*array.String)
		for i := range customers.Len() {
			fmt.Println(customers.Value(i))
		}
	}
	check(rows.Err())
	// Output:
	// Ada
	// Cy
}

func ExampleTable_Get() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	row := must(table.Get(ctx, 3))
	fmt.Println(row.Value("customer"), row.Value("total"))
	// Output: Cy 300.00
}

func ExampleTable_Lookup() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	key := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	keys, _, err := array.RecordFromJSON(memory.DefaultAllocator, key, strings.NewReader(`[{"id": 3}, {"id": 9}, {"id": 1}]`))
	check(err)
	defer keys.Release()

	rows, found, err := table.Lookup(ctx, keys)
	check(err)
	defer rows.Release()
	fmt.Println(found, rows.Column(1))
	// Output: [true false true] ["Cy" (null) "Ada"]
}

// A consumer's second run gets only what changed since its first.
func ExampleConsumer() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()
	orders := must(tablestore.Typed[Order](table))

	bill := func() {
		for change, err := range orders.Stream(ctx, tablestore.Consumer("billing"),
			tablestore.Where("customer = 'Ada'"), tablestore.BeforeImages(), tablestore.UntilCaughtUp()) {
			check(err)
			fmt.Println(change.Kind, change.Row)
		}
	}
	bill()
	check(orders.Upsert(ctx, must(table.Writer(ctx)), Order{1, "Ada", "99.00"}))
	bill()
	// Output:
	// +I {1 Ada 120.50}
	// -U {1 Ada 120.50}
	// +U {1 Ada 99.00}
}

func ExampleTable_Begin() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()
	orders := must(tablestore.Typed[Order](table))

	txn := must(table.Begin(ctx))
	defer txn.Abort()
	check(orders.Delete(ctx, txn, Order{ID: 1}, Order{ID: 2}))
	check(orders.Upsert(ctx, txn, Order{4, "Di", "8.25"}))
	fmt.Println(must(table.Count(ctx))) // still the old rows
	check(txn.Commit(ctx))

	fmt.Println(must(table.Count(ctx)))
	// Output:
	// 3
	// 2
}

// Rewrite a table from its own rows. What the Writer adds meanwhile survives.
func ExampleTable_Overwrite() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()
	orders := must(tablestore.Typed[Order](table))
	w := must(table.Writer(ctx))

	txn := must(table.Overwrite(ctx))
	defer txn.Abort()
	check(orders.Upsert(ctx, w, Order{4, "Di", "8.25"})) // logged meanwhile, so it survives
	var kept []Order
	for order, err := range orders.ScanTxn(ctx, txn, tablestore.Where("total > 100")) {
		check(err)
		order.Customer = strings.ToUpper(order.Customer)
		kept = append(kept, order)
	}
	check(orders.Upsert(ctx, txn, kept...))
	check(txn.Commit(ctx))

	for order, err := range orders.Scan(ctx, tablestore.Sorted()) {
		check(err)
		fmt.Println(order)
	}
	// Output:
	// {1 ADA 120.50}
	// {3 CY 300.00}
	// {4 Di 8.25}
}

// A batch that is sent twice is applied once.
func ExampleAdvance() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()
	orders := must(tablestore.Typed[Order](table))
	w := must(table.Writer(ctx))

	from := must(table.SourcePosition(ctx, "shop"))
	changes := []tablestore.Change[Order]{
		{Kind: schema.Insert, Row: Order{4, "Di", "8.25"}},
		{Kind: schema.Delete, Row: Order{ID: 2}},
	}
	must(orders.Apply(ctx, w, changes, tablestore.Advance("shop", from, "offset-2")))

	_, err := orders.Apply(ctx, w, changes, tablestore.Advance("shop", from, "offset-2"))
	fmt.Println(errors.Is(err, tablestore.ErrConflict), must(table.SourcePosition(ctx, "shop")))
	// Output: true offset-2
}

// Columns are known by id, so stored rows follow a rename and nothing is rewritten.
func ExampleTable_Alter() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	check(table.Alter(ctx,
		schema.RenameColumn("customer", "buyer"),
		schema.AddColumn("refunds", schema.Type{Kind: schema.BigInt}),
		schema.SetOption("snapshot.time-retained", "7d")))

	row := must(table.Get(ctx, 1))
	fmt.Println(row.Value("buyer"), row.Value("refunds"))
	// Output: Ada <nil>
}

// Read the past, and go back to it.
func ExampleTable_Rollback() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	must(table.CreateTag(ctx, "before", tablestore.Point{}))
	must(table.Delete(ctx, "total > ?", 100))
	before := tablestore.AtTag("before") // or AtSnapshot, AtTime
	fmt.Println(must(table.Count(ctx)), "now,", must(table.Count(ctx, before)), "before")
	check(table.Rollback(ctx, before))

	fmt.Println(must(table.Count(ctx)), "again")
	// Output:
	// 1 now, 3 before
	// 3 again
}

// Follow a table as Arrow batches, whose last column is each row's kind.
func ExampleTable_Stream() {
	ctx := context.Background()
	wh, table := openOrders(ctx)
	defer func() { check(wh.Close()) }()

	for changes, err := range table.Stream(ctx, tablestore.Columns("customer"), tablestore.UntilCaughtUp()) {
		check(err)
		customers, kinds := changes.Batch.Column(0).(*array.String), changes.Batch.Column(1).(*array.Int8)
		for i := range customers.Len() {
			fmt.Println(schema.RowKind(kinds.Value(i)), customers.Value(i))
		}
	}
	// Output:
	// +I Ada
	// +I Bo
	// +I Cy
}
