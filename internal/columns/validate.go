package columns

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Validate checks the buffers of a batch that came from outside, and that
// nobody else reads yet.
func Validate(batch arrow.RecordBatch) error {
	for _, column := range batch.Columns() {
		tidy(column.Data().(*array.Data))
	}
	for i, column := range batch.Columns() {
		if err := validateColumn(column); err != nil {
			return fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
	}
	return nil
}

func validateColumn(column arrow.Array) (err error) {
	defer func() { // Arrow's check follows a string's offset before it has checked the next
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its offsets or lengths are damaged: %v", cause)
		}
	}()
	return array.ValidateFull(column)
}

// tidy mends the two shapes that Arrow's check misjudges, at any depth.
func tidy(data *array.Data) {
	switch id := data.DataType().ID(); {
	case id == arrow.NULL: // IPC gives it no buffers, and the check wants one
		data.Reset(arrow.Null, data.Len(), []*memory.Buffer{nil}, nil, data.Len(), 0)
	case data.Len() == 0 && arrow.IsBaseBinary(id) && len(data.Buffers()) > 1 && data.Buffers()[1] != nil:
		// The check lets the one offset point anywhere, and Arrow's writer follows it.
		if offsets := data.Buffers()[1].Bytes(); data.Offset() == 0 && len(offsets) >= 4 && [4]byte(offsets) != [4]byte{} {
			clear(offsets[:4])
		}
	}
	for _, child := range data.Children() {
		tidy(child.(*array.Data))
	}
}
