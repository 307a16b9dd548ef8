package jsonl_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

func read(t *testing.T, text string, s *schema.Schema, o format.Options) (string, error) {
	t.Helper()
	in := iotest.DataErrReader(strings.NewReader(text))
	if o.Eager {
		in = iotest.OneByteReader(in)
	}
	r, err := jsonl.NewReader(in, s, o)
	ft.Must(t, err)
	return ft.Lines(r, s)
}

func TestLayouts(t *testing.T) {
	s := ft.Schema(t, "id INT, a ARRAY<ROW<s STRING>>", "id")
	const want = `{"id":1,"a":[{"s":"}😀"}],"_op":"+I"}` + "\n" + `{"id":2,"a":null,"_op":"+I"}` + "\n"
	for _, text := range []string{
		"\ufeff{\"id\":1,\"a\":[{\"s\":\"}\\ud83d\\ude00\"}]}\r\n\r\n{\"ID\":\"2\"}",
		"{\n\"a\": [\n{\n\"s\": \"}😀\"\n}\n],\n\"id\" : 1\n}\n{\n\"id\": 2\n}\n",
		` [{"id":1,"a":[{"s":"}😀"}]}, {"id":2}] `,
		`{"id":1,"a":[{"s":"}😀"}]}{"id":2.0}`,
	} {
		for _, eager := range []bool{false, true} {
			o := ft.Options(t)
			o.Eager = eager
			got, err := read(t, text, s, o)
			ft.Must(t, err)
			ft.Equal(t, got, want)
		}
	}
}

func TestErrorsNameLineColumnAndCause(t *testing.T) {
	s := ft.Schema(t, "id INT, n TINYINT NOT NULL, s VARCHAR(2), r ROW<x INT NOT NULL>, at TIMESTAMP(0)", "id")
	for record, want := range map[string]string{
		`{"id":null,"n":1}`:                   `"id": the primary key cannot be null`,
		`{"n":1,"_op":"-D"}`:                  `"id": the primary key cannot be null`,
		`{"id":1}`:                            `"n": a NOT NULL column`,
		`{"id":1,"n":128}`:                    `"n": "128" is out of range`,
		`{"id":1,"n":[1]}`:                    `"n": a JSON array does not fit`,
		`{"id":1,"s":"abc"}`:                  `"s": 3 characters are too long`,
		"{\"id\":1,\"s\":\"\xff\"}":           `not valid UTF-8`,
		`{"id":1,"s":"\ud83d"}`:               `surrogate`,
		`{"id":1,"z":1}`:                      `"z": the table has no such column`,
		`{"id":1,"id":2}`:                     `"id": given twice`,
		`{"id":1,"r":{"x":"a"}}`:              `"r.x": "a" is not an integer`,
		`{"id":1,"r":{}}`:                     `"r.x": a NOT NULL column`,
		`{"id":1,"_op":"x"}`:                  `"_op": "x" is not a row kind`,
		`{"at":"2024-01-01T00:00:00.5"}`:      `more digits after the seconds`,
		`{"id":1,"n":1,`:                      `cut short`,
		`{"id":1,"s":`:                        `cut short`,
		`{"id":1,}`:                           `invalid JSON`,
		`7`:                                   `must be a JSON object`,
		`{"s":` + strings.Repeat("[", 10_000): `nested more than`,
	} {
		const good = `{"id":1,"n":1,"s":"éé","r":{"x":1},"at":null,"_op":"+I"}` + "\n"
		text, o := good+"\n"+record+"\n"+good+good, ft.Options(t)
		got, err := read(t, text, s, o)
		ft.Equal(t, got, good)
		ft.Fails(t, err, "input: line 3: ", want)

		for _, o.Eager = range []bool{false, true} {
			var rejected []string
			o.Reject = func(e *format.Error) error { rejected = append(rejected, e.Record); return nil }
			got, err = read(t, text, s, o)
			ft.Must(t, err)
			ft.Equal(t, got, good+good+good)
			ft.Equal(t, strings.Join(rejected, "|"), record)
		}
	}
	_, err := read(t, `[{"id":1,"n":1},`, s, ft.Options(t))
	ft.Fails(t, err, "never closed")
	_, err = read(t, `{"id":"`+strings.Repeat("k", 1<<17)+`"}`, ft.Schema(t, "id STRING", "id"), ft.Options(t))
	ft.Fails(t, err, "line 1", "primary key is past the limit")
}

func TestRetractionsAndDefaults(t *testing.T) {
	s := ft.Schema(t, "id INT, n INT NOT NULL, s STRING DEFAULT 'new'", "id")
	got, err := read(t, `{"id":1,"_op":"-D"} {"id":2,"n":1} {"id":3,"n":1,"s":null}`, s, ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, got, `{"id":1,"n":0,"s":null,"_op":"-D"}
{"id":2,"n":1,"s":"new","_op":"+I"}
{"id":3,"n":1,"s":null,"_op":"+I"}
`)
}

func TestInfer(t *testing.T) {
	for values, want := range map[string]string{
		`1|9223372036854775807`:                "BIGINT",
		`1|9223372036854775808`:                "DECIMAL(38, 0)",
		`1|2.5|"NaN"|1e300`:                    "DOUBLE",
		`9007199254740993|0.5`:                 "DECIMAL(38, 1)",
		`0.12345678901234567890`:               "DECIMAL(38, 20)",
		`1e999`:                                "STRING",
		`"007"|"8"`:                            "STRING",
		`1|"a"|{"b":1}`:                        "STRING",
		`null|{}`:                              "STRING",
		`true|null`:                            "BOOLEAN",
		`"2024-01-01"`:                         "DATE",
		`"2024-02-30"`:                         "STRING",
		`"10:00:00.5"`:                         "TIME(3)",
		`"2024-01-01"|"2024-01-01 10:00:00"`:   "TIMESTAMP(6)",
		`"2024-01-01T10:00:00.1234567+02:00"`:  "TIMESTAMP(9) WITH LOCAL TIME ZONE",
		`"2024-01-01T10:00:00Z"|"2024-01-01"`:  "STRING",
		`"9999-01-01T10:00:00.1234567"`:        "STRING",
		`[]|[1]|[2.5,null]`:                    "ARRAY<DOUBLE>",
		`{"a":1}|{"b":[{"c":true}],"a":"one"}`: "ROW<a STRING, b ARRAY<ROW<c BOOLEAN>>>",
	} {
		var text string
		for v := range strings.SplitSeq(values, "|") {
			text += fmt.Sprintf(`{"id":1,"v":%s,"_op":"+I"}`+"\n", v)
		}
		fields, err := jsonl.Infer(strings.NewReader(text), "input")
		ft.Must(t, err)
		wanted, err := schema.ParseColumns("id BIGINT, v " + want)
		ft.Must(t, err)
		ft.Equal(t, ft.Describe(fields), ft.Describe(wanted))
		_, err = read(t, text, ft.Table(t, fields, "id"), ft.Options(t))
		ft.Must(t, err)
	}
	_, err := jsonl.Infer(strings.NewReader("id,name\n"), "input")
	ft.Fails(t, err, "line 1", "invalid JSON")
}
