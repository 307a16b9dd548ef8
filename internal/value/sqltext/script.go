package sqltext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type stretch uint8

const (
	plain   stretch = iota
	comment         // but not a hint, which starts with /*+
	opaque          // $tag$…$tag$ or E'…', strings that a Scanner cannot read
)

var dollarTag = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)

// nextStretch measures the word, quote, comment or character that text starts
// with. What is never closed is plain to the end, for a parser to refuse.
func nextStretch(text string) (stretch, int) {
	upTo := func(kind stretch, from int, closer string) (stretch, int) {
		if i := strings.Index(text[from:], closer); i >= 0 {
			return kind, from + i + len(closer)
		}
		return plain, len(text)
	}
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case first == '\'' || first == '"' || first == '`':
		return upTo(plain, 1, text[:1])
	case strings.HasPrefix(text, "--"):
		if end := strings.IndexAny(text, "\r\n"); end >= 0 { // as in DuckDB
			return comment, end
		}
		return comment, len(text)
	case strings.HasPrefix(text, "/*+"):
		return upTo(plain, 2, "*/")
	case strings.HasPrefix(text, "/*"):
		return blockComment(text)
	case first == '$' && dollarTag.MatchString(text):
		tag := dollarTag.FindString(text)
		return upTo(opaque, len(tag), tag)
	case first|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return escapedString(text)
	case isWordRune(first):
		size = len(text) - len(strings.TrimLeftFunc(text, isWordRune))
	}
	return plain, size
}

func blockComment(text string) (stretch, int) {
	for i, depth := 0, 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return comment, i + 1
			}
		}
	}
	return plain, len(text)
}

func escapedString(text string) (stretch, int) {
	for i := 2; i < len(text); i++ {
		if text[i] == '\\' || strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return opaque, i + 1
		}
	}
	return plain, len(text)
}

// Mask readies a statement for a Scanner and keeps every offset: comments
// become spaces, and a string in DuckDB's own spellings a word of dollar signs.
func Mask(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for text != "" {
		kind, size := nextStretch(text)
		switch kind {
		case plain:
			b.WriteString(text[:size])
		case comment:
			b.WriteString(strings.Repeat(" ", size))
		case opaque:
			b.WriteString(strings.Repeat("$", size))
		}
		text = text[size:]
	}
	return b.String()
}

// Cut splits a script at the semicolon that ends its first statement.
func Cut(script string) (statement, rest string, found bool) {
	for i := 0; i < len(script); {
		if script[i] == ';' {
			return script[:i], script[i+1:], true
		}
		_, size := nextStretch(script[i:])
		i += size
	}
	return script, "", false
}

// Depth returns how deep brackets and CASE nest, outside quotes and comments.
func Depth(text string) (deepest int) {
	for depth := 0; text != ""; {
		_, size := nextStretch(text)
		switch token := text[:size]; {
		case token == "(", token == "[", token == "{", strings.EqualFold(token, "CASE"):
			depth++
		case token == ")", token == "]", token == "}", strings.EqualFold(token, "END"):
			depth = max(0, depth-1)
		}
		text, deepest = text[size:], max(deepest, depth)
	}
	return deepest
}

// Blank reports whether text has only spaces and comments.
func Blank(text string) bool { return strings.TrimSpace(Mask(text)) == "" }

// Place counts the lines and characters before a point in a text.
type Place struct{ Lines, Columns int }

// PlaceAfter returns the place at which text ends.
func PlaceAfter(text string) Place {
	return Place{strings.Count(text, "\n"), utf8.RuneCountInString(text[strings.LastIndexByte(text, '\n')+1:])}
}

// Add returns where q is, if it was counted from p.
func (p Place) Add(q Place) Place {
	if q.Lines == 0 {
		q.Columns += p.Columns
	}
	return Place{p.Lines + q.Lines, q.Columns}
}

// PlacedError is a fault at a place in a statement.
type PlacedError struct {
	Place Place
	Err   error
}

func (e *PlacedError) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Place.Lines+1, e.Place.Columns+1, e.Err)
}

func (e *PlacedError) Unwrap() error { return e.Err }
