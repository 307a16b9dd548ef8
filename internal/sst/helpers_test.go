package sst_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/schema"
)

const (
	fileName   = "data-1.parquet"
	everyType  = `id BIGINT, flag BOOLEAN, tiny TINYINT, small SMALLINT, n INT, big BIGINT NOT NULL, f FLOAT, d DOUBLE, d9 DECIMAL(9,2), d18 DECIMAL(18,2), d19 DECIMAL(19,2), d38 DECIMAL(38,2), s STRING, b BYTES, day DATE, at TIME(3), ms TIMESTAMP(3), us TIMESTAMP(6) WITH LOCAL TIME ZONE, ns TIMESTAMP(9), tags ARRAY<STRING>, grid ARRAY<ARRAY<INT NOT NULL>>, attrs MAP<STRING, ARRAY<DECIMAL(20,1)>>, bag MULTISET<INT NOT NULL>, person ROW<name STRING NOT NULL, ok BOOLEAN, pets ARRAY<ROW<born TIMESTAMP(9), legs TINYINT NOT NULL>>>`
	someFlat   = "id BIGINT, n INT, s STRING, d DOUBLE"
	keySpacing = 3
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checked(t *testing.T) memory.Allocator {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

// table has its first column as the key.
func table(ddl string) *schema.Schema {
	fields := must(schema.ParseColumns(ddl))
	return must(schema.New(schema.Definition{Columns: fields, PrimaryKey: []string{fields[0].Name}}))
}

// generator draws values whose spread and share of nulls suit different encodings.
type generator struct {
	*rand.Rand
	bits  int
	nulls float64
}

func (g generator) number(limit int) int64 { return int64(g.Uint64()) >> (64 - min(g.bits, limit)) }

func (g generator) append(b array.Builder, nullable bool) {
	if nullable && g.Float64() < g.nulls {
		b.AppendNull()
		return
	}
	switch b := b.(type) {
	case *array.BooleanBuilder:
		b.Append(g.IntN(2) == 0)
	case *array.Int8Builder:
		b.Append(int8(g.number(8)))
	case *array.Int16Builder:
		b.Append(int16(g.number(16)))
	case *array.Int32Builder:
		b.Append(int32(g.number(32)))
	case *array.Int64Builder:
		b.Append(g.number(64))
	case *array.Float32Builder:
		b.Append(float32(g.number(64)) / 4)
	case *array.Float64Builder:
		b.Append(float64(g.number(64)) / 4)
	case *array.Decimal128Builder:
		digits := float64(b.Type().(*arrow.Decimal128Type).Precision)
		d := decimal128.FromI64(g.number(min(64, int(digits*math.Log2(10)))))
		if digits == 38 {
			d = d.Mul(decimal128.FromI64(g.number(60)))
		}
		b.Append(d)
	case *array.StringBuilder:
		n := g.number(64)
		b.Append(strings.Repeat(fmt.Sprint(n, "é"), int(n&3)))
	case *array.BinaryBuilder:
		b.Append(fmt.Append(nil, g.number(64)))
	case *array.Date32Builder:
		b.Append(arrow.Date32(g.number(20)))
	case *array.Time32Builder:
		b.Append(arrow.Time32(g.IntN(86400000)))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(g.number(62)))
	default:
		g.appendNested(b)
	}
}

func (g generator) appendNested(b array.Builder) {
	switch b := b.(type) {
	case *array.MapBuilder:
		b.Append(true)
		for range g.IntN(3) {
			g.append(b.KeyBuilder(), false)
			g.append(b.ItemBuilder(), b.Type().(*arrow.MapType).ItemField().Nullable)
		}
	case *array.ListBuilder:
		b.Append(true)
		for range g.IntN(4) {
			g.append(b.ValueBuilder(), b.Type().(*arrow.ListType).ElemField().Nullable)
		}
	case *array.StructBuilder:
		b.Append(true)
		for i, f := range b.Type().(*arrow.StructType).Fields() {
			g.append(b.FieldBuilder(i), f.Nullable)
		}
	}
}

// randomRows returns a change batch in which row i has the key i*keySpacing.
func randomRows(s *schema.Schema, rows int, seed uint64) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, s.Changes())
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	for c := 1; c < len(s.Fields); c++ {
		for i := range rows {
			if i%4096 == 0 {
				g.bits, g.nulls = []int{1, 4, 10, 27, 53, 64}[g.IntN(6)], []float64{0, 0, 0.001, 0.3, 0.3, 1}[g.IntN(6)]
			}
			g.append(b.Field(c), !s.Fields[c].Type.NotNull)
		}
	}
	for i := range rows {
		b.Field(0).(*array.Int64Builder).Append(int64(i * keySpacing))
		b.Field(len(s.Fields)).(*array.Int8Builder).Append(int8(i % 4))
	}
	return b.NewRecordBatch()
}

