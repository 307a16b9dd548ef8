package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/format/jsonl"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/limits"
)

// chunkful repeats a line until what follows must lie in another chunk.
func chunkful(line string) (text string, lines int) {
	lines = (1<<20+64<<10)/len(line) + 1
	return strings.Repeat(line, lines), lines
}

func TestInferenceAddsUpChunks(t *testing.T) {
	filler, lines := chunkful("1,2,2024-01-01,3,some text\n")
	text := "a,b,c,d,e\n" + filler + "1.5,2,2024-01-01 10:00:00,3,x\n" + filler + "too,few\n1,99999999999999999999,2024-01-01,x,x\n" + filler
	fields, err := csv.Infer(strings.NewReader(text), csv.Options{}, "input")
	ft.Must(t, err)
	ft.Equal(t, ft.Describe(fields), "a DOUBLE, b DECIMAL(38, 0), c TIMESTAMP(6), d STRING, e STRING")
	_, err = csv.Infer(strings.NewReader("a,b,c,d,e\n"+filler+`"open`), csv.Options{}, "input")
	ft.Fails(t, err, fmt.Sprintf("line %d:", lines+2), "never closed")

	filler, lines = chunkful(`{"a":1,"list":[1],"row":{"x":1}}` + "\n")
	text = filler + `{"z":true,"list":[1.5],"row":{"y":"s"}}` + "\n" + filler + `{"b":1,"a":"s"}` + "\n"
	fields, err = jsonl.Infer(strings.NewReader(text), "input")
	ft.Must(t, err)
	want := ft.Schema(t, "a STRING, list ARRAY<DOUBLE>, row ROW<x BIGINT, y STRING>, z BOOLEAN, b BIGINT, id INT", "id")
	ft.Equal(t, ft.Describe(fields), ft.Describe(want.Fields[:5]))

	var wide strings.Builder
	for i := range limits.Columns - 3 {
		fmt.Fprintf(&wide, `"c%d":1,`, i)
	}
	text = "{" + wide.String() + `"a":1}` + "\n" + filler + `{"extra":1}` + "\n"
	_, err = jsonl.Infer(strings.NewReader(text), "input")
	ft.Fails(t, err, fmt.Sprintf("line %d:", lines+2), `"extra" cannot be a column`)
}
