package filter

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

func literalOf(arg any) (operand, error) {
	switch arg := arg.(type) {
	case nil:
		return operand{}, nil
	case []byte:
		return operand{bytesLiteral, string(arg)}, nil
	case time.Time:
		return operand{timestampLiteral, arg.UTC().Format(time.RFC3339Nano)}, nil
	case time.Duration:
		if arg < 0 || arg >= 24*time.Hour {
			return operand{}, invalid("%s is not a time of day", arg)
		}
		return operand{timeLiteral, time.Time{}.Add(arg).Format("15:04:05.999999999")}, nil
	}
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		return operand{numberLiteral, strconv.FormatInt(v.Int(), 10)}, nil
	case v.CanUint():
		return operand{numberLiteral, strconv.FormatUint(v.Uint(), 10)}, nil
	case v.CanFloat():
		return floatLiteral(v.Float(), v.Type().Bits()), nil
	case v.Kind() == reflect.String:
		return operand{stringLiteral, v.String()}, nil
	case v.Kind() == reflect.Bool:
		return operand{boolLiteral, strings.ToUpper(strconv.FormatBool(v.Bool()))}, nil
	case v.Kind() == reflect.Pointer && v.IsNil():
		return operand{}, nil
	case v.Kind() == reflect.Pointer && v.Elem().Kind() != reflect.Pointer && v.Elem().Kind() != reflect.Interface:
		return literalOf(v.Elem().Interface())
	}
	return operand{}, invalid("an argument of type %T is not a SQL value", arg)
}

func floatLiteral(f float64, bits int) operand {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return operand{stringLiteral, strconv.FormatFloat(f, 'g', -1, bits)}
	case f == math.Trunc(f) && math.Abs(f) < 1e21:
		return operand{numberLiteral, strconv.FormatFloat(f, 'f', 0, bits)}
	}
	return operand{numberLiteral, strconv.FormatFloat(f, 'g', -1, bits)}
}

// A position places a literal among the values of a column's type: on one of
// them, or beside one with no other in between.
type position struct {
	value value.Value
	side  int // 0 on the value, -1 just below it, +1 just above it
}

// restate turns a comparison with the literal into one with p.value.
func (p position) restate(accept outcomes) outcomes {
	if p.side == 0 {
		return accept
	}
	if accept &^= equal; accept.has(-p.side) {
		accept |= equal
	}
	return accept
}

var errMismatch = errors.New("their types differ")

// locate places a literal that is not null among the values of t.
func locate(literal operand, t arrow.DataType) (position, error) {
	switch id, kind := t.ID(), literal.kind; {
	case kind == bytesLiteral && (id == arrow.BINARY || id == arrow.STRING), kind == stringLiteral && id == arrow.STRING:
		return position{value: value.Value{Valid: true, Bytes: literal.text}}, nil
	case id == arrow.BOOL && (kind == boolLiteral || kind == stringLiteral || kind == numberLiteral),
		id == arrow.BINARY && kind == stringLiteral:
		v, err := value.Parse(t, literal.text)
		return position{value: v}, err
	case isNumeric(id) && (kind == numberLiteral || kind == stringLiteral):
		return locateNumber(literal.text, t)
	case isInstant(id) && (kind == dateLiteral || kind == timestampLiteral || kind == stringLiteral):
		return locateInstant(literal, t)
	case id == arrow.TIME32 && (kind == timeLiteral || kind == stringLiteral):
		clock, err := value.ParseClock([]byte(literal.text))
		return locateInteger(big.NewRat(int64(clock), int64(time.Millisecond)), 32), err
	}
	return position{}, errMismatch
}

func isNumeric(id arrow.Type) bool {
	return arrow.IsSignedInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128
}

func isInstant(id arrow.Type) bool { return id == arrow.DATE32 || id == arrow.TIMESTAMP }

func bitWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

