package service_test

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
	"github.com/tablestore/tablestore/service"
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

// serve answers Flight on a free port until stop is called.
func serve(ctx context.Context) (address string, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	wh := must(tablestore.Open(ctx, "mem://"))
	server := must(service.New(wh, service.Options{}))
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- server.Serve(ctx, listener, nil) }()
	return listener.Addr().String(), func() {
		cancel()
		check(<-served)
		check(wh.Close())
	}
}

// Write, look up and follow through a server.
func Example() {
	ctx := context.Background()
	address, stop := serve(ctx)
	defer stop()

	client := must(service.Dial(address, service.ClientOptions{})) // such as "127.0.0.1:8815"
	defer func() { check(client.Close()) }()

	orders := must(client.CreateTable(ctx, "orders", schema.Definition{
		Columns: must(schema.ParseColumns("id BIGINT, status STRING")), PrimaryKey: []string{"id"},
	}))
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, orders.Schema.Arrow(), strings.NewReader(`[{"id": 7, "status": "paid"}]`))
	check(err)
	defer batch.Release()

	must(client.Write(ctx, "orders", batch))
	fmt.Println(must(client.Get(ctx, "orders", 7)).Value("status"))
	for changes, err := range client.Stream(ctx, service.Subscription{Table: "orders", Consumer: "billing", Once: true}) {
		check(err)
		fmt.Println(changes.Batch.Column(0))
	}
	// Output:
	// paid
	// [7]
}
