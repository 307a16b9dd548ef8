package debeziumcodec

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const (
	secondsPerDay = 24 * 60 * 60
	// The years 0 to 9999, in seconds since 1970.
	firstSecond = -62167219200
	lastSecond  = 253402300799
	// PostgreSQL's infinities as its JDBC driver counts them.
	plusInfinity  = 9223372036825200000
	minusInfinity = -9223372036832400000
)

func perSecond(unit arrow.TimeUnit) int64 { return int64(time.Second / unit.Multiplier()) }

func inCalendar(n int64, unit arrow.TimeUnit) bool {
	seconds := n / perSecond(unit)
	return seconds >= firstSecond && seconds <= lastSecond
}

func (c *converter) date(days int64) error {
	if days < firstSecond/secondsPerDay || days > lastSecond/secondsPerDay {
		return fmt.Errorf("%d days since 1970 is out of range for a date", days)
	}
	c.text = value.AppendText(c.text[:0], arrow.FixedWidthTypes.Date32, value.Int(days))
	return c.column.Text(c.text)
}

// clock appends a time of day. As text it may be negative or beyond 24 hours,
// as MySQL's are.
func (c *converter) clock(n int64, unit arrow.TimeUnit) error {
	d := time.Duration(n) * unit.Multiplier()
	if int64(d/unit.Multiplier()) != n {
		return fmt.Errorf("%d %s is out of range for a time", n, unit)
	}
	if c.text = c.text[:0]; d < 0 {
		c.text, d = append(c.text, '-'), -d
	}
	if d < 10*time.Hour {
		c.text = append(c.text, '0')
	}
	c.text = strconv.AppendInt(c.text, int64(d/time.Hour), 10)
	c.text = time.Time{}.Add(d%time.Hour).AppendFormat(c.text, ":04:05.999999999")
	return c.column.Text(c.text)
}

func isInfinite(n int64) bool {
	return n == plusInfinity || n == minusInfinity || n == math.MaxInt64 || n == math.MinInt64
}

func (c *converter) infinity(negative bool) error {
	text := "infinity"
	if negative {
		text = "-infinity"
	}
	if !rows.IsText(c.column.Type.Kind) {
		return fmt.Errorf("%s cannot hold %s: declare the column as STRING", c.column.Type, text)
	}
	return c.column.Text([]byte(text))
}

func (c *converter) timestamp(n int64, unit arrow.TimeUnit) error {
	if isInfinite(n) {
		return c.infinity(n < 0)
	}
	if !inCalendar(n, unit) {
		return fmt.Errorf("%d %s since 1970 is out of range for a timestamp", n, unit)
	}
	if rows.IsTimestamp(c.column.Type.Kind) && unit == c.column.Unit() {
		return c.column.Ticks(n)
	}
	instant := time.Unix(n/perSecond(unit), n%perSecond(unit)*int64(unit.Multiplier())).UTC()
	c.text = instant.AppendFormat(c.text[:0], time.RFC3339Nano)
	return c.column.Text(c.text[:len(c.text)-len("Z")])
}

// guessTicks appends an integer whose unit no schema wrapper gives.
func (c *converter) guessTicks(n int64) error {
	unit, given := units[c.options.TimeUnit]
	if !given {
		unit = c.column.Unit()
	}
	isTime := c.column.Type.Kind == schema.Time
	// A timestamp's unit is certain if the next coarser one would put it past
	// the year 9999: a finer one would put it in the 1970s at the latest.
	certain := n == 0 || isInfinite(n) || !isTime && inCalendar(n, unit) && !inCalendar(n, unit-1)
	switch {
	case c.options.TimeUnit == "" && !certain:
		return fmt.Errorf("the event has no schema to give the unit of %d: set it with --time-unit s, ms, us, ns or column (Options.TimeUnit)", n)
	case isTime:
		return c.clock(n, unit)
	}
	return c.timestamp(n, unit)
}
