package debeziumcodec

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/value"
)

// placeholder recognises what Debezium sends in place of an unchanged value
// that PostgreSQL keeps out of line (TOAST). Its shape follows the column's type.
type placeholder struct {
	raw     []byte
	texts   []string
	longest int // bytes of JSON that one of texts can take
}

func newPlaceholder(raw []byte) *placeholder {
	id := md5.Sum(raw) // Java's UUID.nameUUIDFromBytes
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	quoted := jsontext.AppendString(nil, string(raw))
	return &placeholder{raw: raw, longest: 12*len(raw) + 40, texts: []string{
		string(raw),
		base64.StdEncoding.EncodeToString(raw),
		base64.URLEncoding.EncodeToString(raw),
		fmt.Sprintf("{%s:%s}", quoted, quoted), // an hstore as JSON text
		fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]),
	}}
}

// skip consumes the next value if it is the placeholder.
func (p *placeholder) skip(s *jsontext.Scanner) (found bool) {
	next, start := s.Peek(), s.Pos
	switch next {
	case '"':
		found = p.text(s)
	case '{':
		found = step(s, '{') && p.text(s) && step(s, ':') && p.text(s) && step(s, '}')
	case '[':
		found = step(s, '[') && p.elements(s) && step(s, ']')
	}
	if !found {
		s.Pos = start
	}
	return found
}

func step(s *jsontext.Scanner, c byte) bool {
	if s.Peek() != c {
		return false
	}
	s.Pos++
	return true
}

func (p *placeholder) text(s *jsontext.Scanner) bool {
	if s.Peek() != '"' {
		return false
	}
	all := s.Data
	s.Data = all[:min(len(all), s.Pos+p.longest)] // a long value is not scanned twice
	text, err := s.Text()
	s.Data = all
	return err == nil && slices.ContainsFunc(p.texts, func(t string) bool { return t == string(text) })
}

// elements matches one string, or a number for each byte.
func (p *placeholder) elements(s *jsontext.Scanner) bool {
	if s.Peek() == '"' {
		return p.text(s)
	}
	for i, b := range p.raw {
		if i > 0 && !step(s, ',') {
			return false
		}
		if next := s.Peek(); next != '-' && next-'0' > 9 {
			return false
		}
		text, err := s.Raw()
		if err != nil || len(text) > len("-128") {
			return false
		}
		if n, err := value.ParseInt(text, 16); err != nil || n != int64(int8(b)) {
			return false
		}
	}
	return true
}
