package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newRollback) }

type rollbackCommand struct {
	*app
	to        pointFlags
	partition []string
	dryRun    bool
}

func newRollback(a *app) *cobra.Command {
	c := &rollbackCommand{app: a}
	cmd := &cobra.Command{
		Use:   "rollback TABLE (--snapshot N | --tag NAME | --as-of TIME)",
		Short: "Restore the rows of an earlier point",
		Long: `Restore earlier rows as a new commit: history stays, so a rollback can be undone, and
followers get the difference. The schema and the positions of sources stay as they are.
Rows that a stream writes meanwhile survive.`,
		Example: `  tsctl rollback orders --snapshot 41 --dry-run
  tsctl rollback orders --as-of 2h --partition dt=2024-03-01`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(c.run),
	}
	c.to.add(cmd, "restore")
	cmd.MarkFlagsOneRequired("snapshot", "tag", "as-of")
	cmd.Flags().StringArrayVar(&c.partition, "partition", nil, "only the partitions with this `COLUMN=VALUE`; once per column")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "count the rows that it would add, change and remove")
	return cmd
}

func (c *rollbackCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	to, err := c.to.point()
	if err != nil {
		return err
	}
	partition, err := parsePartition(table.Schema(), c.partition)
	if err != nil {
		return err
	}
	target := table.Name()
	if len(partition) > 0 {
		target = spellPartition(partition) + " of " + target
	}
	if c.dryRun {
		counts, err := c.preview(ctx, table, to.at, partition)
		if err == nil {
			c.note("would roll %s back to %s: %s; nothing was changed", target, to.name, counts)
		}
		return err
	}
	var options []tablestore.OverwriteOption
	for _, p := range partition {
		options = append(options, tablestore.Partition(p.name, p.value))
	}
	stop := c.progress(work{label: "rolling back", done: func() int64 { return admin.MetricsOf(table).BytesFlushed }})
	err = table.Rollback(ctx, to.at, options...)
	stop()
	if err == nil {
		c.note("rolled %s back to %s", target, to.name)
	}
	return err
}

func (c *rollbackCommand) preview(ctx context.Context, table *tablestore.Table, to tablestore.Point, partition []pair) (counts changeCounts, err error) {
	var options []tablestore.ReadOption
	if len(partition) > 0 {
		options = append(options, tablestore.Where(allEqual(partition)))
	}
	for changes, err := range table.Diff(ctx, present.at, to, options...) {
		if err != nil {
			return counts, err
		}
		counts.add(changes.Batch)
	}
	return counts, nil
}
