package sst_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/internal/value"
)

func readWithArrow(data []byte) arrow.RecordBatch {
	stored := must(pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
	var arrays []arrow.Array
	for i := range int(stored.NumCols()) {
		arrays = append(arrays, must(array.Concatenate(stored.Column(i).Data().Chunks(), memory.DefaultAllocator)))
	}
	return array.NewRecordBatch(stored.Schema(), arrays, stored.NumRows())
}

func TestArrowReadsOurFiles(t *testing.T) {
	text := func(a arrow.Array) string { return strings.ReplaceAll(string(must(a.MarshalJSON())), `Z"`, `"`) }
	for ddl, rows := range map[string]int{everyType: 13000, ordersColumns: 10000} {
		s := table(ddl)
		want := randomRows(s, rows, 9)
		if ddl == ordersColumns {
			want = orders(s, rows)
		}
		data, _ := write(t, s, want, sst.WriterOptions{})
		got := readWithArrow(data)
		for i, column := range append([]int{0, -1, len(s.Fields)}, upTo(len(s.Fields))...) {
			// As text, since Arrow adds field ids and time zones to the types.
			if column >= 0 && text(got.Column(i)) != text(want.Column(column)) {
				t.Errorf("column %s differs", got.ColumnName(i))
			}
		}
	}
}

func describeNode(out *strings.Builder, n pqschema.Node) {
	fmt.Fprintf(out, "%s %s %d", n.Path(), n.RepetitionType(), n.FieldID())
	if leaf, ok := n.(*pqschema.PrimitiveNode); ok {
		fmt.Fprintf(out, " %s", leaf.PhysicalType())
		if leaf.PhysicalType() == parquet.Types.FixedLenByteArray {
			fmt.Fprintf(out, "(%d)", leaf.TypeLength())
		}
	}
	if logical, _, _ := strings.Cut(n.LogicalType().String(), ", is_from"); logical != "None" {
		out.WriteString(" " + logical)
	}
	out.WriteString("\n")
	if group, ok := n.(*pqschema.GroupNode); ok {
		for i := range group.NumFields() {
			describeNode(out, group.Field(i))
		}
	}
}

const paimonLayout = `_KEY_id required 1073741823 INT64
_SEQUENCE_NUMBER required 2147483646 INT64
_VALUE_KIND required 2147483645 INT32 Int(bitWidth=8, isSigned=true)
id required 0 INT64
flag optional 1 BOOLEAN
tiny optional 2 INT32 Int(bitWidth=8, isSigned=true)
small optional 3 INT32 Int(bitWidth=16, isSigned=true)
n optional 4 INT32
big required 5 INT64
f optional 6 FLOAT
d optional 7 DOUBLE
d9 optional 8 INT32 Decimal(precision=9, scale=2)
d18 optional 9 INT64 Decimal(precision=18, scale=2)
d19 optional 10 FIXED_LEN_BYTE_ARRAY(9) Decimal(precision=19, scale=2)
d38 optional 11 FIXED_LEN_BYTE_ARRAY(16) Decimal(precision=38, scale=2)
s optional 12 BYTE_ARRAY String
b optional 13 BYTE_ARRAY
day optional 14 INT32 Date
at optional 15 INT32 Time(isAdjustedToUTC=true, timeUnit=milliseconds)
ms optional 16 INT64 Timestamp(isAdjustedToUTC=false, timeUnit=milliseconds
us optional 17 INT64 Timestamp(isAdjustedToUTC=true, timeUnit=microseconds
ns optional 18 INT96
tags optional 19 List
tags.list repeated -1
tags.list.element optional 536890368 BYTE_ARRAY String
grid optional 20 List
grid.list repeated -1
grid.list.element optional 536891392 List
grid.list.element.list repeated -1
grid.list.element.list.element required 536891393 INT32
attrs optional 21 Map
attrs.key_value repeated -1
attrs.key_value.key required 536849406 BYTE_ARRAY String
attrs.key_value.value optional 536892416 List
attrs.key_value.value.list repeated -1
attrs.key_value.value.list.element optional 536892417 FIXED_LEN_BYTE_ARRAY(9) Decimal(precision=20, scale=1)
bag optional 22 Map
bag.key_value repeated -1
bag.key_value.key required 536848382 INT32
bag.key_value.value required 536893440 INT32
person optional 23
person.name required 24 BYTE_ARRAY String
person.ok optional 25 BOOLEAN
person.pets optional 26 List
person.pets.list repeated -1
person.pets.list.element optional 536897536
person.pets.list.element.born optional 27 INT96
person.pets.list.element.legs required 28 INT32 Int(bitWidth=8, isSigned=true)
`

func TestLayoutIsPaimons(t *testing.T) {
	s := table(everyType)
	data, _ := write(t, s, randomRows(s, 1, 1), sst.WriterOptions{})
	root := must(file.NewParquetReader(bytes.NewReader(data))).MetaData().Schema.Root()
	var got strings.Builder
	for i := range root.NumFields() {
		describeNode(&got, root.Field(i))
	}
	if root.Name() != "paimon_schema" || got.String() != paimonLayout {
		t.Errorf("root %s:\n%s", root.Name(), got.String())
	}
}

func TestPagesAreThoseThatJavaReads(t *testing.T) {
	s := table(everyType)
	data, _ := write(t, s, randomRows(s, 20000, 6), sst.WriterOptions{})
	r, seen := must(file.NewParquetReader(bytes.NewReader(data))), map[parquet.Encoding]bool{}
	blocks := must(open(data, s).Index(t.Context()))
	for leaf, column := range r.MetaData().Schema.Columns() {
		allowed := []parquet.Encoding{parquet.Encodings.Plain}
		switch column.PhysicalType() {
		case parquet.Types.Int32, parquet.Types.Int64:
			allowed = append(allowed, parquet.Encodings.DeltaBinaryPacked)
		case parquet.Types.ByteArray:
			allowed = append(allowed, parquet.Encodings.RLEDict)
		}
		listed := must(r.MetaData().RowGroup(0).ColumnChunk(leaf)).Encodings()
		for pages := must(r.RowGroup(0).GetColumnPageReader(leaf)); pages.Next(); {
			e := parquet.Encoding(pages.Page().Encoding())
			if seen[e] = true; !slices.Contains(allowed, e) || !slices.Contains(listed, e) {
				t.Errorf("%s has a page in %s and lists %v", column.Path(), e, listed)
			}
		}
		locations := must(must(r.GetPageIndexReader().RowGroup(0)).GetOffsetIndex(leaf)).GetPageLocations()
		for block := range blocks.Blocks() {
			if from, _ := blocks.Rows(block); locations[block].FirstRowIndex != from {
				t.Errorf("%s: page %d starts at row %d, its block at %d", column.Path(), block, locations[block].FirstRowIndex, from)
			}
		}
	}
	if len(seen) != 3 {
		t.Errorf("only saw %v", seen)
	}
}

func TestSummaryBoundsEveryValue(t *testing.T) {
	s := table(everyType)
	b := randomRows(s, 13000, 8)
	_, summary := write(t, s, b, sst.WriterOptions{})
	if summary.MinKey[0].Int != 0 || summary.MaxKey[0].Int != 12999*keySpacing {
		t.Errorf("keys %v to %v", summary.MinKey, summary.MaxKey)
	}
	for c, stats := range summary.Stats {
		a := b.Column(c)
		if arrow.IsNested(a.DataType().ID()) {
			continue
		}
		if stats.Nulls != int64(a.NullN()) {
			t.Errorf("%s: %d nulls, want %d", b.ColumnName(c), stats.Nulls, a.NullN())
		}
		for i := range a.Len() {
			if v := value.At(a, i); v.Valid && (!stats.Min.Valid || value.Compare(a.DataType(), stats.Min, v) > 0 || value.Compare(a.DataType(), v, stats.Max) > 0) {
				t.Fatalf("%s: %v is outside %+v", b.ColumnName(c), v, stats)
			}
		}
	}
}

func TestAwkwardBounds(t *testing.T) {
	s := table("id BIGINT, long STRING, edge STRING, top BYTES, nan DOUBLE, zero DOUBLE, empty STRING")
	b := array.NewRecordBuilder(memory.DefaultAllocator, s.Changes())
	b.Field(0).(*array.Int64Builder).AppendValues([]int64{1, 2}, nil)
	b.Field(1).(*array.StringBuilder).AppendValues([]string{strings.Repeat("a", 99), strings.Repeat("é", 99)}, nil)
	b.Field(2).(*array.StringBuilder).AppendValues([]string{"", "\ud7ff" + strings.Repeat("\U0010ffff", 99)}, nil)
	b.Field(3).(*array.BinaryBuilder).AppendValues([][]byte{{1}, bytes.Repeat([]byte{0xff}, 99)}, nil)
	b.Field(4).(*array.Float64Builder).AppendValues([]float64{1, math.NaN()}, nil)
	b.Field(5).(*array.Float64Builder).AppendValues([]float64{0, 0}, nil)
	b.Field(6).(*array.StringBuilder).AppendValues([]string{"", ""}, nil)
	b.Field(7).(*array.Int8Builder).AppendValues([]int8{0, 0}, nil)
	data, summary := write(t, s, b.NewRecordBatch(), sst.WriterOptions{})
	stats := summary.Stats
	if stats[1].Min.Bytes != strings.Repeat("a", 16) || stats[1].Max.Bytes != strings.Repeat("é", 15)+"ê" ||
		!stats[2].Min.Valid || stats[2].Max.Bytes != "\ue000" || stats[3].Max.Valid || stats[4].Min.Valid || stats[4].Max.Valid || !stats[6].Max.Valid {
		t.Errorf("%+v", stats)
	}
	chunks := must(file.NewParquetReader(bytes.NewReader(data))).MetaData().RowGroups[0].Columns[3:]
	for _, c := range []int{3, 4} {
		if chunks[c].MetaData.Statistics.MaxValue != nil || chunks[c].ColumnIndexOffset != nil {
			t.Errorf("%s has bounds", s.Fields[c].Name)
		}
	}
	if zero := chunks[5].MetaData.Statistics; zero.MinValue[7] != 0x80 || zero.MaxValue[7] != 0 || chunks[1].MetaData.Statistics.GetIsMaxValueExact() {
		t.Errorf("zero is bounded by %v, or a cut bound claims to be exact", zero)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriterRefusals(t *testing.T) {
	s := table("id BIGINT")
	rows := func(text string) arrow.RecordBatch { return fromJSON(s.Changes(), text) }
	if _, err := sst.NewWriter(io.Discard, s, sst.WriterOptions{Compression: "lzo"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("lzo: got %v", err)
	}
	for name, b := range map[string]arrow.RecordBatch{
		"repeated key": rows(`[{"id":5,"_op":0}]`),
		"falling key":  rows(`[{"id":7,"_op":0},{"id":6,"_op":0}]`),
		"other type":   fromJSON(table("id INT").Changes(), `[{"id":9,"_op":0}]`),
	} {
		w := must(sst.NewWriter(io.Discard, s, sst.WriterOptions{}))
		check(t, w.Write(rows(`[{"id":5,"_op":0}]`), []int64{1}))
		err := w.Write(b, []int64{1})
		if _, closeErr := w.Close(); !errors.Is(err, errs.Invalid) || !errors.Is(closeErr, errs.Invalid) {
			t.Errorf("%s: got %v, then %v", name, err, closeErr)
		}
	}
	w := must(sst.NewWriter(fullDisk{}, s, sst.WriterOptions{}))
	if _, err := w.Close(); !errors.Is(err, io.ErrShortWrite) {
		t.Errorf("got %v", err)
	}
}
