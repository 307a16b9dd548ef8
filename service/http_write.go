package service

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// postRows logs the whole body as one batch, which makes it all or nothing.
func (s *Server) postRows(w http.ResponseWriter, r *http.Request) error {
	if err := s.checkPost(r); err != nil {
		return err
	}
	table, _, err := s.tableInPath(r)
	if err != nil {
		return err
	}
	control := http.NewResponseController(w)
	body := http.MaxBytesReader(nil, patientBody{r.Body, control, s.options.StallTimeout}, s.options.MaxRequestBytes)
	batch, err := s.readBody(body, table.Schema())
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return s.bodyTooLarge()
	} else if err != nil {
		return err
	}
	answer := receipt{Acked: new(int64)}
	if batch != nil {
		defer batch.Release()
		*answer.Acked = batch.NumRows()
		_ = control.SetReadDeadline(time.Time{}) // or its passing would cancel the write
		if answer.Position, err = s.write(r.Context(), table.Name(), batch); err != nil {
			return err
		}
	}
	return writeJSON(w, http.StatusOK, answer)
}

// checkPost makes the refusals that need no body.
func (s *Server) checkPost(r *http.Request) error {
	if err := s.checkWritable(); err != nil {
		return err
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return refuse(http.StatusUnsupportedMediaType, "Content-Encoding %.40q is not supported: send plain JSON lines", encoding)
	}
	if r.ContentLength > s.options.MaxRequestBytes {
		return s.bodyTooLarge()
	}
	return s.checkMemory()
}

func (s *Server) bodyTooLarge() error {
	s.counters.refused.Add(1)
	return refuse(http.StatusRequestEntityTooLarge, "the rows are over the limit of %d bytes for a request: send fewer at a time", s.options.MaxRequestBytes)
}

// readBody returns all rows as one batch, or nil if there are none.
func (s *Server) readBody(body io.Reader, of *schema.Schema) (arrow.RecordBatch, error) {
	reader, err := jsonl.NewReader(body, of, format.Options{Name: "body"})
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	var batches []arrow.RecordBatch
	for size := int64(0); size/limits.RequestExpansion <= s.options.MaxRequestBytes; {
		batch, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return oneBatchOf(batches)
		} else if err != nil {
			return nil, err
		}
		defer batch.Release()
		batches = append(batches, batch)
		size += columns.Size(batch)
		if len(batches) > 1 { // many large bodies at once must not pass the budget together
			if err := s.checkMemory(); err != nil {
				return nil, err
			}
		}
	}
	return nil, s.bodyTooLarge()
}

func oneBatchOf(batches []arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	switch len(batches) {
	case 0:
		return nil, nil
	case 1:
		batches[0].Retain()
		return batches[0], nil
	}
	whole, parts := make([]arrow.Array, batches[0].NumCols()), make([]arrow.Array, len(batches))
	for c := range whole {
		for b, batch := range batches {
			parts[b] = batch.Column(c)
		}
		if whole[c], err = array.Concatenate(parts, memory.DefaultAllocator); err != nil {
			return nil, err
		}
		defer whole[c].Release()
	}
	return array.NewRecordBatch(batches[0].Schema(), whole, int64(whole[0].Len())), nil
}

// patientBody gives up on a client that sends no data.
type patientBody struct {
	io.ReadCloser
	control  *http.ResponseController
	patience time.Duration
}

func (b patientBody) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(b.patience)) // if this fails, so does the read
	return b.ReadCloser.Read(p)
}
