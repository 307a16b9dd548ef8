package sst_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/internal/testutil"
)

// writeForeign writes a thin-mode file with Arrow's own choices (fixed-length
// decimals, INT64 nanoseconds), snappy, and the columns in reverse.
func writeForeign(t *testing.T, b arrow.RecordBatch, options ...parquet.WriterProperty) []byte {
	fields := append(b.Schema().Fields(), arrow.Field{Name: "_SEQUENCE_NUMBER", Type: arrow.PrimitiveTypes.Int64})
	fields[len(fields)-2].Name = "_VALUE_KIND"
	arrays := append(slices.Clone(b.Columns()), b.Column(0))
	slices.Reverse(fields)
	slices.Reverse(arrays)
	stored := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, b.NumRows())
	var out bytes.Buffer
	props := parquet.NewWriterProperties(append(options, parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageSize(8<<10))...)
	w := must(pqarrow.NewFileWriter(stored.Schema(), &out, props, pqarrow.DefaultWriterProps()))
	check(t, w.Write(stored))
	check(t, w.Close())
	return out.Bytes()
}

func TestForeignFiles(t *testing.T) {
	for name, tc := range map[string]struct {
		columns string
		rows    int
		options []parquet.WriterProperty
	}{
		"every type": {everyType, 12000, []parquet.WriterProperty{parquet.WithMaxRowGroupLength(9000)}},
		"page index": {someFlat, 60000, []parquet.WriterProperty{parquet.WithPageIndexEnabled(true)}},
		"v2 deltas": {someFlat, 30000, []parquet.WriterProperty{
			parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithDictionaryDefault(false), parquet.WithPageIndexEnabled(true),
			parquet.WithEncodingFor("s", parquet.Encodings.DeltaByteArray), parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := table(tc.columns)
			want := randomRows(s, tc.rows, 4)
			data := writeForeign(t, want, tc.options...)
			r := open(data, s)
			check(t, compareAll(r, want, checked(t)))
			check(t, r.Verify(t.Context()))
			checkIndex(t, r)
			checkSelections(t, s, data, want, []string{"id > 30000", "n > 100", "s IS NULL", "s > '5'", "d < 0"})
		})
	}
}

func TestColumnsAreFoundByName(t *testing.T) {
	data := writeForeign(t, fromJSON(table("id BIGINT, gone INT, n INT").Changes(), `[{"id":1,"gone":2,"n":3,"_op":0},{"id":2,"_op":3}]`))
	s := table("id BIGINT, n INT NOT NULL, added ARRAY<STRING>")
	check(t, compareAll(open(data, s), fromJSON(s.Changes(), `[{"id":1,"n":3,"_op":0},{"id":2,"n":0,"_op":3}]`), checked(t)))
	for _, ddl := range []string{"id BIGINT, n STRING", "other BIGINT", "id BIGINT, n ARRAY<INT>"} {
		if _, err := (&memoryFile{data: data}).open(table(ddl), false); !isCorrupt(err) {
			t.Errorf("%s: got %v", ddl, err)
		}
	}
}

func TestJavaTimestampsBefore1970(t *testing.T) {
	required := parquet.Repetitions.Required
	root := must(pqschema.NewGroupNode("paimon_schema", required, pqschema.FieldList{
		pqschema.NewInt64Node("_SEQUENCE_NUMBER", required, -1), pqschema.NewInt32Node("_VALUE_KIND", required, -1), pqschema.NewInt96Node("at", required, -1),
	}, -1))
	stamp := parquet.NewInt96([3]uint32{0, 0, 2440588 - 1})
	stamp.SetNanoSeconds(-5)
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root)
	g := must(w.AppendRowGroupChecked())
	must(must(g.NextColumn()).(*file.Int64ColumnChunkWriter).WriteBatch([]int64{0}, nil, nil))
	must(must(g.NextColumn()).(*file.Int32ColumnChunkWriter).WriteBatch([]int32{0}, nil, nil))
	must(must(g.NextColumn()).(*file.Int96ColumnChunkWriter).WriteBatch([]parquet.Int96{stamp}, nil, nil))
	check(t, w.Close())
	c := open(out.Bytes(), table("at TIMESTAMP(9)")).Read(t.Context(), sst.ReadOptions{Columns: []int{0}})
	defer c.Close()
	if got := must(c.Next()).Column(0).(*array.Timestamp).Value(0); time.Duration(got) != -24*time.Hour-5 {
		t.Errorf("got %v", time.Duration(got))
	}
}

func TestFilesWrittenByJava(t *testing.T) {
	s := table("id INT, name STRING, category STRING")
	dir := testutil.Sample(t, "paimon/warehouse/default.db/test_pk_global_index_golden/bucket-0")
	paths := must(filepath.Glob(filepath.Join(dir, "*.parquet")))
	if len(paths) == 0 {
		t.Fatal("no data files")
	}
	for _, path := range paths {
		data := must(os.ReadFile(path))
		stored, r := readWithArrow(data), open(data, s)
		arrays := append(slices.Clone(stored.Columns()[3:]), stored.Column(2))
		check(t, compareAll(r, array.NewRecordBatch(s.Changes(), arrays, stored.NumRows()), checked(t)))
		check(t, r.Verify(t.Context()))
	}
}
