package service

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/tablestore/tablestore"
)

// Scan reads a table as it is at the time of the call. Check Err when Next
// returns false, and call Release.
func (c *Client) Scan(ctx context.Context, q Query) (array.RecordReader, error) {
	ticket, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	rows := &scannedRows{cancel: cancel}
	stream, err := c.flight.DoGet(ctx, &flight.Ticket{Ticket: ticket})
	if err == nil {
		rows.Reader, err = flight.NewRecordReader(stream)
	}
	if err != nil {
		cancel()
		return nil, fromStatus(err)
	}
	return rows, nil
}

// scannedRows ends the server's scan with its last release.
type scannedRows struct {
	*flight.Reader
	cancel   context.CancelFunc
	retained atomic.Int64
}

func (r *scannedRows) Err() error { return fromStatus(r.Reader.Err()) }

func (r *scannedRows) Retain() { r.retained.Add(1) }

func (r *scannedRows) Release() {
	if r.retained.Add(-1) < 0 {
		r.cancel()
		r.Reader.Release()
	}
}

// Changes is one step of a subscription.
type Changes struct {
	// Batch is as in tablestore.Changes. It is empty for a start without rows,
	// and for a step that changes none.
	Batch arrow.RecordBatch
	// Position is where to resume, or empty within a change of several batches.
	Position tablestore.Position
}

// Stream is tablestore.Table.Stream through the service. It goes on across
// changes of the table's columns. An error is the last item.
func (c *Client) Stream(ctx context.Context, s Subscription) iter.Seq2[Changes, error] {
	return func(yield func(Changes, error) bool) {
		err := errColumnsChanged
		for errors.Is(err, errColumnsChanged) {
			err = fromStatus(c.follow(ctx, &s, yield))
		}
		if err != nil {
			yield(Changes{}, err)
		}
	}
}

// follow runs one Flight stream, and moves the start of s along.
func (c *Client) follow(ctx context.Context, s *Subscription, yield func(Changes, error) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.flight.DoExchange(ctx)
	if err != nil {
		return err
	}
	if err := sendCommand(stream, s); err != nil {
		return err
	}
	in, err := flight.NewRecordReader(stream)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	defer in.Release()
	for in.Next() {
		var r receipt
		if err := json.Unmarshal(in.LatestAppMetadata(), &r); err != nil {
			return err
		}
		if !yield(Changes{in.RecordBatch(), r.Position}, nil) {
			return nil
		}
		if r.Position == "" {
			continue
		}
		if s.From = "position:" + string(r.Position); s.Consumer != "" {
			_ = stream.Send(&flight.FlightData{AppMetadata: in.LatestAppMetadata()}) // the next receive tells why it failed
		}
	}
	return in.Err()
}

// sendCommand opens a stream with its descriptor.
func sendCommand(stream flight.DataStreamWriter, command any) error {
	data, err := json.Marshal(command)
	if err != nil {
		return err
	}
	return unlessEnded(stream.Send(&flight.FlightData{FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: data}}))
}

// unlessEnded drops the error of a send on a stream that has ended, since only a receive tells why.
func unlessEnded(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
