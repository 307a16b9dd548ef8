package service

import (
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
)

// rewoundPut hands Flight SQL a stream whose first message has been looked at.
type rewoundPut struct {
	flight.FlightService_DoPutServer
	source *rewound
}

func (r rewoundPut) Recv() (*flight.FlightData, error) { return r.source.Recv() }

func (f *flightService) DoPut(stream flight.FlightService_DoPutServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	if !isOurs(first.FlightDescriptor) {
		return f.FlightServer.DoPut(rewoundPut{stream, &rewound{first: first, stream: stream}})
	}
	to, err := targetOf(first.FlightDescriptor)
	if err != nil {
		return err
	}
	if err := f.server.checkWritable(); err != nil {
		return err
	}
	if to.Stream {
		return f.putLogged(to.Table, first, stream)
	}
	return f.putTransaction(to.Table, first, stream)
}

func (f *flightService) putLogged(table string, first *flight.FlightData, stream flight.FlightService_DoPutServer) error {
	ctx, release := f.server.openEndedIfRoom(stream.Context())
	defer release()
	var acked int64
	return f.server.receiveBatches(first, stream, func(batch arrow.RecordBatch, metadata []byte) error {
		options, err := advancesIn(metadata)
		if err != nil {
			return err
		}
		position, err := f.server.write(ctx, table, batch, options...)
		if err != nil {
			return err
		}
		acked += batch.NumRows()
		return sendReceipt(stream, receipt{Acked: &acked, Position: position})
	})
}

// putTransaction commits when the client ends its side, and aborts on any other end.
func (f *flightService) putTransaction(name string, first *flight.FlightData, stream flight.FlightService_DoPutServer) error {
	ctx := stream.Context()
	if err := f.server.checkMemory(); err != nil {
		return err
	}
	table, err := f.server.table(ctx, name)
	if err != nil {
		return err
	}
	txn, err := table.Begin(ctx)
	if err != nil {
		return err
	}
	defer txn.Abort()
	var rows int64
	var options []tablestore.WriteOption
	err = f.server.receiveBatches(first, stream, func(batch arrow.RecordBatch, metadata []byte) (err error) {
		if len(metadata) > 0 {
			if options != nil {
				return errs.Newf(errs.Invalid, "only one batch of a transaction may advance sources")
			}
			if options, err = advancesIn(metadata); err != nil {
				return err
			}
		}
		if batch.NumRows() == 0 && batch.NumCols() == 0 { // it only brings advances
			return nil
		}
		rows += batch.NumRows()
		return txn.Write(ctx, batch)
	})
	if err != nil {
		return err
	}
	if err := txn.Commit(ctx, options...); err != nil {
		return err
	}
	f.server.counters.rowsWritten.Add(rows)
	return sendReceipt(stream, receipt{Acked: &rows})
}

func advancesIn(metadata []byte) (options []tablestore.WriteOption, err error) {
	if len(metadata) == 0 {
		return nil, nil
	}
	var advances []Advance
	err = decodeRequest(metadata, &advances)
	for _, a := range advances {
		options = append(options, tablestore.Advance(a.Source, a.From, a.To))
	}
	return options, err
}

func sendReceipt(stream flight.FlightService_DoPutServer, r receipt) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: data})
}
