package service

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

func TestTokenAndTLS(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	borrowed.Close()
	roots := x509.NewCertPool()
	roots.AddCert(borrowed.Certificate())
	r := start(t, Options{Token: "secret", TLS: &tls.Config{Certificates: borrowed.TLS.Certificates}})
	r.fails(failure(r.client.Tables(r.ctx)), ErrUnavailable, "")
	for _, token := range []string{"", "secre", "secrets"} {
		r.fails(failure(r.dial(ClientOptions{Token: token, TLS: &tls.Config{RootCAs: roots}}).Tables(r.ctx)), ErrDenied, "token")
	}
	r.client = r.dial(ClientOptions{Token: "secret", TLS: &tls.Config{RootCAs: roots}})
	r.put("a", 1)
}

// exposed only claims an address that is not loopback.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }
func (exposed) Close() error   { return nil }

func TestOtherAddressesNeedAToken(t *testing.T) {
	r := start(t, Options{})
	server, err := New(r.warehouse, Options{})
	r.ok(err)
	r.fails(server.Serve(r.ctx, exposed{}, nil), tablestore.ErrInvalid, "token")
	r.fails(server.Serve(r.ctx, nil, exposed{}), tablestore.ErrInvalid, "token")
}

func TestReadOnly(t *testing.T) {
	r := start(t, Options{ReadOnly: true})
	txn, err := r.client.Begin(r.ctx, "t")
	r.ok(err)
	for _, err := range []error{
		txn.Commit(r.ctx), failure(r.client.Write(r.ctx, "t", pairs("a", 1))), failure(r.client.Delete(r.ctx, "t", "id > 0")),
		r.client.DropTable(r.ctx, "t"), r.client.Flush(r.ctx, "t"), failure(r.client.CreateTable(r.ctx, "u", r.definition("id INT"))),
		failure(r.changesOf(Subscription{Table: "t", Consumer: "c"})()),
	} {
		r.fails(err, ErrDenied, "read-only")
	}
	r.equal(r.scanned(Query{}), "")
}

func TestStreamsLeaveRoomForRequests(t *testing.T) {
	r := start(t, Options{MaxRequests: 4})
	for range 3 {
		r.ok(failure(r.changesOf(Subscription{Table: "t"})()))
	}
	r.fails(failure(r.changesOf(Subscription{Table: "t"})()), ErrBusy, "3 open streams")
	r.put("a", 1)
	txn, err := r.client.Begin(r.ctx, "t")
	r.ok(err)
	defer txn.Abort()
	r.until("the transaction is admitted", func() bool { return len(r.server.requests) == 4 })
	r.fails(failure(r.client.Tables(r.ctx)), ErrBusy, "4 requests")
}

func TestStuckClientsAreDropped(t *testing.T) {
	r := start(t, Options{StallTimeout: 500 * time.Millisecond})
	r.ok(failure(r.changesOf(Subscription{Table: "t"})()))
	txn, err := r.client.Begin(r.ctx, "t")
	r.ok(err)
	r.ok(txn.Write(r.ctx, pairs("never", 99)))
	for id := range int64(6) { // more than the subscriber's window, which it does not read
		r.put(strings.Repeat("x", streamWindowBytes), id)
	}
	r.until("both are dropped", func() bool { return len(r.server.requests) == 0 })
	r.fails(txn.Commit(r.ctx), context.DeadlineExceeded, "stalled")
	r.fails(failure(r.client.Get(r.ctx, "t", 99)), ErrNoRow, "")
}

func TestMalformedRequests(t *testing.T) {
	r := start(t, Options{MaxRequestBytes: 64 << 10})
	for ticket, part := range map[string]string{
		`{"table": "t", "colums": []}`: "colums", `{"table"`: "EOF", `{"follow": "t", "from": "then"}`: "then",
		`{"follow": "t", "consumer": "c"}`: "DoExchange", `{"table": "../t"}`: "table name",
	} {
		stream, err := r.client.flight.DoGet(r.ctx, &flight.Ticket{Ticket: []byte(ticket)})
		r.ok(err)
		r.fails(fromStatus(failure(stream.Recv())), tablestore.ErrInvalid, part)
	}
	for part, send := range map[string]func(flight.DataStreamWriter) error{
		"malformed": func(w flight.DataStreamWriter) error { return w.Send(&flight.FlightData{DataHeader: []byte("junk")}) },
		"metadata": func(w flight.DataStreamWriter) error { // a schema that claims two billion fields
			header := flight.SerializeSchema(arrow.NewSchema(slices.Repeat(pairSchema.Fields()[:1], 77), nil), memory.DefaultAllocator)[8:]
			return w.Send(&flight.FlightData{DataHeader: bytes.Replace(header, []byte{77, 0, 0, 0}, []byte{0, 0, 0, 127}, 1)})
		},
		"dictionaries": func(w flight.DataStreamWriter) error {
			words := array.NewDictionaryBuilder(memory.DefaultAllocator, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String})
			for range 100 {
				r.ok(words.AppendValueFromString(strings.Repeat("x", 10<<10)))
			}
			column := words.NewArray()
			s := arrow.NewSchema([]arrow.Field{{Name: "v", Type: column.DataType()}}, nil)
			return flight.NewRecordWriter(w, ipc.WithSchema(s)).Write(array.NewRecordBatch(s, []arrow.Array{column}, 100))
		},
		"unpacks": func(w flight.DataStreamWriter) error {
			return flight.NewRecordWriter(w, ipc.WithSchema(pairSchema), ipc.WithZstd()).Write(pairs(strings.Repeat("x", 1<<20), 1))
		},
	} {
		p, err := r.client.startPut(r.ctx, target{Table: "t"})
		r.ok(err)
		r.ok(send(p.stream))
		r.fails(failure(p.finish()), tablestore.ErrInvalid, part)
	}
	r.equal(r.scanned(Query{}), "")
}

