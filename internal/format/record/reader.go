package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Framing is how the records of a file are told apart.
type Framing int

// The framings.
const (
	BackToBack Framing = iota // each record shows where it ends
	Delimited                 // each follows its length, an unsigned varint
)

const readBytes = 1 << 20

// Blocks returns the next run of count whole records, back to back, or io.EOF.
// The data lasts until the next call.
type Blocks func() (data []byte, count int64, err error)

type reader struct {
	*table
	schema       Schema
	framing      Framing
	decode, skip Decode

	input  io.Reader
	buffer []byte
	ended  bool // input has no more

	blocks Blocks
	left   int64 // records in the block

	data     []byte // read, and not yet decoded
	seen     int64
	consumed int64
	err      error
}

// NewReader reads a file of records of s.
func NewReader(r io.Reader, s Schema, f Framing, table *schema.Schema, o format.Options) format.Reader {
	return &reader{table: newTable(table, o), schema: s, framing: f, input: r}
}

// NewBlockReader reads records of s from a container.
func NewBlockReader(next Blocks, s Schema, table *schema.Schema, o format.Options) format.Reader {
	return &reader{table: newTable(table, o), schema: s, blocks: next}
}

func (r *reader) Consumed() int64 { return r.consumed }

func (r *reader) Close() error {
	r.err, r.data, r.buffer = errs.Closed, nil, nil
	return nil
}

func (r *reader) start() (err error) {
	if r.decode, err = r.bind(r.schema, false); err == nil {
		root := r.schema.Root()
		r.skip, err = r.schema.NewDecoder(&Plan{Node: root, Fields: make([]*Plan, len(root.Fields))})
	}
	if err != nil {
		return r.reject(&format.Error{File: r.options.Name}, nil, Fatal(err))
	}
	return nil
}

func (r *reader) Read() (arrow.RecordBatch, error) {
	if r.decode == nil && r.err == nil {
		r.err = r.start()
	}
	for r.err == nil && !r.rows.Full() && r.held < batchBytes {
		var starved bool
		if starved, r.err = r.next(); !starved {
			continue
		}
		if r.options.Eager && r.seen > r.consumed {
			break
		}
		r.err = r.fill()
	}
	due := r.rows.Rows() > 0 || r.options.Eager && r.seen > r.consumed
	if r.consumed = r.seen; due {
		return r.finish(), nil
	}
	return nil, r.err
}

// next handles one record, or reports that it needs more input.
func (r *reader) next() (starved bool, err error) {
	if r.blocks != nil && r.left == 0 && len(r.data) > 0 {
		return false, r.broken(fmt.Errorf("%d bytes follow the last record of a block", len(r.data)))
	}
	if len(r.data) == 0 && r.left == 0 {
		return true, nil
	}
	record, size, bad, err := r.cut()
	if err == nil && bad == nil {
		bad = r.end(size)
	}
	if err != nil || bad != nil {
		r.rows.Rollback(r.rows.Rows())
	}
	if err != nil {
		if errors.Is(err, ErrShort) && r.blocks == nil && !r.ended {
			return true, nil
		}
		return false, r.broken(err)
	}
	if bad != nil {
		if err := r.reject(r.place(), record, bad); err != nil {
			return false, err
		}
	}
	r.data, r.left = r.data[size:], max(r.left-1, 0)
	r.seen++
	return false, nil
}

// cut decodes the next record, which takes up size bytes of input. bad is the
// fault of that record alone; after err the next one cannot be found.
func (r *reader) cut() (record []byte, size int, bad, err error) {
	if r.framing == Delimited {
		length, n := binary.Uvarint(r.data)
		switch {
		case n < 0 || length > limits.RowBytes:
			return nil, 0, nil, ErrLong
		case n == 0 || int(length) > len(r.data)-n:
			return nil, 0, nil, ErrShort
		}
		size = n + int(length)
		return r.data[n:size], size, r.whole(r.decode, r.data[n:size]), nil
	}
	r.kind, r.spent = noKind, 0
	if size, bad = r.decode(r.data); bad != nil {
		if size, err = r.skip(r.data); err != nil {
			return nil, 0, nil, err
		}
	}
	switch {
	case size == 0:
		return nil, 0, nil, errors.New("records of this schema are empty, so they cannot be told apart")
	case size > limits.RowBytes:
		return nil, 0, nil, ErrLong
	}
	return r.data[:size], size, bad, nil
}

func (r *reader) place() *format.Error {
	return &format.Error{File: r.options.Name, Line: r.seen + 1, Binary: true}
}

func (r *reader) broken(err error) error { return locate(r.place(), nil, err) }

func (r *reader) fill() (err error) {
	switch {
	case r.blocks != nil:
		r.data, r.left, err = r.blocks()
		return err
	case r.ended:
		return io.EOF
	case len(r.data) > limits.RowBytes+binary.MaxVarintLen64:
		return r.broken(ErrLong)
	}
	kept := len(r.data)
	r.buffer = slices.Grow(append(r.buffer[:0], r.data...), max(kept, readBytes))
	least := max(kept, 1) // doubling keeps the cost of a long record linear
	if r.options.Eager {
		least = 1
	}
	n := 0
	for n < least && err == nil {
		var more int
		more, err = r.input.Read(r.buffer[kept+n : cap(r.buffer)])
		n += more
	}
	r.data = r.buffer[:kept+n]
	if r.ended = err == io.EOF; r.ended { //nolint:errorlint // A wrapped EOF is an input that was cut short.
		return nil
	}
	return err
}
