package jsontext

import "github.com/tablestore/tablestore/internal/format/plain"

// What ends a plain value, bare or in quotes.
var (
	bareEnds   = plain.Ends{',': true, '}': true, '\n': true}
	quotedEnds = plain.Ends{'"': true}
)

// Order resolves the names of an object's members. Records mostly spell the
// same members in the same order, so each position remembers the text that
// first led to its value.
type Order[T any] struct{ known []member[T] }

type member[T any] struct {
	lead   string // from the opening brace or the last value to this one
	target T
}

// Next steps to the value of the member at position, as [Scanner.More] does,
// and returns what find makes of its name.
func (o *Order[T]) Next(s *Scanner, position int, find func(name []byte) (T, error)) (target T, more bool, err error) {
	if position < len(o.known) && s.word(o.known[position].lead) {
		return o.known[position].target, true, nil
	}
	start := s.Pos
	if more, err := s.More('}', position); !more {
		return target, false, err
	}
	name, err := s.name()
	if err == nil {
		target, err = find(name)
	}
	if err == nil && position == len(o.known) && position < maxKnown && s.Pos-start <= maxLead {
		o.known = append(o.known, member[T]{string(s.Data[start:s.Pos]), target})
	}
	return target, err == nil, err
}

// Bounds on what an Order remembers.
const (
	maxKnown = 4096
	maxLead  = 256
)

// Plain offers the next value to take, which returns its length, or 0 to
// decline. It reports whether the value was consumed.
func (s *Scanner) Plain(quoted bool, take func(text []byte, ends *plain.Ends) int) bool {
	start, ends, quotes := s.Pos, &bareEnds, 0
	if quoted {
		start, ends, quotes = start+1, &quotedEnds, 2
	}
	length := take(s.Data[start:], ends)
	if length > 0 {
		s.Pos += length + quotes
	}
	return length > 0
}
