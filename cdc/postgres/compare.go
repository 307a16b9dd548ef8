package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/scratch"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// Difference is a key under which a mirrored table and its source disagree.
type Difference struct {
	Table string
	// Key is spelled as in "region=eu id=7".
	Key string
	// Kind is "missing" from our table, "extra" in it, "changed", or "unfit" for a
	// source row that our columns cannot hold. An older row of that key is "extra".
	Kind string
}

// Comparison sums up how a mirrored table agrees with its source.
type Comparison struct {
	Table            string
	SourceRows, Rows int64
	Differences      int64
	// InFlight counts the keys that were passed over, since the mirror changed them meanwhile.
	InFlight int64
	// LagBytes is the server's log that the slot had yet to pass. If it is not 0,
	// a difference may be a change that is still to come.
	LagBytes int64
}

// CompareMirror compares every mirrored value with its source, and reports each
// difference, one call at a time. The mirror and the source's writers may be
// running. It changes neither side, and needs room for a compressed copy of one
// table in the temporary directory.
func CompareMirror(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions, report func(Difference) error) (tables []Comparison, err error) {
	err = inspectMirror(ctx, warehouse, url, o, func(s *mirrorSession) error {
		for _, t := range s.tables {
			c := &comparer{session: s, table: t, report: report, Comparison: Comparison{Table: t.name}}
			if err := c.run(ctx); err != nil {
				return fmt.Errorf("compare %s: %w", t.name, err)
			}
			tables = append(tables, c.Comparison)
		}
		return nil
	})
	return tables, err
}

// comparer reads the source between two views of our table. A key that is the
// same in both must be so in the source too.
type comparer struct {
	Comparison
	session       *mirrorSession
	table         *mirroredTable
	report        func(Difference) error
	before, after *tablestore.View
}

var errColumnsDiffer = errors.New("its columns have changed; let the mirror catch up, and compare again")

func (c *comparer) run(ctx context.Context) (err error) {
	switch {
	case c.table.source == nil:
		return fmt.Errorf("%w: %s has no such table", tablestore.ErrNotFound, c.table.server)
	case c.table.state.LSN == 0:
		return fmt.Errorf("%w: no mirror has copied it", tablestore.ErrNotFound)
	}
	if c.before, err = c.table.table.View(ctx, tablestore.Point{}); err != nil {
		return err
	}
	source, err := scratch.Like(ctx, c.before)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := c.copySource(ctx, source.Table); err != nil {
		return err
	}
	if c.LagBytes, err = c.session.awaitSlot(ctx); err != nil {
		return err
	}
	if c.after, err = c.table.table.View(ctx, tablestore.Point{}); err != nil {
		return err
	}
	if c.after.Schema().ID != c.before.Schema().ID {
		return errColumnsDiffer
	}
	if err := source.Additions(ctx, c.suspect(ctx, "missing", -1), c.suspect(ctx, "changed", 0)); err != nil {
		return err
	}
	return source.Removals(ctx, c.suspect(ctx, "extra", 1))
}

// feeding returns the source's column for each of ours.
func (t *mirroredTable) feeding(s *schema.Schema) ([]int16, error) {
	if !slices.EqualFunc(t.source.sent(), t.state.Columns, func(c sourceColumn, known mirroredColumn) bool {
		return c.Number == known.Number && c.Type == known.sourceType
	}) {
		return nil, errColumnsDiffer
	}
	var numbers []int16
	for _, f := range s.Fields {
		i := slices.IndexFunc(t.state.Columns, func(known mirroredColumn) bool { return known.Field == f.ID })
		if i < 0 {
			return nil, errColumnsDiffer
		}
		numbers = append(numbers, t.state.Columns[i].Number)
	}
	return numbers, nil
}

func (c *comparer) copySource(ctx context.Context, to *tablestore.Table) (err error) {
	t := c.table
	numbers, err := t.feeding(c.before.Schema())
	if err != nil {
		return err
	}
	conn, err := t.server.connectForCopy(ctx)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	// The copy is the mirror's own, with another destination.
	if t.target, err = cdc.OpenTarget(ctx, to, cdc.TargetOptions{ExactKeys: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.close(ctx)) }()
	t.options.Reject = c.unfit
	rows := &tableCopy{mirroredTable: t}
	if t.options.Progress != nil {
		defer t.options.Progress(t.name, t.source.Rows, rows.copied.Load)()
	}
	if err := rows.run(ctx, conn, numbers); err != nil {
		return err
	}
	c.SourceRows, c.Rows = rows.copied.Load()+t.state.Rejected, rows.copied.Load()
	return t.target.Commit(ctx, "")
}

func (c *comparer) unfit(bad *format.Error) error {
	var row map[string]string
	if err := json.Unmarshal([]byte(bad.Record), &row); err != nil {
		return err
	}
	return c.differs("unfit", func(column string) string { return row[column] })
}

func (c *comparer) differs(kind string, text func(column string) string) error {
	var key []string
	for _, column := range c.before.Schema().PrimaryKey {
		key = append(key, column+"="+text(column))
	}
	c.Differences++
	return c.report(Difference{c.Table, strings.Join(key, " "), kind})
}

// suspect reports keys as differences of a kind, unless they are in flight.
// Each means that we have surplus more rows than the source.
func (c *comparer) suspect(ctx context.Context, kind string, surplus int64) scratch.Visit {
	return func(keys arrow.RecordBatch) error {
		c.Rows += surplus * keys.NumRows()
		was, _, err := c.before.Lookup(ctx, keys)
		if err != nil {
			return err
		}
		defer was.Release()
		is, _, err := c.after.Lookup(ctx, keys)
		if err != nil {
			return err
		}
		defer is.Release()
		all := columns.First(int(was.NumCols()))
		for row := range int(keys.NumRows()) {
			if !columns.Equal(was, row, is, row, all) {
				c.InFlight++
				continue
			}
			if err := c.differs(kind, func(column string) string {
				values := keys.Column(keys.Schema().FieldIndices(column)[0])
				return string(value.AppendText(nil, values.DataType(), value.At(values, row)))
			}); err != nil {
				return err
			}
		}
		return nil
	}
}
