package main

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

func init() { register(groupRows, newScan) }

type scanCommand struct {
	*app
	read                   readFlags
	print                  outputFlags
	from                   pointFlags
	limit                  uint64
	sorted, count, explain bool
}

func newScan(a *app) *cobra.Command {
	c := &scanCommand{app: a}
	cmd := &cobra.Command{
		Use:   "scan TABLE",
		Short: "Print a table's rows",
		Long:  "Print the table as it is now, with every acknowledged write, or as it was, with the schema\nof that time. Whatever scan prints as CSV, JSON lines, Parquet or Arrow, write reads back\nunchanged.",
		Example: `  tsctl scan orders --where "total > 100 AND status IN ('new', 'paid')" --columns id,total
  tsctl scan orders --sorted --output parquet > orders.parquet
  tsctl scan orders --where "note IS NULL" --count
  tsctl scan orders --as-of 2h
  tsctl scan orders --where "total > 100" --explain > /dev/null`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		PreRun: func(cmd *cobra.Command, _ []string) {
			if !cmd.Flags().Changed("limit") || c.limit > math.MaxInt64 {
				c.limit = math.MaxInt64
			}
		},
		RunE: a.onTable(c.run),
	}
	c.read.add(cmd)
	c.print.add(cmd)
	c.from.add(cmd, "read")
	cmd.Flags().BoolVar(&c.explain, "explain", false, "then tell on standard error what was read, and what the indexes skipped")
	cmd.Flags().BoolVar(&c.sorted, "sorted", false, "order the rows by primary key")
	cmd.Flags().Uint64Var(&c.limit, "limit", 0, "stop after this `number` of rows")
	cmd.Flags().BoolVar(&c.count, "count", false, "print only the number of rows")
	return a.orRemote(cmd, c.runRemote, "explain")
}

func (c *scanCommand) options() []tablestore.ScanOption {
	var options []tablestore.ScanOption
	for _, option := range c.read.options() {
		options = append(options, option)
	}
	switch {
	case c.count && c.read.columns == nil:
		options = append(options, tablestore.Columns())
	case c.sorted:
		options = append(options, tablestore.Sorted())
	}
	return options
}

func (c *scanCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	from, err := c.from.point()
	if err != nil {
		return err
	}
	rows, err := table.Scan(ctx, append(c.options(), from.at, tablestore.ReuseMemory())...)
	if err != nil {
		return err
	}
	defer rows.Release()
	c.print.of(table)
	if c.count {
		err = c.printCount(rows)
	} else {
		err = c.printRows(rows)
	}
	if err == nil && c.explain {
		c.explainScan(bridge.ScanCounts(rows))
	}
	return err
}

func (c *scanCommand) printCount(rows *tablestore.Rows) error {
	count, err := c.each(rows, func(arrow.RecordBatch) error { return nil })
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(c.stdout, count)
	return err
}

// printRows leaves the output of a failed scan unfinished, so that half a
// Parquet file cannot pass for the table.
func (c *scanCommand) printRows(rows array.RecordReader) error {
	out, err := c.printer(rows.Schema(), c.print)
	if err != nil {
		return err
	}
	if _, err := c.each(rows, out.Write); err != nil {
		return err
	}
	return out.Close()
}

// each visits the batches up to --limit and returns the number of their rows.
func (c *scanCommand) each(rows array.RecordReader, visit func(arrow.RecordBatch) error) (int64, error) {
	var seen atomic.Int64
	if c.count || !c.terminal.stdout { // on a terminal, the rows show the progress
		defer c.progress(work{label: "scanning", done: seen.Load, rows: true})()
	}
	for limit := int64(c.limit); seen.Load() < limit && rows.Next(); {
		batch := rows.RecordBatch()
		batch = batch.NewSlice(0, min(batch.NumRows(), limit-seen.Load()))
		seen.Add(batch.NumRows())
		err := visit(batch)
		batch.Release()
		if err != nil {
			return 0, err
		}
	}
	return seen.Load(), rows.Err()
}
