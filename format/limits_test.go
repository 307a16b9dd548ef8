package format_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/avro"
	"github.com/tablestore/tablestore/format/ipc"
	"github.com/tablestore/tablestore/format/parquet"
	"github.com/tablestore/tablestore/format/protobuf"
	"github.com/tablestore/tablestore/format/thrift"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/format/jsonschema"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/testutil"
)

func failure[T any](_ T, err error) error { return err }

func batchOf(names string, arrays ...arrow.Array) arrow.RecordBatch {
	var fields []arrow.Field
	for i, name := range strings.Fields(names) {
		fields = append(fields, arrow.Field{Name: name, Type: arrays[i].DataType(), Nullable: true})
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(arrays[0].Len()))
}

func asIPC(t *testing.T, b arrow.RecordBatch, options ...arrowipc.Option) []byte {
	var out bytes.Buffer
	w := arrowipc.NewWriter(&out, append(options, arrowipc.WithSchema(b.Schema()))...)
	ft.Must(t, errors.Join(w.Write(b), w.Close()))
	return out.Bytes()
}

func asParquet(t *testing.T, b arrow.RecordBatch) []byte {
	var out bytes.Buffer
	w := parquet.NewWriter(&out, b.Schema())
	ft.Must(t, errors.Join(w.Write(b), w.Close()))
	return out.Bytes()
}

func zeros(n int) arrow.Array {
	b := array.NewInt32Builder(memory.DefaultAllocator)
	b.AppendValues(make([]int32, n), nil)
	return b.NewArray()
}

// repeated returns n copies of a word as a dictionary.
func repeated(word string, n int) arrow.Array {
	words := array.NewStringBuilder(memory.DefaultAllocator)
	words.Append(word)
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, zeros(n), words.NewArray())
}

// oneList returns a single row that lists all of items.
func oneList(items arrow.Array) arrow.Array {
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, int32(items.Len())}))
	return array.MakeFromData(array.NewData(arrow.ListOf(items.DataType()), 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{items.Data()}, 0, 0))
}

