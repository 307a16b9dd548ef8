package logstore_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

func field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func always(s *arrow.Schema) func(int64) (*arrow.Schema, error) {
	return func(int64) (*arrow.Schema, error) { return s, nil }
}

func batchOf(mem memory.Allocator, s *arrow.Schema, rows []string) arrow.RecordBatch {
	b, _, err := array.RecordFromJSON(mem, s, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return must(b, err)
}

func nestedBatch(mem memory.Allocator) arrow.RecordBatch {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	s := arrow.NewSchema([]arrow.Field{
		field("flag", arrow.FixedWidthTypes.Boolean), field("text", text), field("raw", arrow.BinaryTypes.Binary),
		field("price", &arrow.Decimal128Type{Precision: 10, Scale: 2}), field("at", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}),
		field("lists", arrow.ListOfField(field("element", arrow.ListOf(text)))), field("map", arrow.MapOf(text, arrow.ListOf(number))),
		field("row", arrow.StructOf(field("ok", arrow.FixedWidthTypes.Boolean), field("items", arrow.ListOf(arrow.StructOf(field("s", text)))))),
		field("_op", arrow.PrimitiveTypes.Int8),
	}, nil)
	var rows []string
	for i := range 19 {
		row := fmt.Sprintf(`{"flag":%t,"text":"t%[2]d","raw":"AAE=","price":"%[2]d.25","at":%[2]d,"lists":[["a%[2]d",null],[],null],
			"map":[{"key":"k%[2]d","value":[%[2]d,null]},{"key":"n","value":null}],"row":{"ok":%[1]t,"items":[{"s":"s%[2]d"},null]},"_op":%[3]d}`, i%3 == 0, i, i%4)
		rows = append(rows, []string{row, row, `{"_op":3}`, row, `{"text":"","lists":[],"map":[],"row":{},"_op":0}`}[i%5])
	}
	return batchOf(mem, s, rows)
}

func TestFrameKeepsEverySlice(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	whole := nestedBatch(mem)
	defer whole.Release()
	var wants, gots []logstore.Frame
	for from := range whole.NumRows() + 1 {
		for to := from; to <= whole.NumRows(); to++ {
			want := logstore.Frame{SchemaID: from, Snapshot: to, TimeMillis: -1, Batch: whole.NewSlice(from, to)}
			if to%2 == 0 {
				want.Sources = map[string]string{"pg": strings.Repeat("é", int(from)), "": "\xff"}
			}
			wants = append(wants, want)
			gots = append(gots, must(logstore.DecodeFrame(must(logstore.EncodeFrame(want)), always(whole.Schema()))))
		}
	}
	for i, got := range gots { // compared late, since frames share a decoder
		want := wants[i]
		if got.SchemaID != want.SchemaID || got.Snapshot != want.Snapshot || got.TimeMillis != -1 || !maps.Equal(got.Sources, want.Sources) ||
			got.Batch.Schema() != whole.Schema() || !array.RecordEqual(got.Batch, want.Batch) {
			t.Fatalf("got %v, want %v", got, want)
		}
		want.Batch.Release()
	}
}

func TestFrameRefusesDamageAndNewerVersions(t *testing.T) {
	batch := nestedBatch(memory.DefaultAllocator)
	frame := must(logstore.EncodeFrame(logstore.Frame{Batch: batch.NewSlice(0, 1)}))
	for i := range frame {
		damaged := slices.Clone(frame)
		damaged[i] ^= 2
		for _, data := range [][]byte{damaged, frame[:i]} {
			_, err := logstore.DecodeFrame(data, always(batch.Schema()))
			wantError(t, err, errs.Corrupt, "log frame")
		}
	}
	_, err := logstore.DecodeFrame(logstore.WithVersion(frame, 2), always(batch.Schema()))
	wantError(t, err, errors.ErrUnsupported, "version is 2")
}

func BenchmarkFrame(b *testing.B) {
	var fields []arrow.Field
	for i := range 8 {
		fields = append(fields, field(fmt.Sprint("n", i), arrow.PrimitiveTypes.Int64))
	}
	s := arrow.NewSchema(append(fields, field("a", arrow.BinaryTypes.String), field("b", arrow.BinaryTypes.String)), nil)
	row := fmt.Sprintf(`{"n0":0,"n1":1,"n2":2,"n3":3,"n4":4,"n5":5,"n6":6,"n7":7,"a":"%016d","b":"%040d"}`, 1, 2)
	for _, rows := range []int{1, 1000} {
		frame := logstore.Frame{Batch: batchOf(memory.DefaultAllocator, s, slices.Repeat([]string{row}, rows))}
		data := must(logstore.EncodeFrame(frame))
		for name, call := range map[string]func(){
			"encode": func() { must(logstore.EncodeFrame(frame)) },
			"decode": func() { must(logstore.DecodeFrame(data, always(s))) },
		} {
			b.Run(fmt.Sprint(name, "/", rows), func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					call()
				}
			})
		}
	}
}
