// Package batches fits the Arrow batches of a binary format to a table.
//
// Rows keep their order, a bad one is rejected alone, and no damage to the
// input makes a read panic.
package batches

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/arrowcheck"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// TargetBytes is the size that batches are kept near.
const TargetBytes = 4 << 20

// maxCells bounds a batch whose input takes few bytes, or lacks most columns.
const maxCells = TargetBytes

var errLongRow = fmt.Errorf("the row is past the limit of %d MiB", limits.RowBytes>>20)

// Guard runs a decoder of the named input, whose errors and panics both mean
// that the input is damaged.
func Guard(name, formatName string, decode func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
		// Parquet's reader tells of a page past our limit in words alone.
		if errors.Is(err, arrowcheck.ErrLimit) || err != nil && strings.Contains(err.Error(), "exceeds configured limit") {
			err = &format.Error{File: name, Err: fmt.Errorf("is too large or damaged: %w", err)}
		} else if err != nil {
			err = &format.Error{File: name, Err: fmt.Errorf("cannot be read as %s, so it is cut short, damaged or in another format: %w", formatName, err)}
		}
	}()
	return decode()
}

// Allocator returns the allocator that o asks for.
func Allocator(o format.Options) memory.Allocator {
	if o.Allocator == nil {
		return memory.DefaultAllocator
	}
	return o.Allocator
}

type reader struct {
	source     array.RecordReader
	formatName string
	schema     *schema.Schema
	options    format.Options

	current  arrow.RecordBatch // borrowed from source
	at       int64             // the first row of current that is not yet consumed
	step     int64             // rows to try at once; small after a bad row
	maxStep  int64
	consumed int64
	err      error
}

// NewReader takes over source.
func NewReader(source array.RecordReader, formatName string, s *schema.Schema, o format.Options) format.Reader {
	return &reader{source: source, formatName: formatName, schema: s, options: o}
}

func (r *reader) Consumed() int64 { return r.consumed }

func (r *reader) Read() (arrow.RecordBatch, error) {
	for r.err == nil {
		if r.current == nil || r.at == r.current.NumRows() {
			r.err = r.advance()
			continue
		}
		var batch arrow.RecordBatch
		if batch, r.err = r.conform(); batch != nil {
			return batch, nil
		}
	}
	return nil, r.err
}

func (r *reader) advance() error {
	r.current, r.at = nil, 0
	err := Guard(r.options.Name, r.formatName, func() error {
		if !r.source.Next() {
			return r.source.Err()
		}
		if r.current = r.source.RecordBatch(); r.current.NumRows() < 0 {
			return errors.New("a batch has a negative number of rows")
		}
		return columns.Validate(r.current)
	})
	if err != nil {
		return err
	}
	if r.current == nil {
		return io.EOF
	}
	r.maxStep = max(1, min(r.current.NumRows()/(1+columns.Size(r.current)/TargetBytes), int64(maxCells/len(r.schema.Fields))))
	r.step = r.maxStep
	return nil
}

// conform returns the next good rows, or nil after narrowing in on a bad one.
func (r *reader) conform() (arrow.RecordBatch, error) {
	r.step = min(r.step, r.current.NumRows()-r.at)
	for r.step > 1 && !arrowcheck.Fits(r.current, r.at, r.at+r.step, 4*TargetBytes) {
		r.step /= 2
	}
	// Conform has the exact measure, but takes it once the row is spelled out.
	if r.step == 1 && !arrowcheck.Fits(r.current, r.at, r.at+1, 2*limits.RowBytes) {
		return r.reject(&format.Error{Err: errLongRow})
	}
	part := r.current.NewSlice(r.at, r.at+r.step)
	defer part.Release()
	batch, err := schemaops.Conform(r.schema, Allocator(r.options), part)
	var bad *schema.RowError
	switch {
	case err == nil:
		r.at, r.consumed, r.step = r.at+part.NumRows(), r.consumed+part.NumRows(), min(2*r.step, r.maxStep)
		return batch, nil
	case !errors.As(err, &bad):
		return nil, &format.Error{File: r.options.Name, Err: err}
	case bad.Row < 0:
		return nil, &format.Error{File: r.options.Name, Column: bad.Column, Err: bad.Err}
	case bad.Row > 0:
		r.step = int64(bad.Row)
		return nil, nil
	}
	return r.reject(&format.Error{Column: bad.Column, Record: firstRow(part), Err: bad.Err})
}

// reject sets the next row aside, or fails on it.
func (r *reader) reject(located *format.Error) (arrow.RecordBatch, error) {
	located.File, located.Line, located.Binary = r.options.Name, r.consumed+1, true
	if r.options.Reject == nil {
		return nil, located
	}
	r.at, r.consumed, r.step = r.at+1, r.consumed+1, min(64, r.maxStep)
	if err := r.options.Reject(located); err != nil || !r.options.Eager || r.at < r.current.NumRows() {
		return nil, err
	}
	return rows.NewBuilder(r.schema).Finish(Allocator(r.options)), nil
}

func firstRow(b arrow.RecordBatch) string {
	encoders := make([]jsontext.Encoder, b.NumCols())
	for i := range encoders {
		encoders[i] = jsontext.NewEncoder(b.ColumnName(i), b.Column(i))
	}
	return string(jsontext.NewObjectEncoder(b.Schema().Fields(), encoders)(nil, 0))
}

func (r *reader) Close() error {
	if r.source != nil {
		r.source.Release()
	}
	r.source, r.current, r.err = nil, nil, errs.Closed
	return nil
}

// Fields returns the table columns for the schema of the named input.
func Fields(s *arrow.Schema, name string) ([]schema.Field, error) {
	fields, err := schema.FromArrow(s)
	if len(fields) > limits.Columns {
		err = fmt.Errorf("%d columns are more than the limit of %d", len(fields), limits.Columns)
	}
	if err != nil {
		return nil, &format.Error{File: name, Err: err}
	}
	return fields, nil
}

// Relabel returns b's columns under schema s, which may differ in nullability
// and metadata.
func Relabel(b arrow.RecordBatch, s *arrow.Schema) (arrow.RecordBatch, error) {
	if err := stream.CheckColumns(b, s.Fields()); err != nil {
		return nil, err
	}
	for i, column := range b.Columns() {
		if f := s.Field(i); !arrow.TypeEqual(column.DataType(), f.Type) {
			return nil, errs.Newf(errs.Invalid, "column %q is %s in a batch and %s in the output", f.Name, column.DataType(), f.Type)
		}
	}
	return array.NewRecordBatch(s, b.Columns(), b.NumRows()), nil
}
