package auto_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/schema"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(ctx context.Context, t *testing.T, o auto.Options, patterns ...string) *auto.Inputs {
	t.Helper()
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	o.Allocator = mem
	in, err := auto.Open(ctx, patterns, o)
	check(t, err)
	t.Cleanup(func() { check(t, in.Close()) })
	return in
}

// inferred returns the columns in SQL's spelling, and a reader of a table that has them.
func inferred(t *testing.T, in *auto.Inputs) (string, format.Reader) {
	t.Helper()
	fields, err := in.Infer()
	check(t, err)
	var columns []string
	for _, f := range fields {
		columns = append(columns, f.Name+" "+f.Type.String())
	}
	s, err := schema.New(schema.Definition{Columns: fields, PrimaryKey: []string{"id"}})
	check(t, err)
	reader := in.NewReader(s)
	t.Cleanup(func() { check(t, reader.Close()) })
	return strings.ReplaceAll(strings.Join(columns, "; "), ", ", ","), reader
}

func countRows(t *testing.T, reader format.Reader) (rows int64) {
	t.Helper()
	for {
		batch, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows
		}
		check(t, err)
		rows += batch.NumRows()
		batch.Release()
	}
}

func TestInferOverSeveralInputs(t *testing.T) {
	for _, c := range []struct{ name, csv, jsonl, want string }{
		{"same", "id,v\n1,1\n", `{"id":2,"v":2}`, "v BIGINT"},
		{"fraction", "id,v\n1,1\n", `{"id":2,"v":2.5}`, "v DOUBLE"},
		{"whole double", "id,v\n1,1e3\n", `{"id":2,"v":2}`, "v DOUBLE"},
		{"a double would round", "id,v\n1,9007199254740993\n", `{"id":2,"v":2.5}`, "v DECIMAL(38,1)"},
		{"leading zero", "id,v\n1,007\n", `{"id":2,"v":2}`, "v STRING"},
		{"all null in one", "id,v\n1,\n", `{"id":2,"v":true}`, "v BOOLEAN"},
		{"date and timestamp", "id,v\n1,2024-03-01\n", `{"id":2,"v":"2024-03-01T10:00:00"}`, "v TIMESTAMP(6)"},
		{"other columns", "id,v\n1,1\n", `{"w":[1],"id":2}`, "v BIGINT; w ARRAY<BIGINT>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte(c.csv), 0o666))
			check(t, os.WriteFile(filepath.Join(dir, "empty.jsonl"), nil, 0o666))
			in := open(t.Context(), t, auto.Options{Stdin: strings.NewReader(c.jsonl)}, filepath.Join(dir, "*"), "-")
			columns, reader := inferred(t, in)
			if want := "id BIGINT; " + c.want; columns != want {
				t.Errorf("inferred %s, want %s", columns, want)
			}
			if rows := countRows(t, reader); rows != 2 || reader.Consumed() != 2 {
				t.Errorf("read %d rows from %d records, want 2 from 2", rows, reader.Consumed())
			}
		})
	}
}

// The pipe stays open and ends in half a record, so waiting for more would hang.
func TestLivePipe(t *testing.T) {
	for name, chunks := range map[string][]string{
		"csv":   {"id,v\n", "1,\"a\n", "b\"\n2,\"c\n"},
		"jsonl": {"{\n  \"id\": 1,\n", "  \"v\": \"a\"\n}\n{\"id\":"},
	} {
		t.Run(name, func(t *testing.T) {
			r, w := io.Pipe()
			defer func() { check(t, w.Close()) }()
			go func() {
				for _, chunk := range chunks {
					if _, err := io.WriteString(w, chunk); err != nil {
						t.Error(err)
					}
				}
			}()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			columns, reader := inferred(t, open(ctx, t, auto.Options{Format: name, Live: true, Stdin: r}, "-"))
			if want := "id BIGINT; v STRING"; columns != want {
				t.Errorf("inferred %s, want %s", columns, want)
			}
			batch, err := reader.Read()
			check(t, err)
			defer batch.Release()
			if batch.NumRows() != 1 {
				t.Errorf("read %d rows, want 1", batch.NumRows())
			}
			go cancel()
			if _, err := reader.Read(); !errors.Is(err, context.Canceled) {
				t.Errorf("a cancelled read returned %v", err)
			}
		})
	}
}
