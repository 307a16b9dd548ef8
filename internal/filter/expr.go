package filter

import (
	"encoding/hex"
	"strings"

	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// Expr is a parsed condition that is not yet tied to a table.
type Expr struct {
	form     form
	children []*Expr   // of AND, OR and NOT
	operands []operand // the subject first
	accept   outcomes  // of a comparison
}

type form uint8

const (
	formAnd form = iota
	formOr
	formNot
	formCompare // subject, other
	formIn      // subject, candidates
	formIsNull  // subject
	formLike    // subject, pattern, and maybe an escape
)

// outcomes is the set of orderings for which a comparison is true.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	anyOutcome = less | equal | greater
)

var operators = [...]string{less: "<", equal: "=", greater: ">", less | equal: "<=", greater | equal: ">=", less | greater: "<>"}

// has reports whether the result of a three-way comparison is in the set.
func (o outcomes) has(order int) bool { return o>>uint(order+1)&1 != 0 }

// mirrored returns the set for the same comparison with its sides swapped.
func (o outcomes) mirrored() outcomes { return o&equal | o&less<<2 | o&greater>>2 }

// An operand is a column or a literal.
type operand struct {
	kind operandKind
	text string // a column's name, or a literal without its quotes
}

type operandKind uint8

const (
	nullLiteral operandKind = iota
	columnName
	boolLiteral
	numberLiteral
	stringLiteral
	bytesLiteral
	dateLiteral
	timeLiteral
	timestampLiteral
)

var literalKeywords = map[operandKind]string{dateLiteral: "DATE", timeLiteral: "TIME", timestampLiteral: "TIMESTAMP"}

func (o operand) String() string {
	switch o.kind {
	case nullLiteral:
		return "NULL"
	case columnName:
		return sqltext.QuoteName(o.text)
	case boolLiteral, numberLiteral:
		return o.text
	case stringLiteral:
		return sqltext.Quote(o.text)
	case bytesLiteral:
		return "X'" + hex.EncodeToString([]byte(o.text)) + "'"
	default:
		return literalKeywords[o.kind] + " " + sqltext.Quote(o.text)
	}
}

// String returns the condition as SQL that Parse reads back, with arguments
// written in as literals.
func (e *Expr) String() string {
	switch e.form {
	case formAnd:
		return e.joinChildren(" AND ")
	case formOr:
		return e.joinChildren(" OR ")
	case formNot:
		return "NOT " + e.joinChildren("")
	}
	texts := make([]string, len(e.operands))
	for i, o := range e.operands {
		texts[i] = o.String()
	}
	switch e.form {
	case formIn:
		return texts[0] + " IN (" + strings.Join(texts[1:], ", ") + ")"
	case formIsNull:
		return texts[0] + " IS NULL"
	case formLike:
		return texts[0] + " LIKE " + strings.Join(texts[1:], " ESCAPE ")
	default:
		return texts[0] + " " + operators[e.accept] + " " + texts[1]
	}
}

func (e *Expr) joinChildren(separator string) string {
	texts := make([]string, len(e.children))
	for i, child := range e.children {
		texts[i] = child.String()
		if child.form != e.form && (child.form == formOr || child.form == formAnd && e.form == formNot) {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	return strings.Join(texts, separator)
}
