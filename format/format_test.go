package format_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/format/ipc"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/parquet"
	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

type codec struct {
	writer func(io.Writer, *arrow.Schema) format.Writer
	reader func(io.Reader, *schema.Schema, format.Options) (format.Reader, error)
}

func csvCodec(d csv.Options) codec {
	return codec{
		func(w io.Writer, s *arrow.Schema) format.Writer { return csv.NewWriter(w, s, d) },
		func(r io.Reader, s *schema.Schema, o format.Options) (format.Reader, error) {
			return csv.NewReader(r, s, d, o)
		},
	}
}

var codecs = map[string]codec{
	"jsonl":         {jsonl.NewWriter, jsonl.NewReader},
	"csv":           csvCodec(csv.Options{}),
	"csv semicolon": csvCodec(csv.Options{Delimiter: ';', Null: []string{"NaN"}, SpreadsheetSafe: true}),
	"ipc":           {ipc.NewWriter, ipc.NewReader},
	"parquet": {parquet.NewWriter, func(r io.Reader, s *schema.Schema, o format.Options) (format.Reader, error) {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		return parquet.NewReader(bytes.NewReader(data), s, o)
	}},
}

func (c codec) encode(t testing.TB, s *schema.Schema, lines string) []byte {
	t.Helper()
	r, err := jsonl.NewReader(strings.NewReader(lines), s, format.Options{})
	ft.Must(t, err)
	var out bytes.Buffer
	ft.Must(t, ft.Copy(c.writer(&out, s.Changes()), r))
	return out.Bytes()
}

func (c codec) decode(in io.Reader, s *schema.Schema, o format.Options) (string, error) {
	r, err := c.reader(in, s, o)
	if err != nil {
		return "", err
	}
	return ft.Lines(r, s)
}

const allColumns = `id BIGINT, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, f FLOAT, d DOUBLE, n DECIMAL(38,10), s STRING, x BYTES,
	day DATE, t TIME(3), ms TIMESTAMP(3), ns TIMESTAMP(9), tz TIMESTAMP(6) WITH LOCAL TIME ZONE, a ARRAY<ARRAY<STRING>>,
	m MAP<INT, DOUBLE>, mm MAP<ROW<k INT>, BYTES>, bag MULTISET<DATE>, r ROW<u STRING NOT NULL, v ARRAY<ROW<w DECIMAL(4,2)>>>`

const allRows = `{"id":-9223372036854775808,"b":true,"i8":-128,"i16":32767,"i32":-1,"f":0.1,"d":1.234,"n":"-1234567890123456789012345678.0123456789","s":"=a,\"b\";\r\n\\ é😀\u0000","x":"+/8=","day":"0001-01-01","t":"23:59:59.999","ms":"1969-12-31T23:59:59.999","ns":"2024-03-01T10:00:00.000000001","tz":"9999-12-31T23:59:59.999999Z","a":[["x",null,""],[],null],"m":{"-1":"NaN","2":null},"mm":[[{"k":1},"AA=="]],"bag":{"2024-03-01":2},"r":{"u":"\"","v":[{"w":"1.50"},null]},"_op":"+I"}
{"id":2,"b":null,"i8":null,"i16":null,"i32":null,"f":null,"d":null,"n":null,"s":null,"x":null,"day":null,"t":null,"ms":null,"ns":null,"tz":null,"a":null,"m":null,"mm":null,"bag":null,"r":null,"_op":"-D"}
{"id":3,"b":false,"i8":0,"i16":0,"i32":0,"f":"-Infinity","d":"NaN","n":"0.0000000000","s":"","x":"","day":"1970-01-01","t":"00:00:00","ms":"1970-01-01T00:00:00","ns":"1970-01-01T00:00:00","tz":"1970-01-01T00:00:00Z","a":[],"m":{},"mm":[],"bag":{},"r":{"u":"","v":null},"_op":"+U"}
{"id":4,"b":null,"i8":null,"i16":null,"i32":null,"f":-0,"d":5e-324,"n":null,"s":"'=NaN ","x":null,"day":null,"t":null,"ms":null,"ns":null,"tz":null,"a":null,"m":null,"mm":null,"bag":null,"r":null,"_op":"-U"}
`

