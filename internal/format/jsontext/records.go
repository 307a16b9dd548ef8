package jsontext

import (
	"bytes"
	"errors"
	"io"

	"github.com/tablestore/tablestore/internal/format/stream"
)

var errOpenArray = errors.New("the JSON array is never closed; is the input cut short?")

// Records finds the values in a stream of JSON: one after another, each on
// any number of lines, or as the elements of a top-level array.
type Records struct {
	array bool // fixed by Start
	open  bool // the last cut fell inside the array
}

// Each calls read for every record of r, as stream.Source.Each does.
func Each(r io.Reader, name string, read func(*Scanner) error) error {
	var records Records
	source := stream.NewSource(r, name, false)
	split, err := records.Start(source)
	if err != nil {
		return err
	}
	return source.Each(split, records.Parser(read))
}

// Survey calls read for every record of r, as stream.Survey does.
func Survey[E any](r io.Reader, name string, total *E, read func(*E, *Scanner) error, merge func(total, part *E) bool) error {
	var records Records
	source := stream.NewSource(r, name, false)
	split, err := records.Start(source)
	if err != nil {
		return err
	}
	return stream.Survey(source, split, total, func(e *E) stream.Parse {
		return records.Parser(func(s *Scanner) error { return read(e, s) })
	}, merge)
}

// Start looks at the first byte to learn the layout.
func (r *Records) Start(source *stream.Source) (stream.Split, error) {
	for {
		data, _ := source.Pending()
		s := Scanner{Data: data}
		if first := s.Peek(); s.Pos < len(data) {
			if r.array = first == '['; r.array {
				return r.splitArray, nil
			}
			return splitValues, nil
		}
		source.Discard(len(data))
		if err := source.Fill(); errors.Is(err, io.EOF) {
			return splitValues, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func splitValues(data []byte, atEOF bool) (int, error) {
	if atEOF {
		return len(data), nil
	}
	cut, depth := lastSureStart(data), 0
	for i := cut; i < len(data); i++ {
		switch data[i] {
		case '"':
			if i = stringEnd(data, i+1); i < len(data) && data[i] == '\n' {
				cut, depth = i+1, 0
			}
		case '{', '[':
			depth++
		case '}', ']':
			// A cut within a line would split a broken record in two.
			if depth = max(0, depth-1); depth == 0 && (i+1 == len(data) || data[i+1] == '{' || data[i+1] == ' ') {
				cut = i + 1
			}
		case '\n', '\r':
			if depth == 0 {
				cut = i + 1
			}
		}
	}
	return cut, nil
}

// lastSureStart finds the last line that opens an object where no enclosing
// value could hold one, which spares a scan of all that precedes it.
func lastSureStart(data []byte) int {
	for end := len(data); ; {
		if end = bytes.LastIndex(data[:end], []byte("\n{")); end < 0 {
			return 0
		}
		before := bytes.TrimRight(data[:end], " \t\r\n")
		if len(before) == 0 || bytes.IndexByte([]byte(":,["), before[len(before)-1]) < 0 {
			return end + 1
		}
	}
}

// stringEnd finds the closing quote, or the line's end if it has none.
func stringEnd(data []byte, i int) int {
	for ; i < len(data); i++ {
		if i = plainEnd(data, i); i == len(data) || data[i] == '"' || data[i] == '\n' {
			return i
		}
		if data[i] == '\\' && i+1 < len(data) && data[i+1] != '\n' {
			i++
		}
	}
	return len(data)
}

func (r *Records) splitArray(data []byte, atEOF bool) (int, error) {
	if atEOF && len(data) == 0 && r.open {
		return 0, errOpenArray
	}
	cut, depth := 0, 0
	if r.open {
		depth = 1
	}
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i+1)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 1 {
				cut, r.open = i+1, depth == 1
			}
		}
	}
	if atEOF {
		r.open = depth > 0
		return len(data), nil
	}
	return cut, nil
}

// Parser returns a parser that calls read to consume each record.
func (r *Records) Parser(read func(*Scanner) error) stream.Parse {
	s := new(Scanner)
	return func(data []byte, at int) (int, int, error) {
		s.Data, s.Pos = data, at
		for c := s.Peek(); r.array && (c == '[' || c == ',' || c == ']'); c = s.Peek() {
			s.Pos++
		}
		start := s.Pos
		if start == len(data) {
			return start, start, nil
		}
		err := read(s)
		if err == nil {
			return start, s.Pos, nil
		}
		s.Pos = start
		syntax := s.skip(0)
		switch {
		case syntax == nil:
			return start, s.Pos, err
		case r.array:
			return start, min(len(data), s.Pos+1), stream.Stop(syntax)
		}
		// The record alone gives a better message than one that ran into the next.
		s.Data, s.Pos = data[:brokenEnd(data, start)], start
		if alone := s.skip(0); alone != nil {
			syntax = alone
		}
		return start, len(s.Data), syntax
	}
}

// brokenEnd guesses where a record that is not JSON ends: before the next line
// that does not look like the inside of a pretty-printed value.
func brokenEnd(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i:], '\n')
		if n < 0 {
			return len(data)
		}
		if i += n + 1; i == len(data) || bytes.IndexByte([]byte(" \t}]"), data[i]) < 0 {
			return i
		}
	}
}
