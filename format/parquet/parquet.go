// Package parquet reads and writes plain Parquet files, as other tools make
// and expect them. It holds a page of each column while reading, and one
// compressed row group while writing.
package parquet

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/format/batches"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

const (
	formatName    = "Parquet"
	maxBatchRows  = 16 << 10
	rowGroupBytes = 64 << 20 // before encoding
)

// NewReader reads rows of the table with schema s.
func NewReader(r parquet.ReaderAtSeeker, s *schema.Schema, o format.Options) (format.Reader, error) {
	var source pqarrow.RecordReader
	err := batches.Guard(o.Name, formatName, func() error {
		f, err := open(r, o)
		if err == nil {
			f.Props.BatchSize = batchRows(f.ParquetReader())
			source, err = f.GetRecordReader(context.Background(), nil, nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return batches.NewReader(source, formatName, s, o), nil
}

// Infer returns columns that can hold those of r, which errors call name.
func Infer(r parquet.ReaderAtSeeker, name string) ([]schema.Field, error) {
	var s *arrow.Schema
	err := batches.Guard(name, formatName, func() error {
		f, err := open(r, format.Options{})
		if err == nil {
			s, err = f.Schema()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return batches.Fields(s, name)
}

func open(r parquet.ReaderAtSeeker, o format.Options) (*pqarrow.FileReader, error) {
	mem := boundedAllocator{batches.Allocator(o)}
	properties := parquet.NewReaderProperties(mem)
	properties.BufferedStreamEnabled = true
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = limits.UnpackedBytes, limits.UnpackedBytes
	f, err := file.NewParquetReader(r, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	if err := checkDepth(f.MetaData().Schema.Root(), 0); err != nil {
		return nil, err
	}
	// Parallel stays off: a panic in the library's goroutines cannot be recovered.
	return pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{}, mem)
}

type writer struct {
	w        io.Writer
	schema   *arrow.Schema
	file     *pqarrow.FileWriter
	buffered int64
}

// NewWriter prints batches of schema s. The file is complete only after Close.
func NewWriter(w io.Writer, s *arrow.Schema) format.Writer { return &writer{w: w, schema: s} }

func (w *writer) start() (err error) {
	if w.file == nil {
		// The wrapper hides Close, which the library would call.
		w.file, err = pqarrow.NewFileWriter(w.schema, struct{ io.Writer }{w.w},
			parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd)),
			pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	}
	return err
}

func (w *writer) Write(b arrow.RecordBatch) error {
	if err := w.start(); err != nil || b.NumRows() == 0 {
		return err
	}
	b, err := batches.Relabel(b, w.schema)
	if err != nil {
		return err
	}
	defer b.Release()
	if w.buffered >= rowGroupBytes {
		if err := w.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
		w.buffered = 0
	}
	w.buffered += columns.Size(b)
	return w.file.WriteBuffered(b)
}

func (w *writer) Close() error {
	if err := w.start(); err != nil {
		return err
	}
	return w.file.Close()
}
