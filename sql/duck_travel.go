//go:build cgo

package sql

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// travel is a clause that puts one mention of a table in the past.
type travel struct {
	after int // the token of the query that it followed
	// expression gives a snapshot's id, a tag or a time, told apart by their types.
	expression string
	claimed    bool
}

// travelForms turn a value into a travel's expression, by the unit of AT or the key of a hint.
var travelForms = map[string]string{
	"version": "(%s)", "timestamp": "CAST((%s) AS TIMESTAMPTZ)",
	"scan.snapshot-id": "CAST(%s AS BIGINT)", "scan.tag-name": "%s",
	"scan.timestamp": "CAST(%s AS TIMESTAMPTZ)", "scan.timestamp-millis": "CAST(epoch_ms(CAST(%s AS BIGINT)) AS TIMESTAMPTZ)",
}

// readTravel reads the clause that tokens begin with; size is 0 if there is none.
func readTravel(tokens queryTokens) (clause *travel, size int, err error) {
	var unit, operand string
	switch {
	case tokens.are(0, "FOR", "SYSTEM_TIME", "AS", "OF"):
		size = endOfTime(tokens, 4)
		unit, operand = "timestamp", tokens[4:size].String()
	case tokens.are(0, "AT", "(") && tokens.are(3, "=", ">"):
		size = tokens.afterGroup(1)
		unit, operand = strings.ToLower(tokens.at(2)), "("+tokens[min(5, size):size].String()
	case optionsHintPattern.MatchString(tokens.at(0)):
		size = 1
		if unit, operand, err = readOptionsHint(tokens.at(0)); err != nil {
			return nil, 0, fmt.Errorf("the hint %.80s: %w", tokens.at(0), err)
		}
	default:
		return nil, 0, nil
	}
	form, ok := travelForms[unit]
	if !ok {
		return nil, 0, errs.Newf(errors.ErrUnsupported, "a query does not take %q: AT takes VERSION or TIMESTAMP, and OPTIONS takes "+
			"scan.snapshot-id, scan.tag-name, scan.timestamp or scan.timestamp-millis", unit)
	}
	return &travel{expression: fmt.Sprintf(form, operand)}, size, nil
}

// endOfTime skips a literal, argument, call or group, and the intervals added to it.
func endOfTime(tokens queryTokens, i int) int {
	if tokens.are(i, "TIMESTAMP") || tokens.are(i, "TIMESTAMPTZ") || tokens.are(i, "DATE") || tokens.are(i+1, "(") && !tokens.are(i, "(") {
		i++
	}
	i = tokens.afterGroup(i)
	for tokens.are(i, "-", "INTERVAL") || tokens.are(i, "+", "INTERVAL") {
		i = tokens.afterGroup(i + 2)
		switch strings.TrimSuffix(strings.ToUpper(tokens.at(i)), "S") {
		case "YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND":
			i++
		}
	}
	return i
}

func readOptionsHint(hint string) (key, literal string, err error) {
	s := sqltext.NewScanner(strings.TrimSuffix(strings.TrimPrefix(hint, "/*+"), "*/"))
	s.Expect("OPTIONS")
	s.Expect("(")
	key = s.Take("an option in quotes", sqltext.String)
	s.Expect("=")
	literal = sqltext.Quote(s.Take("a value in quotes", sqltext.String))
	s.Expect(")")
	return key, literal, s.Finish()
}

func (c *duckConnection) pointOf(clause *travel) (*tablestore.Point, error) {
	row, err := c.evaluate(clause.expression)
	if err != nil {
		return nil, fmt.Errorf("time travel needs a constant: %w", err)
	}
	defer row.Release()
	var point tablestore.Point
	switch v := constantOf(row.Column(0)).(type) {
	case int64:
		point = tablestore.AtSnapshot(v)
	case time.Time:
		point = tablestore.AtTime(v)
	default:
		tag, ok := row.Column(0).(*array.String)
		if !ok || tag.IsNull(0) {
			return nil, errs.Newf(errs.Invalid, "time travel needs a snapshot's id, a tag or a time, not %s", row.Column(0).ValueStr(0))
		}
		point = tablestore.AtTag(strings.Clone(tag.Value(0)))
	}
	return &point, nil
}