func TestLongKeysAreRefusedInEveryFormat(t *testing.T) {
	loose, s := ft.Schema(t, "id INT, k STRING", "id"), ft.Schema(t, "id INT, k STRING", "k")
	for size, refused := range map[int]bool{limits.KeyBytes: false, limits.KeyBytes + 1: true} {
		for name, c := range codecs {
			data := c.encode(t, loose, fmt.Sprintf(`{"id":1,"k":%q}`, strings.Repeat("k", size)))
			if _, err := c.decode(bytes.NewReader(data), s, format.Options{}); refused {
				ft.Fails(t, err, "limit of 64 KiB")
			} else if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestDeepTypesAreRefused(t *testing.T) {
	column := zeros(1)
	for depth := 1; depth <= 2*limits.NestingDepth+1; depth++ {
		column = oneList(column)
		if depth != limits.NestingDepth && depth != limits.NestingDepth+1 && depth <= 2*limits.NestingDepth {
			continue
		}
		b := batchOf("a", column)
		var empty bytes.Buffer
		ft.Must(t, ipc.NewWriter(&empty, b.Schema()).Close())
		for _, err := range []error{failure(parquet.Infer(bytes.NewReader(asParquet(t, b)), "input")), failure(ipc.Infer(&empty, "input"))} {
			if depth == limits.NestingDepth {
				ft.Must(t, err)
			} else {
				ft.Fails(t, err, "more than 32 deep")
			}
		}
	}
}

func TestArrowCountsAreNotTrusted(t *testing.T) {
	s := ft.Schema(t, "id INT, a ARRAY<STRING>", "id")
	data := asIPC(t, batchOf("id a", zeros(1), oneList(repeated("word", 2))), arrowipc.WithZstd())
	refused := 0
	for at := 0; at+4 <= len(data); at += 4 {
		damaged := bytes.Clone(data)
		binary.LittleEndian.PutUint32(damaged[at:], 0x7f000000)
		testutil.AllocatesAtMost(t, 64<<20, func() {
			if failure(codecs["ipc"].decode(bytes.NewReader(damaged), s, format.Options{})) != nil {
				refused++
			}
		})
	}
	ft.Equal(t, refused > len(data)/8, true)
}

func TestArrowBatchUnpacksWithinTheLimit(t *testing.T) {
	const rows = 12345
	data := asIPC(t, batchOf("id", zeros(rows)), arrowipc.WithZstd())
	size := bytes.LastIndex(data, binary.LittleEndian.AppendUint64(nil, 4*rows))
	binary.LittleEndian.PutUint64(data[size:], limits.UnpackedBytes+1)
	_, err := codecs["ipc"].decode(bytes.NewReader(data), ft.Schema(t, "id INT", "id"), format.Options{Name: "input"})
	ft.Fails(t, err, "input: is too large", "limit of 1073741824 bytes")
}

func TestDictionariesAreSpelledOutInPieces(t *testing.T) {
	const rows = 100_000
	s, word := ft.Schema(t, "id INT, s STRING, a ARRAY<STRING>", "id"), strings.Repeat("w", 1<<20)
	r, err := ipc.NewReader(bytes.NewReader(asIPC(t, batchOf("id s", zeros(rows), repeated(word, rows)))), s, format.Options{})
	ft.Must(t, err)
	first, err := r.Read()
	ft.Must(t, err)
	ft.Equal(t, columns.Size(first) < 17<<20, true)

	long := asIPC(t, batchOf("id a", zeros(1), oneList(repeated(word, rows))))
	testutil.AllocatesAtMost(t, 16<<20, func() { _, err = codecs["ipc"].decode(bytes.NewReader(long), s, format.Options{}) })
	ft.Fails(t, err, "row 1", "limit of 64 MiB")

	r, err = parquet.NewReader(bytes.NewReader(asParquet(t, batchOf("id s", zeros(1000), repeated(word[:128<<10], 1000)))), s, format.Options{})
	ft.Must(t, err)
	testutil.AllocatesAtMost(t, 256<<20, func() { _, err = r.Read() })
	ft.Must(t, err)
}

func TestParquetPagesStayWithinTheirDeclaredSize(t *testing.T) {
	for _, id := range []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip} {
		codec, err := compress.GetCodec(id)
		ft.Must(t, err)
		page := codec.Encode(nil, make([]byte, 1<<20))
		if _, err := compress.Decode(codec, make([]byte, 100), page); err == nil {
			t.Errorf("%s unpacked 1 MiB into a page of 100 bytes", id)
		}
		whole, err := compress.Decode(codec, make([]byte, 1<<20), page)
		ft.Must(t, err)
		ft.Equal(t, len(whole), 1<<20)
	}
}

func TestZstdWindowIsBounded(t *testing.T) {
	for windowLog, refused := range map[byte]bool{20: false, 28: true, 31: true} {
		r, err := stream.Unzstd(bytes.NewReader([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, (windowLog - 10) << 3, 9, 0, 0, 'x'}))
		ft.Must(t, err)
		if text, err := io.ReadAll(r); refused {
			ft.Fails(t, err, "limit of 128 MiB")
		} else {
			ft.Equal(t, string(text), "x")
		}
	}
}

func TestProtoSyntaxIsBounded(t *testing.T) {
	ft.Fails(t, failure(protobuf.Parse(strings.Repeat("message A {", 1000), "", nil)), "more than 64 deep")
	ft.Fails(t, failure(protobuf.Parse(strings.Repeat(";", limits.RecordItems+1), "", nil)), "limit of 1048576 tokens")
	braces := strings.Repeat("{", 100)
	ft.Must(t, failure(protobuf.Parse("message A { optional string s = 1 [default = '"+braces+"']; /* "+braces+" */ }", "", nil)))
}

func TestListsOfTheNullTypeAreRead(t *testing.T) {
	data := asIPC(t, batchOf("id n a", zeros(1), array.NewNull(1), oneList(array.NewNull(2))))
	got, err := codecs["ipc"].decode(bytes.NewReader(data), ft.Schema(t, "id INT, n INT, a ARRAY<INT>", "id"), ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, got, `{"id":0,"n":null,"a":[null,null],"_op":"+I"}`+"\n")
}

func TestSchemaFilesAreBounded(t *testing.T) {
	dir := t.TempDir()
	long, importer := filepath.Join(dir, "long.proto"), filepath.Join(dir, "importer.proto")
	text := slices.Repeat([]byte{' '}, limits.SchemaBytes+1)
	ft.Must(t, errors.Join(os.WriteFile(long, text, 0o600), os.WriteFile(importer, []byte(`import "long.proto"; message M {}`), 0o600)))
	for _, err := range []error{
		failure(avro.Load(long)), failure(jsonschema.Load(long)), failure(jsonschema.Parse(text, nil)), failure(debeziumcodec.ParseAvro(text)),
		failure(protobuf.Load(long, "")), failure(protobuf.Load(importer, "")), failure(protobuf.ParseDescriptorSet(text, "")),
		failure(thrift.Load(long, "", thrift.Binary)),
	} {
		ft.Fails(t, err, "limit of 16 MiB")
	}
}
