package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupRows, newDelete) }

// A second --where that replaced the first would delete more than was meant.
var errTwoConditions = usagef("--where is given twice: join the conditions with AND or OR")

type deleteCommand struct {
	*app
	where  []string
	dryRun bool
}

func newDelete(a *app) *cobra.Command {
	c := &deleteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "delete TABLE --where CONDITION",
		Short: "Delete the rows that match a condition",
		Long: `Delete the rows that match when the command starts, all at once. Rows that a stream writes
meanwhile survive. The partitions that hold a match are rewritten; to delete known keys
without that, write them with "_op": "-D".`,
		Example:           "  tsctl delete orders --where \"total < 0\" --dry-run\n  tsctl delete orders --where \"total < 0\"",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(c.run),
	}
	cmd.Flags().StringArrayVar(&c.where, "where", nil, "the SQL `condition` that the rows to delete meet")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "count the rows, and delete nothing")
	cobra.CheckErr(cmd.MarkFlagRequired("where"))
	return a.orRemote(cmd, c.runRemote)
}

func (c *deleteCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	if len(c.where) > 1 {
		return errTwoConditions
	}
	if c.dryRun {
		rows, err := table.Count(ctx, tablestore.Where(c.where[0]))
		if err == nil {
			c.note("would delete %s from %s; nothing was changed", plural(rows, "row"), table.Name())
		}
		return err
	}
	stop := c.progress(work{label: "deleting", done: func() int64 { return admin.MetricsOf(table).BytesFlushed }})
	rows, err := table.Delete(ctx, c.where[0])
	stop()
	if err == nil {
		c.note("deleted %s from %s", plural(rows, "row"), table.Name())
	}
	return err
}
