package filter

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// like is LIKE or NOT LIKE.
type like struct {
	columnRef
	pattern
	negated bool
}

func (b binder) like(subject operand, operands []operand, negated bool) (predicate, error) {
	var c columnRef
	if subject.kind == columnName {
		var err error
		if c, err = b.column(subject); err != nil {
			return nil, err
		}
	}
	if subject.kind != columnName || c.dataType.ID() != arrow.STRING {
		return nil, invalid("LIKE needs a string column on its left, which %.64s is not", subject)
	}
	for _, o := range operands {
		if o.kind == nullLiteral {
			return constant(false), nil
		}
		if o.kind != stringLiteral || !utf8.ValidString(o.text) {
			return nil, invalid("LIKE needs text in single quotes on its right, not %.64s", o)
		}
	}
	escape := noEscape
	if len(operands) > 1 {
		if utf8.RuneCountInString(operands[1].text) != 1 {
			return nil, invalid("ESCAPE needs one character, not %.64s", operands[1])
		}
		escape, _ = utf8.DecodeRuneInString(operands[1].text)
	}
	p, err := compilePattern(operands[0].text, escape)
	return &like{c, p, negated}, err
}

func (l *like) narrow(column columnFunc, rows []int32) []int32 {
	a := column(l.index).(*array.String)
	return keep(keepNullness(a, rows, false), func(row int) bool { return l.matches(a.Value(row)) != l.negated })
}

func (l *like) mayMatch(stats statsFunc) bool {
	low, high, some := l.bounds(stats)
	if !some || l.negated {
		return some
	}
	prefix := l.parts[0]
	return (!high.Valid || high.Bytes >= prefix) && (!low.Valid || low.Bytes <= prefix || strings.HasPrefix(low.Bytes, prefix))
}

// A pattern is the plain text between the wildcards of a LIKE.
type pattern struct {
	parts   []string
	general *regexp.Regexp // if _ is among the wildcards
}

const noEscape rune = -1

func compilePattern(text string, escape rune) (p pattern, err error) {
	var part, expression strings.Builder
	endPart := func(wildcard string) {
		p.parts = append(p.parts, part.String())
		expression.WriteString(regexp.QuoteMeta(part.String()) + wildcard)
		part.Reset()
	}
	escaped, general := false, false
	for _, r := range text {
		switch {
		case escaped && r != '%' && r != '_' && r != escape:
			return p, invalid("in a LIKE pattern only %%, _ or %c may follow the escape character", escape)
		case !escaped && r == escape:
			escaped = true
		case !escaped && r == '%':
			endPart(".*")
		case !escaped && r == '_':
			general = true
			endPart(".")
		default:
			escaped = false
			part.WriteRune(r)
		}
	}
	if escaped {
		return p, invalid("a LIKE pattern cannot end in its escape character")
	}
	if endPart("$"); general {
		if p.general, err = regexp.Compile("(?s)^" + expression.String()); err != nil {
			return p, invalid("the LIKE pattern is too large")
		}
	}
	return p, nil
}

func (p *pattern) matches(text string) bool {
	rest, ok := strings.CutPrefix(text, p.parts[0])
	last := len(p.parts) - 1
	switch {
	case !ok:
		return false
	case p.general != nil:
		return p.general.MatchString(text)
	case last == 0:
		return rest == ""
	}
	for _, part := range p.parts[1:last] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, p.parts[last])
}
