package sql

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/internal/value/sqltext"
	"github.com/tablestore/tablestore/schema"
)

// Names that no table and hardly a column can have.
const rewrittenTable, matchColumn = "$rewritten", "`$match`"

// everyRow is the condition of a statement without WHERE.
const everyRow = "TRUE"

// rewrite is an UPDATE or a DELETE. It overwrites the partitions in which its
// condition matches. Writing only the changed rows would bury what the log
// acknowledges meanwhile, and a merge engine would add them to the old ones.
type rewrite struct {
	table       []string
	alias       string
	assignments []assignment // nil in a DELETE
	where       fragment
}

type assignment struct {
	offset int
	column string
	value  fragment
}

func (p *parser) rewriteTarget() (r rewrite) {
	r.table = p.dotted()
	p.hint()
	r.alias = r.table[len(r.table)-1]
	if p.Accept("AS") || !p.atEnd() && !p.isAny("SET", "WHERE", "USING", "RETURNING") {
		r.alias = p.identifier()
	}
	return r
}

func (p *parser) condition() fragment {
	if p.isAny("FROM", "USING") {
		p.Fail(unsupported("%s is not supported here: use a subquery", p.keyword()))
	}
	where := fragment{text: everyRow}
	if p.Accept("WHERE") {
		ahead := *p.Scanner
		where = p.expression("RETURNING", "ORDER", "LIMIT")
		// The condition becomes a column of a query, where COLUMNS would make it several.
		for ; ahead.Token.Kind != sqltext.End; ahead.Take("", ahead.Token.Kind) {
			if call := ahead; call.Accept("COLUMNS") && call.Is("(") {
				p.failAt(ahead.Offset(), unsupported("COLUMNS is not supported in this condition: name each column"))
				break
			}
		}
	}
	p.refuse("RETURNING", "ORDER", "LIMIT")
	return where
}

func (c *call) update(ctx context.Context) (int64, error) {
	r := c.rewriteTarget()
	c.Expect("SET")
	c.series(func() {
		a := assignment{offset: c.Offset(), column: c.identifier()}
		c.Expect("=")
		a.value = c.expression("WHERE", "FROM", "RETURNING")
		r.assignments = append(r.assignments, a)
	})
	r.where = c.condition()
	if err := c.finish(); err != nil {
		return 0, err
	}
	return c.rewrite(ctx, r)
}

func (c *call) delete(ctx context.Context) (int64, error) {
	c.Expect("FROM")
	r := c.rewriteTarget()
	r.where = c.condition()
	if err := c.finish(); err != nil {
		return 0, err
	}
	table, err := c.table(ctx, r.table)
	if err != nil {
		return 0, err
	}
	if plain := c.plainCondition(ctx, r.where, table.Schema()); plain != nil {
		return table.Delete(ctx, plain.String())
	}
	return c.rewrite(ctx, r)
}

// plainCondition returns the filter by which the table can apply a condition
// itself, or nil. It selects the rows that a query with that condition gives.
func (c *call) plainCondition(ctx context.Context, where fragment, s *schema.Schema) *filter.Expr {
	parsed, err := filter.Parse(sqltext.Mask(where.text), where.args...)
	if err != nil {
		return nil
	}
	bound, err := parsed.Bind(s)
	switch {
	case err != nil:
		return nil
	case where.text == everyRow:
		return parsed
	case slices.ContainsFunc(bound.Columns(), func(i int) bool { return s.Arrow().Field(i).Type.ID() == arrow.BINARY }):
		return nil // a filter and DuckDB spell binary values differently
	}
	return c.session.engine.exactFilter(ctx, where, parsed, s)
}

func (c *call) rewrite(ctx context.Context, r rewrite) (int64, error) {
	views := c.newViews()
	txn, err := views.overwrite(ctx, r.table)
	if err != nil {
		return 0, err
	}
	defer txn.Abort()
	text, err := c.rewrittenRows(r, txn.Schema())
	if err != nil {
		return 0, err
	}
	views.rewritten = txn
	partitions, found, err := c.matchingPartitions(ctx, r, txn.Schema(), views)
	if err != nil {
		return 0, err
	}
	views.rewritten = narrowed{txn, tablestore.Where(partitions.text, partitions.args...)}
	rows, err := c.run(ctx, text, views) // even if nothing matches, to report a mistake in SET
	if err != nil {
		return 0, err
	}
	defer rows.Release()
	if !found {
		return 0, nil
	}
	if err := txn.Rewrite(ctx, partitions.text, partitions.args...); err != nil {
		return 0, err
	}
	return commitRows(ctx, txn, rows, r.reshape)
}