func locateNumber(text string, t arrow.DataType) (position, error) {
	if arrow.IsFloating(t.ID()) {
		if v, err := value.Parse(t, text); err == nil {
			return position{value: v}, nil
		}
	}
	number, err := exactNumber(text)
	if err != nil {
		return position{}, err
	}
	if arrow.IsFloating(t.ID()) { // finite, yet too large for the type
		return position{value.Value{Valid: true, Float: math.Inf(number.Sign())}, -number.Sign()}, nil
	}
	d, ok := t.(*arrow.Decimal128Type)
	if !ok {
		return locateInteger(number, bitWidth(t)), nil
	}
	number.Mul(number, new(big.Rat).SetInt(decimal128.GetScaleMultiplier(int(d.Scale)).BigInt()))
	most := decimal128.GetMaxValue(d.Precision).BigInt()
	n, side := floorWithin(number, new(big.Int).Neg(most), most)
	return position{value.Value{Valid: true, Decimal: decimal128.FromBigInt(n)}, side}, nil
}

// exactNumber reads a decimal numeral of a size that is cheap to work with.
func exactNumber(text string) (*big.Rat, error) {
	const maxDigits = 1000
	text = strings.TrimSpace(text)
	s := sqltext.NewScanner(strings.TrimLeft(text, "+-"))
	s.Take("a number", sqltext.Number)
	if s.Finish() == nil {
		_, exponent, _ := strings.Cut(strings.ToLower(text), "e")
		if power, _ := strconv.Atoi(exponent); len(text) > maxDigits || power > maxDigits || power < -maxDigits {
			return nil, invalid("the number is past the limit of %d digits", maxDigits)
		}
		if number, ok := new(big.Rat).SetString(text); ok {
			return number, nil
		}
	}
	return nil, errors.New("it is not a number")
}

func locateInstant(literal operand, t arrow.DataType) (position, error) {
	text := []byte(literal.text)
	if literal.kind == dateLiteral {
		if _, err := value.ParseDate(text); err != nil {
			return position{}, err
		}
	}
	at, err := value.ParseInstant(text)
	ticks := new(big.Rat).Add(big.NewRat(at.Unix(), 1), big.NewRat(int64(at.Nanosecond()), int64(time.Second)))
	ticks.Mul(ticks, big.NewRat(int64(time.Second), int64(tickOf(t))))
	return locateInteger(ticks, bitWidth(t)), err
}

// tickOf returns the unit of a date or timestamp type.
func tickOf(t arrow.DataType) time.Duration {
	if t, ok := t.(*arrow.TimestampType); ok {
		return t.Unit.Multiplier()
	}
	return 24 * time.Hour
}

func locateInteger(number *big.Rat, bits int) position {
	most := int64(math.MaxInt64) >> (64 - bits)
	n, side := floorWithin(number, big.NewInt(-most-1), big.NewInt(most))
	return position{value.Int(n.Int64()), side}
}

// floorWithin rounds number down into a range, and tells on which side of the
// result it lies.
func floorWithin(number *big.Rat, least, most *big.Int) (n *big.Int, side int) {
	n = new(big.Int).Div(number.Num(), number.Denom())
	switch {
	case n.Cmp(least) < 0:
		return least, -1
	case n.Cmp(most) > 0:
		return most, 1
	case !number.IsInt():
		return n, 1
	}
	return n, 0
}

// orderLiterals compares two literals that are not null.
func orderLiterals(a, b operand) (int, error) {
	if a.kind == stringLiteral && b.kind != stringLiteral {
		order, err := orderLiterals(b, a)
		return -order, err
	}
	if a.kind == numberLiteral && (b.kind == numberLiteral || b.kind == stringLiteral) {
		x, errA := exactNumber(a.text)
		y, errB := exactNumber(b.text)
		if errA != nil || errB != nil {
			return 0, cmp.Or(errA, errB)
		}
		return x.Cmp(y), nil
	}
	t, ok := literalTypes[a.kind]
	if !ok {
		return 0, errMismatch
	}
	x, errA := locate(a, t)
	y, errB := locate(b, t)
	if order := value.Compare(t, x.value, y.value); order != 0 || x.side == 0 || y.side == 0 {
		return cmp.Or(order, cmp.Compare(x.side, y.side)), cmp.Or(errA, errB)
	}
	return 0, errors.New("both are finer than their type")
}

var literalTypes = map[operandKind]arrow.DataType{
	boolLiteral: arrow.FixedWidthTypes.Boolean, stringLiteral: arrow.BinaryTypes.String, bytesLiteral: arrow.BinaryTypes.Binary,
	dateLiteral: arrow.FixedWidthTypes.Timestamp_us, timestampLiteral: arrow.FixedWidthTypes.Timestamp_us,
	timeLiteral: arrow.FixedWidthTypes.Time32ms,
}
