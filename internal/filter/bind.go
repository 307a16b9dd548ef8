package filter

import (
	"fmt"

	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// Bind resolves the condition's names against s and checks its types.
func (e *Expr) Bind(s *schema.Schema) (*Filter, error) {
	p, err := binder{s}.bind(e, false)
	if err != nil {
		return nil, fmt.Errorf("filter: %w", err)
	}
	return newFilter(appendConjuncts(nil, p)), nil
}

func appendConjuncts(dst all, p predicate) all {
	conjunction, ok := p.(all)
	if !ok {
		return append(dst, p)
	}
	for _, child := range conjunction {
		dst = appendConjuncts(dst, child)
	}
	return dst
}

type binder struct{ schema *schema.Schema }

// bind returns what is true where e is TRUE or, if negated, where it is FALSE.
func (b binder) bind(e *Expr, negated bool) (predicate, error) {
	switch e.form {
	case formNot:
		return b.bind(e.children[0], !negated)
	case formCompare:
		return b.compare(e.operands[0], e.accept, e.operands[1], negated)
	case formIn:
		return b.in(e.operands[0], e.operands[1:], negated)
	case formLike:
		return b.like(e.operands[0], e.operands[1:], negated)
	case formIsNull:
		subject := e.operands[0]
		if subject.kind != columnName {
			return constant((subject.kind == nullLiteral) != negated), nil
		}
		c, err := b.column(subject)
		return &nullTest{c, !negated}, err
	}
	children := make([]predicate, len(e.children))
	for i, child := range e.children {
		var err error
		if children[i], err = b.bind(child, negated); err != nil {
			return nil, err
		}
	}
	return combine(children, (e.form == formAnd) != negated), nil
}

func combine(children []predicate, conjunction bool) predicate {
	switch {
	case len(children) == 1:
		return children[0]
	case conjunction:
		return all(children)
	}
	return either(children)
}

func (b binder) column(name operand) (columnRef, error) {
	i, err := b.schema.Find(name.text)
	if err != nil {
		return columnRef{}, err
	}
	return columnRef{i, b.schema.Arrow().Field(i).Type}, nil
}

func (b binder) incomparable(left, right operand, cause error) error {
	describe := func(o operand) string {
		if c, err := b.column(o); o.kind == columnName && err == nil {
			return fmt.Sprintf("%s column %s", b.schema.Fields[c.index].Type, o)
		}
		return fmt.Sprintf("%.64s", o)
	}
	return invalid("cannot compare %s with %s: %w", describe(left), describe(right), cause)
}

func (b binder) compare(left operand, accept outcomes, right operand, negated bool) (predicate, error) {
	if negated {
		accept ^= anyOutcome
	}
	if left.kind != columnName && right.kind == columnName {
		left, accept, right = right, accept.mirrored(), left
	}
	if left.kind != columnName {
		return b.compareLiterals(left, accept, right)
	}
	c, err := b.column(left)
	switch {
	case err != nil:
		return nil, err
	case right.kind == nullLiteral:
		return constant(false), nil
	case right.kind == columnName:
		return b.compareColumns(left, c, accept, right)
	}
	at, err := locate(right, c.dataType)
	if err != nil {
		return nil, b.incomparable(left, right, err)
	}
	switch accept = at.restate(accept); accept {
	case 0:
		return constant(false), nil
	case anyOutcome:
		return &nullTest{c, false}, nil
	}
	return &compare{c, accept, at.value}, nil
}

func (b binder) compareLiterals(left operand, accept outcomes, right operand) (predicate, error) {
	if left.kind == nullLiteral || right.kind == nullLiteral {
		return constant(false), nil
	}
	order, err := orderLiterals(left, right)
	if err != nil {
		return nil, b.incomparable(left, right, err)
	}
	return constant(accept.has(order)), nil
}

func (b binder) compareColumns(left operand, c columnRef, accept outcomes, right operand) (predicate, error) {
	other, err := b.column(right)
	if err != nil {
		return nil, err
	}
	order := orderBetween(c.dataType, other.dataType)
	if order == nil {
		return nil, b.incomparable(left, right, errMismatch)
	}
	return &columnPair{c, other, accept, order}, nil
}

// in binds an OR of equalities, and gathers those with literals into one set.
func (b binder) in(subject operand, candidates []operand, negated bool) (predicate, error) {
	var (
		children []predicate
		values   []value.Value
		c        columnRef
	)
	for _, candidate := range candidates {
		p, err := b.compare(subject, equal, candidate, negated)
		if err != nil {
			return nil, err
		}
		if exact, ok := p.(*compare); ok && subject.kind == columnName {
			c, values = exact.columnRef, append(values, exact.value)
		} else {
			children = append(children, p)
		}
	}
	if len(values) > 0 {
		children = append(children, newMember(c, values, negated))
	}
	return combine(children, negated), nil
}
