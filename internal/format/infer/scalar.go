package infer

import (
	"bytes"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const (
	maxDecimalDigits = 38
	exactFloatDigits = 15 // any decimal this short survives a trip through a double
)

// Text notes an untyped value, such as a CSV field.
func (c *Column) Text(text []byte) {
	switch {
	case c.seen&sawText != 0, c.Number(text):
	case bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")):
		c.seen |= sawBoolean
	default:
		c.quoted(text)
	}
}

// quoted notes a value that is known to be no boolean and no finite number.
func (c *Column) quoted(text []byte) {
	switch string(text) {
	case "NaN", "Infinity", "-Infinity":
		c.seen |= sawNonFinite
	default:
		if c.seen&sawText == 0 {
			c.seen |= c.temporal(text)
		}
	}
}

// Number notes a plainly written number, and reports whether text is one.
// 007 and +1 are not: they are more often codes than quantities.
func (c *Column) Number(text []byte) bool {
	unsigned := bytes.TrimPrefix(text, []byte("-"))
	whole := countDigits(unsigned)
	if whole == 0 || whole > 1 && unsigned[0] == '0' {
		return false
	}
	rest, scale := unsigned[whole:], 0
	if len(rest) > 1 && rest[0] == '.' {
		scale = countDigits(rest[1:])
		rest = rest[1+scale:]
	}
	switch {
	case len(rest) > 0 && (rest[0]|0x20 != 'e' || !isExponent(rest[1:])):
		return false
	case len(rest) > 0:
		c.seen |= sawFraction
		c.inexact = c.inexact || !survivesFloat(text)
		exponent, _ := strconv.Atoi(string(rest[1:]))
		c.whole, c.scale = max(c.whole, whole+exponent), max(c.scale, scale-exponent)
		return true
	case scale > 0 || string(text) == "-0":
		c.seen |= sawFraction
	default:
		c.seen |= sawInteger
	}
	if whole+scale > exactFloatDigits && !c.inexact {
		c.inexact = !survivesFloat(text)
	}
	if whole > 18 && !c.wide {
		_, err := value.ParseInt(text, 64)
		c.wide = err != nil
	}
	c.whole, c.scale = max(c.whole, whole), max(c.scale, scale)
	return true
}

// PlainNumber notes the number at the start of text and returns its length, or
// 0 if there is no plain one.
func (c *Column) PlainNumber(text []byte, ends *plain.Ends) int {
	_, whole, scale, length := plain.Number(text, ends)
	switch {
	case scale > 0:
		c.seen |= sawFraction
	case length > 0:
		c.seen |= sawInteger
	}
	c.whole, c.scale = max(c.whole, whole), max(c.scale, scale)
	return length
}

// PlainTimestamp is PlainNumber for a timestamp.
func (c *Column) PlainTimestamp(text []byte, ends *plain.Ends) int {
	_, length := plain.Timestamp(text, ends)
	switch {
	case length == 0:
	case text[length-1] == 'Z':
		c.seen |= sawZoned
	default:
		c.seen |= sawZoneless
	}
	return length
}

func countDigits(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}

func isExponent(text []byte) bool {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		text = text[1:]
	}
	return len(text) > 0 && len(text) <= 3 && countDigits(text) == len(text)
}

// survivesFloat reports whether a double prints as the same number again.
func survivesFloat(text []byte) bool {
	f, err := value.ParseFloat(text, 64)
	var printed, a, b [32]byte
	return err == nil && bytes.Equal(significant(a[:0], text), significant(b[:0], strconv.AppendFloat(printed[:0], f, 'e', -1, 64)))
}

func significant(dst, number []byte) []byte {
	for _, c := range number {
		if c|0x20 == 'e' {
			break
		}
		if c-'0' < 10 {
			dst = append(dst, c)
		}
	}
	return bytes.Trim(dst, "0")
}

// temporal classifies text, taking only ISO 8601's spellings for dates and times.
func (c *Column) temporal(text []byte) sightings {
	const dateLength = len("2006-01-02")
	if len(text) >= len("15:04:05") && text[2] == ':' && text[5] == ':' && text[len(text)-1]-'0' < 10 {
		if _, err := value.ParseTime(text); err == nil {
			return sawTime
		}
	}
	if len(text) < dateLength || text[4] != '-' || text[7] != '-' {
		return sawText
	}
	return c.instant(text)
}

// Date notes a date or timestamp in any spelling, and reports whether text is one.
func (c *Column) Date(text []byte) bool {
	seen := c.instant(text) &^ sawText
	c.seen |= seen
	return seen != 0
}

func (c *Column) instant(text []byte) sightings {
	instant, err := value.ParseInstant(text)
	if err != nil {
		return sawText
	}
	c.nanos = c.nanos || instant.Nanosecond()%1000 != 0
	if year := instant.Year(); year <= 1677 || year >= 2262 {
		_, err := value.ParseTimestamp(text, arrow.Nanosecond)
		c.distant = c.distant || err != nil
	}
	switch _, afterHour, timed := bytes.Cut(text, []byte(":")); {
	case !timed:
		return sawDate
	case bytes.ContainsAny(afterHour, "+-ZzUuGg"):
		return sawZoned
	}
	return sawZoneless
}

func (c *Column) scalarType() schema.Type {
	only := func(s sightings) bool { return c.seen != 0 && c.seen&^s == 0 }
	precision := 6
	if c.nanos {
		precision = 9
	}
	switch {
	case only(sawBoolean):
		return schema.Type{Kind: schema.Boolean}
	case only(sawInteger) && !c.wide:
		return schema.Type{Kind: schema.BigInt}
	case only(sawInteger|sawFraction|sawNonFinite) && !only(sawInteger) && !only(sawNonFinite) && !c.inexact:
		return schema.Type{Kind: schema.Double}
	case only(sawInteger|sawFraction) && c.whole+c.scale <= maxDecimalDigits:
		return schema.Type{Kind: schema.Decimal, Precision: maxDecimalDigits, Scale: c.scale}
	case only(sawDate):
		return schema.Type{Kind: schema.Date}
	case only(sawTime):
		return schema.Type{Kind: schema.Time, Precision: 3}
	case c.nanos && c.distant:
	case only(sawDate | sawZoneless):
		return schema.Type{Kind: schema.Timestamp, Precision: precision}
	case only(sawZoned):
		return schema.Type{Kind: schema.TimestampLTZ, Precision: precision}
	}
	return String
}

// MarkText notes a value that only text can hold.
func (c *Column) MarkText() { c.seen |= sawText }

// IsText reports that no further value can change the column's type.
func (c *Column) IsText() bool { return c.seen&sawText != 0 }
