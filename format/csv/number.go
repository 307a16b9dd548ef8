package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tablestore/tablestore/internal/format/plain"
)

// minusSign is what typesetters, and spreadsheets in the Nordic countries, write.
const minusSign = "\u2212"

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// appendPlain rewrites a number that has the given decimal mark and may have
// its thousands grouped, and reports whether text is such a number.
func appendPlain(dst, text []byte, mark marks) ([]byte, bool) {
	decimal := byte('.')
	if mark == comma {
		decimal = ','
	}
	if len(text) > 0 && text[0] == '-' {
		dst, text = append(dst, '-'), text[1:]
	} else if rest, negative := bytes.CutPrefix(text, []byte(minusSign)); negative {
		dst, text = append(dst, '-'), rest
	}
	n := digits(text)
	groupable := n <= 3 && n > 0 && text[0] != '0'
	dst, text = append(dst, text[:n]...), text[n:]
	for separator, _ := utf8.DecodeRune(text); groupable && isSeparator(separator, decimal); {
		r, size := utf8.DecodeRune(text)
		if r != separator || digits(text[size:]) != 3 {
			break
		}
		dst, text = append(dst, text[size:size+3]...), text[size+3:]
	}
	if len(text) > 1 && text[0] == decimal && digits(text[1:]) > 0 {
		end := 1 + digits(text[1:])
		dst, text = append(append(dst, '.'), text[1:end]...), text[end:]
	}
	return append(dst, text...), n > 0 && (len(text) == 0 || isExponent(text))
}

func isSeparator(r rune, decimal byte) bool {
	return r != rune(decimal) && (r == '.' || r == ',' || r == ' ' || r == '\'' || r == '\u2019' || r == '\u00a0' || r == '\u202f')
}

func isExponent(text []byte) bool {
	rest := bytes.TrimLeft(text[1:], "+-")
	return text[0]|0x20 == 'e' && len(rest) > 0 && digits(rest) == len(rest)
}

func digits(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

// marksOf returns the marks with which text is a number.
func marksOf(text []byte) (possible marks) {
	var buffer [64]byte
	for _, mark := range [...]marks{point, comma} {
		if _, ok := appendPlain(buffer[:0], text, mark); ok {
			possible |= mark
		}
	}
	return possible
}

// plainEnds returns what ends a plain value. It is empty if the delimiter could
// be part of one, or if a null marker could be one.
func (l *layout) plainEnds() *plain.Ends {
	ends := new(plain.Ends)
	numeric := func(marker string) bool { return digits([]byte(strings.TrimPrefix(marker, "-"))) > 0 }
	if isUsualDelimiter(l.delimiter) && !slices.ContainsFunc(l.Null, numeric) {
		ends[l.delimiter], ends['\n'], ends['\r'] = true, true, true
	}
	return ends
}

// findMarks collects the marks that the first records prove. The fields for
// which numeric is true count, unless they also hold words.
func (l *layout) findMarks(data []byte, atEOF bool, numeric func(position int) bool) {
	proven, words := make([]marks, len(l.names)), make([]bool, len(l.names))
	l.eachSampled(data, atEOF, func(i int, text []byte) {
		switch possible := marksOf(text); {
		case possible == 0:
			words[i] = true
		// Points alone prove no comma: 192.168.100.200 is not a number.
		case possible == point || possible == comma && bytes.IndexByte(text, ',') >= 0:
			proven[i] |= possible
		}
	})
	for i := range proven {
		if numeric(i) && (!words[i] || l.typed) {
			l.marks |= proven[i]
		}
	}
	switch l.DecimalMark {
	case '.':
		l.marks = point
	case ',':
		l.marks = comma
	}
}

// pointIsDecimal tells whether 1.234 is surely less than two.
func (l *layout) pointIsDecimal() bool { return l.marks == point || l.marks != comma && !l.european }

// plainNumber appends a number's text without grouping and with a decimal
// point. It returns nil if text is no such number, and an error if the file
// does not show which number it is.
func (l *layout) plainNumber(dst, text []byte) ([]byte, error) {
	text = bytes.TrimSpace(text)
	possible, mark := marksOf(text), point
	if l.marks == comma {
		mark = comma
	}
	switch {
	case possible == 0:
		return nil, nil
	case possible&mark == 0:
		return nil, fmt.Errorf("%.40q does not have the decimal mark that the file is read with: give --decimal-mark", text)
	case possible == point|comma && l.marks != mark && bytes.IndexByte(text, ',') >= 0:
		return nil, fmt.Errorf("%.40q is ambiguous, as the comma could mark thousands or decimals: give --decimal-mark", text)
	case possible == point|comma && l.marks != mark && l.european && bytes.IndexByte(text, '.') >= 0:
		return nil, fmt.Errorf("%.40q is ambiguous, as the point could mark thousands or decimals: give --decimal-mark", text)
	}
	dst, _ = appendPlain(dst, text, mark)
	return dst, nil
}
