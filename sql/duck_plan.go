//go:build cgo

package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// parseNode is an object in the parse tree that json_serialize_sql gives.
type parseNode map[string]any

func (n parseNode) text(key string) string { text, _ := n[key].(string); return text }
func (n parseNode) number(key string) int  { f, _ := n[key].(float64); return int(min(f, 1<<30)) }
func (n parseNode) list(key string) []any  { list, _ := n[key].([]any); return list }

func (n parseNode) child(key string) parseNode { child, _ := n[key].(map[string]any); return child }

func (n parseNode) children(key string) (children []parseNode) {
	for _, item := range n.list(key) {
		child, _ := item.(map[string]any)
		children = append(children, child)
	}
	return children
}

func (n parseNode) texts(key string) (texts []string) {
	for _, item := range n.list(key) {
		text, _ := item.(string)
		texts = append(texts, text)
	}
	return texts
}

// confinedFunctions are the table functions that touch nothing but their arguments.
var confinedFunctions = []string{"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}

// planFunction binds a statement that it gets as text, which no check has seen.
const planFunction = "json_serialize_plan"

// scanPlanner finds the tables in a parse tree, and puts a scan in the place of each.
type scanPlanner struct {
	connection *duckConnection
	query      *queryText // nil where no table may be read
	offsets    []int      // of the tokens as they were parsed
	resolve    resolver
	sources    map[string]source
	scans      []*tableScan
}

func (c *duckConnection) planScans(q *queryText, resolve resolver) ([]*tableScan, error) {
	tree, err := c.parse(q.String())
	if err != nil {
		return nil, err
	}
	p := scanPlanner{connection: c, query: q, offsets: q.tokens.offsets(), resolve: resolve, sources: map[string]source{}}
	if err := p.visit(tree, nil, nil); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(q.travels, func(t *travel) bool { return !t.claimed }) {
		return nil, errs.Newf(errs.Invalid, "time travel must follow the name of a stored table, once")
	}
	return p.scans, nil
}

// evaluate runs an expression that was cut out of a query, under the same checks.
func (c *duckConnection) evaluate(expression string) (arrow.RecordBatch, error) {
	tree, err := c.parse("SELECT " + expression)
	if err != nil {
		return nil, err
	}
	if err := (&scanPlanner{connection: c}).visit(tree, nil, nil); err != nil {
		return nil, err
	}
	return c.selectRow(expression)
}

func (c *duckConnection) parse(text string) (parseNode, error) {
	row, err := c.selectRow("json_serialize_sql(" + sqltext.Quote(text) + ")")
	if err != nil {
		return nil, err
	}
	defer row.Release()
	var parsed parseNode
	if err := json.Unmarshal([]byte(row.Column(0).ValueStr(0)), &parsed); err != nil {
		return nil, errs.Newf(errs.Invalid, "read the parse tree: %w", err)
	}
	if parsed["error"] == true && parsed.text("error_type") != "not implemented" {
		return nil, errs.Newf(errs.Invalid, "%s", parsed.text("error_message"))
	}
	statements := parsed.children("statements")
	if len(statements) != 1 {
		return nil, errs.Newf(errs.Invalid, "a query must be one SELECT, in which a PIVOT lists its values with IN")
	}
	return statements[0], nil
}

// visit walks a node. ctes are the names that hide tables there. If the node is
// part of a FROM, conditions are those that its rows must meet to matter.
func (p *scanPlanner) visit(n parseNode, ctes []string, conditions []rowCondition) error {
	for _, cte := range n.child("cte_map").children("map") {
		if err := p.visit(cte.child("value"), ctes, nil); err != nil {
			return err
		}
		ctes = append(slices.Clip(ctes), foldASCII(cte.text("key")))
	}
	var below map[string][]rowCondition
	kind := n.text("type")
	switch {
	case kind == "BASE_TABLE" && p.query == nil:
		return errs.Newf(errs.Invalid, "reading a table or file is not allowed here")
	case kind == "BASE_TABLE":
		return p.replaceTable(n, ctes, conditions)
	case kind == "SELECT_NODE" && n["sample"] == nil:
		below = map[string][]rowCondition{"from_table": conjunctsOf(n.child("where_clause"), n.child("from_table"))}
	case kind == "JOIN":
		below = conditionsBelowJoin(n, conditions)
	case kind == "TABLE_FUNCTION":
		name := strings.ToLower(n.child("function").text("function_name"))
		if name == scanFunction || p.connection.engine.options.Confined && !slices.Contains(confinedFunctions, name) {
			return errs.Newf(errs.Invalid, "the table function %s is not allowed here", name)
		}
	case kind == "FUNCTION" && p.connection.engine.options.Confined && strings.EqualFold(n.text("function_name"), planFunction):
		return errs.Newf(errs.Invalid, "the function %s is not allowed here", planFunction)
	case strings.HasSuffix(kind, "_QUERY_NODE"):
		return errs.Newf(errors.ErrUnsupported, "a query cannot hold %s", strings.TrimSuffix(kind, "_QUERY_NODE"))
	}
	for _, key := range slices.Sorted(maps.Keys(n)) {
		visible := ctes
		if kind == "RECURSIVE_CTE_NODE" && key == "right" {
			visible = append(slices.Clip(ctes), foldASCII(n.text("cte_name")))
		}
		if key == "cte_map" {
			continue
		}
		if err := p.visitValue(n[key], visible, below[key]); err != nil {
			return err
		}
	}
	return nil
}

func (p *scanPlanner) visitValue(v any, ctes []string, conditions []rowCondition) error {
	switch v := v.(type) {
	case map[string]any:
		return p.visit(v, ctes, conditions)
	case []any:
		for _, item := range v {
			if err := p.visitValue(item, ctes, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *scanPlanner) replaceTable(n parseNode, ctes []string, conditions []rowCondition) error {
	name := n.child("qualified_name").texts("path")
	if len(name) == 1 && slices.Contains(ctes, foldASCII(name[0])) {
		return nil
	}
	tokens, start := p.query.tokens, n.number("query_location")
	first, found := slices.BinarySearch(p.offsets, start)
	end, _ := slices.BinarySearch(p.offsets, start+n.number("query_location_length"))
	if tokens.are(first+1, ":") { // alias: table
		first += 2
	}
	last := first + 2*len(name) - 2
	if !found || len(name) == 0 || len(name) > 3 || last >= end {
		return errs.Newf(errs.Invalid, "cannot read %s here: write FROM [[catalog.]database.]table", strings.Join(name, "."))
	}
	if strings.HasPrefix(tokens.at(first), "'") { // a file, for DuckDB to read
		if p.connection.engine.options.Confined {
			return errs.Newf(errs.Invalid, "reading the file %s is not allowed here", tokens.at(first))
		}
		return nil
	}
	table, err := p.find(name, last, end)
	if err != nil {
		return err
	}
	scan := &tableScan{connection: p.connection, name: strings.Join(name, "."), source: table}
	call, alias := fmt.Sprintf(" %s(%d) ", scanFunction, len(p.scans)), n.text("alias")
	if alias == "" {
		alias = name[len(name)-1]
		call += "AS " + duckName(alias) + " "
	}
	if n["sample"] == nil && len(n.list("column_name_alias")) == 0 {
		scan.where = pushdown{p.connection, table.Schema(), alias}.conjunction(conditions)
	}
	clear(tokens[first : last+1])
	tokens[first].text = call
	p.scans = append(p.scans, scan)
	return nil
}

// find resolves a name at the point of the clause that follows one of the tokens from..to.
func (p *scanPlanner) find(name []string, from, to int) (table source, err error) {
	key := fmt.Sprintf("%q", name)
	var at *tablestore.Point
	if i := slices.IndexFunc(p.query.travels, func(t *travel) bool { return t.after >= from && t.after < to }); i >= 0 {
		clause := p.query.travels[i]
		clause.claimed, key = true, key+clause.expression
		if at, err = p.connection.pointOf(clause); err != nil {
			return nil, err
		}
	}
	if p.sources[key] == nil {
		p.sources[key], err = p.resolve(p.connection.ctx, name, at)
	}
	return p.sources[key], err
}
