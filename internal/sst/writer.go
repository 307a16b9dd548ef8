package sst

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const (
	// A block is the unit of a lookup; these limits apply before encoding.
	blockRows  = 4096
	blockBytes = 1 << 20
	// A row group is what a writer holds in memory; this limit applies after compression.
	groupBytes = 8 << 20
)

// WriterOptions configures a Writer. The zero value is zstd at its fastest.
type WriterOptions struct {
	Compression string // zstd, snappy, gzip or none
	Level       int
	// MemoryBudget, if set and small, makes row groups smaller.
	MemoryBudget int64
	// Hasty gives up a little size for speed at the fastest level, in a file that is likely to be rewritten.
	Hasty bool
	// Workers is how many columns of a large batch are encoded at once. The file is the same for any number.
	Workers int
	// Allocator is for Arrow buffers. A Writer copies from its batches and allocates none.
	Allocator memory.Allocator
}

// Summary is what a manifest records of a finished file.
type Summary struct {
	Size, Rows, Retractions  int64
	MinSequence, MaxSequence int64
	MinKey, MaxKey           []value.Value
	Stats                    []value.Stats // per table column; strings and binaries cut to 16 units
}

// Writer streams rows into one file, holding at most one row group. It is not
// safe for concurrent use, and after an error every call fails.
type Writer struct {
	schema     *schema.Schema
	keyColumns []int
	nodes      []*shred.Node // by column number
	file       *fileWriter
	workers    int
	summary    Summary
	err        error

	keys      *keys.Keys // of the batch being written
	keyArrays []arrow.Array
	lastKey   []byte

	// The block being filled.
	blockFill int
	blockSize int64
	blockKeys []byte
	keyEnds   []int

	pieces []piece
}

// NewWriter starts a data file of the given schema on w, which it never closes.
func NewWriter(w io.Writer, s *schema.Schema, o WriterOptions) (*Writer, error) {
	codec, err := page.NewCodec(o.Compression, o.Level)
	if err != nil {
		return nil, err
	}
	layout, err := parquetSchema(s)
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%w", err)
	}
	nodes, err := bindColumns(layout, numberedFields(s))
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%w", err)
	}
	keyColumns := schemaops.Indexes(s, s.Key())
	file := newFileWriter(w, layout, nodes, keyColumns, page.Encoder{Codec: codec, Hasty: o.Hasty})
	if o.MemoryBudget > 0 {
		file.groupLimit = int(min(max(o.MemoryBudget/32, blockBytes), groupBytes))
	}
	return &Writer{
		schema: s, keyColumns: keyColumns, nodes: nodes, file: file, workers: max(o.Workers, 1),
		summary: Summary{MinSequence: math.MaxInt64, MaxSequence: math.MinInt64},
	}, nil
}

// Write adds a change batch whose keys ascend from the last one written.
// sequences holds a number for each row, or one for all of them.
func (w *Writer) Write(b arrow.RecordBatch, sequences []int64) error {
	if w.err == nil && b.NumRows() > 0 {
		w.err = w.write(b, sequences)
	}
	return w.err
}

func (w *Writer) write(b arrow.RecordBatch, sequences []int64) error {
	if err := w.check(b, sequences); err != nil {
		return err
	}
	w.keyArrays = w.keyArrays[:0]
	for _, c := range w.keyColumns {
		w.keyArrays = append(w.keyArrays, b.Column(c))
	}
	w.keys = keys.Encode(w.keyArrays, w.keys)
	for from, rows := 0, int(b.NumRows()); from < rows; {
		to, err := w.cut(b, from)
		if err == nil {
			err = w.encodePieces(b, sequences)
		}
		if err != nil {
			return err
		}
		from = to
	}
	w.summarize(b, sequences)
	return nil
}

func (w *Writer) check(b arrow.RecordBatch, sequences []int64) error {
	want := w.schema.Changes()
	if len(sequences) != 1 && len(sequences) != int(b.NumRows()) {
		return errs.Newf(errs.Invalid, "%d sequence numbers for %d rows", len(sequences), b.NumRows())
	}
	if int(b.NumCols()) != want.NumFields() {
		return errs.Newf(errs.Invalid, "batch has %d columns, want %d", b.NumCols(), want.NumFields())
	}
	for i, a := range b.Columns() {
		f := want.Field(i)
		if a.DataType() != f.Type && !arrow.TypeEqual(a.DataType(), f.Type) {
			return errs.Newf(errs.Invalid, "column %s is %s, want %s", f.Name, a.DataType(), f.Type)
		}
		if !f.Nullable && a.NullN() > 0 {
			return errs.Newf(errs.Invalid, "column %s is NOT NULL but holds a null", f.Name)
		}
	}
	return nil
}

func (w *Writer) summarize(b arrow.RecordBatch, sequences []int64) {
	s := &w.summary
	if s.Rows == 0 {
		s.MinKey = w.keyAt(nil, 0)
	}
	s.MaxKey = w.keyAt(s.MaxKey[:0], int(b.NumRows())-1)
	s.Rows += b.NumRows()
	s.MinSequence, s.MaxSequence = min(s.MinSequence, slices.Min(sequences)), max(s.MaxSequence, slices.Max(sequences))
	for _, kind := range b.Column(len(w.schema.Fields)).(*array.Int8).Int8Values() {
		if schema.RowKind(kind).Retracts() {
			s.Retractions++
		}
	}
}

func (w *Writer) keyAt(dst []value.Value, row int) []value.Value {
	for _, a := range w.keyArrays {
		v := value.At(a, row)
		v.Bytes = strings.Clone(v.Bytes)
		dst = append(dst, v)
	}
	return dst
}

// Size estimates the file's size so far.
func (w *Writer) Size() int64 {
	if w.file == nil {
		return w.summary.Size
	}
	const usualCompression = 2
	return w.file.size() + w.blockSize/usualCompression
}

// Close writes the rest of the file.
func (w *Writer) Close() (Summary, error) {
	defer w.Abort()
	if w.err == nil {
		w.err = w.finishLastBlock()
	}
	if w.err == nil {
		w.err = w.file.finish()
	}
	if w.err != nil {
		return Summary{}, w.err
	}
	s := &w.summary
	if s.Size = w.file.offset; s.Rows == 0 {
		s.MinSequence, s.MaxSequence = 0, 0
	}
	for _, n := range w.nodes[:len(w.schema.Fields)] {
		stats := value.Stats{Nulls: -1, Rows: s.Rows}
		if n.Flat() {
			stats = w.file.leaves[n.Column].total.summary(n, s.Rows)
		}
		s.Stats = append(s.Stats, stats)
	}
	return *s, nil
}

// Abort gives up the file and frees the writer's memory. It does nothing after Close.
func (w *Writer) Abort() {
	if w.file != nil {
		w.file.release()
		w.file, w.err = nil, errors.Join(w.err, fmt.Errorf("data file writer: %w", errs.Closed))
	}
}
