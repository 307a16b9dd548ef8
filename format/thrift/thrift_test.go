package thrift_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/parquet"
	"github.com/tablestore/tablestore/format/thrift"
	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/schema"
)

const (
	eventIDL = `enum Color { RED = 1, BLUE }
struct Point { 1: i16 x, 2: bool on }
union Shape { 1: Point point, 2: string text }
struct Nothing {}
struct Event {
  1: required i64 id, 2: bool flag, 3: i8 tiny, 4: double real, 5: binary blob, 6: uuid uid, 7: Color color,
  30: Shape shape, 8: set<bool> bools, 9: map<string, list<Point>> paths, 10: Nothing mark, 300: i32 far, string last
}`
	events = `{"id":-9223372036854775808,"flag":false,"tiny":-1,"real":1.5,"blob":"AP8=","uid":"00112233-4455-6677-8899-aabbccddeeff","color":"BLUE","shape":{"point":{"x":-300,"on":true},"text":null},"bools":[true,false],"paths":{"a":[{"x":1,"on":false}],"b":[]},"mark":true,"far":70000,"last":"é","_op":"+I"}
{"id":2,"flag":true,"tiny":null,"real":null,"blob":null,"uid":null,"color":"77","shape":null,"bools":[],"paths":{},"mark":null,"far":null,"last":"z","_op":"+I"}
`
)

var protocols = []thrift.Protocol{thrift.Binary, thrift.Compact}

func parse(t testing.TB, text, message string, p thrift.Protocol) (*thrift.Schema, *schema.Schema) {
	t.Helper()
	s, err := thrift.Parse(text, message, p)
	ft.Must(t, err)
	return s, tableOf(t, s)
}

func tableOf(t testing.TB, s *thrift.Schema) *schema.Schema {
	t.Helper()
	columns, err := s.Columns()
	ft.Must(t, err)
	return ft.Table(t, columns, columns[0].Name)
}

func fromJSON(t testing.TB, table *schema.Schema, lines string) format.Reader {
	r, err := jsonl.NewReader(strings.NewReader(lines), table, ft.Options(t))
	ft.Must(t, err)
	return r
}

func tryWrite(t testing.TB, s *thrift.Schema, table *schema.Schema, lines string) ([]byte, error) {
	var out bytes.Buffer
	w, err := s.NewWriter(&out, table.Changes())
	if err == nil {
		err = ft.Copy(w, fromJSON(t, table, lines))
	}
	return out.Bytes(), err
}

func write(t testing.TB, s *thrift.Schema, table *schema.Schema, lines string) []byte {
	t.Helper()
	data, err := tryWrite(t, s, table, lines)
	ft.Must(t, err)
	return data
}

func newReader(t testing.TB, s *thrift.Schema, in io.Reader, table *schema.Schema, o format.Options) format.Reader {
	r, err := s.NewReader(in, table, o)
	ft.Must(t, err)
	return r
}

func tryRead(t testing.TB, s *thrift.Schema, table *schema.Schema, data []byte) (string, error) {
	return ft.Lines(newReader(t, s, bytes.NewReader(data), table, ft.Options(t)), table)
}

func read(t testing.TB, s *thrift.Schema, table *schema.Schema, data []byte) string {
	t.Helper()
	lines, err := tryRead(t, s, table, data)
	ft.Must(t, err)
	return lines
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	ft.Must(t, err)
	return data
}

func TestRoundTrip(t *testing.T) {
	for _, p := range protocols {
		s, table := parse(t, eventIDL, "Event", p)
		data := write(t, s, table, events)
		ft.Equal(t, read(t, s, table, data), events)
		slow, err := ft.Lines(newReader(t, s, iotest.OneByteReader(bytes.NewReader(data)), table, format.Options{Eager: true}), table)
		ft.Must(t, err)
		ft.Equal(t, slow, events)
		_, err = tryRead(t, s, table, data[:len(data)-1])
		ft.Fails(t, err, "input: row 2: the record is cut short")
	}
}

