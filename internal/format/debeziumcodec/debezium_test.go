package debeziumcodec_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

func read(t *testing.T, text string, s *schema.Schema, d debeziumcodec.Options, o format.Options) (string, error) {
	t.Helper()
	r, err := debeziumcodec.NewReader(strings.NewReader(text), s, d, o)
	ft.Must(t, err)
	return ft.Lines(r, s)
}

func inferred(t *testing.T, text string, key ...string) *schema.Schema {
	t.Helper()
	fields, err := debeziumcodec.Infer(strings.NewReader(text), debeziumcodec.Options{}, "input")
	ft.Must(t, err)
	return ft.Table(t, fields, key...)
}

func replay(t *testing.T, text string, s *schema.Schema, d debeziumcodec.Options) map[string]ft.Row {
	t.Helper()
	lines, err := read(t, text, s, d, ft.Options(t))
	ft.Must(t, err)
	return ft.Fold(t, lines, s.PrimaryKey...)
}

// sample drops the licence comment that opens some files.
func sample(t *testing.T, name string) string {
	text := ft.Sample(t, "debezium/"+name)
	return text[strings.IndexByte(text, '{'):]
}

func TestOrdersSample(t *testing.T) {
	s := ft.Schema(t, "id INT, customer_name STRING, product_name STRING, quantity INT, price DECIMAL(10,2), order_date TIMESTAMP(6), status STRING", "id")
	got := replay(t, sample(t, "postgres-orders.jsonl"), s, debeziumcodec.Options{})
	ft.Equal(t, len(got), 559)
	ft.Equal(t, got["3111"]["order_date"], "2024-12-18T16:29:14.979664")
	want := replay(t, sample(t, "postgres-orders.expected.jsonl"), s, debeziumcodec.Options{TimeUnit: "s"})
	ft.Equal(t, maps.EqualFunc(got, want, func(a, b ft.Row) bool {
		a["order_date"], a["_op"] = a["order_date"][:len("2024-12-18T16:29:14")], b["_op"]
		return maps.Equal(a, b)
	}), true)
}

func TestProductsSamples(t *testing.T) {
	for _, name := range []string{"mysql-products.jsonl", "postgres-products-with-schema.jsonl"} {
		text := sample(t, name)
		table := replay(t, text, inferred(t, text, "id"), debeziumcodec.Options{})
		ft.Equal(t, len(table), 10)
		ft.Equal(t, table["106"]["description"]+" "+table["110"]["weight"], "18oz carpenter hammer 0.5")
	}
	text := sample(t, "postgres-products-no-before.jsonl")
	lines, err := read(t, text, inferred(t, text, "id"), debeziumcodec.Options{}, ft.Options(t))
	ft.Fails(t, err, "line 16", "names no row")
	ft.Equal(t, len(ft.Fold(t, lines, "id")), 11)
}

func TestAllTypesSamples(t *testing.T) {
	for name, want := range map[string]ft.Row{
		"postgres-all-types.json": {
			"numeric_column": "6.000000000", "timestamp_column": "2024-06-26T11:12:51.219026", "date_column": "2024-06-26",
			"timestamptz_column": "2024-06-26T02:12:51.219026Z", "time_column": "11:12:51.219026",
			"timetz_column": "02:12:51.219026Z", "int8_array_column": "[5,6]",
		},
		"mysql-all-types.txt": {
			"pt": "1.1", "_numeric": "12345.110", "_big_decimal": "2222222222222222300000001111.1234567890",
			"_fixed": "123456789876543212345678987654321.110", "_bit": "AAAAAAAAB8c=", "_time": "10:13:23",
			"_datetime3": "2023-03-23T14:30:05.123", "_timestamp": "2023-03-23T22:00:10.123456Z", "_year": "2023",
		},
	} {
		text, key := sample(t, name), "id"
		if strings.HasPrefix(name, "mysql") {
			key = "_id"
		}
		row := replay(t, text, inferred(t, text, key), debeziumcodec.Options{})["1"]
		for column, value := range want {
			ft.Equal(t, row[column], value)
		}
	}
}

func TestInferWidensAcrossWrappers(t *testing.T) {
	var text string
	for i := 1; i <= 4; i++ {
		text += sample(t, fmt.Sprintf("mysql-evolution/%d.txt", i)) + "\n"
	}
	s := inferred(t, text, "id")
	ft.Equal(t, s.Fields[s.Index("age")].Type.String(), "BIGINT")
	ft.Equal(t, len(replay(t, text, s, debeziumcodec.Options{})), 4)
	_, err := debeziumcodec.Infer(strings.NewReader(text+sample(t, "mysql-evolution/5.txt")), debeziumcodec.Options{}, "input")
	ft.Fails(t, err, `"age"`, "from BIGINT to STRING")
}

