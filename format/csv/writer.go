package csv

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

type writer struct {
	Options
	w       io.Writer
	fields  []arrow.Field
	scanner scanner
	null    string
	buffer  []byte // holds the header until the first write
	scratch []byte
	err     error
}

// NewWriter prints batches of schema s, after a header line unless d.Header
// is set. Nested values are JSON.
func NewWriter(w io.Writer, s *arrow.Schema, d Options) format.Writer {
	out := &writer{Options: d, w: w, fields: s.Fields(), scanner: scanner{delimiter: byte(cmp.Or(d.Delimiter, ','))}, err: d.check()}
	if len(d.Null) > 0 {
		out.null = d.Null[0]
	}
	if len(d.Header) == 0 {
		out.buffer = out.header()
	}
	return out
}

func (w *writer) header() []byte {
	var line []byte
	for i, f := range w.fields {
		if i > 0 {
			line = append(line, w.scanner.delimiter)
		}
		line = w.finishField(append(line, f.Name...), len(line), w.SpreadsheetSafe)
	}
	return append(line, '\n')
}

func (w *writer) Write(b arrow.RecordBatch) error {
	if err := cmp.Or(w.err, stream.CheckColumns(b, w.fields)); err != nil {
		return err
	}
	columns := make([]jsontext.Encoder, len(w.fields))
	for i, f := range w.fields {
		columns[i] = w.encoder(f.Name, b.Column(i))
	}
	w.buffer, w.err = stream.WriteRows(w.w, w.buffer, int(b.NumRows()), func(dst []byte, row int) []byte {
		for i, column := range columns {
			if i > 0 {
				dst = append(dst, w.scanner.delimiter)
			}
			dst = column(dst, row)
		}
		return dst
	})
	return w.err
}

func (w *writer) encoder(name string, a arrow.Array) jsontext.Encoder {
	text, nullable := jsontext.NewTextEncoder(name, a), a.NullN() > 0
	id := a.DataType().ID()
	number := (arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)) && name != schema.KindColumn
	// A number or a time needs quotes only for the sake of an odd delimiter or null marker.
	bare := (arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.TIMESTAMP) && !w.SpreadsheetSafe && len(w.Null) == 0 && isUsualDelimiter(w.scanner.delimiter)
	if bare && !nullable {
		return text
	}
	return func(dst []byte, i int) []byte {
		if nullable && jsontext.IsNull(a, i) {
			return append(dst, w.null...)
		}
		if bare {
			return text(dst, i)
		}
		line := text(dst, i)
		// A negative number stays a number, but a spreadsheet has no -Infinity.
		return w.finishField(line, len(dst), w.SpreadsheetSafe && (!number || bytes.HasSuffix(line, []byte("Infinity"))))
	}
}

// finishField guards and quotes the field at line[start:] if it needs that.
func (w *writer) finishField(line []byte, start int, guard bool) []byte {
	if guard && isFormula(line[start:]) {
		line = slices.Insert(line, start, '\'')
	}
	text := line[start:]
	plain := len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' && !w.isNull(text) &&
		w.scanner.fieldEnd(text, 0) == len(text) && bytes.IndexByte(text, '"') < 0
	// A spreadsheet may split at another delimiter, and so start a cell mid-field.
	if plain && (!guard || !bytes.ContainsAny(text, ",;\t")) {
		return line
	}
	w.scratch = append(w.scratch[:0], text...)
	line = append(line[:start], '"')
	for _, c := range w.scratch {
		if line = append(line, c); c == '"' {
			line = append(line, c)
		}
	}
	return append(line, '"')
}

func (w *writer) Close() error {
	if w.err == nil {
		w.buffer, w.err = stream.WriteRows(w.w, w.buffer, 0, nil)
	}
	return w.err
}
