package csv_test

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

func read(t *testing.T, text string, s *schema.Schema, d csv.Options, o format.Options) (string, error) {
	t.Helper()
	r, err := csv.NewReader(strings.NewReader(text), s, d, o)
	ft.Must(t, err)
	return ft.Lines(r, s)
}

// load reads text with the columns that are inferred from it.
func load(t *testing.T, text string, d csv.Options, o format.Options, key ...string) (map[string]ft.Row, string) {
	t.Helper()
	fields, err := csv.Infer(strings.NewReader(text), d, "input")
	ft.Must(t, err)
	lines, err := read(t, text, ft.Table(t, fields, key...), d, o)
	ft.Must(t, err)
	return ft.Fold(t, lines, key...), ft.Describe(fields)
}

const clean = "id,name,unit_price\n1,Å b,1234.5\n2,,0.25\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	s := ft.Schema(t, "id INT, name STRING, unit_price DOUBLE", "id")
	want, err := read(t, clean, s, csv.Options{}, ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, want, `{"id":1,"name":"Å b","unit_price":1234.5,"_op":"+I"}`+"\n"+`{"id":2,"name":null,"unit_price":0.25,"_op":"+I"}`+"\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	ft.Must(t, err)
	for name, text := range map[string]string{
		"bom":            "\ufeff" + clean,
		"utf-16":         utf16,
		"crlf":           strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":             strings.ReplaceAll(clean, "\n", "\r"),
		"no last end":    strings.TrimSpace(clean),
		"tabs":           strings.ReplaceAll(clean, ",", "\t"),
		"sep":            "sep=|\n" + strings.ReplaceAll(clean, ",", "|"),
		"empty rows":     "\n" + strings.ReplaceAll(clean, "\n", "\n,,\n \n"),
		"empty column":   strings.ReplaceAll(clean, "\n", ",\n"),
		"title":          "Price list\n" + clean,
		"padded title":   "Price list,,\nExported today,,\n,,\n" + clean,
		"reordered":      "unit_price , name,id\n 1234.5,Å b,1\n0.25 ,,\"2\"\n",
		"spaced":         "id, name, unit_price\n1, \"Å b\", 1234.5\n2, , 0.25\n",
		"decimal commas": "id;name;unit_price\n1;Å b;1.234,5\n2;;0,25\n",
		"thousands":      "id,name,unit_price\n1,Å b,\"1,234.50\"\n2,,0.25\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, text, s, csv.Options{}, ft.Options(t))
			ft.Must(t, err)
			ft.Equal(t, got, want)
			table, _ := load(t, text, csv.Options{}, ft.Options(t), "id")
			ft.Equal(t, len(table), 2)
			ft.Equal(t, table["1"]["name"]+table["1"]["unit_price"], "Å b1234.5")
		})
	}
	got, err := read(t, strings.Replace(clean, "id,name,unit_price", "ID, Name ,Unit Price", 1), s, csv.Options{}, ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, got, want)
}

func TestErrorsNameTheMend(t *testing.T) {
	s := ft.Schema(t, "id STRING, n DOUBLE", "id")
	for text, want := range map[string][]string{
		"id,n\na,1\nb,2,3\n":        {"line 3", "3 fields", "--header"},
		"id,n\ra,1\rb":              {"line 3", "cut short"},
		"id,n\n\"a\nb\",1\n\"c,2\n": {"line 4", "never closed"},
		"id,n\n\"a\"b,1\n":          {"line 2", "closing quote"},
		"id,n\n,1\n":                {"line 2", `"id"`, "primary key"},
		"id,n\na,NA\n":              {"line 2", `"n"`, "--null"},
		"id;n\na;1,234\n":           {"line 2", "ambiguous", "--decimal-mark"},
		"id;n\na;1.5\nb;1,5\n":      {"line 3", "--decimal-mark"},
		"\nid,n,z\n":                {"line 2", `"z"`, "no such column"},
		"id,ID\n":                   {"line 1", "twice"},
		"n\n1\n":                    {"line 1", `"id"`, "lacks"},
		"a,1\nb,2\n":                {"line 1", "--header"},
		"id:n\na:1\n":               {"line 1", "--delimiter"},
		"a,1\nid,n\n":               {"line 1", "--skip-rows"},
		"id,n,\na,1,x\n":            {"line 2", "no name"},
	} {
		_, err := read(t, text, s, csv.Options{}, ft.Options(t))
		ft.Fails(t, err, want...)
	}
	for text, want := range map[string]string{
		"a,b;c\n1,2;3\n":    "--delimiter",
		"1,a\n2,b\n":        "--header",
		"name\nSmith, J.\n": "line 2",
		"id,caf\xe9\n":      "save the input as UTF-8",
		"a,a\n":             "twice",
		"":                  "no rows",
	} {
		_, err := csv.Infer(strings.NewReader(text), csv.Options{}, "input")
		ft.Fails(t, err, want)
	}
}