func TestRowKinds(t *testing.T) {
	const events = `{"op":"r","after":{"id":1,"n":1}}
null
{"schema":null,"payload":null}
{"op":"m","message":{}}
{"op":"u","before":{"id":1,"n":1},"after":{"n":2,"id":1}}
{"op":"u","before":{"id":1,"n":2},"after":{"id":9,"n":"bad"}}
{"op":"u","before":{"id":1,"n":2},"after":{"id":2,"n":3}}
{"op":"d","before":{"id":2}}`
	for engine, want := range map[string]string{
		"deduplicate": "1,1,+I 1,2,+U 1,2,-D 2,3,+I 2,0,-D ",
		"aggregation": "1,1,+I 1,1,-U 1,2,+U 1,2,-D 2,3,+I 2,0,-D ",
	} {
		s, err := schema.New(schema.Definition{
			Columns: ft.Schema(t, "id INT, n INT NOT NULL", "id").Fields, PrimaryKey: []string{"id"}, Options: map[string]string{"merge-engine": engine},
		})
		ft.Must(t, err)
		o := ft.Options(t)
		o.Reject = func(e *format.Error) error { ft.Equal(t, e.Line, 6); return nil }
		got, err := read(t, events, s, debeziumcodec.Options{TrustBefore: true}, o)
		ft.Must(t, err)
		ft.Equal(t, strings.NewReplacer(`{"id":`, "", `"n":`, "", `"_op":"`, "", "\"}\n", " ").Replace(got), want)
	}
}

func TestValuesWithoutSchema(t *testing.T) {
	for _, c := range []struct {
		column, sent string
		options      debeziumcodec.Options
		want, fails  string
	}{
		{column: "DECIMAL(9,2)", sent: `"/w=="`, want: "-0.01"},
		{column: "DECIMAL(38,0)", sent: `"/wAAAAAAAAAA"`, want: "-18446744073709551616"},
		{column: "DECIMAL(9,2)", sent: `"1.25"`, want: "1.25"},
		{column: "DECIMAL(9,2)", sent: `{"scale":1,"value":"DA=="}`, want: "1.20"},
		{column: "DECIMAL(9,2)", sent: `"1234"`, fails: "--decimals"},
		{column: "DECIMAL(9,2)", sent: `"1234"`, options: debeziumcodec.Options{Decimals: "text"}, want: "1234.00"},
		{column: "DECIMAL(9,2)", sent: `"1234"`, options: debeziumcodec.Options{Decimals: "base64"}, want: "-26588.24"},
		{column: "DATE", sent: `19900`, want: "2024-06-26"},
		{column: "DATE", sent: `"2017-09-15Z"`, want: "2017-09-15"},
		{column: "TIMESTAMP(3)", sent: `1679581805123`, want: "2023-03-23T14:30:05.123"},
		{column: "TIMESTAMP(6)", sent: `1679581805123`, fails: "--time-unit"},
		{column: "TIMESTAMP(3)", sent: `1679581805123456`, fails: "--time-unit"},
		{column: "TIMESTAMP(6)", sent: `-1`, options: debeziumcodec.Options{TimeUnit: "ms"}, want: "1969-12-31T23:59:59.999"},
		{column: "TIME(3)", sent: `1000`, fails: "--time-unit"},
		{column: "TIME(3)", sent: `1000`, options: debeziumcodec.Options{TimeUnit: "column"}, want: "00:00:01"},
		{column: "TIMESTAMP(6)", sent: `{"year":2024,"month":3,"day":1,"hour":9,"minute":5,"second":0,"nanos":1000}`, want: "2024-03-01T09:05:00.000001"},
		{column: "TIMESTAMP(6)", sent: `9223372036825200000`, fails: "infinity"},
		{column: "DOUBLE", sent: `"NAN"`, want: "NaN"},
		{column: "BYTES", sent: `"beef"`, fails: "--binary"},
		{column: "BYTES", sent: `"beef"`, options: debeziumcodec.Options{Binary: "hex"}, want: "vu8="},
		{column: "BYTES", sent: `"_-8="`, want: "/+8="},
	} {
		s := ft.Schema(t, "id INT, v "+c.column, "id")
		lines, err := read(t, `{"op":"c","after":{"id":1,"v":`+c.sent+`}}`, s, c.options, ft.Options(t))
		if c.fails != "" {
			ft.Fails(t, err, "line 1", c.fails)
			continue
		}
		ft.Must(t, err)
		ft.Equal(t, ft.Fold(t, lines, "id")["1"]["v"], c.want)
	}
}
