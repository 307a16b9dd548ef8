package service

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

func (q *sqlService) GetSchemaStatement(ctx context.Context, query flightsql.StatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return q.schemaOf(ctx, query.GetQuery())
}

func (q *sqlService) GetSchemaPreparedStatement(ctx context.Context, command flightsql.PreparedStatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	p, err := preparedFrom(command)
	if err != nil {
		return nil, err
	}
	return q.schemaOf(ctx, p.Text)
}

func (q *sqlService) schemaOf(ctx context.Context, statement string) (*flight.SchemaResult, error) {
	columns, err := connectionOf(ctx).columns(ctx, outline(statement))
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: flight.SerializeSchema(columns, q.Alloc)}, nil
}

// columns returns those of a statement's result, and changes nothing.
func (c *sqlConnection) columns(ctx context.Context, shape statementOutline) (*arrow.Schema, error) {
	if shape.probe != "" {
		result, err := c.execute(ctx, shape.probe, make([]any, shape.parameters))
		if err != nil {
			return nil, err
		}
		defer result.release()
		if result.rows != nil {
			return result.rows.Schema(), nil
		}
	}
	return arrow.NewSchema(nil, nil), nil
}

// statementOutline is what a driver asks of a statement before it runs.
type statementOutline struct {
	parameters int
	// probe has the statement's columns and costs little. It is empty for an update.
	probe string
}

func outline(statement string) (shape statementOutline) {
	if len(statement) > limits.StatementBytes {
		return shape // running it tells the limit
	}
	text, _, _ := sqltext.Cut(statement)
	tokens := sqltext.NewScanner(sqltext.Mask(text))
	switch {
	case slices.ContainsFunc([]string{"SELECT", "WITH", "FROM", "VALUES", "("}, tokens.Is):
		shape.probe = "SELECT * FROM (" + text + "\n) LIMIT 0"
	case tokens.Is("SHOW"), tokens.Is("DESCRIBE"), tokens.Is("DESC"), tokens.Accept("SET") && tokens.Token.Kind == sqltext.End:
		shape.probe = text
	case tokens.Is("EXPLAIN"):
		shape.probe = "EXPLAIN SELECT 1"
	}
	for ; tokens.Token.Kind != sqltext.End; tokens.Take("", tokens.Token.Kind) {
		if tokens.Is("?") {
			shape.parameters++
		} else if digits, numbered := strings.CutPrefix(tokens.Token.Text, "$"); numbered && tokens.Token.Kind == sqltext.Word {
			if number, err := strconv.ParseUint(digits, 10, 16); err == nil {
				shape.parameters = max(shape.parameters, int(number))
			}
		}
	}
	return shape
}