func TestKnownBytes(t *testing.T) {
	for p, want := range map[thrift.Protocol]string{
		thrift.Binary:  "080001fffffffe 02000200 0400143ff0000000000000 0f00150b000000010000000161 00",
		thrift.Compact: "1503 12 0728000000000000f03f 19180161 00",
	} {
		s, table := parse(t, "struct S { 1: i32 a, 2: bool b, 20: double c, 21: list<string> d }", "", p)
		ft.Equal(t, string(write(t, s, table, `{"a":-2,"b":false,"c":1,"d":["a"]}`)), string(unhex(t, want)))
	}
}

func TestPartial(t *testing.T) {
	for _, p := range protocols {
		s, whole := parse(t, eventIDL, "Event", p)
		part := ft.Schema(t, "id BIGINT, last STRING, shape ROW<point ROW<x INT>>", "id")
		want := `{"id":-9223372036854775808,"last":"é","shape":{"point":{"x":-300}},"_op":"+I"}` + "\n" + `{"id":2,"last":"z","shape":null,"_op":"+I"}` + "\n"
		ft.Equal(t, read(t, s, part, write(t, s, whole, events)), want)
		row := ft.Fold(t, read(t, s, whole, write(t, s, part, want)), "id")["2"]
		ft.Equal(t, row["last"]+" "+row["color"], "z null")
	}
}

func TestVersionsMeetByID(t *testing.T) {
	for _, p := range protocols {
		old, oldTable := parse(t, "struct S { 1: i32 id, 2: string name, 3: list<i64> gone, 5: i32 changed }", "", p)
		recent, newTable := parse(t, `enum E { A, B } struct P { 1: i8 x = 4 }
			struct S { 1: i32 id, 2: string title, 4: map<E, P> added = {E.B: {}}, 5: string changed }`, "S", p)
		before := write(t, old, oldTable, `{"id":1,"name":"a","gone":[1],"changed":5}`)
		after := write(t, recent, newTable, `{"id":2,"title":"b","added":{}}`)
		ft.Equal(t, read(t, recent, newTable, before), `{"id":1,"title":"a","added":{"B":{"x":4}},"changed":null,"_op":"+I"}`+"\n")
		want := `{"id":2,"name":"b","gone":null,"changed":null,"_op":"+I"}` + "\n"
		ft.Equal(t, read(t, old, oldTable, after), want)
		_, err := tryRead(t, recent, oldTable, after)
		ft.Fails(t, err, `column "changed"`, "INT in the table")

		renamed, _ := parse(t, "struct S { 1: i32 id, 2: string title }", "", p)
		stored, err := json.Marshal(oldTable)
		ft.Must(t, err)
		var reopened schema.Schema
		ft.Must(t, json.Unmarshal(stored, &reopened))
		ft.Equal(t, read(t, renamed, &reopened, after), want)
	}
}

func TestRecursiveStructIsKeptAsBytes(t *testing.T) {
	const tree = "struct Tree { 1: i8 n, 2: list<Tree> kids }"
	s, table := parse(t, tree, "", thrift.Binary)
	data := unhex(t, "03000101 0f00020c00000001 03000102 0f00020c00000001 03000103 00 00 00")
	lines := read(t, s, table, data)
	ft.Equal(t, lines, `{"n":1,"kids":["EwIZHBMDAAA="],"_op":"+I"}`+"\n")
	ft.Equal(t, string(write(t, s, table, lines)), string(data))
	compact, _ := parse(t, tree, "", thrift.Compact)
	ft.Equal(t, hex.EncodeToString(write(t, compact, table, lines)), "1301191c1302191c1303000000")
}

