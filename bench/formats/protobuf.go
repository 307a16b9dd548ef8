package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/protobuf"
	"github.com/tablestore/tablestore/internal/format/protocodec"
	"github.com/tablestore/tablestore/schema"
)

func init() { comparisons = append(comparisons, compareProtobuf) }

const protobufFields = 20

// protobufTypes repeat through the message, whose field n has the number n+1.
var protobufTypes = []string{"int64", "string", "double", "string"}

func protobufRows(c harness.Config) int { return c.Rows / 8 }

func compareProtobuf(ctx context.Context, r *harness.Run) error {
	j, want, err := r.Prepare(ctx, dynamicProtobuf)
	if err != nil {
		return err
	}
	r.Printf("\nProtobuf, %d fields into Arrow, on one core.\n", protobufFields)
	all, err := r.Compare(ctx, protobufRows(r.Config), want.Checksum,
		harness.Contender{Name: "tablestore", Job: j, Step: harness.OneCore(ourProtobuf)},
		harness.Contender{Name: "dynamicpb", Job: j, Step: harness.OneCore(dynamicProtobuf)})
	if err != nil {
		return err
	}
	r.Ratios(harness.Ratio{Name: "Protobuf: speed to dynamicpb's", Value: all[1].Seconds() / all[0].Seconds()})
	return nil
}

// protobufCase is records in memory, and the table to decode them for.
type protobufCase struct {
	data  []byte
	text  string // of idl
	idl   *protobuf.Schema
	table *schema.Schema
}

func newProtobufCase(rows int) (c protobufCase, err error) {
	var fields strings.Builder
	for field := range protobufFields {
		fmt.Fprintf(&fields, "%s f%d = %d;\n", protobufTypes[field%len(protobufTypes)], field, field+1)
	}
	c.text = `syntax = "proto3"; message Wide {` + fields.String() + "}"
	if c.idl, err = protobuf.Parse(c.text, "Wide", nil); err != nil {
		return c, err
	}
	columns, err := c.idl.Columns()
	if err != nil {
		return c, err
	}
	c.data = protobufRecords(rows)
	c.table, err = schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"f0"}})
	return c, err
}

func protobufRecords(rows int) (data []byte) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	var record []byte
	for range rows {
		record = record[:0]
		for field := range protobufFields {
			tag := func(t protowire.Type) []byte { return protowire.AppendTag(record, protowire.Number(field+1), t) }
			switch protobufTypes[field%len(protobufTypes)] {
			case "int64":
				record = protowire.AppendVarint(tag(protowire.VarintType), random.Uint64N(1<<(8+random.IntN(40))))
			case "double":
				record = protowire.AppendFixed64(tag(protowire.Fixed64Type), math.Float64bits(random.Float64()))
			default:
				record = protowire.AppendString(tag(protowire.BytesType), letters[random.IntN(12):][:4+random.IntN(21)])
			}
		}
		data = protowire.AppendBytes(data, record)
	}
	return data
}

// protobufTask times one pass of decode, and takes the checksum in another.
func protobufTask(name string, decode func(protobufCase, func(arrow.RecordBatch)) error) harness.Step {
	return harness.Task(name, func(_ context.Context, j *harness.Job, r *harness.Result) error {
		c, err := newProtobufCase(protobufRows(j.Config))
		if err != nil {
			return err
		}
		return errors.Join(decode(c, r.Checksum.Add), r.Time(func() error { return decode(c, func(arrow.RecordBatch) {}) }))
	})
}

var (
	ourProtobuf     = protobufTask("protobuf", protobufCase.ours)
	dynamicProtobuf = protobufTask("protobuf-dynamic", protobufCase.generic)
)

func (c protobufCase) ours(use func(arrow.RecordBatch)) error {
	r, err := c.idl.NewReader(bytes.NewReader(c.data), c.table, format.Options{})
	if err != nil {
		return err
	}
	return readAll(r, use)
}

func (c protobufCase) newMessage() (*dynamicpb.Message, error) {
	var set descriptorpb.FileDescriptorSet
	parsed, err := protocodec.Parse(c.text, "Wide", nil)
	if err != nil {
		return nil, err
	}
	data, err := parsed.DescriptorSet()
	if err = errors.Join(err, proto.Unmarshal(data, &set)); err != nil {
		return nil, err
	}
	file, err := protodesc.NewFile(set.File[0], nil)
	if err != nil {
		return nil, err
	}
	return dynamicpb.NewMessage(file.Messages().Get(0)), nil
}

// generic unmarshals each record into one dynamic message, and copies that to Arrow's builders.
func (c protobufCase) generic(use func(arrow.RecordBatch)) error {
	message, err := c.newMessage()
	if err != nil {
		return err
	}
	rows := array.NewRecordBuilder(memory.DefaultAllocator, c.table.Changes())
	defer rows.Release()
	fields, kinds := message.Descriptor().Fields(), rows.Field(protobufFields).(*array.Int8Builder)
	for data := c.data; len(data) > 0; {
		rows.Reserve(4096)
		for len(data) > 0 && kinds.Len() < 4096 {
			record, n := protowire.ConsumeBytes(data)
			if err := proto.Unmarshal(record, message); err != nil {
				return err
			}
			for i := range protobufFields {
				v := message.Get(fields.Get(i))
				switch column := rows.Field(i).(type) {
				case *array.Int64Builder:
					column.Append(v.Int())
				case *array.Float64Builder:
					column.Append(v.Float())
				case *array.StringBuilder:
					column.Append(v.String())
				}
			}
			kinds.Append(int8(schema.Insert))
			data = data[n:]
		}
		batch := rows.NewRecordBatch()
		use(batch)
		batch.Release()
	}
	return nil
}
