// Package formattest holds what the tests of all formats share.
package formattest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/schema"
)

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Schema returns a table of the given SQL columns.
func Schema(t testing.TB, columns string, key ...string) *schema.Schema {
	t.Helper()
	fields, err := schema.ParseColumns(columns)
	Must(t, err)
	return Table(t, fields, key...)
}

// Table returns a table of the given fields.
func Table(t testing.TB, fields []schema.Field, key ...string) *schema.Schema {
	t.Helper()
	s, err := schema.New(schema.Definition{Columns: fields, PrimaryKey: key})
	Must(t, err)
	return s
}

// Describe lists fields as SQL.
func Describe(fields []schema.Field) string {
	var parts []string
	for _, f := range fields {
		parts = append(parts, f.Name+" "+f.Type.String())
	}
	return strings.Join(parts, ", ")
}

// Options returns options whose allocator fails the test on a leak.
func Options(t testing.TB) format.Options {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return format.Options{Name: "input", Allocator: mem}
}

// Sample returns the content of a public data file.
func Sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(testutil.Sample(t, name))
	Must(t, err)
	return string(data)
}

// Copy writes all of r to w and closes both.
func Copy(w format.Writer, r format.Reader) error {
	for {
		b, err := r.Read()
		if err == nil {
			err = w.Write(b)
			b.Release()
		}
		if errors.Is(err, io.EOF) {
			return errors.Join(r.Close(), w.Close())
		}
		if err != nil {
			return errors.Join(err, r.Close(), w.Close())
		}
	}
}

// Lines returns what r yields before it ends or fails, as JSON lines.
func Lines(r format.Reader, s *schema.Schema) (string, error) {
	var out bytes.Buffer
	err := Copy(jsonl.NewWriter(&out, s.Changes()), r)
	return out.String(), err
}

// Row holds each column's JSON text, without the quotes of strings.
type Row map[string]string

// Fold applies JSON lines of changes in order. Keys are joined by commas.
func Fold(t testing.TB, lines string, key ...string) map[string]Row {
	t.Helper()
	table := map[string]Row{}
	for line := range strings.Lines(lines) {
		var raw map[string]json.RawMessage
		Must(t, json.Unmarshal([]byte(line), &raw))
		row := Row{}
		for name, text := range raw {
			row[name] = strings.Trim(string(text), `"`)
		}
		var parts []string
		for _, name := range key {
			parts = append(parts, row[name])
		}
		if id := strings.Join(parts, ","); row[schema.KindColumn][0] == '-' {
			delete(table, id)
		} else {
			table[id] = row
		}
	}
	return table
}

// Equal reports a difference between two values.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

// Fails requires an error whose text has every one of parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}