func TestBadRecords(t *testing.T) {
	s, table := parse(t, eventIDL, "Event", thrift.Compact)
	for data, want := range map[string]string{
		"00":                                   `column "id": the field is required`,
		"1602 0c3c 1c00 180161 00 00":          `column "shape": a union can hold only one field`,
		"1602 7a 1502 00":                      `column "bools": the record's elements have another type`,
		"1602 0801 01ff 00":                    `column "last": "\xff" is not valid UTF-8`,
		"1602 48 ffffffff07":                   "past the limit of 64 MiB",
		"1602 48 ffffffff0f":                   "a length is negative",
		"1602 7a f1 ffffff0f":                  "cut short",
		"1602 65 ffffffffff01 00":              "too large for its type",
		"1602 ff":                              "is this Thrift's compact protocol?",
		"1602 fc" + strings.Repeat("1c", 1000): "nests more than 64 deep",
		"1602 f9" + strings.Repeat("19", 1000): "nests more than 64 deep",
	} {
		_, err := tryRead(t, s, table, unhex(t, data))
		ft.Fails(t, err, "input: row 1: ", want)
	}
	o, rejected := ft.Options(t), int64(0)
	o.Reject = func(e *format.Error) error { rejected = e.Line; return nil }
	lines, err := ft.Lines(newReader(t, s, bytes.NewReader(unhex(t, "1602 00  1604 0801 01ff 00  1606 1606 1608 0602 0a 00")), table, o), table)
	ft.Must(t, err)
	rows := ft.Fold(t, lines, "id")
	ft.Equal(t, fmt.Sprint(rejected, len(rows), rows["5"]["id"]), "2 25")
}

func TestShortRecordCannotFillMemory(t *testing.T) {
	s, table := parse(t, `struct P { 1: string s = "`+strings.Repeat("x", 1<<16)+`" } struct S { 1: i8 id, 2: list<P> ps }`, "S", thrift.Compact)
	_, err := tryRead(t, s, table, append(unhex(t, "1301 19fc 8010"), make([]byte, 2049)...))
	ft.Fails(t, err, "past the limit of 64 MiB")
}

func TestRowsThatThriftCannotHold(t *testing.T) {
	s, table := parse(t, eventIDL, "Event", thrift.Binary)
	for line, want := range map[string]string{
		`{"id":1,"color":"PINK"}`:                  `column "color": "PINK" is neither a label of Color`,
		`{"id":1,"uid":"x"}`:                       `column "uid": "x" is not a uuid`,
		`{"id":1,"bools":[null]}`:                  `column "bools": a Thrift list, set or map cannot hold a null`,
		`{"id":1,"shape":{"point":{},"text":"a"}}`: "a union can hold only one field",
	} {
		_, err := tryWrite(t, s, table, line)
		ft.Fails(t, err, want)
	}
	_, err := tryWrite(t, s, ft.Schema(t, "far INT", "far"), "")
	ft.Fails(t, err, `the field "id" of Event is required`)
}

func TestMessages(t *testing.T) {
	s, table := parse(t, "struct S { 1: i32 id, 2: string name }", "", thrift.Compact)
	const lines = `{"id":1,"name":"a","_op":"+I"}` + "\n" + `{"id":1,"name":null,"_op":"-D"}` + "\n"
	r := fromJSON(t, table, lines)
	batch, err := r.Read()
	ft.Must(t, errors.Join(err, r.Close()))
	defer batch.Release()
	encoder, err := s.Codec().NewEncoder(table.Changes(), table.PrimaryKey)
	ft.Must(t, err)
	var messages []format.Message
	ft.Must(t, encoder.Encode(t.Context(), batch, func(m format.Message) error { messages = append(messages, m); return nil }))
	ft.Equal(t, hex.EncodeToString(messages[0].Value), "150218016100")
	decoder, err := s.Codec().NewDecoder(table, ft.Options(t))
	ft.Must(t, err)
	var out strings.Builder
	w := jsonl.NewWriter(&out, table.Changes())
	ft.Must(t, decoder.Decode(t.Context(), messages, w.Write))
	ft.Equal(t, out.String(), lines)
}

func TestFromColumns(t *testing.T) {
	table := ft.Schema(t, "id INT, f FLOAT, m MAP<STRING, ARRAY<ROW<b BYTES>>>", "id")
	s, err := thrift.FromColumns("Row1", table.Fields, thrift.Binary)
	ft.Must(t, err)
	const line = `{"id":1,"f":0.5,"m":{"k":[{"b":"AA=="}]},"_op":"+I"}` + "\n"
	declared, _ := parse(t, "struct R { 1: binary b } struct S { 1: i32 id, 2: double f, 3: map<string, list<R>> m }", "S", thrift.Binary)
	ft.Equal(t, read(t, declared, table, write(t, s, table, line)), line)
	s, err = thrift.FromColumns("my table", table.Fields[:1], thrift.Binary)
	ft.Must(t, err)
	ft.Equal(t, s.String(), "struct my_table {\n  1: optional i32 id\n}\n")
	ft.Equal(t, declared.String(), "S")
	_, err = thrift.FromColumns("T", ft.Schema(t, "id INT, r ROW<d DATE>", "id").Fields, thrift.Binary)
	ft.Fails(t, err, `column "r.d": Thrift has no type for DATE`)
}

