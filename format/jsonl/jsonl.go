// Package jsonl reads and writes rows as JSON objects, one to a line.
//
// The reader also takes objects that span lines, and one top-level array of
// them. No number passes through a float on its way to an exact column.
package jsonl

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// NewReader reads rows of the table with schema s.
func NewReader(r io.Reader, s *schema.Schema, o format.Options) (format.Reader, error) {
	return stream.NewReader(stream.NewSource(r, o.Name, o.Eager), s, new(objects), o), nil
}

type objects struct{ jsontext.Records }

func (o *objects) NewParser(b *rows.Builder) stream.Parse {
	row := jsontext.NewRow(b)
	return o.Parser(func(s *jsontext.Scanner) error {
		kind, err := row.Read(s)
		if err != nil {
			return err
		}
		return b.End(kind)
	})
}

// Infer reads all of r, which errors call name, and returns columns that hold
// every value in it without loss. It passes over bad records, which a reader will
// report.
func Infer(r io.Reader, name string) ([]schema.Field, error) {
	var table infer.Table
	if err := jsontext.Survey(r, name, &table, (*infer.Table).Object, (*infer.Table).Merge); err != nil {
		return nil, err
	}
	return table.Fields(name)
}

type writer struct {
	w      io.Writer
	fields []arrow.Field
	buffer []byte
}

// NewWriter prints batches of schema s.
func NewWriter(w io.Writer, s *arrow.Schema) format.Writer {
	return &writer{w: w, fields: s.Fields()}
}

func (w *writer) Write(b arrow.RecordBatch) (err error) {
	if err := stream.CheckColumns(b, w.fields); err != nil {
		return err
	}
	columns := make([]jsontext.Encoder, len(w.fields))
	for i, f := range w.fields {
		columns[i] = jsontext.NewEncoder(f.Name, b.Column(i))
	}
	w.buffer, err = stream.WriteRows(w.w, w.buffer, int(b.NumRows()), jsontext.NewObjectEncoder(w.fields, columns))
	return err
}

func (w *writer) Close() error { return nil }
