// Package jsontext reads JSON into table columns and prints Arrow values as JSON.
//
// Numbers stay text until a column's type is known, so none is rounded on the
// way. What an Encoder prints, a Decoder of the same type reads back unchanged.
package jsontext

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tablestore/tablestore/internal/limits"
)

// SyntaxError means that the text is not JSON, as opposed to not fitting a column.
type SyntaxError struct{ cause string }

func (e *SyntaxError) Error() string { return e.cause }

var (
	errCut       = &SyntaxError{"the JSON ends too soon; is the input cut short?"}
	errDeep      = &SyntaxError{fmt.Sprintf("JSON is nested more than %d deep", limits.JSONDepth)}
	errSurrogate = errors.New(`a \u escape is half of a surrogate pair`)
)

// Scanner walks JSON text. The slices that it returns last until its next call.
type Scanner struct {
	Data []byte
	Pos  int

	unescaped []byte
}

// Reset points the scanner at the start of data.
func (s *Scanner) Reset(data []byte) { s.Data, s.Pos = data, 0 }

// Peek skips blank space and returns the next byte, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.Pos < len(s.Data); s.Pos++ {
		if c := s.Data[s.Pos]; !isSpace[c] {
			return c
		}
	}
	return 0
}

var isSpace = [256]bool{' ': true, '\n': true, '\r': true, '\t': true}

func (s *Scanner) unexpected(want string) error {
	if s.Pos >= len(s.Data) {
		return errCut
	}
	found, _ := utf8.DecodeRune(s.Data[s.Pos:])
	return &SyntaxError{fmt.Sprintf("invalid JSON: expected %s, found %q", want, found)}
}

func (s *Scanner) expect(c byte) error {
	if s.Peek() != c {
		return s.unexpected(strconv.QuoteRune(rune(c)))
	}
	s.Pos++
	return nil
}

// More steps to item i of an array or object, given its closing bracket, and
// reports whether there is one. For item 0 the scanner is at the opening bracket.
func (s *Scanner) More(closer byte, i int) (bool, error) {
	if i == 0 {
		if err := s.expect(closer - 2); err != nil { // '[' and '{' lie two below their closers
			return false, err
		}
	}
	switch c := s.Peek(); {
	case c == closer:
		s.Pos++
		return false, nil
	case i == 0:
		return true, nil
	case c == ',':
		s.Pos++
		return true, nil
	}
	return false, s.unexpected(fmt.Sprintf("',' or %q", closer))
}

// Members calls visit with each name of an object; visit consumes the value.
func (s *Scanner) Members(visit func(name []byte) error) error {
	for i := 0; ; i++ {
		if more, err := s.More('}', i); !more {
			return err
		}
		name, err := s.name()
		if err != nil {
			return err
		}
		if err := visit(name); err != nil {
			return err
		}
	}
}

