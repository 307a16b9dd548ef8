package jsonschema_test

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/format/jsonschema"
)

// The columns of a schema come back from the schema that is derived from them.
func FuzzColumns(f *testing.F) {
	f.Add(`{"properties":{"a":{"type":["integer","null"]},"b":{"type":"array","items":{"$ref":"#/$defs/x"}},"c":{"$ref":"#"}},` +
		`"$defs":{"x":{"anyOf":[{"type":"number"},{"type":"integer"}]}}}`)
	f.Add(`{"allOf":[{"properties":{"d":{"type":"string","format":"date"}}},` +
		`{"type":"object","properties":{"m":{"additionalProperties":{"x-tablestore-type":"DECIMAL(4, 2)"},"type":"object"}}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := jsonschema.Parse([]byte(text), nil)
		if err != nil {
			ft.Equal(t, errors.Is(err, errs.Invalid), true)
			return
		}
		fields, err := s.Columns()
		if err != nil {
			ft.Equal(t, errors.Is(err, errs.Invalid), true)
			return
		}
		again, err := jsonschema.FromColumns("t", fields).Columns()
		ft.Must(t, err)
		ft.Equal(t, ft.Describe(again), ft.Describe(fields))
	})
}
