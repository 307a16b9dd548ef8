package csv

import (
	"fmt"
	"slices"

	"github.com/tablestore/tablestore/internal/value"
)

// The values of [Options.DateOrder].
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)

// orders is a set of readings of 01/02/2024.
type orders uint8

const (
	dayFirst orders = 1 << iota
	monthFirst
)

// numericDate is a date in digits that ends with its year.
type numericDate struct {
	first, second int
	separator     byte
	year, rest    []byte
}

func cutNumericDate(text []byte) (d numericDate, ok bool) {
	for _, part := range [...]*int{&d.first, &d.second} {
		n := digits(text)
		if n == 0 || n > 2 || n == len(text) || d.separator != 0 && text[n] != d.separator {
			return d, false
		}
		for _, c := range text[:n] {
			*part = *part*10 + int(c-'0')
		}
		d.separator, text = text[n], text[n+1:]
	}
	if digits(text) != 4 {
		return d, false
	}
	d.year, d.rest = text[:4], text[4:]
	return d, d.separator == '/' || d.separator == '-' || d.separator == '.'
}

// possible returns the orders in which d has a month.
func (d numericDate) possible() (possible orders) {
	if d.second <= 12 && d.first <= 31 {
		possible |= dayFirst
	}
	if d.first <= 12 && d.second <= 31 {
		possible |= monthFirst
	}
	return possible
}

// findOrders collects the orders that the first records prove. The fields for
// which temporal is true count, unless they also hold other text.
func (l *layout) findOrders(data []byte, atEOF bool, temporal func(position int) bool) {
	switch l.DateOrder {
	case DayFirst:
		l.orders = dayFirst
		return
	case MonthFirst:
		l.orders = monthFirst
		return
	}
	proven, other := make([]orders, len(l.names)), make([]bool, len(l.names))
	l.eachSampled(data, atEOF, func(i int, text []byte) {
		if d, ok := cutNumericDate(text); !ok {
			other[i] = true
		} else if possible := d.possible(); possible != dayFirst|monthFirst && d.separator != '.' {
			proven[i] |= possible
		}
	})
	for i := range proven {
		if temporal(i) && (!other[i] || l.typed) {
			l.orders |= proven[i]
		}
	}
}

// orderOf returns 0 if the file does not show how to read d.
func (l *layout) orderOf(d numericDate) orders {
	switch {
	case d.separator == '.' && l.DateOrder == "":
		return dayFirst // no country writes 12.25.2024
	case l.orders == dayFirst|monthFirst:
		return 0
	}
	return l.orders
}

// yearFirst appends text with its date as YYYY-MM-DD. It returns nil if text
// needs no order of day and month to be read, or refused.
func (l *layout) yearFirst(dst, text []byte) ([]byte, error) {
	d, ok := cutNumericDate(text)
	if !ok {
		return nil, nil
	}
	order, possible := l.orderOf(d), d.possible()
	switch {
	case order == 0 && possible == dayFirst|monthFirst && d.first != d.second:
		return nil, fmt.Errorf("%.40q is ambiguous, as the day or the month could come first: add --date-order dmy or mdy", text)
	case order == 0 || possible == 0:
		return nil, nil
	case order&possible == 0:
		return nil, fmt.Errorf("%.40q does not have the order of day and month that the file is read with: set it with --date-order", text)
	}
	day, month := byte(d.first), byte(d.second)
	if order == monthFirst {
		day, month = month, day
	}
	dst = append(append(dst, d.year...), '-', '0'+month/10, '0'+month%10, '-', '0'+day/10, '0'+day%10)
	return append(dst, d.rest...), nil
}

// spelledDate returns text in a form that package value reads, if it is a date
// in a spelling other than ISO 8601's that codes and versions do not share.
func (l *layout) spelledDate(dst, text []byte) ([]byte, error) {
	if d, ok := cutNumericDate(text); ok {
		if l.orderOf(d) == 0 && d.possible() != 0 {
			return nil, fmt.Errorf("it holds %.40q, and the first records do not show whether days or months come first: add --date-order dmy or mdy", text)
		}
		return l.yearFirst(dst, text)
	}
	if n := digits(text); n+1 < len(text) && (n == 0 && text[0] >= 'A' || n <= 2 && text[n+1] >= 'A' || n == 4 && text[n] == '/') {
		return text, nil
	}
	return nil, nil
}

// isDate is true of a date or timestamp in any spelling, even an ambiguous one.
func isDate(text []byte) bool {
	if d, ok := cutNumericDate(text); ok {
		return d.possible() != 0
	}
	if !slices.ContainsFunc(text, func(c byte) bool { return c-'0' < 10 }) {
		return false
	}
	_, err := value.ParseInstant(text)
	return err == nil
}
