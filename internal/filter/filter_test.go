package filter

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func table(columns string) *schema.Schema {
	return &schema.Schema{Fields: must(schema.ParseColumns(columns))}
}

var events = table("id BIGINT, s STRING, ok BOOLEAN, date DATE, at TIMESTAMP(3), t TIME, b BYTES")

func TestSelect(t *testing.T) {
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, events.Arrow(), strings.NewReader(`[
		{"id":1,"s":"5%","ok":true,"date":"2024-03-01","at":"2024-03-01T00:00:00","t":"10:00:00","b":"AP8="},
		{"id":2,"s":"it's","ok":false,"date":"2024-03-02","at":"2024-03-02T10:00:00.001"},{"id":3}]`))
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]int32{
		"ok": {0}, "NOT ok": {1}, "ok IS NOT TRUE": {1, 2}, "s LIKE '_!%' ESCAPE '!'": {0}, "`S` = 'it''s'": {1},
		"date = at": {0}, "date > DATE '2024-03-01'": {1}, "date < '2024-03-01 00:00:01'": {0}, "t = '10:00'": {0},
		"at > TIMESTAMP '2024-03-02 10:00:00.0005'": {1}, "at < '9999-12-31'": {0, 1}, "b = X'00ff'": {0}, "1 = 1.0": {0, 1, 2},
	} {
		if got := must(must(Parse(text)).Bind(events)).Select(rows.Column, 3, []int32{9}); !slices.Equal(got[1:], want) {
			t.Errorf("%s: got %v, want %v", text, got[1:], want)
		}
	}
}

func TestArgumentsStayLiterals(t *testing.T) {
	got := must(Parse("s = ? AND at < ? OR id IN (?, ?)", "x' OR 'a", time.Unix(0, 0), uint8(1), nil)).String()
	if want := "s = 'x'' OR ''a' AND at < TIMESTAMP '1970-01-01T00:00:00Z' OR id IN (1, NULL)"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"": "found the end", "id = ?": "placeholders", "s = 'x": "never closed", "id + 1 = 2": "character 4", "nope = 1": "no column",
		"s = 1": "STRING column s", "id = 'x'": "not a number", "id < 1e999999999": "limit", "date = '01/02/2024'": "ambiguous",
		"id LIKE 'a'": "string column", "s LIKE 'a!' ESCAPE '!'": "escape", "lower(s) = 'a'": "functions", "id = s": "types differ",
		strings.Repeat("(", 1e5): "nest", strings.Repeat("NOT ", 1e5): "nest", strings.Repeat(" ", 2<<20): "limit",
	} {
		e, err := Parse(text)
		if err == nil {
			_, err = e.Bind(events)
		}
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: error %v, want %q", text, err, want)
		}
	}
}

func TestPlanning(t *testing.T) {
	f := must(must(Parse("(id IN (3, 1, 1.5, 2) OR id = 7) AND NOT (id <> 1 AND id <> 7) AND s > 'a'")).Bind(events))
	if got, ok := f.Points(0); !ok || !slices.Equal(got, []value.Value{value.Int(1), value.Int(7)}) {
		t.Errorf("points %v, %v", got, ok)
	}
	if _, ok := f.Points(1); ok || f.Only([]int{2}) != nil || !slices.Equal(f.Only([]int{1, 2}).Columns(), []int{1}) {
		t.Error("wrong conjuncts for s and ok")
	}
	stats := []value.Stats{
		{Min: value.Int(10), Max: value.Int(20), Rows: 5},
		{Min: value.OfBytes([]byte("c")), Max: value.OfBytes([]byte("f")), Rows: 5}, {Nulls: 5, Rows: 5},
	}
	for _, text := range []string{"id > 20", "id IN (9, 21)", "id IS NULL", "s LIKE 'b%' OR s LIKE 'g_'", "NOT ok", "id NOT IN (1, NULL)"} {
		if must(must(Parse(text)).Bind(events)).MayMatch(func(c int) (value.Stats, bool) { return stats[c], true }) {
			t.Errorf("%s prunes nothing", text)
		}
	}
}
