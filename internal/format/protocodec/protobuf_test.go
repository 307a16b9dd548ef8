package protocodec_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/format/protocodec"
	"github.com/tablestore/tablestore/schema"
)

const everything = `syntax = "proto3";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
message M {
  enum Color { RED = 0; BLUE = 1; }
  message Point { sint32 x = 1; sfixed32 y = 2; }
  int32 id = 1;
  optional string note = 2;
  uint64 big = 3;
  Color color = 4;
  repeated int32 list = 5;
  map<string, int32> counts = 6;
  Point point = 7;
  oneof choice { bool flag = 8; string word = 9; }
  google.protobuf.Timestamp at = 10;
  google.protobuf.Duration took = 11;
  google.protobuf.DoubleValue score = 12;
  google.protobuf.Struct extra = 13;
  M next = 14;
  fixed32 far = 5000;
}`

func parse(t testing.TB, text string) *protocodec.Schema {
	t.Helper()
	s, err := protocodec.Parse(text, "", nil)
	ft.Must(t, err)
	return s
}

func columnsOf(t testing.TB, s *protocodec.Schema) string {
	t.Helper()
	columns, err := s.Columns()
	ft.Must(t, err)
	return ft.Describe(columns)
}

func TestColumns(t *testing.T) {
	want := ft.Schema(t, "id INT, note STRING, big DECIMAL(20), color STRING, list ARRAY<INT>, counts MAP<STRING, INT>, point ROW<x INT, y INT>, "+
		"flag BOOLEAN, word STRING, `at` TIMESTAMP_LTZ(9), took DECIMAL(21, 9), score DOUBLE, extra STRING, next BYTES, far BIGINT", "id")
	want.Fields[0].Type.NotNull = false
	ft.Equal(t, columnsOf(t, parse(t, everything)), ft.Describe(want.Fields))
}

func TestWireRules(t *testing.T) {
	s := parse(t, everything)
	for _, c := range []struct{ name, columns, record, want string }{
		{"absent", "note STRING, big DECIMAL(20), color STRING, list ARRAY<INT>, score DOUBLE", "", `"note":null,"big":"0","color":"RED","list":[],"score":null`},
		{"present and zero", "note STRING, score DOUBLE", "1200 6200", `"note":"","score":0`},
		{"last value wins", "note STRING", "120161 120162", `"note":"b"`},
		{"unsigned", "big DECIMAL(20)", "18ffffffffffffffffff01", `"big":"18446744073709551615"`},
		{"unknown enum", "color STRING", "2007", `"color":"7"`},
		{"packed and not", "list ARRAY<INT>", "2801 1200 2a020203 2804", `"list":[1,2,3,4]`},
		{"repeated key", "counts MAP<STRING, INT>", "32050a01621001 32030a0161 32050a01621002", `"counts":{"a":0,"b":2}`},
		{"merged message", "point ROW<x INT, y INT>", "3a020801 3a0515feffffff 3a020803", `"point":{"x":-2,"y":-2}`},
		{"oneof", "flag BOOLEAN", "4001 4a0161", `"flag":null`},
		{"year 1", "`at` TIMESTAMP_LTZ(6)", "520b088092b8c398feffffff01", `"at":"0001-01-01T00:00:00Z"`},
		{"unknown group", "note STRING", "7b08017c 120161", `"note":"a"`},
		{"changed type", "note STRING", "1001", `row 1: column "note": field 2 has wire type 0`},
		{"too wide", "list ARRAY<INT>", "288080808010", `row 1: column "list"`},
		{"cut", "note STRING", "120561", "runs past the end"},
		{"bad text", "note STRING", "1201ff", "not valid UTF-8"},
	} {
		t.Run(c.name, func(t *testing.T) {
			record, err := hex.DecodeString("0801" + strings.ReplaceAll(c.record, " ", ""))
			ft.Must(t, err)
			table := ft.Schema(t, "id INT, "+c.columns, "id")
			got, err := ft.Lines(s.NewReader(bytes.NewReader(protowire.AppendBytes(nil, record)), table, ft.Options(t)), table)
			if c.want[0] != '"' {
				ft.Fails(t, err, c.want)
				return
			}
			ft.Must(t, err)
			ft.Equal(t, got, `{"id":1,`+c.want+`,"_op":"+I"}`+"\n")
		})
	}
}

var fullRow = `{"id":-1,"note":"` + strings.Repeat("é", 200) + `","big":"18446744073709551615","color":"BLUE","list":[0,-5],"counts":{"":0,"a":1},"point":{"x":-3,"y":0},` +
	`"flag":false,"word":null,"at":"1969-12-31T23:59:59.000000001Z","took":"-315576000000.500000000","score":0,"extra":"{\"a\":[1,null]}","next":"CAI=","far":4294967295,"_op":"+I"}` + "\n"

func TestRoundTrip(t *testing.T) {
	s := parse(t, everything)
	data, err := write(t, s, fullRow)
	ft.Must(t, err)
	table := tableOf(t, s)
	got, err := ft.Lines(s.NewReader(bytes.NewReader(data), table, ft.Options(t)), table)
	ft.Must(t, err)
	ft.Equal(t, got, fullRow)

	for row, column := range map[string]string{
		`"flag":true,"word":"a"`: "word", `"big":"-1"`: "big", `"far":-1`: "far", `"color":"PINK"`: "color", `"list":[null]`: "list", `"extra":"[]"`: "extra",
	} {
		_, err := write(t, s, `{"id":1,`+row+"}")
		ft.Fails(t, err, `column "`+column)
	}
}

