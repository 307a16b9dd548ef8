package debeziumcodec_test

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/avro"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/schema"
)

const fuzzedColumns = "id BIGINT, s STRING, d DECIMAL(10,2), b BYTES, at TIMESTAMP(6), m MAP<STRING, ARRAY<DOUBLE>>"

// checkEvents requires that events are refused as invalid, or leave a table as
// the events that are written for their rows do.
func checkEvents(t *testing.T, s *schema.Schema, readRows func() (string, error)) {
	var rows string
	var err error
	testutil.AllocatesAtMost(t, 512<<20, func() { rows, err = readRows() })
	if err != nil && !errors.Is(err, errs.Invalid) {
		t.Fatal(err)
	}
	exact := debeziumcodec.Options{SchemaWrapper: true, TrustBefore: true}
	again, err := read(t, write(t, rows, s, exact), s, exact, ft.Options(t))
	ft.Must(t, err)
	got, want := ft.Fold(t, again, "id"), ft.Fold(t, rows, "id")
	if !maps.EqualFunc(got, want, func(a, b ft.Row) bool {
		a[schema.KindColumn] = b[schema.KindColumn]
		return maps.Equal(a, b)
	}) {
		t.Fatalf("%s came back as %s", rows, again)
	}
}

func FuzzJSON(f *testing.F) {
	s := ft.Schema(f, fuzzedColumns, "id")
	const rows = `{"id":1,"s":"é","d":"-1.28","b":"/+8=","at":"2024-03-01T10:00:00.000001","m":{"k":[1.5,null]}}
		{"id":1,"_op":"-U"} {"id":1,"s":"x","_op":"+U"} {"id":1,"_op":"-D"}`
	options := []debeziumcodec.Options{{}, {Dialect: "debezium"}, {Dialect: "flink"}, {Dialect: "arroyo"}, {SchemaWrapper: true}, {Keys: true, Tombstones: true}}
	for i, o := range options {
		for event := range strings.Lines(write(f, rows, s, o)) {
			f.Add(uint8(i), event)
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		o := options[int(choice)%len(options)]
		if fields, err := debeziumcodec.Infer(strings.NewReader(text), o, "input"); err == nil && len(fields) == 0 {
			t.Fatal("no columns were inferred, and no error")
		}
		checkEvents(t, s, func() (string, error) { return read(t, text, s, o, ft.Options(t)) })
	})
}

func FuzzAvro(f *testing.F) {
	const envelope = `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
		{"name":"id","type":"long"},{"name":"s","type":["null","string"]},{"name":"b","type":["null","bytes"]},
		{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
		{"name":"m","type":{"type":"map","values":{"type":"array","items":"double"}}}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"}]}`
	events, err := debeziumcodec.ParseAvro([]byte(envelope))
	ft.Must(f, err)
	encoder, err := avro.Parse(envelope)
	ft.Must(f, err)
	row := map[string]any{"id": int64(1), "s": "é\"", "b": []byte{0, 255}, "at": int64(1e15), "m": map[string]any{"k": []any{1.5}}}
	for op, images := range map[string][2]any{"c": {nil, row}, "u": {row, row}, "d": {row, nil}} {
		const registryHeader = "\x00\x00\x00\x00\x01"
		event, err := encoder.AppendEncode([]byte(registryHeader), map[string]any{"before": images[0], "after": images[1], "op": op})
		ft.Must(f, err)
		f.Add(event)
	}
	s := ft.Schema(f, fuzzedColumns, "id")
	f.Fuzz(func(t *testing.T, data []byte) {
		checkEvents(t, s, func() (string, error) {
			r, err := events.NewReader(bytes.NewReader(data), s, debeziumcodec.Options{}, ft.Options(t))
			ft.Must(t, err)
			return ft.Lines(r, s)
		})
	})
}