func TestStopDrainsAndFlushes(t *testing.T) {
	r := start(t, Options{})
	r.put("a", 1)
	r.equal(r.got(1), "1,a;") // leaves a stream open
	next := r.changesOf(Subscription{Table: "t", From: "latest"})
	r.ok(failure(next()))
	txn, err := r.client.Begin(r.ctx, "t")
	r.ok(err)
	r.until("the transaction is admitted", func() bool { return len(r.server.requests) == 3 })
	stopped := make(chan error)
	go func() { stopped <- r.stop() }()
	for err = nil; err == nil; {
		_, err = next()
	}
	r.fails(err, ErrUnavailable, "stopping")
	r.ok(errors.Join(txn.Write(r.ctx, pairs("b", 2)), txn.Commit(r.ctx), <-stopped))

	r.serve(r.flightAddress, Options{})
	r.until("the client is back", func() bool { return failure(r.client.Tables(r.ctx)) == nil })
	r.equal(r.got(2), "2,b;")
	r.put("c", 3)
	r.ok(r.stop())
	table := r.openTable("t")
	r.equal(admin.MetricsOf(table).UnflushedRows, int64(0))
	r.ok(failure(table.Writer(r.ctx)))
}

func TestTablesAreFollowed(t *testing.T) {
	r := start(t, Options{})
	writer, err := r.openTable("t").Writer(r.ctx)
	r.ok(err)
	r.fails(failure(r.client.Write(r.ctx, "t", pairs("a", 1))), tablestore.ErrConflict, "")
	r.ok(writer.Close(r.ctx))
	r.put("a", 1)
	r.equal(r.got(1), "1,a;")

	r.ok(r.server.known("default.t").writer.Close(r.ctx)) // it now refuses writes, as after a storage error
	r.fails(failure(r.client.Write(r.ctx, "t", pairs("b", 1))), tablestore.ErrClosed, "")
	r.put("b", 1)

	r.ok(r.client.DropTable(r.ctx, "t"))
	r.fails(failure(r.client.Get(r.ctx, "t", 1)), tablestore.ErrNotFound, "table not found")
	r.ok(failure(r.open().CreateTable(r.ctx, "t", r.definition("v STRING, id BIGINT"))))
	r.put("key", 7)
	r.equal(r.got("key"), "key,7;")
}

func TestUpkeepOfAWriteOnlyTable(t *testing.T) {
	r := start(t, Options{})
	table := r.openTable("t")
	r.ok(table.Alter(r.ctx, schema.SetOption("write-only", "true")))
	for range 8 {
		txn, err := table.Begin(r.ctx)
		r.ok(err)
		r.ok(errors.Join(txn.Write(r.ctx, pairs("a", 1)), txn.Commit(r.ctx)))
	}
	r.until("the server has compacted", func() bool {
		served := r.server.known("default.t")
		return served != nil && admin.MetricsOf(served.Table).Compactions > 0
	})
}

func TestMemoryBudget(t *testing.T) {
	r := start(t, Options{MemoryBytes: 1})
	r.until("work is refused", func() bool {
		_, err := r.client.Write(r.ctx, "t", pairs(strings.Repeat("x", 1<<20), 1))
		return errors.Is(err, ErrBusy)
	})

	const budget = 128 << 20
	r = start(t, Options{MemoryBytes: budget})
	r.ok(r.openTable("t").Alter(r.ctx, schema.SetOption("write-buffer-size", "4gb")))
	for id := range int64(12) {
		r.put(strings.Repeat("x", 4<<20), id)
		if unflushed := admin.MetricsOf(r.server.known("default.t").Table).UnflushedBytes; unflushed > budget/4+5<<20 {
			t.Fatalf("%d bytes are unflushed", unflushed)
		}
	}
}