func TestEveryTypeReadsBack(t *testing.T) {
	s := ft.Schema(t, allColumns, "id")
	for name, c := range codecs {
		t.Run(name, func(t *testing.T) {
			for _, want := range []string{allRows, ""} {
				data, o := c.encode(t, s, want), ft.Options(t)
				got, err := c.decode(bytes.NewReader(data), s, o)
				ft.Must(t, err)
				ft.Equal(t, got, want)

				o.Eager = true
				got, err = c.decode(iotest.OneByteReader(bytes.NewReader(data)), s, o)
				ft.Must(t, err)
				ft.Equal(t, got, want)
			}
		})
	}
}

func TestRejectsKeepOrderAcrossChunks(t *testing.T) {
	wide, narrow := ft.Schema(t, "id INT, s STRING, n INT", "id"), ft.Schema(t, "id INT, s STRING, n SMALLINT", "id")
	const count, every = 40_000, 997
	var all, good strings.Builder
	for i := range count {
		n := 1
		if i%every == 0 {
			n = 1 << 20
		}
		line := fmt.Sprintf(`{"id":%d,"s":"%s\n\"{","n":%d,"_op":"+I"}`+"\n", i, strings.Repeat("x", i%150), n)
		if all.WriteString(line); n == 1 {
			good.WriteString(line)
		}
	}
	for name, c := range codecs {
		t.Run(name, func(t *testing.T) {
			data, o, rejected := c.encode(t, wide, all.String()), ft.Options(t), 0
			o.Reject = func(e *format.Error) error {
				line := int64(rejected*every + 1)
				if strings.HasPrefix(name, "csv") {
					line *= 2
				}
				ft.Equal(t, e.Line, line)
				ft.Equal(t, e.Column, "n")
				ft.Equal(t, strings.Contains(e.Record, "1048576"), true)
				rejected++
				return nil
			}
			r, err := c.reader(bytes.NewReader(data), narrow, o)
			ft.Must(t, err)
			got, err := ft.Lines(r, narrow)
			ft.Must(t, err)
			ft.Equal(t, got == good.String(), true)
			ft.Equal(t, rejected, count/every+1)
			ft.Equal(t, r.Consumed(), count)

			o.Reject = func(*format.Error) error { return io.ErrShortWrite }
			_, err = c.decode(bytes.NewReader(data), narrow, o)
			ft.Equal(t, errors.Is(err, io.ErrShortWrite), true)

			o.Reject = nil
			_, err = c.decode(bytes.NewReader(data), narrow, o)
			ft.Equal(t, errors.Is(err, errs.Invalid), true)
		})
	}
}

func TestEagerReturnsRowsWhileInputIsOpen(t *testing.T) {
	s := ft.Schema(t, "id INT", "id")
	for name, parts := range map[string][]string{
		"csv":   {"id\n1\n2", "\n", "x\n"},
		"jsonl": {"{\"id\":1}\n{\"id\"", ":2}", "\nx\n"},
	} {
		// Reading past the part that is due fails, where a pipe would block.
		in, o := new(bytes.Buffer), ft.Options(t)
		o.Eager, o.Reject = true, func(*format.Error) error { return nil }
		r, err := codecs[name].reader(openEnded{in}, s, o)
		ft.Must(t, err)
		for i, part := range parts {
			in.WriteString(part)
			b, err := r.Read()
			ft.Must(t, err)
			ft.Equal(t, b.NumRows(), []int64{1, 1, 0}[i])
			ft.Equal(t, r.Consumed(), int64(i+1))
			b.Release()
		}
		_, err = r.Read()
		ft.Equal(t, errors.Is(err, io.ErrNoProgress), true)
		ft.Must(t, r.Close())
	}
}

type openEnded struct{ *bytes.Buffer }

func (o openEnded) Read(p []byte) (int, error) {
	if o.Len() == 0 {
		return 0, io.ErrNoProgress
	}
	return o.Buffer.Read(p)
}

