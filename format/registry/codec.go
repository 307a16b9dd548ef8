package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

// codec hands the work to the codec of a format, once that is known.
type codec struct {
	client       *Client
	options      Options
	values, keys string // subjects
}

func (c *codec) in(name string) format.Codec {
	f := &framing{codec: c, keySchemas: map[record.Schema]*keySchema{}}
	switch name {
	case formatJSON:
		return jsonCodec{f}
	case formatDebezium:
		return debeziumcodec.AvroCodec(f, debeziumcodec.Options(c.options.Debezium))
	}
	return record.NewCodec(f)
}

// formatOf returns the format of messages, or "" if nothing tells it yet.
func (c *codec) formatOf(ctx context.Context, messages []format.Message) (string, error) {
	if c.options.Format != "" {
		return c.options.Format, nil
	}
	e, err := c.newest(ctx, messages)
	if err == nil && e == nil {
		if e, err = c.client.service.latest(ctx, c.values); errors.Is(err, errs.NotFound) {
			return "", nil
		} else if err != nil {
			err = c.client.wrap(err)
		}
	}
	if err != nil {
		return "", err
	}
	return e.naturalFormat(), nil
}

// newest returns the schema of the last good message, if any.
func (c *codec) newest(ctx context.Context, messages []format.Message) (last *entry, _ error) {
	f := framing{codec: c}
	for i := range slices.Backward(messages) {
		if e, _, err := f.open(ctx, messages[i].Value, false); err == nil || isOutage(err) {
			return e, err
		}
	}
	return nil, nil
}

// Infer goes by the messages' schemas or, without any, by the subject's latest.
func (c *codec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	name, err := c.formatOf(ctx, messages)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(messages, func(m format.Message) bool { return m.Value != nil }) {
		return c.in(name).Infer(ctx, messages)
	}
	t, err := c.client.Table(ctx, c.options)
	return t.Columns, err
}

type decoder struct {
	*codec
	table   *schema.Schema
	options format.Options
	chosen  format.Decoder
}

func (c *codec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	reject := o.Reject
	o.Reject = func(bad *format.Error) error {
		switch {
		case isOutage(bad.Err):
			return bad.Err
		case reject == nil:
			return bad
		}
		return reject(bad)
	}
	if c.options.Format != "" {
		return c.in(c.options.Format).NewDecoder(s, o)
	}
	return &decoder{codec: c, table: s, options: o}, nil
}

func (d *decoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	chosen := d.chosen
	if chosen == nil {
		name, err := d.formatOf(ctx, messages)
		if err != nil {
			return err
		}
		if chosen, err = d.in(name).NewDecoder(d.table, d.options); err != nil {
			return err
		}
		if name != "" { // else these are all tombstones or bad
			d.chosen = chosen
		}
	}
	return chosen.Decode(ctx, messages, emit)
}

func (c *codec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	if c.options.Topic == "" && c.options.Subject == "" {
		return nil, errs.Newf(errs.Invalid, "registering a schema needs a topic or a subject")
	}
	return c.in(c.options.Format).NewEncoder(s, primaryKey)
}
