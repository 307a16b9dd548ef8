package schema

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
)

func checkedMemory(t *testing.T) memory.Allocator {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

func batch(t *testing.T, mem memory.Allocator, fields []arrow.Field, rows string) arrow.RecordBatch {
	t.Helper()
	b, _, err := array.RecordFromJSON(mem, arrow.NewSchema(fields, nil), strings.NewReader("["+rows+"]"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Release)
	return b
}

func fieldsOf(columns string) []arrow.Field { return arrowFields(must(ParseColumns(columns))) }

// wantRows checks and releases b.
func wantRows(t *testing.T, b arrow.RecordBatch, rows string) {
	t.Helper()
	defer b.Release()
	if want := batch(t, memory.DefaultAllocator, b.Schema().Fields(), rows); !array.RecordEqual(b, want) {
		t.Errorf("got %s, want %s", must(json.Marshal(b)), rows)
	}
}

func TestConformCasts(t *testing.T) {
	mem := checkedMemory(t)
	s := table("id BIGINT, name STRING NOT NULL, d DECIMAL(6,2), n INT DEFAULT 7, m MAP<STRING, ROW<a INT, b INT>> NOT NULL, at TIMESTAMP(3), z DATE")
	fields := append(fieldsOf("_op STRING, ID TINYINT, d DECIMAL(9,3), m MAP<STRING, ROW<b BIGINT>>, at TIMESTAMP(9)"),
		arrow.Field{Name: "z", Type: arrow.Null, Nullable: true},
		arrow.Field{Name: "name", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true})
	in := batch(t, mem, fields, `{"_op":"+U","ID":1,"name":"é","d":"-1.250","m":[{"key":"k","value":{"b":2}}],"at":"2024-03-01T10:00:00.5"},{"_op":"-D","ID":2}`)
	out := must(s.conform(mem, in))
	again := must(s.conform(mem, out))
	if again.Release(); again != out {
		t.Error("a change batch was copied")
	}
	wantRows(t, out, `{"_op":2,"id":1,"name":"é","d":"-1.25","n":7,"m":[{"key":"k","value":{"a":null,"b":2}}],"at":"2024-03-01T10:00:00.5"},
		{"_op":3,"id":2,"name":"","n":7,"m":[]}`)
}

func TestConformRefuses(t *testing.T) {
	mem := checkedMemory(t)
	s := table("id STRING, c CHAR(2), n TINYINT, at TIMESTAMP(0), l ARRAY<INT NOT NULL>")
	for _, c := range [][3]string{
		{"id STRING", `{"id":"a"},{}`, `row 1, column "id": null`},
		{"_op STRING", `{"_op":"-D"}`, "missing"},
		{"id STRING, x INT", `{}`, `no column "x"`},
		{"id STRING, ID STRING", `{}`, "twice"},
		{"id INT", `{"id":1}`, "does not convert"},
		{"id BYTES", `{"id":"/w=="}`, "UTF-8"},
		{"id STRING", `{"id":"` + strings.Repeat("k", 70000) + `"}`, "64 KiB"},
		{"id STRING, _op INT", `{"id":"a","_op":4}`, "row kind"},
		{"id STRING, c STRING", `{"id":"a","c":"éé"},{"id":"b","c":"abc"}`, `row 1, column "c": 3 characters`},
		{"id STRING, n INT", `{"id":"a","n":128}`, "out of range"},
		{"id STRING, at TIMESTAMP(3)", `{"id":"a","at":"2024-03-01T10:00:00.5"}`, "more digits"},
		{"id STRING, l ARRAY<INT>", `{"id":"a","l":[1,null]}`, "element 1: null"},
	} {
		_, err := s.conform(mem, batch(t, mem, fieldsOf(c[0]), c[1]))
		if wantError(t, err, c[2]); !errors.Is(err, errs.Invalid) {
			t.Errorf("%v is not invalid input", err)
		}
	}
}

func TestUpgradeMatchesFieldsByID(t *testing.T) {
	mem := checkedMemory(t)
	old := table("id INT, gone INT NOT NULL, r ROW<a INT, b INT>, m MAP<STRING, ARRAY<ROW<x INT>>>")
	next := must(old.Apply(DropColumn("gone"), AddColumn("gone", Type{Kind: Int}), MoveColumn("m", ""),
		DropColumn("r.a"), RenameColumn("r.b", "a"), AddColumn("r.b", Type{Kind: Int}), WidenColumn("m.x", Type{Kind: Double})))
	sliced := batch(t, mem, old.Changes().Fields(), `{"id":0,"gone":0,"m":[{"key":"j","value":[{"x":9}]}],"_op":0},
		{"id":1,"gone":5,"r":{"a":1,"b":2},"m":[{"key":"k","value":[{"x":3},null]}],"_op":2},{"id":2,"gone":6,"_op":0}`).NewSlice(1, 3)
	defer sliced.Release()
	upgraded := must(next.upgrade(mem, sliced, old))
	_, err := old.upgrade(mem, upgraded, next)
	wantError(t, err, `no value for column "gone"`)
	wantRows(t, upgraded, `{"id":1,"r":{"a":2,"b":null},"m":[{"key":"k","value":[{"x":3},null]}],"_op":2},{"id":2,"_op":0}`)
}

func BenchmarkConformOneRow(b *testing.B) {
	s := table("id BIGINT, name STRING, total DOUBLE")
	row, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(`[{"id":1,"name":"a","total":2}]`))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		must(s.conform(memory.DefaultAllocator, row)).Release()
	}
}
