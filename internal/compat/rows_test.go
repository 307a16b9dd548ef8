package compat_test

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// parseRows reads Arrow's JSON, with Arrow's own parser. Either all rows have "_op" or none.
func parseRows(t *testing.T, s *schema.Schema, text []byte) arrow.RecordBatch {
	t.Helper()
	columns := s.Arrow()
	if bytes.Contains(text, []byte(`"_op"`)) {
		columns = s.Changes()
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, columns, bytes.NewReader(text))
	check(t, err)
	return batch
}

// series makes rows that would be too many to write out. Stored tables hold them, so it never changes.
func series(length int) (rows []string) {
	for i := range length {
		rows = append(rows, fmt.Sprintf(`{"shelf":"s%d","id":%d,"v":"v%d"}`, i%3, 1000+3*i, i%7))
	}
	return rows
}

// spell gives each row a line that has the named columns, or else all.
func spell(batch arrow.RecordBatch, only ...string) []string {
	lines := make([]string, batch.NumRows())
	for c, column := range batch.Columns() {
		name := batch.ColumnName(c)
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		for i := range lines {
			if column.IsValid(i) {
				lines[i] += fmt.Sprintf("%s=%q ", name, column.ValueStr(i))
			}
		}
	}
	return lines
}

func scanRows(t *testing.T, table *tablestore.Table, options ...tablestore.ScanOption) (lines []string) {
	t.Helper()
	rows, err := table.Scan(t.Context(), options...)
	check(t, err)
	defer rows.Release()
	for rows.Next() {
		lines = append(lines, spell(rows.RecordBatch())...)
	}
	check(t, rows.Err())
	return lines
}

func streamRows(t *testing.T, stream iter.Seq2[tablestore.Changes, error]) (lines []string) {
	t.Helper()
	for changes, err := range stream {
		check(t, err)
		lines = append(lines, spell(changes.Batch)...)
	}
	return lines
}

func wantRows(t *testing.T, what string, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Fatalf("%s gave\n%s\ninstead of\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