func TestBatchesAreBoundedForSparseRows(t *testing.T) {
	columns := "id INT"
	for i := range 500 {
		columns += fmt.Sprintf(", c%d BIGINT", i)
	}
	r, err := jsonl.NewReader(strings.NewReader(strings.Repeat("{\"id\":1}\n", 5000)), ft.Schema(t, columns, "id"), ft.Options(t))
	ft.Must(t, err)
	b, err := r.Read()
	ft.Must(t, err)
	ft.Equal(t, b.NumRows()*500*8 <= 4<<20, true)
	b.Release()
	ft.Must(t, r.Close())
}

func TestDamagedTextFailsAsInvalid(t *testing.T) {
	s, rng := ft.Schema(t, allColumns, "id"), rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"jsonl", "csv"} {
		whole, failures := codecs[name].encode(t, s, allRows), 0
		for i := range 1500 {
			data, o := bytes.Clone(whole), ft.Options(t)
			const hazards = "\"\\{}[],:\n\r\x00\xff0-e "
			data[rng.IntN(len(data))] = hazards[rng.IntN(len(hazards))]
			if i%2 == 0 {
				data, o.Reject = data[:rng.IntN(len(data))], func(*format.Error) error { return nil }
			}
			o.Eager = i%3 == 0
			if _, err := codecs[name].decode(iotest.HalfReader(bytes.NewReader(data)), s, o); errors.Is(err, errs.Invalid) {
				failures++
			} else if err != nil {
				t.Fatalf("%s: %q: %v", name, data, err)
			}
		}
		ft.Equal(t, failures > 300, true)
	}
}

func TestCutBinaryFilesFail(t *testing.T) {
	s := ft.Schema(t, allColumns, "id")
	for _, name := range []string{"ipc", "parquet"} {
		data := codecs[name].encode(t, s, allRows)
		for _, n := range []int{0, 5, len(data) / 2, len(data) - 20} {
			_, err := codecs[name].decode(bytes.NewReader(data[:n]), s, format.Options{Name: "cut"})
			ft.Fails(t, err, "cut: cannot be read as")
		}
	}
}

func TestBinaryFormatsInferTheirSchema(t *testing.T) {
	s := ft.Schema(t, "id BIGINT, n DECIMAL(10, 2), tags ARRAY<STRING>", "id")
	fields, err := parquet.Infer(bytes.NewReader(codecs["parquet"].encode(t, s, "")), "input")
	ft.Must(t, err)
	ft.Equal(t, ft.Describe(fields), ft.Describe(s.Fields))
	fields, err = ipc.Infer(bytes.NewReader(codecs["ipc"].encode(t, s, "")), "input")
	ft.Must(t, err)
	ft.Equal(t, ft.Describe(fields), ft.Describe(s.Fields))
}

func TestArrowFileIsRead(t *testing.T) {
	s := ft.Schema(t, allColumns, "id")
	file := codec{reader: ipc.NewReader, writer: func(w io.Writer, s *arrow.Schema) format.Writer {
		out, err := arrowipc.NewFileWriter(w, arrowipc.WithSchema(s))
		ft.Must(t, err)
		return out
	}}
	got, err := file.decode(bytes.NewReader(file.encode(t, s, allRows)), s, ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, got, allRows)
}

func BenchmarkRead(b *testing.B) {
	s := ft.Schema(b, "id BIGINT, a BIGINT, b BIGINT, n INT, x DOUBLE, y DOUBLE, at TIMESTAMP(3), status STRING, code STRING, note STRING", "id")
	var lines strings.Builder
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 200_000 {
		fmt.Fprintf(&lines, `{"id":%d,"a":%d,"b":%d,"n":%d,"x":%.2f,"y":%.4f,"at":"2024-03-01T10:%02d:00.123","status":"shipped","code":"%016x","note":"%040x"}`+"\n",
			i, rng.Int32(), rng.IntN(1e6), rng.IntN(100), rng.Float64()*1000, rng.Float64(), i%60, rng.Uint64(), rng.Uint64())
	}
	for _, name := range []string{"csv", "jsonl"} {
		data := codecs[name].encode(b, s, lines.String())
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				r, err := codecs[name].reader(bytes.NewReader(data), s, format.Options{})
				ft.Must(b, err)
				ft.Must(b, ft.Copy(discard{}, r))
			}
		})
	}
}

type discard struct{}

func (discard) Write(arrow.RecordBatch) error { return nil }
func (discard) Close() error                  { return nil }
