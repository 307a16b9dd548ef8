package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

// ParseMessage appends the rows of one message to the builder that it was made for.
type ParseMessage func(*format.Message) error

type decoder struct {
	table
	options   format.Options
	newParser func(*rows.Builder) ParseMessage
	rows      *rows.Builder
	parse     ParseMessage
}

// NewDecoder returns a decoder that parses messages in turn, on the caller's goroutine.
func NewDecoder(s *schema.Schema, o format.Options, newParser func(*rows.Builder) ParseMessage) format.Decoder {
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	d := &decoder{table: table{schema: s}, options: o, newParser: newParser}
	d.start()
	return d
}

func (d *decoder) start() {
	d.rows = rows.NewBuilder(d.schema)
	d.parse = d.newParser(d.rows)
}

func (d *decoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for i := range messages {
		if err := d.message(&messages[i], emit); err != nil {
			return errors.Join(d.flush(emit), err)
		}
	}
	return d.flush(emit)
}

func (d *decoder) message(m *format.Message, emit func(arrow.RecordBatch) error) error {
	before := d.rows.Rows()
	err := d.parse(m)
	if err == nil {
		if d.rows.Full() {
			return d.flush(emit)
		}
		return nil
	}
	d.rows.Rollback(before)
	var change *Change
	if !errors.As(err, &change) {
		bad := blame(&format.Error{File: Place(m), Record: string(m.Value)}, err)
		if d.options.Reject == nil || isFatal(err) {
			return bad
		}
		return d.options.Reject(bad)
	}
	if err := d.flush(emit); err != nil {
		return err
	}
	if err := d.apply(change, d.options); err != nil {
		return fmt.Errorf("%s: %w", Place(m), err)
	}
	if change.Columns == nil {
		return nil
	}
	d.start()
	return d.message(m, emit)
}

func (d *decoder) flush(emit func(arrow.RecordBatch) error) error {
	if d.rows.Rows() == 0 {
		return nil
	}
	batch := d.rows.Finish(d.options.Allocator)
	defer batch.Release()
	return emit(batch)
}
