package auto_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/auto"
)

var people = arrow.NewSchema([]arrow.Field{
	{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "n", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func newTable(t *testing.T, o auto.WriterOptions) (format.Writer, *strings.Builder) {
	t.Helper()
	out := new(strings.Builder)
	w, err := auto.NewWriter(out, "table", people, o)
	check(t, err)
	return w, out
}

func write(t *testing.T, w format.Writer, rows string) {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, people, strings.NewReader("["+rows+"]"))
	check(t, err)
	defer batch.Release()
	check(t, w.Write(batch))
}

func TestTableAlignsAcrossBatches(t *testing.T) {
	w, out := newTable(t, auto.WriterOptions{})
	write(t, w, `{"name":"日本","n":1}, {"name":null,"n":20}`)
	write(t, w, `{"name":"\u001b[2J\n","n":300}`)
	check(t, w.Close())
	want := `name         n
---------  ---
日本         1
NULL        20
\x1b[2J\n  300
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", out, want)
	}
}

func TestTableStreams(t *testing.T) {
	w, out := newTable(t, auto.WriterOptions{})
	write(t, w, strings.Repeat(`{"name":"a","n":1},`, 2499)+`{"name":"z","n":1}`)
	if lines := strings.Count(out.String(), "\n"); lines != 2002 {
		t.Errorf("%d lines came before Close, want the header and two full pages", lines)
	}
	w, out = newTable(t, auto.WriterOptions{Live: true})
	write(t, w, `{"name":"a","n":1}`)
	if want := "name  n\n----  -\na     1\n"; out.String() != want {
		t.Errorf("a live table printed %q before Close, want %q", out, want)
	}
}

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`é "日本" \`:       `é "日本" \`,
		"a\r\tb\x00\x7f": `a\r\tb\x00\x7f`,
		"\u009b2J":       `\u009b2J`,
		"\x9b2J":         `\x9b2J`,
		"abc\u202edef":   `abc\u202edef`,
	} {
		if got := auto.Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
