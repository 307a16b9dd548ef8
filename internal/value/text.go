package value

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablestore/tablestore/internal/errs"
)

// Parse reads text as a value of type t. Binary is spelled in base64. A string
// value aliases text.
func Parse(t arrow.DataType, text string) (Value, error) {
	v, raw := Value{Valid: true}, bytesOf(text)
	var err error
	switch t := t.(type) {
	case *arrow.StringType:
		if v.Bytes = text; !utf8.ValidString(text) {
			err = refuse(raw, "is not valid UTF-8")
		}
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		v.Int, err = ParseInt(raw, bitWidth(t))
	case *arrow.Float32Type, *arrow.Float64Type:
		v.Float, err = ParseFloat(raw, bitWidth(t))
	case *arrow.BooleanType:
		var b bool
		b, err = ParseBool(raw)
		v = Bool(b)
	case *arrow.Decimal128Type:
		v.Decimal, err = ParseDecimal(raw, t.Precision, t.Scale)
	case *arrow.BinaryType:
		v.Bytes, err = parseBase64(raw)
	case *arrow.Date32Type:
		v.Int, err = ParseDate(raw)
	case *arrow.Time32Type:
		v.Int, err = ParseTime(raw)
	case *arrow.TimestampType:
		v.Int, err = ParseTimestamp(raw, t.Unit)
	default:
		err = refuse(raw, "is not a value of type "+t.String())
	}
	if err != nil {
		return Value{}, err
	}
	return v, nil
}

// ParseBool reads true, false, t, f, yes, no, y, n, 1 or 0, in any case.
func ParseBool(text []byte) (bool, error) {
	word := stringOf(bytes.TrimSpace(text))
	for i, spelling := range [...]string{"true", "false", "t", "f", "1", "0", "yes", "no", "y", "n"} {
		if len(word) == len(spelling) && strings.EqualFold(word, spelling) {
			return i%2 == 0, nil
		}
	}
	return false, refuse(text, "is not a boolean: use true or false")
}

func parseBase64(text []byte) (string, error) {
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return "", refuse(text, "is not base64")
	}
	return stringOf(decoded), nil
}

// AppendText appends the spelling of v that Parse reads back, without quotes.
// Null is spelled null.
func AppendText(dst []byte, t arrow.DataType, v Value) []byte {
	if !v.Valid {
		return append(dst, "null"...)
	}
	switch t := t.(type) {
	case *arrow.StringType:
		return append(dst, v.Bytes...)
	case *arrow.BinaryType:
		return base64.StdEncoding.AppendEncode(dst, bytesOf(v.Bytes))
	case *arrow.BooleanType:
		return strconv.AppendBool(dst, v.Int != 0)
	case *arrow.Float32Type, *arrow.Float64Type:
		return AppendFloat(dst, v.Float, bitWidth(t))
	case *arrow.Decimal128Type:
		return appendDecimal(dst, v.Decimal, int(t.Scale))
	case *arrow.Date32Type:
		return dateOf(v.Int).AppendFormat(dst, time.DateOnly)
	case *arrow.Time32Type:
		return time.UnixMilli(v.Int).UTC().AppendFormat(dst, "15:04:05.999")
	case *arrow.TimestampType:
		return AppendTimestamp(dst, v.Int, t)
	default:
		return strconv.AppendInt(dst, v.Int, 10)
	}
}

// AppendTimestamp is AppendText for a timestamp.
func AppendTimestamp(dst []byte, ticks int64, t *arrow.TimestampType) []byte {
	instant := instantOf(ticks, t.Unit)
	if year, month, day := instant.Date(); year >= 0 && year <= 9999 {
		hour, minute, second := instant.Clock()
		dst = append(dst, tens(year/100), units(year/100), tens(year%100), units(year), '-',
			tens(int(month)), units(int(month)), '-', tens(day), units(day), 'T',
			tens(hour), units(hour), ':', tens(minute), units(minute), ':', tens(second), units(second))
		dst = appendFraction(dst, int64(instant.Nanosecond()), 1e9)
	} else {
		dst = instant.AppendFormat(dst, "2006-01-02T15:04:05.999999999")
	}
	if t.TimeZone != "" {
		dst = append(dst, 'Z')
	}
	return dst
}

func tens(n int) byte  { return '0' + byte(uint(n)/10) }
func units(n int) byte { return '0' + byte(uint(n)%10) }

// appendFraction appends the point and digits of n / one, unless n is 0.
func appendFraction(dst []byte, n, one int64) []byte {
	if n == 0 {
		return dst
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, one+n, 10) // the leading 1 keeps the zeros after it
	dst[point] = '.'
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// AppendFloat is AppendText for a float of the given width in bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	// A decimal of up to 15 digits that gives f again is its shortest spelling.
	case bits == 64 && size > 0 && size < 1e11 && float64(int64(size*1e4+0.5))/1e4 == size:
		if f < 0 {
			dst = append(dst, '-')
		}
		n := int64(size*1e4 + 0.5)
		return appendFraction(strconv.AppendInt(dst, n/1e4, 10), n%1e4, 1e4)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

func appendDecimal(dst []byte, n decimal128.Num, scale int) []byte {
	if n.Sign() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	var buffer [40]byte
	digits := strconv.AppendUint(buffer[:0], n.LowBits(), 10)
	if n.HighBits() != 0 {
		digits = []byte(strings.TrimPrefix(n.BigInt().String(), "-"))
	}
	if scale <= 0 {
		return append(append(dst, digits...), strings.Repeat("0", -scale)...)
	}
	whole := max(len(digits)-scale, 0)
	if whole == 0 {
		dst = append(dst, '0')
	}
	dst = append(append(dst, digits[:whole]...), '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits[whole:]...)
}

// refuse quotes a copy of the start of text, so that the error neither keeps
// the caller's buffer nor grows with it.
func refuse(text []byte, cause string) error {
	const shown = 64
	if len(text) > shown {
		return errs.Newf(errs.Invalid, "%q... %s", string(text[:shown]), cause)
	}
	return errs.Newf(errs.Invalid, "%q %s", string(text), cause)
}

func bitWidth(t arrow.DataType) int {
	switch t.ID() {
	case arrow.INT8:
		return 8
	case arrow.INT16:
		return 16
	case arrow.INT32, arrow.FLOAT32:
		return 32
	default:
		return 64
	}
}
