package auto

import (
	"bufio"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/rivo/uniseg"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/printable"
	"github.com/tablestore/tablestore/schema"
)

const (
	pageRows  = 1000    // rows that are measured together, and the most that are held
	pageBytes = 4 << 20 // ends a page of huge values early
	maxWidth  = 100     // a longer value is printed whole, but widens no column
)

// Printable escapes what could command a terminal or disguise other text:
// control characters, changes of direction, and bytes that are not UTF-8.
func Printable(text string) string { return printable.Text(text) }

// tableWriter aligns a page of rows at a time. Columns only grow, and the
// header is printed again when one does.
type tableWriter struct {
	out     *bufio.Writer // keeps its first error for Flush
	live    bool
	header  []string
	numeric []bool
	widths  []int // nil before the first page
	page    [][]string
	held    int // bytes in page
}

func newTableWriter(w io.Writer, s *arrow.Schema, live bool) *tableWriter {
	t := &tableWriter{out: bufio.NewWriter(w), live: live}
	for _, f := range s.Fields() {
		id := f.Type.ID()
		t.header = append(t.header, Printable(f.Name))
		t.numeric = append(t.numeric, f.Name != schema.KindColumn && (arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)))
	}
	return t
}

func (t *tableWriter) Write(batch arrow.RecordBatch) error {
	encoders := make([]jsontext.Encoder, batch.NumCols())
	for i, column := range batch.Columns() {
		encoders[i] = jsontext.NewTextEncoder(batch.ColumnName(i), column)
	}
	var text []byte
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(encoders))
		for i, encode := range encoders {
			cells[i] = "NULL"
			if !jsontext.IsNull(batch.Column(i), row) {
				text = encode(text[:0], row)
				cells[i] = Printable(string(text))
			}
			t.held += len(cells[i])
		}
		if t.page = append(t.page, cells); len(t.page) == pageRows || t.held > pageBytes {
			if err := t.printPage(); err != nil {
				return err
			}
		}
	}
	if t.live && len(t.page) > 0 {
		return t.printPage()
	}
	return nil
}

func (t *tableWriter) Close() error { return t.printPage() }

func (t *tableWriter) printPage() error {
	first := t.widths == nil
	if first {
		t.widths = make([]int, len(t.header))
		t.widen(t.header)
	}
	grown := false
	for _, cells := range t.page {
		grown = t.widen(cells) || grown
	}
	if first || grown {
		rule := make([]string, len(t.widths))
		for i, width := range t.widths {
			rule[i] = strings.Repeat("-", width)
		}
		t.printRow(t.header)
		t.printRow(rule)
	}
	for _, cells := range t.page {
		t.printRow(cells)
	}
	t.page, t.held = nil, 0
	return t.out.Flush()
}

func (t *tableWriter) widen(cells []string) (grown bool) {
	for i, cell := range cells {
		if width := min(uniseg.StringWidth(cell), maxWidth); width > t.widths[i] {
			t.widths[i], grown = width, true
		}
	}
	return grown
}

func (t *tableWriter) printRow(cells []string) {
	padded := make([]string, len(cells))
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(0, t.widths[i]-uniseg.StringWidth(cell)))
		switch {
		case t.numeric[i]:
			padded[i] = padding + cell
		case i == len(cells)-1:
			padded[i] = cell
		default:
			padded[i] = cell + padding
		}
	}
	_, _ = t.out.WriteString(strings.Join(padded, "  ") + "\n")
}
