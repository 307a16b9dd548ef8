package postgres

import (
	"bytes"
	"testing"

	"github.com/jackc/pglogrepl"

	"github.com/tablestore/tablestore/internal/testutil"
)

// A row of pgoutput is cut short, or has the cells that pglogrepl finds in it.
func FuzzTuple(f *testing.F) {
	f.Add([]byte("\x00\x04t\x00\x00\x00\x0242nut\x00\x00\x00\x00N"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := wireReader{rest: data}
		var cells []wireCell
		testutil.AllocatesAtMost(t, 16<<20, func() { cells = r.tuple(nil) })
		for _, cell := range cells {
			if cell.kind == pglogrepl.TupleDataTypeBinary { // sent only to those who ask for it
				return
			}
		}
		if r.short {
			return
		}
		var want pglogrepl.TupleData
		used, err := want.Decode(data)
		if err != nil || used != len(data)-len(r.rest) || len(want.Columns) != len(cells) {
			t.Fatalf("%d cells leave %d bytes; pglogrepl reads %d in %d bytes, %v", len(cells), len(r.rest), len(want.Columns), used, err)
		}
		for i, column := range want.Columns {
			if column.DataType != cells[i].kind || !bytes.Equal(column.Data, cells[i].data) {
				t.Fatalf("cell %d is %v, want %v", i, cells[i], column)
			}
		}
	})
}
