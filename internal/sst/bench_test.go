package sst_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/pool"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/schema"
)

const (
	ordersColumns = "id BIGINT, customer BIGINT, product BIGINT, quantity INT, price DOUBLE, tax DOUBLE, at TIMESTAMP(3), status STRING, code STRING, note STRING"
	benchRows     = 250000
)

func orders(s *schema.Schema, rows int) arrow.RecordBatch {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	rng, b := rand.New(rand.NewPCG(1, 0)), array.NewRecordBuilder(memory.DefaultAllocator, s.Changes())
	text := make([]byte, 56)
	for i := range rows {
		for j := range text {
			text[j] = letters[rng.IntN(len(letters))]
		}
		b.Field(0).(*array.Int64Builder).Append(int64(i * keySpacing))
		b.Field(1).(*array.Int64Builder).Append(rng.Int64N(1e6))
		b.Field(2).(*array.Int64Builder).Append(rng.Int64N(1e5))
		b.Field(3).(*array.Int32Builder).Append(rng.Int32N(100))
		b.Field(4).(*array.Float64Builder).Append(float64(rng.IntN(1e5)) / 100)
		b.Field(5).(*array.Float64Builder).Append(rng.Float64())
		b.Field(6).(*array.TimestampBuilder).Append(arrow.Timestamp(17e11 + rng.Int64N(3e10)))
		b.Field(7).(*array.StringBuilder).Append([]string{"new", "paid", "shipped", "returned"}[rng.IntN(4)])
		b.Field(8).(*array.StringBuilder).BinaryBuilder.Append(text[:16])
		b.Field(9).(*array.StringBuilder).BinaryBuilder.Append(text[16:])
		b.Field(10).(*array.Int8Builder).Append(0)
	}
	return b.NewRecordBatch()
}

func BenchmarkWrite(b *testing.B) {
	s := table(ordersColumns)
	rows := orders(s, benchRows)
	var size int64
	for b.Loop() {
		w := must(sst.NewWriter(io.Discard, s, sst.WriterOptions{}))
		check(b, w.Write(rows, []int64{1}))
		size = must(w.Close()).Size
	}
	b.ReportMetric(float64(b.N)*benchRows/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(float64(size)/benchRows, "B/row")
}

func BenchmarkRead(b *testing.B) {
	s := table(ordersColumns)
	data, _ := write(b, s, orders(s, benchRows), sst.WriterOptions{})
	r, live := open(data, s), roaring.New()
	for i := range benchRows {
		if i%10 > 0 {
			live.AddInt(i)
		}
	}
	for name, o := range map[string]sst.ReadOptions{"all": {}, "bitmap": {Rows: live}, "block": {From: 4096, To: 8192}} {
		b.Run(name, func(b *testing.B) {
			o.Columns, o.Allocator = upTo(len(s.Fields)), pool.Allocator()
			var rows int64
			for b.Loop() {
				c := r.Read(b.Context(), o)
				for batch, err := c.Next(); !errors.Is(err, io.EOF); batch, err = c.Next() {
					rows += must(batch, err).NumRows()
					batch.Release()
				}
				c.Close()
			}
			b.ReportMetric(float64(rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
