package jsonschema_test

import (
	"fmt"
	"strings"
	"testing"

	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/format/jsonschema"
	"github.com/tablestore/tablestore/schema"
)

func columns(text string) (string, error) {
	s, err := jsonschema.Parse([]byte(text), map[string]string{"money.json": `{"$ref":"#/$defs/m","$defs":{"m":{"type":"number"}}}`})
	if err != nil {
		return "", err
	}
	fields, err := s.Columns()
	return ft.Describe(fields), err
}

func TestColumns(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":["null","integer"]}`:                                   "BIGINT",
		`{"oneOf":[{"type":"null"},{"type":"string","format":"date"}]}`: "DATE",
		`{"anyOf":[{"type":"integer"},{"type":"number"}]}`:              "DOUBLE",
		`{"type":"integer","anyOf":[{"minimum":3},{"const":0}]}`:        "BIGINT",
		`{"type":["integer","boolean"]}`:                                "STRING",
		`{"type":"string","contentEncoding":"base64"}`:                  "BYTES",
		`{"type":"array","items":{"$ref":"money.json"}}`:                "ARRAY<DOUBLE>",
		`{"type":"object","additionalProperties":{"type":"boolean"}}`:   "MAP<STRING, BOOLEAN>",
		`{"type":"object"}`:                                             "STRING",
		`true`:                                                          "STRING",
		`{"$ref":"#/definitions/a~1tree"}`:                              "ROW<z BIGINT, next STRING>",
		`{"type":"object","allOf":[{"$ref":"#/definitions/a~1tree"},{"properties":{"b":{"type":"boolean"}}}]}`: "ROW<z BIGINT, next STRING, b BOOLEAN>",
	} {
		got, err := columns(`{"properties":{"v":` + property + `},"definitions":{"a/tree":{"properties":{"z":{"type":"integer"},"next":{"$ref":"#/definitions/a~1tree"}}}}}`)
		ft.Must(t, err)
		parsed, err := schema.ParseType(want)
		ft.Must(t, err)
		ft.Equal(t, got, "v "+parsed.String())
	}
}

func TestRefusals(t *testing.T) {
	var doubling strings.Builder
	for i := range 25 {
		fmt.Fprintf(&doubling, `"d%d":{"allOf":[{"$ref":"#/d%d"},{"$ref":"#/d%[2]d"}]},`, i, i+1)
	}
	for text, want := range map[string]string{
		`{`:                 "not a JSON Schema",
		`{"type":"string"}`: "must describe an object",
		`{"properties":{"a":{"$ref":"other.json"}}}`:          "cannot be resolved",
		`{"properties":{"a":{"type":"text"}}}`:                `"text"`,
		`{` + doubling.String() + `"d25":true,"$ref":"#/d0"}`: "too large",
	} {
		_, err := columns(text)
		ft.Fails(t, err, want)
	}
}

func TestDerivedSchemaGivesItsColumnsBack(t *testing.T) {
	fields, err := schema.ParseColumns("z INT, d DECIMAL(9,2), t TIMESTAMP(9), f FLOAT, b BYTES, a ARRAY<ROW<x DATE>>, m MAP<INT, STRING>, s MULTISET<STRING>")
	ft.Must(t, err)
	got, err := columns(jsonschema.FromColumns("Value", fields).String())
	ft.Must(t, err)
	ft.Equal(t, got, ft.Describe(fields))
}