func TestSampleTables(t *testing.T) {
	for _, c := range [][3]string{
		{"jaeger/jaeger.thrift", "Span", "references ARRAY<ROW<"},
		{"jaeger/agent.thrift", "zipkincore.Span", "trace_id BIGINT"},
		{"ThriftTest.thrift", "CrazyNesting", "uuid_field STRING"},
		{"ThriftTest.thrift", "SomeUnion", "map_thing MAP<STRING, BIGINT>"},
		{"include/Include.thrift", "IncludeTest", "im_true"},
	} {
		s, err := thrift.Load(testutil.Sample(t, "thrift/"+c[0]), c[1], thrift.Binary)
		ft.Must(t, err)
		columns, err := s.Columns()
		ft.Must(t, err)
		table := ft.Table(t, append(columns, schema.Field{Name: "key", Type: schema.Type{Kind: schema.Int}}), "key")
		if got := ft.Describe(table.Fields); !strings.Contains(got, c[2]) {
			t.Errorf("%s has no %q: %s", c[1], c[2], got)
		}
	}
}

func TestParquetFooter(t *testing.T) {
	s, err := thrift.Load(testutil.Sample(t, "thrift/parquet.thrift"), "FileMetaData", thrift.Compact)
	ft.Must(t, err)
	source := ft.Schema(t, "id BIGINT, name STRING", "id")
	var file bytes.Buffer
	w := parquet.NewWriter(&file, source.Changes())
	ft.Must(t, ft.Copy(w, fromJSON(t, source, "{\"id\":1,\"name\":\"a\"}\n{\"id\":2}\n{\"id\":3}")))
	end := file.Len() - 8
	footer := file.Bytes()[end-int(binary.LittleEndian.Uint32(file.Bytes()[end:])) : end]
	table := tableOf(t, s)
	lines := read(t, s, table, footer)
	for _, want := range []string{`"num_rows":3`, `"type":"INT64"`, `"logicalType":{"STRING":true`, `"path_in_schema":["name"]`, `"null_count":2`} {
		if !strings.Contains(lines, want) {
			t.Errorf("no %s in %s", want, lines)
		}
	}
	ft.Equal(t, read(t, s, table, write(t, s, table, lines)), lines)
}

// Whatever decodes in full must decode alike in part, which pits the fast ways
// of skipping against the plain ways of reading.
func FuzzDecode(f *testing.F) {
	var schemas []*thrift.Schema
	var whole *schema.Schema
	for i, p := range protocols {
		s, table := parse(f, eventIDL, "Event", p)
		schemas, whole = append(schemas, s), table
		first, _, _ := strings.Cut(events, "\n")
		data := write(f, s, table, first)
		for at := range data {
			f.Add(uint8(i), append(append(bytes.Clone(data[:at]), data[at]^byte(1<<(at%8))), data[at+1:]...))
		}
	}
	part := ft.Schema(f, "id BIGINT, far INT", "id")
	f.Fuzz(func(t *testing.T, protocol uint8, data []byte) {
		s := schemas[protocol%2]
		some, partErr := decodeMessage(t, s, part, data)
		all, err := decodeMessage(t, s, whole, data)
		if err != nil {
			if !errors.Is(err, errs.Invalid) {
				t.Fatal(err)
			}
			return
		}
		ft.Must(t, partErr)
		again, err := decodeMessage(t, s, part, write(t, s, whole, all))
		ft.Must(t, err)
		ft.Equal(t, again, some)
	})
}

func decodeMessage(t *testing.T, s *thrift.Schema, table *schema.Schema, value []byte) (string, error) {
	decoder, err := s.Codec().NewDecoder(table, ft.Options(t))
	ft.Must(t, err)
	var out strings.Builder
	err = decoder.Decode(t.Context(), []format.Message{{Value: value}}, jsonl.NewWriter(&out, table.Changes()).Write)
	return out.String(), err
}