// narrowed is some partitions of a table.
type narrowed struct {
	source
	partitions tablestore.ScanOption
}

func (n narrowed) Scan(ctx context.Context, options ...tablestore.ScanOption) (*tablestore.Rows, error) {
	return n.source.Scan(ctx, append(slices.Clip(options), n.partitions)...)
}

func (r rewrite) from() string {
	return " FROM " + backquoted(rewrittenTable) + " AS " + backquoted(r.alias)
}

// matchingPartitions returns a condition that every partition with a matching row meets.
func (c *call) matchingPartitions(ctx context.Context, r rewrite, s *schema.Schema, views *views) (partitions fragment, found bool, err error) {
	var find composer
	if len(s.PartitionBy) == 0 {
		find.add("SELECT 1"+r.from()+" WHERE (", r.where, ") LIMIT 1")
	} else {
		find.add("SELECT DISTINCT "+backquoted(s.PartitionBy...)+r.from()+" WHERE (", r.where, ")")
	}
	rows, err := c.run(ctx, find.fragment(), views)
	if err != nil {
		return fragment{}, false, err
	}
	defer rows.Release()
	lists := make([]valueList, len(s.PartitionBy))
	for rows.Next() {
		found = found || rows.RecordBatch().NumRows() > 0
		for i := range lists {
			lists[i].add(rows.RecordBatch().Column(i))
		}
	}
	if !found {
		return fragment{text: "FALSE"}, false, rows.Err()
	}
	var out composer
	out.write("TRUE")
	for i := range lists {
		out.add(" AND "+backquoted(s.PartitionBy[i])+" IN (", lists[i].fragment(), ")")
	}
	return out.fragment(), true, rows.Err()
}

// valueList gathers the distinct values of a column, for IN.
type valueList struct {
	composer
	seen map[value.Value]bool
}

func (l *valueList) add(column arrow.Array) {
	if l.seen == nil {
		l.seen = map[value.Value]bool{}
	}
	for row := range column.Len() {
		v := value.At(column, row)
		if l.seen[v] {
			continue
		}
		if len(l.seen) > 0 {
			l.write(",")
		}
		v.Bytes = strings.Clone(v.Bytes)
		l.seen[v] = true
		switch t := column.DataType().(type) {
		case *arrow.Decimal128Type:
			l.write(string(value.AppendText(nil, t, v)))
		case *arrow.Time64Type:
			l.write(sqltext.Quote(column.ValueStr(row)))
		default:
			l.composer.add("", fragment{"?", []any{value.Go(t, v)}}, "")
		}
	}
}

// rewrittenRows returns a query for every row as it is to be, and then whether it matched.
func (p *parser) rewrittenRows(r rewrite, s *schema.Schema) (fragment, error) {
	assigned := map[int]fragment{}
	for _, a := range r.assignments {
		i, err := s.Find(a.column)
		if _, twice := assigned[i]; err == nil && twice {
			err = invalid("the column %s is set twice", a.column)
		} else if err == nil && slices.Contains(s.PrimaryKey, s.Fields[i].Name) {
			err = unsupported("UPDATE cannot set %s, which is in the primary key: INSERT the new row and DELETE the old", a.column)
		}
		if err != nil {
			return fragment{}, p.errorAt(a.offset, err)
		}
		assigned[i] = a.value
	}
	var out composer
	out.write("SELECT ")
	for i, f := range s.Fields {
		if v, ok := assigned[i]; ok {
			out.write("CASE WHEN ", matchColumn, " THEN ")
			out.assign(f, v)
			out.write(" ELSE ", backquoted(f.Name), " END AS ")
		}
		out.write(backquoted(f.Name), ", ")
	}
	out.add(matchColumn+" FROM (SELECT *, coalesce(CAST((", r.where, ") AS BOOLEAN), FALSE) AS "+matchColumn+r.from()+") AS "+backquoted(r.alias))
	return out.fragment(), nil
}

func (r rewrite) reshape(batch arrow.RecordBatch) (arrow.RecordBatch, int64, error) {
	last := int(batch.NumCols()) - 1
	matched := batch.Column(last).(*array.Boolean)
	others := make([]int32, 0, matched.Len())
	for row := range matched.Len() {
		if !matched.Value(row) {
			others = append(others, int32(row))
		}
	}
	rows := array.NewRecordBatch(arrow.NewSchema(batch.Schema().Fields()[:last], nil), batch.Columns()[:last], batch.NumRows())
	count := int64(matched.Len() - len(others))
	if r.assignments != nil || count == 0 {
		return rows, count, nil
	}
	defer rows.Release()
	return columns.Take(memory.DefaultAllocator, rows, others), count, nil
}
