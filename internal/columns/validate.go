package columns

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Validate checks the buffers of a batch that came from outside, and that
// nobody else reads yet.
func Validate(batch arrow.RecordBatch) error {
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
	if err := tidy(column.Data().(*array.Data)); err != nil {
		return err
	}
	return array.ValidateFull(column)
}

// tidy mends the two shapes that Arrow's check misjudges, at any depth.
func tidy(data *array.Data) error {
	if data.DataType().ID() == arrow.NULL { // IPC gives it no buffers, and the check wants one
		data.Reset(arrow.Null, data.Len(), []*memory.Buffer{nil}, nil, data.Len(), 0)
	}
	// The check lets an empty array's one offset be anything, and Arrow's writer follows it.
	if t, ok := data.DataType().(arrow.OffsetsDataType); ok && data.Len() == 0 && data.Offset() == 0 && len(data.Buffers()) > 1 && data.Buffers()[1] != nil {
		offsets, width := data.Buffers()[1].Bytes(), t.OffsetTypeTraits().BytesRequired(1)
		if len(offsets) > 0 && len(offsets) < width {
			return errors.New("its offsets are cut short")
		}
		if first := offsets[:min(width, len(offsets))]; len(bytes.Trim(first, "\x00")) > 0 {
			clear(first)
		}
	}
	for _, child := range data.Children() {
		if err := tidy(child.(*array.Data)); err != nil {
			return err
		}
	}
	return nil
}
