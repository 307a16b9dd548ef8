package stream

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/errs"
)

// CheckColumns refuses a batch that does not have a writer's columns.
func CheckColumns(b arrow.RecordBatch, fields []arrow.Field) error {
	if int(b.NumCols()) != len(fields) {
		return errs.Newf(errs.Invalid, "a batch has %d columns and the output has %d", b.NumCols(), len(fields))
	}
	for i, f := range fields {
		if b.ColumnName(i) != f.Name {
			return errs.Newf(errs.Invalid, "a batch has column %q where the output has %q", b.ColumnName(i), f.Name)
		}
	}
	return nil
}

// WriteRows prints n rows after what buffer holds already, in writes of
// bounded size, and returns the emptied buffer for reuse.
func WriteRows(w io.Writer, buffer []byte, n int, appendRow func(dst []byte, i int) []byte) ([]byte, error) {
	for i := 0; i < n || len(buffer) > 0; buffer = buffer[:0] {
		for ; i < n && len(buffer) < 64<<10; i++ {
			buffer = append(appendRow(buffer, i), '\n')
		}
		if _, err := w.Write(buffer); err != nil {
			return buffer[:0], err
		}
	}
	return buffer, nil
}
