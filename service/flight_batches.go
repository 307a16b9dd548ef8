package service

import (
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/arrowcheck"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// batchSender sends batches that have the schema of the first.
type batchSender struct {
	stream flight.DataStreamWriter
	schema *arrow.Schema
	out    *flight.Writer
}

func (b *batchSender) send(batch arrow.RecordBatch, metadata []byte) error {
	if b.out == nil {
		b.schema, b.out = batch.Schema(), flight.NewRecordWriter(b.stream, ipc.WithSchema(batch.Schema()))
	} else if !b.schema.Equal(batch.Schema()) {
		return errColumnsChanged
	}
	return b.out.WriteWithAppMetadata(batch, metadata)
}

// rewound is a stream with its first message put back. It keeps the stream's
// own error, to tell that from a malformed message.
type rewound struct {
	first  *flight.FlightData
	stream flight.DataStreamReader
	err    error
}

func (r *rewound) Recv() (data *flight.FlightData, err error) {
	if data, r.first = r.first, nil; data == nil {
		data, r.err = r.stream.Recv()
	}
	return data, r.err
}

// explain returns why reading ended: nil at the client's own end.
func (r *rewound) explain(err error) error {
	if errors.Is(r.err, io.EOF) && (err == nil || errors.Is(err, io.EOF)) {
		return nil
	}
	if r.err != nil && !errors.Is(r.err, io.EOF) {
		return r.err
	}
	return errs.Newf(errs.Invalid, "the Arrow stream is malformed: %w", err)
}

// receiveBatches visits a client's batches, each checked and borrowed, until it ends its side.
func (s *Server) receiveBatches(first *flight.FlightData, stream flight.DataStreamReader, visit func(batch arrow.RecordBatch, metadata []byte) error) error {
	limit := s.options.MaxRequestBytes
	source, unpacked := &rewound{first: first, stream: stream}, &boundedAllocator{Allocator: memory.NewGoAllocator(), limit: limit}
	in, err := flight.NewRecordReader(source, ipc.WithAllocator(unpacked))
	if err != nil {
		return source.explain(err)
	}
	defer in.Release()
	for ; in.Next(); unpacked.used = 0 {
		batch := in.RecordBatch()
		if batch.NumRows() > limit { // null and run-length columns take no bytes
			return errs.Newf(errs.Invalid, "a batch of %d rows is over the limit of %d: split it", batch.NumRows(), limit)
		}
		if err := columns.Validate(batch); err != nil {
			return errs.Newf(errs.Invalid, "the Arrow batch is malformed: %w", err)
		}
		if spelled := min(limit, math.MaxInt32) * limits.RequestExpansion; !arrowcheck.Fits(batch, 0, batch.NumRows(), spelled) {
			return errs.Newf(errs.Invalid, "a batch's dictionaries, runs or views unpack to over the limit of %d bytes: split it", spelled)
		}
		if err := visit(batch, in.LatestAppMetadata()); err != nil {
			return err
		}
	}
	return source.explain(in.Err())
}

// checkMessage stands before Arrow's reader, which a count in a message's
// metadata can make allocate more than the machine has.
func (s *Server) checkMessage(message any) error {
	if data, ok := message.(*flight.FlightData); ok && len(data.DataHeader) > 0 {
		if err := arrowcheck.Message(data.DataHeader, data.DataBody, s.options.MaxRequestBytes); err != nil {
			return errs.Newf(errs.Invalid, "the Arrow stream is malformed or too large: %w", err)
		}
	}
	return nil
}

// boundedAllocator holds a compressed batch to the limit on requests. An
// allocator can only refuse by a panic, which Arrow's reader makes an error.
type boundedAllocator struct {
	memory.Allocator
	used, limit int64
}

func (b *boundedAllocator) charge(size int) {
	if int64(size) > b.limit-b.used {
		panic(errs.Newf(errs.Invalid, "a batch unpacks to over the limit of %d bytes: split it", b.limit))
	}
	b.used += int64(size)
}

func (b *boundedAllocator) Allocate(size int) []byte {
	b.charge(size)
	return b.Allocator.Allocate(size)
}

func (b *boundedAllocator) Reallocate(size int, old []byte) []byte {
	b.charge(size - len(old))
	return b.Allocator.Reallocate(size, old)
}
