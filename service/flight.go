package service

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// flightService answers the calls that name a table by path or in JSON, and
// leaves the others to Flight SQL.
type flightService struct {
	flight.FlightServer
	server *Server
}

func (f *flightService) ListFlights(_ *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	names, err := f.server.warehouse.Tables(stream.Context())
	if err != nil {
		return err
	}
	for _, name := range names {
		d := &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: strings.SplitN(name, ".", 2)}
		table, err := f.server.table(stream.Context(), name)
		if err != nil {
			continue // dropped meanwhile, or unreadable: it has no rows to offer
		}
		info, err := flightInfo(d, Query{Table: name}, table.Schema().Arrow())
		if err != nil {
			return err
		}
		if err := stream.Send(info); err != nil {
			return err
		}
	}
	return nil
}

func flightInfo(d *flight.FlightDescriptor, q Query, s *arrow.Schema) (*flight.FlightInfo, error) {
	ticket, err := json.Marshal(q)
	return &flight.FlightInfo{
		FlightDescriptor: d, Schema: flight.SerializeSchema(s, memory.DefaultAllocator),
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}}, TotalRecords: -1, TotalBytes: -1,
	}, err
}

func (f *flightService) GetFlightInfo(ctx context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	if !isOurs(d) {
		return f.FlightServer.GetFlightInfo(ctx, d)
	}
	q := Query{Table: strings.Join(d.Path, ".")}
	if isJSON(d.Cmd) {
		if err := decodeRequest(d.Cmd, &q); err != nil {
			return nil, err
		}
	}
	rows, err := f.server.scan(ctx, q)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	return flightInfo(d, q, rows.Schema())
}

func (f *flightService) GetSchema(ctx context.Context, d *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	if !isOurs(d) {
		return f.FlightServer.GetSchema(ctx, d)
	}
	info, err := f.GetFlightInfo(ctx, d)
	return &flight.SchemaResult{Schema: info.GetSchema()}, err
}

func (f *flightService) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	if !isJSON(ticket.Ticket) {
		return f.FlightServer.DoGet(ticket, stream)
	}
	if isSubscription(ticket.Ticket) {
		return f.subscribe(stream.Context(), ticket.Ticket, stream, nil)
	}
	var q Query
	if err := decodeRequest(ticket.Ticket, &q); err != nil {
		return err
	}
	rows, err := f.server.scan(stream.Context(), q)
	if err != nil {
		return err
	}
	defer rows.Release()
	out := flight.NewRecordWriter(stream, ipc.WithSchema(rows.Schema()))
	if err := f.server.sendRows(rows, q.limit(), out.Write); err != nil {
		return err
	}
	return out.Close()
}

func (f *flightService) DoExchange(stream flight.FlightService_DoExchangeServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if isSubscription(first.FlightDescriptor.GetCmd()) {
		return f.subscribe(stream.Context(), first.FlightDescriptor.Cmd, stream, stream)
	}
	to, err := targetOf(first.FlightDescriptor)
	if err != nil {
		return err
	}
	ctx, release := f.server.openEndedIfRoom(stream.Context())
	defer release()
	out := batchSender{stream: stream}
	return f.server.receiveBatches(first, stream, func(keys arrow.RecordBatch, _ []byte) error {
		if keys.NumRows() > limits.LookupKeys {
			return errs.Newf(errs.Invalid, "a batch of %d keys is over the limit of %d: split it", keys.NumRows(), limits.LookupKeys)
		}
		rows, _, err := f.server.lookup(ctx, to.Table, keys)
		if err != nil {
			return err
		}
		defer rows.Release()
		return out.send(rows, nil)
	})
}
