package format_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/testutil"
)

// fuzzFormat requires that a file is refused as invalid or gives rows that the
// format reads back unchanged, within a bound on memory.
func fuzzFormat(f *testing.F, name string, memory int) {
	s, c := ft.Schema(f, allColumns, "id"), codecs[name]
	for line := range strings.Lines(allRows) {
		f.Add(c.encode(f, s, line))
	}
	f.Add(c.encode(f, s, allRows))
	f.Add(c.encode(f, ft.Schema(f, "id INT, s STRING", "id"), `{"id":1,"s":"a"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var rows string
		var err error
		testutil.AllocatesAtMost(t, memory+100*len(data), func() { rows, err = c.decode(bytes.NewReader(data), s, format.Options{}) })
		if err != nil && !errors.Is(err, errs.Invalid) {
			t.Fatal(err)
		}
		if rows != "" {
			again, err := c.decode(bytes.NewReader(c.encode(t, s, rows)), s, format.Options{})
			ft.Must(t, err)
			ft.Equal(t, again, rows)
		}
	})
}

func FuzzJSONLines(f *testing.F) { fuzzFormat(f, "jsonl", 32<<20) }
func FuzzCSV(f *testing.F)       { fuzzFormat(f, "csv", 32<<20) }
func FuzzArrow(f *testing.F)     { fuzzFormat(f, "ipc", 128<<20) }
