package filter

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// Parse reads a SQL condition: comparisons, IN, BETWEEN, LIKE with an optional
// ESCAPE, IS NULL, TRUE or FALSE, boolean columns, AND, OR and NOT. Names may be
// in backticks or double quotes. A date or time is a string, optionally after
// DATE, TIME or TIMESTAMP; binary is X'00ff' or a string in base64.
//
// Each ? takes the next argument as a literal: nil, a bool, number, string,
// []byte, time.Time or, for a time of day, time.Duration.
func Parse(text string, args ...any) (*Expr, error) {
	if len(text) > limits.FilterBytes {
		return nil, invalid("the filter is past the limit of %d bytes", limits.FilterBytes)
	}
	p := parser{Scanner: sqltext.NewScanner(text), args: args}
	e := p.disjunction(0)
	if err := p.Finish(); err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	if len(p.args) > 0 {
		return nil, invalid("filter: %d arguments for %d placeholders", len(args), len(args)-len(p.args))
	}
	return e, nil
}

func invalid(format string, args ...any) error { return errs.Newf(errs.Invalid, format, args...) }

type parser struct {
	*sqltext.Scanner
	args []any // not yet used
}

func (p *parser) disjunction(depth int) *Expr { return p.series(formOr, "OR", p.conjunction, depth) }

func (p *parser) conjunction(depth int) *Expr { return p.series(formAnd, "AND", p.factor, depth) }

func (p *parser) series(f form, keyword string, item func(int) *Expr, depth int) *Expr {
	children := []*Expr{item(depth)}
	for p.Accept(keyword) {
		children = append(children, item(depth))
	}
	if len(children) == 1 {
		return children[0]
	}
	return &Expr{form: f, children: children}
}

func (p *parser) factor(depth int) *Expr {
	if depth > limits.FilterDepth {
		p.Fail(invalid("conditions nest more than %d deep", limits.FilterDepth))
	}
	switch {
	case p.Accept("NOT"):
		return negatedIf(true, p.factor(depth+1))
	case p.Accept("("):
		defer p.Expect(")")
		return p.disjunction(depth + 1)
	}
	return p.predicate(p.operand())
}

func negatedIf(negated bool, e *Expr) *Expr {
	if !negated {
		return e
	}
	return &Expr{form: formNot, children: []*Expr{e}}
}

func comparison(left operand, accept outcomes, right operand) *Expr {
	return &Expr{form: formCompare, operands: []operand{left, right}, accept: accept}
}

var trueLiteral, falseLiteral = operand{boolLiteral, "TRUE"}, operand{boolLiteral, "FALSE"}

func (p *parser) predicate(subject operand) *Expr {
	if accept := p.operator(); accept != 0 {
		return comparison(subject, accept, p.operand())
	}
	if p.Accept("IS") {
		negated := p.Accept("NOT")
		return negatedIf(negated, p.is(subject))
	}
	negated := p.Accept("NOT")
	switch {
	case p.Accept("IN"):
		return negatedIf(negated, p.in(subject))
	case p.Accept("BETWEEN"):
		low := comparison(subject, greater|equal, p.operand())
		p.Expect("AND")
		return negatedIf(negated, &Expr{form: formAnd, children: []*Expr{low, comparison(subject, less|equal, p.operand())}})
	case p.Accept("LIKE"):
		operands := []operand{subject, p.operand()}
		if p.Accept("ESCAPE") {
			operands = append(operands, p.operand())
		}
		return negatedIf(negated, &Expr{form: formLike, operands: operands})
	case negated:
		p.Unexpected("IN, BETWEEN or LIKE")
	case p.Token.Kind != sqltext.End && !p.Is("AND") && !p.Is("OR") && !p.Is(")"):
		p.Unexpected("a comparison, IN, BETWEEN, LIKE or IS")
	}
	return comparison(subject, equal, trueLiteral)
}

func (p *parser) operator() outcomes {
	switch i := slices.IndexFunc(operators[:], p.Accept); {
	case i >= 0:
		return outcomes(i)
	case p.Accept("!="):
		return less | greater
	case p.Accept("=="):
		return equal
	}
	return 0
}

func (p *parser) is(subject operand) *Expr {
	isNull := &Expr{form: formIsNull, operands: []operand{subject}}
	if p.Is("TRUE") || p.Is("FALSE") {
		return &Expr{form: formAnd, children: []*Expr{negatedIf(true, isNull), comparison(subject, equal, p.operand())}}
	}
	p.Expect("NULL")
	return isNull
}

func (p *parser) in(subject operand) *Expr {
	p.Expect("(")
	operands := []operand{subject, p.operand()}
	for p.Accept(",") {
		operands = append(operands, p.operand())
	}
	p.Expect(")")
	return &Expr{form: formIn, operands: operands}
}

func (p *parser) operand() operand {
	const want = "a column or a value"
	switch {
	case p.Accept("?"):
		return p.argument()
	case p.Accept("NULL"):
		return operand{}
	case p.Accept("TRUE"):
		return trueLiteral
	case p.Accept("FALSE"):
		return falseLiteral
	case p.Accept("-"):
		return operand{numberLiteral, "-" + p.Take("a number", sqltext.Number)}
	case p.Accept("+"), p.Token.Kind == sqltext.Number:
		return operand{numberLiteral, p.Take("a number", sqltext.Number)}
	case p.Token.Kind == sqltext.String:
		return operand{stringLiteral, p.Take(want, sqltext.String)}
	case p.Token.Kind == sqltext.Word && sqltext.Reserved(p.Token.Text):
		p.Unexpected(want)
	}
	name := p.Take(want, sqltext.Word, sqltext.Name)
	if p.Is("(") {
		p.Fail(invalid("functions such as %.40s are not supported", name))
	}
	if p.Token.Kind == sqltext.String {
		return p.typedLiteral(name)
	}
	return operand{columnName, name}
}

func (p *parser) typedLiteral(keyword string) operand {
	for kind, name := range literalKeywords {
		if strings.EqualFold(keyword, name) {
			return operand{kind, p.Take("a string", sqltext.String)}
		}
	}
	decoded, err := hex.DecodeString(p.Token.Text)
	if !strings.EqualFold(keyword, "X") {
		p.Unexpected("an operator")
	} else if err != nil {
		p.Unexpected("pairs of hexadecimal digits")
	}
	p.Take("a string", sqltext.String)
	return operand{bytesLiteral, string(decoded)}
}

func (p *parser) argument() operand {
	if len(p.args) == 0 {
		p.Fail(invalid("more placeholders than arguments"))
		return operand{}
	}
	literal, err := literalOf(p.args[0])
	if p.args = p.args[1:]; err != nil {
		p.Fail(err)
	}
	return literal
}