func TestInferLosesNothing(t *testing.T) {
	text := "id,code,na,phone,list,late\n" + strings.Repeat("1,7,1,1,1,1000000000000\n", 50_000) + "2,007,NA,+1555,\"3,4\",1.5\n"
	table, columns := load(t, text, csv.Options{}, ft.Options(t), "id")
	ft.Equal(t, columns, "id BIGINT, code STRING, na STRING, phone STRING, list STRING, late DOUBLE")
	ft.Equal(t, table["2"]["code"], "007")

	_, columns = load(t, "id;ip\n1;192.168.100.200\n", csv.Options{}, ft.Options(t), "id")
	ft.Equal(t, columns, "id BIGINT, ip STRING")

	table, _ = load(t, "id;n\n1;1.234\n2;1,234\n", csv.Options{DecimalMark: ','}, ft.Options(t), "id")
	ft.Equal(t, table["1"]["n"]+" "+table["2"]["n"], "1234 1.234")
}

func TestSafeGuardsFormulas(t *testing.T) {
	s := ft.Schema(t, "id INT, `=s` STRING", "id")
	r, err := csv.NewReader(strings.NewReader("id,=s\n-1,=1+1\n2,@x\n3,it's\n4,a;=b\n5,\tx\n6,\"\rx\"\n7, -1\n8,＝1\n"), s, csv.Options{}, ft.Options(t))
	ft.Must(t, err)
	var out bytes.Buffer
	ft.Must(t, ft.Copy(csv.NewWriter(&out, s.Changes(), csv.Options{SpreadsheetSafe: true}), r))
	ft.Equal(t, out.String(), "id,'=s,_op\n-1,'=1+1,'+I\n2,'@x,'+I\n3,it's,'+I\n4,\"a;=b\",'+I\n"+
		"5,\"'\tx\",'+I\n6,\"'\rx\",'+I\n7,' -1,'+I\n8,'＝1,'+I\n")
}

func TestWeatherSample(t *testing.T) {
	text, d := ft.Sample(t, "csv/nyc-weather-2013.csv"), csv.Options{Null: []string{"NA"}}
	table, columns := load(t, text, d, ft.Options(t), "origin", "time_hour")
	ft.Equal(t, len(table), 26115)
	ft.Equal(t, strings.HasSuffix(columns, "precip DOUBLE, pressure DOUBLE, visib DOUBLE, time_hour TIMESTAMP(6) WITH LOCAL TIME ZONE"), true)
	nulls := 0
	for _, row := range table {
		if row["wind_gust"] == "null" {
			nulls++
		}
	}
	ft.Equal(t, nulls, 20778)
	table, _ = load(t, text, d, ft.Options(t), "origin", "year", "month", "day", "hour")
	ft.Equal(t, len(table), 26112)
	ft.Equal(t, table["JFK,2013,11,3,1"]["temp"], "51.98")
}

func TestCarbonSample(t *testing.T) {
	text := ft.Sample(t, "csv/co2-monthly-2026-08.csv")
	_, err := csv.Infer(strings.NewReader(text), csv.Options{}, "input")
	ft.Fails(t, err, "line 2", "7 fields")
	table, _ := load(t, text, csv.Options{SkipRows: 1, Header: strings.Fields("month a mean b c d e")}, ft.Options(t), "month")
	ft.Equal(t, len(table), 820)
	ft.Equal(t, table["2026-06"]["mean"], "431.44")
}

func TestCurrencySample(t *testing.T) {
	text, o, rejected := ft.Sample(t, "csv/currency-codes.csv"), ft.Options(t), 0
	o.Reject = func(*format.Error) error { rejected++; return nil }
	table, _ := load(t, text, csv.Options{}, o, "AlphabeticCode")
	ft.Equal(t, rejected, 3)
	ft.Equal(t, len(table), 307)
	ft.Equal(t, table["ALL"]["NumericCode"], "008")
	ft.Equal(t, table["EUR"]["Entity"], "SERBIA AND MONTENEGRO")
	table, _ = load(t, text, csv.Options{Null: []string{`\N`}}, ft.Options(t), "Entity", "AlphabeticCode")
	ft.Equal(t, len(table), 443)
}
