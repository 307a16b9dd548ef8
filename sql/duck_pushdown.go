//go:build cgo

package sql

import (
	"context"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/value/sqltext"
	"github.com/tablestore/tablestore/schema"
)

// maxPushedValues bounds an IN list that is pushed; DuckDB hashes a longer one.
const maxPushedValues = 1024

// rowCondition is one conjunct of a WHERE or an ON.
type rowCondition struct {
	parseNode
	// qualifiedOnly is set above USING, where a bare name may be the other side's column.
	qualifiedOnly bool
}

func conjunctsOf(condition, from parseNode) (conjuncts []rowCondition) {
	if condition == nil {
		return nil
	}
	if condition.text("type") != "CONJUNCTION_AND" {
		return []rowCondition{{condition, mergesColumns(from)}}
	}
	for _, child := range condition.children("children") {
		conjuncts = append(conjuncts, conjunctsOf(child, from)...)
	}
	return conjuncts
}

func mergesColumns(from parseNode) bool {
	return from.text("type") == "JOIN" && (len(from.list("using_columns")) > 0 || from.text("ref_type") == "NATURAL" ||
		mergesColumns(from.child("left")) || mergesColumns(from.child("right")))
}

// conditionsBelowJoin gives conditions from above to the sides that are never
// filled with nulls, and those of ON to the sides whose unmatched rows are dropped.
func conditionsBelowJoin(join parseNode, above []rowCondition) map[string][]rowCondition {
	if !slices.Contains([]string{"REGULAR", "CROSS", "NATURAL"}, join.text("ref_type")) || join["sample"] != nil || join.text("alias") != "" {
		return nil
	}
	on := conjunctsOf(join.child("condition"), join)
	switch join.text("join_type") {
	case "INNER":
		both := slices.Concat(above, on)
		return map[string][]rowCondition{"left": both, "right": both}
	case "LEFT", "SEMI", "ANTI":
		return map[string][]rowCondition{"left": above, "right": on}
	case "RIGHT":
		return map[string][]rowCondition{"left": on, "right": above}
	}
	return nil
}

// pushdown translates conditions on one table into filters of the same meaning.
// Whatever has none gives nil, and is left to DuckDB, which checks all of them anyway.
type pushdown struct {
	connection *duckConnection
	schema     *schema.Schema
	alias      string
}

// exactFilter returns the filter that means what a condition does to DuckDB, or
// nil. The same text read as a filter may not: DuckDB casts and rounds constants.
func (e *engine) exactFilter(ctx context.Context, where fragment, _ *filter.Expr, s *schema.Schema) *filter.Expr {
	c, err := e.connect(ctx, where.args)
	if err != nil { // here and below, the query that is run instead reports it
		return nil
	}
	defer c.close()
	text, err := readQueryText("SELECT 1 WHERE "+where.text, len(where.args))
	if err != nil {
		return nil
	}
	tree, err := c.parse(text.String())
	if err != nil {
		return nil
	}
	return pushdown{connection: c, schema: s}.translate(rowCondition{parseNode: tree.child("node").child("where_clause")})
}

func (p pushdown) conjunction(conditions []rowCondition) *filter.Expr {
	var parts []string
	for _, condition := range conditions {
		if e := p.translate(condition); e != nil {
			parts = append(parts, "("+e.String()+")")
		}
	}
	return p.filter(strings.Join(parts, " AND "))
}

func (p pushdown) filter(text string, args ...any) *filter.Expr {
	e, err := filter.Parse(text, args...)
	if err == nil {
		_, err = e.Bind(p.schema)
	}
	if err != nil {
		return nil
	}
	return e
}

var (
	pushedComparisons = map[string]string{
		"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_GREATERTHAN": ">",
		"COMPARE_LESSTHANOREQUALTO": "<=", "COMPARE_GREATERTHANOREQUALTO": ">=",
	}
	pushedTests = map[string]string{"OPERATOR_IS_NULL": "IS NULL", "OPERATOR_IS_NOT_NULL": "IS NOT NULL"}
	pushedLikes = map[string]string{"~~": "LIKE ?", "!~~": "NOT LIKE ?"}
)

func (p pushdown) translate(c rowCondition) *filter.Expr {
	kind, children := c.text("type"), c.children("children")
	switch {
	case kind == "CONJUNCTION_AND" || kind == "CONJUNCTION_OR" || kind == "OPERATOR_NOT":
		parts := make([]string, len(children))
		for i, child := range children {
			e := p.translate(rowCondition{child, c.qualifiedOnly})
			if e == nil {
				return nil
			}
			parts[i] = "(" + e.String() + ")"
		}
		if kind == "OPERATOR_NOT" {
			return p.filter("NOT " + parts[0])
		}
		return p.filter(strings.Join(parts, " "+strings.TrimPrefix(kind, "CONJUNCTION_")+" "))
	case pushedComparisons[kind] != "" && c.child("left").text("type") == "COLUMN_REF":
		return p.test(c, "", pushedComparisons[kind]+" ?", c.child("left"), c.child("right"))
	case pushedComparisons[kind] != "":
		return p.test(c, "? "+pushedComparisons[kind], "", c.child("right"), c.child("left"))
	case kind == "COMPARE_BETWEEN":
		return p.test(c, "", "BETWEEN ? AND ?", c.child("input"), c.child("lower"), c.child("upper"))
	case kind == "COMPARE_IN" && len(children) > 1 && len(children) <= 1+maxPushedValues:
		return p.test(c, "", "IN (?"+strings.Repeat(", ?", len(children)-2)+")", children[0], children[1:]...)
	case pushedTests[kind] != "":
		return p.test(c, "", pushedTests[kind], children[0])
	case kind == "FUNCTION" && pushedLikes[c.text("function_name")] != "" && len(c.list("arguments")) == 2:
		arguments := c.children("arguments")
		return p.test(c, "", pushedLikes[c.text("function_name")], arguments[0].child("expression"), arguments[1].child("expression"))
	case kind == "COLUMN_REF":
		return p.test(c, "", "", c.parseNode)
	}
	return nil
}

// test translates a column between two pieces of text, whose marks take the constants.
func (p pushdown) test(c rowCondition, before, after string, column parseNode, constants ...parseNode) *filter.Expr {
	name := column.texts("column_names")
	if len(name) == 2 && foldASCII(name[0]) == foldASCII(p.alias) {
		name = name[1:]
	} else if c.qualifiedOnly {
		return nil
	}
	if len(name) != 1 || column.text("type") != "COLUMN_REF" {
		return nil
	}
	i := slices.IndexFunc(p.schema.Fields, func(f schema.Field) bool { return foldASCII(f.Name) == foldASCII(name[0]) })
	if i < 0 {
		return nil
	}
	args, ok := p.connection.comparableConstants(p.schema.Arrow().Field(i).Type, constants)
	if !ok {
		return nil
	}
	return p.filter(before+" "+sqltext.QuoteName(p.schema.Fields[i].Name)+" "+after, args...)
}

// foldASCII gives one spelling to the names that are the same to DuckDB.
func foldASCII(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
