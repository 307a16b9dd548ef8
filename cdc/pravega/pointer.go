package pravega

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// PointerCodec returns a codec for [OpenSource] that also fills a STRING column
// with each row's event pointer, in the text form of Pravega's Java client.
func PointerCodec(codec format.Codec, column string) format.Codec {
	return pointerCodec{codec, schema.Field{Name: column, Type: schema.Type{Kind: schema.VarChar, Length: schema.MaxLength}}}
}

type pointerCodec struct {
	format.Codec
	column schema.Field
}

func (c pointerCodec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	fields, err := c.Codec.Infer(ctx, messages)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, c.column.Name) }) {
		return nil, errs.Newf(errs.Invalid, "the events have a field %q; give the event pointer's column another name", c.column.Name)
	}
	return append(fields, c.column), nil
}

func (c pointerCodec) NewDecoder(s *schema.Schema, o format.Options) (_ format.Decoder, err error) {
	if o.Evolve != nil {
		if s, err = o.Evolve([]schema.Field{c.column}); err != nil {
			return nil, err
		}
	}
	i, err := s.Find(c.column.Name)
	if err != nil || s.Fields[i].Type.Kind != schema.VarChar || s.Fields[i].Type.NotNull {
		return nil, errs.Newf(errs.Invalid, "the event pointer needs a STRING column %q that allows null, outside the key", c.column.Name)
	}
	decoder, err := c.Codec.NewDecoder(s, o)
	return pointerDecoder{decoder, s.Fields[i].Name}, err
}

type pointerDecoder struct {
	format.Decoder
	column string
}

// Decode takes events one by one, since an event may hold any number of rows.
func (d pointerDecoder) Decode(ctx context.Context, messages []format.Message, emit func(arrow.RecordBatch) error) error {
	pointers := array.NewStringBuilder(memory.DefaultAllocator)
	defer pointers.Release()
	for i, m := range messages {
		err := d.Decoder.Decode(ctx, messages[i:i+1], func(batch arrow.RecordBatch) error {
			pointer := fmt.Sprintf("%s:%d-%d", m.Topic, m.Offset, headerBytes+len(m.Value))
			for range batch.NumRows() {
				pointers.Append(pointer)
			}
			column := pointers.NewArray()
			defer column.Release()
			filled, err := batch.SetColumn(batch.Schema().FieldIndices(d.column)[0], column)
			if err != nil {
				return err
			}
			defer filled.Release()
			return emit(filled)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
