package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newCompact) }

type compactCommand struct {
	*app
	full, watch, dryRun bool
	partition           []string
}

func newCompact(a *app) *cobra.Command {
	c := &compactCommand{app: a}
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge a table's files so that reads are faster",
		Long: `Merge sorted runs. This never changes what a read returns, and is safe beside writers.
Writers compact and expire by themselves unless the table has write-only=true; run
--watch beside those.`,
		Example:           "  tsctl compact orders\n  tsctl compact orders --full --partition dt=2024-03-01\n  tsctl compact orders --watch",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(c.run),
	}
	cmd.Flags().BoolVar(&c.full, "full", false, "merge each bucket into one run, not only what the table's policy asks for")
	cmd.Flags().StringArrayVar(&c.partition, "partition", nil, "only the partitions with this `COLUMN=VALUE`; once per column")
	cmd.Flags().BoolVar(&c.watch, "watch", false, "compact and expire after each commit, until interrupted")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "list the buckets and what would be merged in each; change nothing")
	for _, name := range []string{"full", "partition", "dry-run"} {
		cmd.MarkFlagsMutuallyExclusive("watch", name)
	}
	return cmd
}

func (c *compactCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	if c.watch {
		return c.maintain(ctx, table)
	}
	partition, err := parsePartition(table.Schema(), c.partition)
	if err != nil {
		return err
	}
	options := admin.CompactOptions{Full: c.full, Where: allEqual(partition)}
	if c.dryRun {
		return c.preview(ctx, table, options)
	}
	stop := c.progress(work{label: "compacting", done: func() int64 { return admin.MetricsOf(table).BytesCompacted }})
	err = admin.Compact(ctx, table, options)
	stop()
	if err != nil {
		return err
	}
	if m := admin.MetricsOf(table); m.Compactions > 0 {
		c.note("compacted %s, writing %s", table.Name(), plural(m.BytesCompacted, "byte"))
	} else {
		c.note("%s has nothing to compact", table.Name())
	}
	return nil
}

func (c *compactCommand) preview(ctx context.Context, table *tablestore.Table, options admin.CompactOptions) error {
	merges, err := admin.PlanCompaction(ctx, table, options)
	if err != nil {
		return err
	}
	var bytes int64
	rows := make([][]any, len(merges))
	for i, m := range merges {
		rows[i], bytes = []any{m.Partition, m.Bucket, m.Runs, m.Files, m.Bytes}, bytes+m.Bytes
	}
	if err := c.printList("`partition` STRING, bucket INT, runs INT, files INT, bytes BIGINT", rows); err != nil {
		return err
	}
	logged := ""
	if unflushed := admin.MetricsOf(table).UnflushedRows; unflushed > 0 {
		logged = ", and first flush " + plural(unflushed, "logged row")
	}
	c.note("would merge %s in %s of %s%s; nothing was changed", plural(bytes, "byte"), plural(len(merges), "bucket"), table.Name(), logged)
	return nil
}

func (c *compactCommand) maintain(ctx context.Context, table *tablestore.Table) error {
	if c.terminal.stderr {
		c.note("watching %s; Ctrl-C stops", table.Name())
	}
	if err := admin.Maintain(ctx, table); !interrupted(ctx, err) {
		return err
	}
	m := admin.MetricsOf(table)
	c.note("ran %s on %s, writing %s", plural(m.Compactions, "compaction"), table.Name(), plural(m.BytesCompacted, "byte"))
	return nil
}
