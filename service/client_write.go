package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
)

// Write applies a batch atomically through the table's log. On return the rows
// are durable and visible, and the result is the position just after them. If
// the answer is lost, the error matches tablestore.ErrUnclear; with an
// [Advance], a retry is then safe.
func (c *Client) Write(ctx context.Context, table string, batch arrow.RecordBatch, advances ...Advance) (tablestore.Position, error) {
	p, err := c.startPut(ctx, target{Table: table, Stream: true})
	if err != nil {
		return "", err
	}
	defer p.cancel()
	if err := unlessEnded(p.send(batch, advances)); err != nil {
		return "", fromStatus(err)
	}
	return p.finish()
}

// Txn is a write of any size that becomes visible all at once, or not at all.
// It is for one goroutine, and must end with Commit or Abort.
type Txn struct {
	put     *put
	failure error
}

// Begin starts a transaction, which lasts no longer than ctx.
func (c *Client) Begin(ctx context.Context, table string) (*Txn, error) {
	p, err := c.startPut(ctx, target{Table: table})
	if err != nil {
		return nil, err
	}
	return &Txn{put: p}, nil
}

// Write adds a batch with the schema of the first. A batch that is refused, or
// the end of ctx, fails the transaction, at the latest in Commit.
func (x *Txn) Write(ctx context.Context, batch arrow.RecordBatch) error {
	return x.send(ctx, batch, nil)
}

func (x *Txn) send(ctx context.Context, batch arrow.RecordBatch, advances []Advance) error {
	if x.failure != nil {
		return x.failure
	}
	defer context.AfterFunc(ctx, x.put.cancel)()
	err := x.put.send(batch, advances)
	if errors.Is(err, io.EOF) {
		_, err = x.put.stream.Recv()
	}
	if x.failure = cmp.Or(ctx.Err(), fromStatus(err)); x.failure != nil {
		x.put.cancel()
	}
	return x.failure
}

// Commit makes the rows durable and visible, together with the advances, and
// ends the transaction whatever it returns.
func (x *Txn) Commit(ctx context.Context, advances ...Advance) error {
	defer x.Abort()
	if err := cmp.Or(x.failure, ctx.Err()); err != nil {
		return err
	}
	if len(advances) > 0 { // they travel as the metadata of a batch
		empty := x.put.emptyBatch()
		defer empty.Release()
		if err := x.send(ctx, empty, advances); err != nil {
			return err
		}
	}
	defer context.AfterFunc(ctx, x.put.cancel)()
	_, err := x.put.finish()
	return err
}

// Abort discards the transaction. After Commit it does nothing, so defer it.
func (x *Txn) Abort() {
	x.put.cancel()
	x.failure = errs.Newf(errs.Closed, "the transaction has ended")
}

// put is the client's side of one DoPut.
type put struct {
	stream flight.FlightService_DoPutClient
	out    batchSender
	cancel context.CancelFunc
}

func (c *Client) startPut(ctx context.Context, to target) (*put, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := c.flight.DoPut(ctx)
	if err == nil {
		err = sendCommand(stream, to)
	}
	if err != nil {
		cancel()
		return nil, fromStatus(err)
	}
	return &put{stream: stream, out: batchSender{stream: stream}, cancel: cancel}, nil
}

func (p *put) send(batch arrow.RecordBatch, advances []Advance) (err error) {
	if batch == nil {
		return errs.Newf(errs.Invalid, "the batch is nil")
	}
	var metadata []byte
	if len(advances) > 0 {
		if metadata, err = json.Marshal(advances); err != nil {
			return err
		}
	}
	if err = p.out.send(batch, metadata); errors.Is(err, errColumnsChanged) {
		return errs.Newf(errs.Invalid, "the batches of a transaction must have one schema")
	}
	return err
}

// emptyBatch has no rows, and the columns of the batches so far, if any.
func (p *put) emptyBatch() arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, cmp.Or(p.out.schema, arrow.NewSchema(nil, nil)))
	defer builder.Release()
	return builder.NewRecordBatch()
}

// finish ends the client's side and waits for the receipt.
func (p *put) finish() (tablestore.Position, error) {
	if err := p.stream.CloseSend(); err != nil {
		return "", fromStatus(err)
	}
	result, err := p.stream.Recv()
	if err = fromStatus(err); errors.Is(err, ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return "", errs.Newf(tablestore.ErrUnclear, "%w; the write may or may not have taken effect", err)
	} else if err != nil {
		return "", err
	}
	_, _ = p.stream.Recv() // lets the call end by itself, which the server would otherwise count as failed
	var r receipt
	err = json.Unmarshal(result.AppMetadata, &r)
	return r.Position, err
}
