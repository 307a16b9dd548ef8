// Package ipc reads and writes Arrow's IPC format.
//
// The writer prints a stream. The reader takes a stream or a file, from start
// to end without seeking, and checks every batch before it is used.
package ipc

import (
	"bufio"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/batches"
	"github.com/tablestore/tablestore/schema"
)

const (
	formatName = "Arrow IPC"
	// A file is a stream between this prefix and a footer.
	filePrefix = "ARROW1\x00\x00"
)

// NewReader reads rows of the table with schema s. It waits for the input's schema.
func NewReader(r io.Reader, s *schema.Schema, o format.Options) (format.Reader, error) {
	source, err := open(r, o)
	if err != nil {
		return nil, err
	}
	return batches.NewReader(source, formatName, s, o), nil
}

// Infer returns columns that can hold those of r, which errors call name.
func Infer(r io.Reader, name string) ([]schema.Field, error) {
	source, err := open(r, format.Options{Name: name})
	if err != nil {
		return nil, err
	}
	defer source.Release()
	return batches.Fields(source.Schema(), name)
}

func open(r io.Reader, o format.Options) (source *arrowipc.Reader, err error) {
	err = batches.Guard(o.Name, formatName, func() error {
		buffered := bufio.NewReader(r)
		prefix, err := buffered.Peek(len(filePrefix))
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if string(prefix) == filePrefix {
			_, err = buffered.Discard(len(filePrefix))
		}
		if err == nil {
			mem := batches.Allocator(o)
			source, err = arrowipc.NewReaderFromMessageReader(&messages{in: buffered, mem: mem}, arrowipc.WithAllocator(mem))
		}
		return err
	})
	return source, err
}

type writer struct {
	*arrowipc.Writer
	schema *arrow.Schema
}

// NewWriter prints batches of schema s.
func NewWriter(w io.Writer, s *arrow.Schema) format.Writer {
	return writer{arrowipc.NewWriter(w, arrowipc.WithSchema(s)), s}
}

func (w writer) Write(b arrow.RecordBatch) error {
	b, err := batches.Relabel(b, w.schema)
	if err != nil {
		return err
	}
	defer b.Release()
	return w.Writer.Write(b)
}
