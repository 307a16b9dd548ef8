package formats

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	twmb "github.com/twmb/avro"

	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/avro"
	"github.com/tablestore/tablestore/schema"
)

func init() { comparisons = append(comparisons, compareAvro) }

const avroSchema = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"},{"name":"customer","type":"long"},{"name":"quantity","type":"int"},
	{"name":"price","type":"double"},{"name":"placed","type":"long"},{"name":"sku","type":"string"},
	{"name":"status","type":{"type":"enum","name":"Status","symbols":["NEW","SENT"]}},
	{"name":"note","type":["null","string"]}]}`

func avroPath(j *harness.Job) string { return filepath.Join(j.Dir, "records") }

func compareAvro(ctx context.Context, r *harness.Run) error {
	j, _, err := r.Prepare(ctx, writeAvro)
	if err != nil {
		return err
	}
	want, err := genericAvro(ctx, j)
	if err != nil {
		return err
	}
	r.Printf("\nAvro, 8 fields into Arrow, on one core.\n")
	all, err := r.Compare(ctx, r.Rows, want.Checksum,
		harness.Contender{Name: "tablestore", Job: j, Step: harness.OneCore(ourAvro)},
		harness.Contender{Name: "twmb/avro", Job: j, Step: harness.OneCore(genericAvro)})
	if err != nil {
		return err
	}
	r.Ratios(harness.Ratio{Name: "Avro: speed to twmb/avro's generic decoder", Value: all[1].Seconds() / all[0].Seconds()})
	return nil
}

var writeAvro = harness.Task("avro-write", func(_ context.Context, j *harness.Job, _ *harness.Result) error {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	s, err := twmb.Parse(avroSchema)
	var data []byte
	random := rand.New(rand.NewPCG(1, 2))
	for id := 0; id < j.Rows && err == nil; id++ {
		row := map[string]any{
			"id": int64(id), "customer": random.Int64N(1 << 30), "quantity": random.Int32N(100), "price": random.Float64(),
			"placed": random.Int64N(1 << 41), "sku": letters[random.IntN(24):][:12], "status": []string{"NEW", "SENT"}[id%2], "note": nil,
		}
		if id%4 > 0 {
			row["note"] = letters[random.IntN(30):]
		}
		data, err = s.AppendEncode(data, row)
	}
	return errors.Join(err, os.WriteFile(avroPath(j), data, 0o666))
})

// avroTask times one pass of decode, and takes the checksum in another.
func avroTask(name string, decode func(*avro.Schema, *schema.Schema, []byte, func(arrow.RecordBatch)) error) harness.Step {
	return harness.Task(name, func(_ context.Context, j *harness.Job, r *harness.Result) error {
		s, err := avro.Parse(avroSchema)
		if err != nil {
			return err
		}
		columns, errColumns := s.Columns()
		table, errTable := schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}})
		data, errData := os.ReadFile(avroPath(j))
		if err := errors.Join(errColumns, errTable, errData); err != nil {
			return err
		}
		var sum workload.Checksum
		err = decode(s, table, data, sum.Add)
		r.Checksum = sum
		return errors.Join(err, r.Time(func() error { return decode(s, table, data, func(arrow.RecordBatch) {}) }))
	})
}

var ourAvro = avroTask("avro", func(s *avro.Schema, table *schema.Schema, data []byte, use func(arrow.RecordBatch)) error {
	r, err := s.NewReader(bytes.NewReader(data), table, format.Options{})
	if err != nil {
		return err
	}
	return readAll(r, use)
})

// genericAvro decodes into one map that it reuses, whose strings share the input's memory.
var genericAvro = avroTask("avro-twmb", func(_ *avro.Schema, table *schema.Schema, data []byte, use func(arrow.RecordBatch)) error {
	s, err := twmb.Parse(avroSchema)
	if err != nil {
		return err
	}
	rows, row, shared := array.NewRecordBuilder(memory.DefaultAllocator, table.Changes()), map[string]any{}, twmb.AliasInput()
	defer rows.Release()
	kinds := rows.Field(len(table.Fields)).(*array.Int8Builder)
	for len(data) > 0 {
		rows.Reserve(4096)
		for len(data) > 0 && kinds.Len() < 4096 {
			if data, err = s.Decode(data, &row, shared); err != nil {
				return err
			}
			for i := range table.Fields {
				appendAvroValue(rows.Field(i), row[table.Fields[i].Name])
			}
			kinds.Append(int8(schema.Insert))
		}
		batch := rows.NewRecordBatch()
		use(batch)
		batch.Release()
	}
	return nil
})

func appendAvroValue(column array.Builder, v any) {
	switch v := v.(type) {
	case int64:
		column.(*array.Int64Builder).Append(v)
	case int32:
		column.(*array.Int32Builder).Append(v)
	case float64:
		column.(*array.Float64Builder).Append(v)
	case string:
		column.(*array.StringBuilder).Append(v)
	default:
		column.AppendNull()
	}
}
