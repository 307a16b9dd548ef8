package csv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/tablestore/tablestore/internal/format/stream"
)

var (
	// With a quote left open there is no telling where the next record starts.
	errOpenQuote  = stream.Stop(errors.New("a quoted field is never closed; is the input cut short?"))
	errAfterQuote = errors.New(`text follows a closing quote: write a quote inside a quoted field as "", or set --delimiter`)
)

// field locates one field's content in the scanner's data.
type field struct {
	start, end      int
	quoted, escaped bool
}

// scanner splits records into fields. CR, LF and CRLF all end a record, and a
// quote is special only at the start of a field.
type scanner struct {
	delimiter byte
	spaced    bool // a space after a delimiter is part of it
	data      []byte
	fields    []field
	scratch   []byte
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// next scans the first record at or after data[at] that is not empty.
func (s *scanner) next(data []byte, at int) (start, end int, err error) {
	for start = at; start < len(data); start = end {
		if end, err = s.record(data, start); err != nil || !s.empty() {
			return start, end, err
		}
	}
	return len(data), len(data), nil
}

func (s *scanner) empty() bool {
	for _, f := range s.fields {
		if f.quoted && len(s.fields) == 1 || !isBlank(s.data[f.start:f.end]) {
			return false
		}
	}
	return true
}

func isBlank(text []byte) bool {
	return len(text) == 0 || text[0] <= ' ' && len(bytes.TrimSpace(text)) == 0
}

// record scans the record at data[i] and returns the start of the next.
func (s *scanner) record(data []byte, i int) (end int, err error) {
	s.data, s.fields = data, s.fields[:0]
	for more := true; more; {
		f, end, bad := s.field(data, i)
		if f.end < 0 {
			return end, bad
		} else if bad != nil {
			err = bad
		}
		s.fields = append(s.fields, f)
		i, more = s.step(data, end)
	}
	return i, err
}

// field scans the field at data[i] and returns where its delimiter or line end is.
func (s *scanner) field(data []byte, i int) (f field, end int, err error) {
	if i == len(data) || data[i] != '"' {
		end = s.fieldEnd(data, i)
		return field{start: i, end: end}, end, nil
	}
	f = field{start: i + 1, quoted: true}
	if f.end, f.escaped = closingQuote(data, i+1); f.end < 0 {
		return f, len(data), errOpenQuote
	}
	if end = s.fieldEnd(data, f.end+1); !isBlank(data[f.end+1 : end]) {
		err = errAfterQuote
	}
	return f, end, err
}

// step goes from a field's end to the next field, if there is one, or else to
// the next record.
func (s *scanner) step(data []byte, i int) (next int, more bool) {
	if i == len(data) || data[i] != s.delimiter {
		return afterLineEnd(data, i), false
	}
	if i++; s.spaced && i < len(data) && data[i] == ' ' {
		i++
	}
	return i, true
}

func afterLineEnd(data []byte, i int) int {
	if i+1 < len(data) && data[i] == '\r' && data[i+1] == '\n' {
		return i + 2
	}
	return min(i+1, len(data))
}

// fieldEnd finds the first delimiter or line end from data[i] on.
func (s *scanner) fieldEnd(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	delimiters := ones * uint64(s.delimiter)
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		if m := ((w ^ delimiters - ones) | (w ^ ones*'\n' - ones) | (w ^ ones*'\r' - ones)) &^ w & highs; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	for i < len(data) && data[i] != s.delimiter && !isLineEnd(data[i]) {
		i++
	}
	return i
}

// closingQuote returns -1 if there is none.
func closingQuote(data []byte, i int) (end int, escaped bool) {
	for {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1, escaped
		}
		if i += n; i+1 == len(data) || data[i+1] != '"' {
			return i, escaped
		}
		i, escaped = i+2, true
	}
}

// text returns a field's content, which lasts until the next call.
func (s *scanner) text(f field) []byte {
	if f.escaped {
		return s.unescape(s.data[f.start:f.end])
	}
	return s.data[f.start:f.end]
}

func (s *scanner) unescape(text []byte) []byte {
	s.scratch = s.scratch[:0]
	for i := 0; i < len(text); i++ {
		s.scratch = append(s.scratch, text[i])
		if text[i] == '"' {
			i++
		}
	}
	return s.scratch
}

// wholeRecords returns the length of data up to the last line end that is
// outside quotes.
func (s *scanner) wholeRecords(data []byte, atEOF bool) int {
	if atEOF {
		return len(data)
	}
	cut, outside := 0, 0
	for i := 0; ; {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return max(cut, lastLineEnd(data, outside, len(data)))
		}
		if i += n; !s.startsField(data, i) {
			i++
			continue
		}
		cut = max(cut, lastLineEnd(data, outside, i))
		end, _ := closingQuote(data, i+1)
		if end < 0 {
			return cut
		}
		i, outside = end+1, end+1
	}
}

func (s *scanner) startsField(data []byte, i int) bool {
	return i == 0 || data[i-1] == s.delimiter || isLineEnd(data[i-1]) ||
		s.spaced && i > 1 && data[i-1] == ' ' && data[i-2] == s.delimiter
}

// lastLineEnd returns the position after the last line end in data[from:to], or 0.
func lastLineEnd(data []byte, from, to int) int {
	for i := to; i > from; i-- {
		if isLineEnd(data[i-1]) {
			return i
		}
	}
	return 0
}
