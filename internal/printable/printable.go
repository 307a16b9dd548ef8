// Package printable makes stored text safe to show to people.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes control characters, changes of direction, and bytes that are not UTF-8.
func Text(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return text
	}
	var escaped strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; unprintable(r) || !utf8.ValidString(char) {
			escaped.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
		} else {
			escaped.WriteString(char)
		}
		text = text[size:]
	}
	return escaped.String()
}

func unprintable(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Pair spells one column of a partition as "column=value". It quotes a value
// that could pass for further pairs, so that no two partitions read alike.
func Pair(column, value string) string {
	if strings.ContainsAny(value, `="`) {
		value = strconv.Quote(value)
	}
	return column + "=" + value
}
