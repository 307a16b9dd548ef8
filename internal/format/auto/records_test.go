package auto_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/format/auto"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

// encoded returns a row of table as a file, and as a message.
func encoded(t *testing.T, table *schema.Schema, r auto.Records, row string) (file, message string) {
	t.Helper()
	reader, err := jsonl.NewReader(strings.NewReader(row), table, ft.Options(t))
	check(t, err)
	batch, err := reader.Read()
	check(t, err)
	defer batch.Release()
	check(t, reader.Close())

	var out bytes.Buffer
	w, err := auto.NewWriter(&out, r.Format(), table.Changes(), auto.WriterOptions{Records: r, Table: auto.Table{Columns: table.Fields}})
	check(t, err)
	check(t, w.Write(batch))
	check(t, w.Close())

	codec, err := auto.Codec(r.Format(), auto.Options{Records: r, Source: func() *schema.Schema { return table }})
	check(t, err)
	encoder, err := codec.NewEncoder(table.Changes(), table.PrimaryKey)
	check(t, err)
	check(t, encoder.Encode(t.Context(), batch, func(m format.Message) error {
		message = string(m.Value)
		return nil
	}))
	return out.String(), message
}

func TestRenamedColumnsKeepTheirFields(t *testing.T) {
	for name, idl := range map[string]string{
		"old.thrift": `struct P { 1: string x } struct R { 1: i64 id, 2: string a, 3: string b, 4: list<P> ps }`,
		"old.proto":  `syntax = "proto3"; message P { string x = 1; } message R { int64 id = 1; string a = 2; string b = 3; repeated P ps = 4; }`,
	} {
		r := auto.Records{IDL: filepath.Join(t.TempDir(), name), Message: "R"}
		check(t, os.WriteFile(r.IDL, []byte(idl), 0o600))
		const row = `{"id":1,"a":"A","b":"B","ps":[{"x":"X"}]}`
		var wantFile, wantMessage string
		for _, c := range []struct {
			what, row string
			change    func([]schema.Field)
		}{
			{"unchanged", row, func([]schema.Field) {}},
			{"renamed", `{"id":1,"z":"A","b":"B","qs":[{"y":"X"}]}`, func(f []schema.Field) {
				f[1].Name, f[3].Name, f[3].Type.Elem.Fields[0].Name = "z", "qs", "y"
			}},
			{"names swapped", `{"id":1,"b":"A","a":"B","ps":[{"x":"X"}]}`, func(f []schema.Field) {
				f[1].Name, f[1].Aliases, f[2].Name, f[2].Aliases = "b", []string{"a"}, "a", []string{"b"}
			}},
			{"ids of another schema", row, func(f []schema.Field) {
				f[1].WireID, f[2].WireID, f[2].Name = f[2].WireID, f[1].WireID, "B"
			}},
		} {
			columns, err := auto.Columns(auto.Options{Records: r})
			check(t, err)
			c.change(columns)
			file, message := encoded(t, ft.Table(t, columns, "id"), r, c.row)
			if wantFile == "" {
				wantFile, wantMessage = file, message
			}
			if file != wantFile || message != wantMessage || !strings.Contains(message, "X") {
				t.Errorf("%s, %s: wrote %q and %q, want %q and %q", name, c.what, file, message, wantFile, wantMessage)
			}
		}
	}
}
