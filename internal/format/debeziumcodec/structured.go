package debeziumcodec

import (
	"errors"
	"fmt"
	"time"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/value"
)

// The fields of a date, time or interval in time.precision.mode=structured.
const (
	partYear = iota
	partMonth
	partDay
	partHour
	partMinute
	partSecond
	partNanos
	partOffset
	partCount
)

var (
	momentParts = map[string]int{
		"year": partYear, "month": partMonth, "day": partDay, "hour": partHour, "minute": partMinute,
		"second": partSecond, "nanos": partNanos, "offsetSeconds": partOffset,
	}
	durationParts = map[string]int{
		"years": partYear, "months": partMonth, "days": partDay, "hours": partHour, "minutes": partMinute, "seconds": partSecond,
	}
	errNoParts = errors.New("the object is not a date, a time or an interval")
)

type parts struct {
	n          [partCount]int64
	has        [partCount]bool
	isDuration bool
	special    string
}

func (p *parts) read(s *jsontext.Scanner) error {
	if s.Peek() != '{' {
		return errNoParts
	}
	return s.Members(func(name []byte) error {
		if s.Null() {
			return nil
		}
		part, isDuration := durationParts[string(name)]
		if !isDuration {
			var known bool
			if part, known = momentParts[string(name)]; !known {
				return p.readOther(string(name), s)
			}
		}
		text, _, err := s.Scalar()
		if err == nil {
			p.n[part], err = value.ParseInt(text, 32)
		}
		p.has[part], p.isDuration = true, p.isDuration || isDuration
		return err
	})
}

func (p *parts) readOther(name string, s *jsontext.Scanner) error {
	text, _, err := s.Scalar()
	switch name {
	case "specialValue":
		p.special = string(text)
	case "zoneId", "precision":
	default:
		return fmt.Errorf("a date, time or interval has no field %.40q", name)
	}
	return err
}

// structured appends an object's fields by way of their ISO 8601 text.
func (c *converter) structured(s *jsontext.Scanner) error {
	var p parts
	switch err := p.read(s); {
	case err != nil:
		return err
	case p.special == "POSITIVE_INFINITY" || p.special == "NEGATIVE_INFINITY":
		return c.infinity(p.special[0] == 'N')
	case p.isDuration:
		c.text = p.appendDuration(c.text[:0])
	case p.special != "" || !p.has[partYear] && !p.has[partHour]:
		return errNoParts
	default:
		c.text = p.appendMoment(c.text[:0])
	}
	return c.column.Text(c.text)
}

func (p *parts) appendMoment(dst []byte) []byte {
	if p.has[partYear] {
		dst = fmt.Appendf(dst, "%04d-%02d-%02d", p.n[partYear], p.n[partMonth], p.n[partDay])
	}
	if p.has[partYear] && p.has[partHour] {
		dst = append(dst, 'T')
	}
	if p.has[partHour] {
		dst = fmt.Appendf(dst, "%02d:%02d:%02d", p.n[partHour], p.n[partMinute], p.n[partSecond])
		dst = time.Unix(0, p.n[partNanos]).AppendFormat(dst, ".999999999")
	}
	if p.has[partOffset] {
		dst = time.Time{}.In(time.FixedZone("", int(p.n[partOffset]))).AppendFormat(dst, "Z07:00")
	}
	return dst
}

// appendDuration spells an interval as interval.handling.mode=string does.
func (p *parts) appendDuration(dst []byte) []byte {
	dst = fmt.Appendf(dst, "P%dY%dM%dDT%dH%dM", p.n[partYear], p.n[partMonth], p.n[partDay], p.n[partHour], p.n[partMinute])
	nanos := p.n[partSecond]*int64(time.Second) + p.n[partNanos]
	if nanos < 0 {
		dst, nanos = append(dst, '-'), -nanos
	}
	dst = fmt.Appendf(dst, "%d", nanos/int64(time.Second))
	return append(time.Unix(0, nanos).AppendFormat(dst, ".999999999"), 'S')
}
