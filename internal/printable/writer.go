package printable

import (
	"fmt"
	"io"
	"unicode/utf8"
)

// NewWriter passes on lines and tabs, and writes all else that Text escapes as
// \uXXXX, so that JSON keeps its meaning. A byte that is not UTF-8 becomes \ufffd.
func NewWriter(w io.Writer) io.Writer { return &writer{w: w} }

type writer struct {
	w       io.Writer
	begun   []byte // a character that the last write ended within
	escaped []byte
}

func (w *writer) Write(data []byte) (int, error) {
	text := data
	if len(w.begun) > 0 {
		text = append(w.begun, data...)
	}
	w.escaped = w.escaped[:0]
	for utf8.FullRune(text) {
		r, size := utf8.DecodeRune(text)
		if unprintable(r) && r != '\n' && r != '\t' || r == utf8.RuneError && size == 1 {
			w.escaped = fmt.Appendf(w.escaped, `\u%04x`, r)
		} else {
			w.escaped = append(w.escaped, text[:size]...)
		}
		text = text[size:]
	}
	w.begun = append(w.begun[:0], text...)
	if _, err := w.w.Write(w.escaped); err != nil {
		return 0, err
	}
	return len(data), nil
}
