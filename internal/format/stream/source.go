// Package stream cuts text input into chunks of whole records and parses them
// in parallel.
//
// Batches and errors come out in input order. Only the caller's goroutine
// reads the input, and it holds a few chunks at most, whatever the input's size.
package stream

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/limits"
)

const (
	chunkBytes     = 1 << 20
	maxRecordBytes = limits.RowBytes
)

// Split returns the length of the whole records at the start of data, which
// begins where the last cut was. At the end of the input it is called until
// no data is left, and then once more. An error ends the input.
type Split func(data []byte, atEOF bool) (int, error)

// Chunk is a run of whole records.
type Chunk struct {
	Data []byte
	Line int64 // of Data[0]
}

// Source reads an input in chunks.
type Source struct {
	// Newline is the byte that lines are counted by.
	Newline byte

	name    string
	eager   bool
	raw     *bufio.Reader
	text    io.Reader
	pending []byte
	line    int64
	err     error // what ended the input
	spare   [][]byte
}

// NewSource reads UTF-8, or UTF-16 after a byte order mark.
func NewSource(r io.Reader, name string, eager bool) *Source {
	raw := bufio.NewReaderSize(r, 256<<10)
	return &Source{
		Newline: '\n', name: name, eager: eager, line: 1, raw: raw,
		text: transform.NewReader(raw, unicode.BOMOverride(transform.Nop)),
	}
}

// Pending returns what has been read and not yet cut, and whether that is
// all there will be.
func (s *Source) Pending() (data []byte, atEOF bool) { return s.pending, errors.Is(s.err, io.EOF) }

// Line is the number of the first pending line.
func (s *Source) Line() int64 { return s.line }

// Discard drops the first n pending bytes.
func (s *Source) Discard(n int) {
	s.line += s.lines(s.pending[:n])
	s.pending = s.pending[n:]
}

func (s *Source) lines(data []byte) int64 { return int64(bytes.Count(data, []byte{s.Newline})) }

// Fill reads another chunk's worth or, if eager, until the input pauses. It
// returns io.EOF if Pending had reported the end already.
func (s *Source) Fill() error {
	if errors.Is(s.err, io.EOF) {
		return io.EOF
	}
	if s.err != nil {
		return fmt.Errorf("read %s at line %d: %w", s.name, s.line+s.lines(s.pending), s.err)
	}
	if len(s.pending) > maxRecordBytes {
		return s.Fail(fmt.Errorf("a record is longer than %d MiB; is a quote or bracket left open?", maxRecordBytes>>20))
	}
	// Doubling keeps the search for the end of a long record linear.
	goal := max(chunkBytes, min(2*len(s.pending), maxRecordBytes+1))
	for len(s.pending) < goal && s.err == nil {
		s.pending = slices.Grow(s.pending, 8<<10)
		free := s.pending[len(s.pending):min(cap(s.pending), goal+8<<10)]
		var n int
		n, s.err = s.text.Read(free)
		s.pending = s.pending[:len(s.pending)+n]
		if s.eager && s.raw.Buffered() == 0 && (goal <= 2*chunkBytes || bytes.ContainsAny(free[:n], "\r\n")) {
			break
		}
	}
	return nil
}

// Fail blames err on the first pending line.
func (s *Source) Fail(err error) error { return &format.Error{File: s.name, Line: s.line, Err: err} }

// Next returns the next chunk, or io.EOF.
func (s *Source) Next(split Split) (Chunk, error) {
	for {
		n, err := split(s.Pending())
		if err != nil {
			return Chunk{}, s.Fail(err)
		}
		if n > 0 {
			return s.cut(n), nil
		}
		if err := s.Fill(); err != nil {
			return Chunk{}, err
		}
	}
}

func (s *Source) cut(n int) Chunk {
	chunk := Chunk{Data: s.pending[:n], Line: s.line}
	var next []byte
	if last := len(s.spare) - 1; last >= 0 {
		next, s.spare = s.spare[last], s.spare[:last]
	} else {
		next = make([]byte, 0, min(len(s.pending), chunkBytes)+16<<10)
	}
	s.line += s.lines(chunk.Data)
	s.pending = append(next, s.pending[n:]...)
	return chunk
}

func (s *Source) recycle(c Chunk) {
	if cap(c.Data) <= 2*chunkBytes {
		s.spare = append(s.spare, c.Data[:0])
	}
}