func tableOf(t testing.TB, s *protocodec.Schema) *schema.Schema {
	t.Helper()
	columns, err := s.Columns()
	ft.Must(t, err)
	return ft.Table(t, columns, "id")
}

func write(t testing.TB, s *protocodec.Schema, lines string) ([]byte, error) {
	return writeTable(t, s, tableOf(t, s), lines)
}

func writeTable(t testing.TB, s *protocodec.Schema, table *schema.Schema, lines string) ([]byte, error) {
	t.Helper()
	var out bytes.Buffer
	w, err := s.NewWriter(&out, table.Changes())
	ft.Must(t, err)
	r, err := jsonl.NewReader(strings.NewReader(lines), table, ft.Options(t))
	ft.Must(t, err)
	err = ft.Copy(w, r)
	return out.Bytes(), err
}

func TestProto2(t *testing.T) {
	s := parse(t, `syntax = "proto2"; message M { required int32 id = 1; optional int32 n = 2 [default = 7]; repeated group G = 3 { optional bool b = 4; } }`)
	const row = `{"id":0,"n":null,"g":[{"b":true}],"_op":"+I"}` + "\n"
	data, err := write(t, s, row)
	ft.Must(t, err)
	ft.Equal(t, hex.EncodeToString(data), "0608001b20011c")
	table := tableOf(t, s)
	got, err := ft.Lines(s.NewReader(bytes.NewReader(append(data, 0)), table, ft.Options(t)), table)
	ft.Equal(t, got, row)
	ft.Fails(t, err, "row 2", "required")
}

func TestFromColumns(t *testing.T) {
	table := ft.Schema(t, "id BIGINT, `unit price` DECIMAL(5, 2), d DATE, ts TIMESTAMP(3), z TIMESTAMP_LTZ(3), grid ARRAY<ARRAY<TINYINT>>, m MAP<INT, ROW<a STRING>>", "id")
	s, err := protocodec.FromColumns("T", table.Fields)
	ft.Must(t, err)
	const row = `{"id":1,"unit price":"1.50","d":"2024-03-01","ts":"2024-03-01T10:00:00.5","z":"9999-01-01T00:00:00Z","grid":[[1],[]],"m":{"1":{"a":null}},"_op":"+I"}` + "\n"
	data, err := writeTable(t, s, table, row)
	ft.Must(t, err)
	got, err := ft.Lines(parse(t, s.String()).NewReader(bytes.NewReader(data), table, ft.Options(t)), table)
	ft.Must(t, err)
	ft.Equal(t, got, row)

	_, err = protocodec.FromColumns("T", ft.Schema(t, "id INT, m MAP<DOUBLE, INT>", "id").Fields)
	ft.Fails(t, err, `column "m"`)
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	ft.Must(t, os.Mkdir(filepath.Join(dir, "shop"), 0o777))
	put := func(name string, data []byte) string {
		ft.Must(t, os.WriteFile(filepath.Join(dir, name), data, 0o666))
		return filepath.Join(dir, name)
	}
	put("shop/money.proto", []byte(`syntax = "proto3"; package shop; message Money { int64 cents = 1; }`))
	path := put("shop/order.proto", []byte(`syntax = "proto3"; package shop; import "shop/money.proto"; message Order { Money total = 1; } message Refund { bool full = 1; }`))
	_, err := protocodec.Load(path, "")
	ft.Fails(t, err, "shop.Order, shop.Refund")
	s, err := protocodec.Load(path, "Order")
	ft.Must(t, err)
	set, err := s.DescriptorSet()
	ft.Must(t, err)
	again, err := protocodec.Load(put("order.desc", set), "shop.Order")
	ft.Must(t, err)
	ft.Equal(t, columnsOf(t, again), columnsOf(t, s))

	_, err = protocodec.Load(put("bad.proto", []byte("syntax = \"proto3\";\nmessage A { Missing m = 1; }")), "")
	ft.Fails(t, err, "bad.proto:2:", "Missing")
	_, err = protocodec.Parse(`import "`+path+`"; message A {}`, "", nil)
	ft.Fails(t, err, "cannot read the import")
}

// The rows that decode are written as records that decode alike.
func FuzzDecode(f *testing.F) {
	s := parse(f, everything)
	table := tableOf(f, s)
	data, err := write(f, s, fullRow)
	ft.Must(f, err)
	f.Add(data)
	for i := 0; i < len(data); i += 7 {
		changed := bytes.Clone(data)
		changed[i] ^= byte(1 << (i % 8))
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := ft.Lines(s.NewReader(bytes.NewReader(data), table, ft.Options(t)), table)
		if err != nil && !errors.As(err, new(*format.Error)) {
			t.Errorf("the error names no row: %v", err)
		}
		written, err := write(t, s, rows)
		ft.Must(t, err)
		again, err := ft.Lines(s.NewReader(bytes.NewReader(written), table, ft.Options(t)), table)
		ft.Must(t, err)
		ft.Equal(t, again, rows)
	})
}
