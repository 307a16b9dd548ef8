package lsm

import (
	"bufio"
	"errors"
	"fmt"
	"os"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// spills are the temporary Arrow IPC files of one sorted scan.
type spills struct {
	scan       *scan
	batchBytes int64
	dir        string // made on first use
}

func (s *spills) remove() {
	if s.dir != "" {
		_ = os.RemoveAll(s.dir) // the scan's result does not depend on it
	}
}

// write stores all of src, in small batches, and closes it.
func (s *spills) write(src source) (_ sortedInput, err error) {
	f, err := s.create()
	if err != nil {
		src.close()
		return sortedInput{}, fmt.Errorf("sort through temporary files: %w", err)
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	buffered := bufio.NewWriter(f)
	w := ipc.NewWriter(buffered, ipc.WithSchema(s.scan.result.schema), ipc.WithAllocator(s.scan.mem))
	largest := s.batchBytes
	err = drain(src, func(c *chunk) error {
		rowBytes := bytesPerRow(c.batch)
		largest = max(largest, rowBytes)
		s.scan.stats.add(&s.scan.counts.BytesSpilled, rowBytes*int64(c.rows()))
		return writeInPieces(w, c, rowsWithin(s.batchBytes, rowBytes))
	})
	return sortedInput{
		open:  func() (source, error) { return openSpill(f.Name(), s.scan.mem) },
		bytes: max(4*largest, s.scan.options.MemoryBudget/maxSpillFanIn),
	}, errors.Join(err, w.Close(), buffered.Flush())
}

func (s *spills) create() (f *os.File, err error) {
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp("", "tablestore-sort-"); err != nil {
			return nil, err
		}
	}
	return os.CreateTemp(s.dir, "*.arrows")
}

func writeInPieces(w *ipc.Writer, c *chunk, rows int) error {
	for from := 0; from < c.rows(); from += rows {
		piece := c.slice(from, min(from+rows, c.rows()))
		err := w.Write(piece.batch)
		piece.release()
		if err != nil {
			return err
		}
	}
	return nil
}

// spillSource reads a temporary file once and then deletes it.
type spillSource struct {
	file   *os.File
	reader *ipc.Reader
}

func openSpill(name string, mem memory.Allocator) (source, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	r, err := ipc.NewReader(bufio.NewReader(f), ipc.WithAllocator(mem))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), f.Close())
	}
	return &spillSource{file: f, reader: r}, nil
}

func (s *spillSource) next() (*chunk, error) {
	if !s.reader.Next() {
		if err := s.reader.Err(); err != nil {
			return nil, fmt.Errorf("%s: %w", s.file.Name(), err)
		}
		return nil, nil
	}
	batch := s.reader.RecordBatch()
	batch.Retain()
	return &chunk{batch: batch}, nil
}

func (s *spillSource) close() {
	s.reader.Release()
	_ = s.file.Close()
	_ = os.Remove(s.file.Name()) // frees the space early; spills.remove has the last word
}
