package record

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

const blockBytes = 256 << 10

var errDelete = errors.New(`a file of records cannot hold a delete, unless its schema has a string field "_op"`)

type writer struct {
	rows          *RowEncoder
	fields        []arrow.Field
	framing       Framing
	put           func(data []byte, count int64) error
	block, record []byte
}

// NewWriter writes batches with these columns as a file of records of s.
func NewWriter(w io.Writer, s Schema, f Framing, columns *arrow.Schema) (format.Writer, error) {
	return newWriter(s, f, columns, func(data []byte, _ int64) error {
		_, err := w.Write(data)
		return err
	})
}

// NewBlockWriter hands runs of records of s, back to back, to put, which borrows them.
func NewBlockWriter(put func(data []byte, count int64) error, s Schema, columns *arrow.Schema) (format.Writer, error) {
	return newWriter(s, BackToBack, columns, put)
}

func newWriter(s Schema, f Framing, columns *arrow.Schema, put func([]byte, int64) error) (format.Writer, error) {
	rows, err := NewRowEncoder(s, columns)
	if err != nil {
		return nil, err
	}
	return &writer{rows: rows, fields: columns.Fields(), framing: f, put: put}, nil
}

func (w *writer) Write(batch arrow.RecordBatch) error {
	if err := stream.CheckColumns(batch, w.fields); err != nil {
		return err
	}
	if err := w.rows.Load(batch); err != nil {
		return err
	}
	count := int64(0)
	w.block = w.block[:0]
	for row := range int(batch.NumRows()) {
		if w.rows.Kind(row) == schema.UpdateBefore {
			continue
		}
		if err := w.append(row); err != nil {
			return err
		}
		if count++; len(w.block) >= blockBytes {
			if err := w.put(w.block, count); err != nil {
				return err
			}
			w.block, count = w.block[:0], 0
		}
	}
	if count == 0 {
		return nil
	}
	return w.put(w.block, count)
}

func (w *writer) append(row int) (err error) {
	switch {
	case w.rows.Kind(row) == schema.Delete:
		return errs.Newf(errs.Invalid, "%v", errDelete)
	case w.framing == BackToBack:
		w.block, err = w.rows.Encode(w.block, row)
	default:
		w.record, err = w.rows.Encode(w.record[:0], row)
		w.block = append(binary.AppendUvarint(w.block, uint64(len(w.record))), w.record...)
	}
	return err
}

func (w *writer) Close() error { return nil }
