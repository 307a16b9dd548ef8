package debeziumcodec_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

func write(t testing.TB, lines string, s *schema.Schema, d debeziumcodec.Options) string {
	t.Helper()
	var out bytes.Buffer
	r, err := jsonl.NewReader(strings.NewReader(lines), s, ft.Options(t))
	ft.Must(t, err)
	w, err := debeziumcodec.NewWriter(&out, s.Changes(), s.PrimaryKey, d)
	ft.Must(t, err)
	ft.Must(t, ft.Copy(w, r))
	return out.String()
}

func TestEveryDialectReadsBack(t *testing.T) {
	s := ft.Schema(t, `id DECIMAL(4,0), ok BOOLEAN, i8 TINYINT, i64 BIGINT, f FLOAT, d DOUBLE, dec DECIMAL(38,10), s STRING, bin BYTES,
		day DATE, tod TIME(3), sec TIMESTAMP(0), us TIMESTAMP(6), ns TIMESTAMP(9), zoned TIMESTAMP(6) WITH LOCAL TIME ZONE,
		list ARRAY<TIMESTAMP(3)>, dict MAP<STRING,DECIMAL(4,2)>, pairs MAP<DATE,TIME(3)>, bag MULTISET<DECIMAL(4,0)>, nest ROW<a BYTES, b ARRAY<DATE>>`, "id")
	const rows = `{"id":"1234","ok":true,"i8":-128,"i64":9007199254740993,"f":175.26562,"d":"NaN","dec":"-9999999999999999999999999999.9999999999",` +
		`"s":"a\t\"é","bin":"abcd","day":"1969-12-31","tod":"00:00:00.001","sec":"1970-01-01T00:00:01","us":"1969-12-31T23:59:59.999",` +
		`"ns":"2024-03-01T10:00:00.123456789","zoned":"0001-01-01T00:00:00.000001Z","list":["9999-12-31T23:59:59.999",null],` +
		`"dict":{"a":"1.28","b":"-1.28","c":"0.00","d":null},"pairs":{"2024-03-01":"23:59:59.999"},"bag":{"1234":2},"nest":{"a":"/+8=","b":["0001-01-01"]},"_op":"+I"}
{"id":"-1","f":-0.0,"d":-0.0}
{"id":"2"}
{"id":"2","_op":"-D"}`
	r, err := jsonl.NewReader(strings.NewReader(rows), s, ft.Options(t))
	ft.Must(t, err)
	want, err := ft.Lines(r, s)
	ft.Must(t, err)
	for _, d := range []debeziumcodec.Options{
		{Decimals: "text", Binary: "base64"}, {Dialect: "debezium"}, {Dialect: "flink"}, {Dialect: "arroyo"},
		{SchemaWrapper: true}, {SchemaWrapper: true, Keys: true, Tombstones: true},
	} {
		got, err := read(t, write(t, rows, s, d), s, d, ft.Options(t))
		ft.Must(t, err)
		ft.Equal(t, got, want)
	}
}

func TestSpellings(t *testing.T) {
	s := ft.Schema(t, "id DECIMAL(10,2), day DATE, at TIMESTAMP(6), f DOUBLE", "id")
	for dialect, want := range map[string]string{
		"debezium": `{"id":"/Oo=","day":1,"at":1500000,"f":-0}`,
		"flink":    `{"id":-7.90,"day":"1970-01-02","at":"1970-01-01 00:00:01.5","f":"-0.0"}`,
		"arroyo":   `{"id":"/Oo=","day":"1970-01-02","at":1500,"f":-0}`,
	} {
		got := write(t, `{"id":"-7.90","day":"1970-01-02","at":"1970-01-01T00:00:01.5","f":-0.0}`, s, debeziumcodec.Options{Dialect: dialect})
		ft.Equal(t, got, `{"before":null,"after":`+want+`,"op":"c"}`+"\n")
	}
}

func TestUpdatesAndCollapse(t *testing.T) {
	s := ft.Schema(t, "id INT, n INT", "id")
	var rows strings.Builder
	for change := range strings.FieldsSeq("+I11 -U21 +U22 -U11 +U12 -U22 +U23 +I31 -D31 -U41 +U42 -D42 -D51 +I52") {
		rows.WriteString(`{"_op":"` + change[:2] + `","id":` + change[2:3] + `,"n":` + change[3:] + "}\n")
	}
	short := strings.NewReplacer(`{"before":`, "", `,"after":`, ">", `{"id":`, "", `,"n":`, "", `,"op":"`, "", "\"}\n", " ", "}", "", "null", "")
	for want, d := range map[string]debeziumcodec.Options{
		">11c 21>22u 11>12u 22>23u >31c 31>d 41>42u 42>d 51>d >52c ":             {},
		">11c 21>d >22c 11>d >12c 22>d >23c >31c 31>d 41>d >42c 42>d 51>d >52c ": {Dialect: "flink"},
		">12c 21>23u 41>d 51>52u ": {Collapse: true},
	} {
		ft.Equal(t, short.Replace(write(t, rows.String(), s, d)), want)
	}
}

func TestMessagesOut(t *testing.T) {
	s := ft.Schema(t, "id INT, n INT", "id")
	r, err := jsonl.NewReader(strings.NewReader(`{"id":1,"n":2}{"id":3,"n":4,"_op":"-D"}`), s, ft.Options(t))
	ft.Must(t, err)
	batch, err := r.Read()
	ft.Must(t, err)
	defer batch.Release()
	ft.Must(t, r.Close())
	encoder, err := debeziumcodec.Codec(debeziumcodec.Options{Tombstones: true}).NewEncoder(s.Changes(), s.PrimaryKey)
	ft.Must(t, err)
	var sent []format.Message
	ft.Must(t, encoder.Encode(t.Context(), batch, func(m format.Message) error { sent = append(sent, m); return nil }))
	ft.Equal(t, len(sent), 3)
	ft.Equal(t, string(sent[0].Key)+string(sent[0].Value), `{"id":1}{"before":null,"after":{"id":1,"n":2},"op":"c"}`)
	ft.Equal(t, string(sent[2].Key) == `{"id":3}` && sent[2].Value == nil, true)

	_, err = debeziumcodec.NewWriter(nil, s.Changes(), s.PrimaryKey, debeziumcodec.Options{Tombstones: true})
	ft.Fails(t, err, "--keys")
}