func fromJSON(s *arrow.Schema, rows string) arrow.RecordBatch {
	b, _, err := array.RecordFromJSON(memory.DefaultAllocator, s, strings.NewReader(rows))
	return must(b, err)
}

// write feeds b in slices of uneven length, with row numbers as sequence numbers.
func write(t testing.TB, s *schema.Schema, b arrow.RecordBatch, o sst.WriterOptions) ([]byte, sst.Summary) {
	t.Helper()
	var out bytes.Buffer
	w := must(sst.NewWriter(&out, s, o))
	for from, step := int64(0), int64(1); from < b.NumRows(); from, step = from+step, step*7%5003 {
		to := min(from+step, b.NumRows())
		var sequences []int64
		for i := from; i < to; i++ {
			sequences = append(sequences, i)
		}
		slice := b.NewSlice(from, to)
		check(t, w.Write(slice, sequences))
		slice.Release()
	}
	summary, err := w.Close()
	check(t, err)
	return out.Bytes(), summary
}

type memoryFile struct {
	data            []byte
	requests, bytes atomic.Int64
	failure         error
}

func (f *memoryFile) Close() error { return nil }

func (f *memoryFile) ReadAt(_ context.Context, p []byte, offset int64) error {
	f.requests.Add(1)
	f.bytes.Add(int64(len(p)))
	if f.failure != nil {
		return f.failure
	}
	_, err := bytes.NewReader(f.data).ReadAt(p, offset)
	return err
}

func (f *memoryFile) open(s *schema.Schema, remote bool) (*sst.Reader, error) {
	return sst.Open(context.Background(), f, fileName, int64(len(f.data)), s, sst.ReaderOptions{Remote: remote})
}

func open(data []byte, s *schema.Schema) *sst.Reader {
	return must((&memoryFile{data: data}).open(s, false))
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func where(s *schema.Schema, text string) *filter.Filter {
	return must(must(filter.Parse(text)).Bind(s))
}

// compare reads with o and reports how the result differs from the given rows of want.
func compare(r *sst.Reader, o sst.ReadOptions, want arrow.RecordBatch, rows []int) error {
	c := r.Read(context.Background(), o)
	defer c.Close()
	for {
		b, err := c.Next()
		if errors.Is(err, io.EOF) && len(rows) == 0 {
			return nil
		} else if err != nil {
			return fmt.Errorf("%d rows before the end: %w", len(rows), err)
		}
		n := int(b.NumRows())
		if n == 0 || n > len(rows) {
			err = fmt.Errorf("a batch of %d rows with %d to come", n, len(rows))
		} else {
			err = compareBatch(b, o.Columns, want, rows[:n])
			rows = rows[n:]
		}
		b.Release()
		if err != nil {
			return err
		}
	}
}

func compareBatch(got arrow.RecordBatch, numbers []int, want arrow.RecordBatch, rows []int) error {
	refs := make([]columns.Ref, len(rows))
	for i, row := range rows {
		refs[i].Row = int32(row)
	}
	for i, column := range numbers {
		expected := columns.Gather(memory.DefaultAllocator, []arrow.Array{want.Column(column)}, refs)
		if !array.Equal(got.Column(i), expected) {
			return fmt.Errorf("column %s from row %d:\n got %.300s\nwant %.300s", want.ColumnName(column), rows[0], got.Column(i), expected)
		}
	}
	return nil
}

func compareAll(r *sst.Reader, want arrow.RecordBatch, mem memory.Allocator) error {
	return compare(r, sst.ReadOptions{Columns: upTo(int(want.NumCols())), Allocator: mem}, want, upTo(int(want.NumRows())))
}