// Elements calls visit at each element of an array; visit consumes it.
func (s *Scanner) Elements(visit func() error) error {
	for i := 0; ; i++ {
		if more, err := s.More(']', i); !more {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
}

func (s *Scanner) name() ([]byte, error) {
	name, err := s.Text()
	if err != nil {
		return nil, err
	}
	return name, s.expect(':')
}

// Text consumes a string and returns it unescaped.
func (s *Scanner) Text() ([]byte, error) {
	if s.Peek() != '"' {
		return nil, s.unexpected("a string")
	}
	start := s.Pos + 1
	s.Pos = plainEnd(s.Data, start)
	if s.Pos < len(s.Data) && s.Data[s.Pos] == '"' {
		s.Pos++
		return s.Data[start : s.Pos-1], nil
	}
	return s.unescape(start)
}

// plainEnd finds the first quote, backslash or control byte from data[i] on.
func plainEnd(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		w := binary.LittleEndian.Uint64(data[i:])
		if m := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ')) &^ w & highs; m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	for i < len(data) && data[i] != '"' && data[i] != '\\' && data[i] >= ' ' {
		i++
	}
	return i
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (s *Scanner) unescape(start int) ([]byte, error) {
	s.unescaped = s.unescaped[:0]
	for {
		s.unescaped = append(s.unescaped, s.Data[start:s.Pos]...)
		rest := s.Data[s.Pos:]
		switch {
		case len(rest) > 0 && rest[0] == '"':
			s.Pos++
			return s.unescaped, nil
		case len(rest) < 2 || rest[0] != '\\':
			return nil, s.unexpected("a closing quote")
		case escapes[rest[1]] != 0:
			s.unescaped = append(s.unescaped, escapes[rest[1]])
			s.Pos += 2
		default:
			r, err := s.unicodeEscape()
			if err != nil {
				return nil, err
			}
			s.unescaped = utf8.AppendRune(s.unescaped, r)
		}
		start = s.Pos
		s.Pos = plainEnd(s.Data, start)
	}
}

func (s *Scanner) unicodeEscape() (rune, error) {
	r, ok := s.codeUnit()
	if !ok {
		s.Pos++
		return 0, s.unexpected("an escape")
	}
	if utf16.IsSurrogate(r) {
		low, _ := s.codeUnit()
		if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
			return 0, errSurrogate
		}
	}
	return r, nil
}

func (s *Scanner) codeUnit() (rune, bool) {
	rest := s.Data[s.Pos:]
	if len(rest) < 6 || string(rest[:2]) != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(rest[2:6]), 16, 16)
	if err != nil {
		return 0, false
	}
	s.Pos += 6
	return rune(unit), true
}

// Null consumes a null, if that is what comes next.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.word("null") }

func (s *Scanner) word(w string) bool {
	if rest := s.Data[s.Pos:]; len(rest) < len(w) || string(rest[:len(w)]) != w {
		return false
	}
	s.Pos += len(w)
	return true
}

// Raw consumes any value and returns it as written.
func (s *Scanner) Raw() ([]byte, error) {
	s.Peek()
	start := s.Pos
	err := s.skip(0)
	return s.Data[start:s.Pos], err
}

// Scalar consumes any value and returns a string's content, or else the value
// as written.
func (s *Scanner) Scalar() (text []byte, quoted bool, err error) {
	if s.Peek() == '"' {
		text, err = s.Text()
		return text, true, err
	}
	start := s.Pos
	err = s.skip(0)
	return s.Data[start:s.Pos], false, err
}

func (s *Scanner) skip(depth int) error {
	switch c := s.Peek(); {
	case c == '"':
		_, err := s.Text()
		return err
	case c-'0' < 10 || c == '-':
		return s.number()
	case c == '{' || c == '[':
		return s.skipItems(c+2, depth+1)
	// Python prints NaN and Infinity bare.
	case s.word("null") || s.word("true") || s.word("false") || s.word("NaN") || s.word("Infinity"):
		return nil
	}
	return s.unexpected("a value")
}

func (s *Scanner) skipItems(closer byte, depth int) error {
	if depth > limits.JSONDepth {
		return errDeep
	}
	for i := 0; ; i++ {
		if more, err := s.More(closer, i); !more {
			return err
		}
		if closer == '}' {
			if _, err := s.name(); err != nil {
				return err
			}
		}
		if err := s.skip(depth); err != nil {
			return err
		}
	}
}

func (s *Scanner) number() error {
	if s.accept('-') && s.word("Infinity") {
		return nil
	}
	ok := s.accept('0') || s.digits()
	if ok && s.accept('.') {
		ok = s.digits()
	}
	if ok && (s.accept('e') || s.accept('E')) {
		_ = s.accept('+') || s.accept('-')
		ok = s.digits()
	}
	if !ok {
		return s.unexpected("a digit")
	}
	return nil
}

func (s *Scanner) accept(c byte) bool {
	if s.Pos < len(s.Data) && s.Data[s.Pos] == c {
		s.Pos++
		return true
	}
	return false
}

func (s *Scanner) digits() bool {
	data, i := s.Data, s.Pos
	for i < len(data) && data[i]-'0' < 10 {
		i++
	}
	found := i > s.Pos
	s.Pos = i
	return found
}
