package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
)

func init() { register(groupRows, newOverwrite) }

var (
	errEmptyOverwrite  = errors.New("the input has no rows, so nothing was replaced; if that is meant, add --allow-empty")
	errPartialTruncate = errors.New("the input truncates the whole table, which only an overwrite with --all may do")
)

type overwriteCommand struct {
	*app
	input                                  inputFlags
	partition                              []string
	all, allowEmpty, failIfChanged, dryRun bool
}

func newOverwrite(a *app) *cobra.Command {
	c := &overwriteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "overwrite TABLE INPUT...",
		Short: "Replace partitions, or the whole table, with files",
		Long: `Replace the partitions that the input holds, all at once. A table without partitions
is replaced whole. What is replaced is what was there when the command started:
rows that a stream writes meanwhile survive on top of the new ones.

` + inputHelp,
		Example: `  tsctl overwrite orders fixed.csv --dry-run
  tsctl overwrite orders fixed.csv --partition dt=2024-03-01
  tsctl overwrite orders 'export/*.parquet' --all`,
		Args:              needs("TABLE", "INPUT..."),
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.onTable(c.run),
	}
	c.input.add(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.partition, "partition", nil, "replace the partitions with this `COLUMN=VALUE`, and refuse rows outside them; once per column")
	flags.BoolVar(&c.all, "all", false, "replace every partition")
	flags.BoolVar(&c.allowEmpty, "allow-empty", false, "accept an input without rows, which empties what is replaced")
	flags.BoolVar(&c.failIfChanged, "fail-if-changed", false, "exit with status 4 if a stream writes to those partitions meanwhile")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check the input, and count the rows that it would add, change and remove in each partition")
	cmd.MarkFlagsMutuallyExclusive("partition", "all")
	return cmd
}

func (c *overwriteCommand) run(ctx context.Context, table *tablestore.Table, inputs []string) (err error) {
	partition, err := parsePartition(table.Schema(), c.partition)
	if err != nil {
		return err
	}
	in, err := c.openInput(ctx, inputs, c.input)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	if !c.all && len(table.Schema().PartitionBy) > 0 {
		in.onTruncate = func() error { return errPartialTruncate }
	}
	if c.dryRun {
		return c.preview(ctx, table, partition, in)
	}
	rows, err := c.replace(ctx, table, partition, in)
	if err != nil {
		return err
	}
	c.note("overwrote %s with %s%s", c.target(table, partition), plural(rows, "row"), in.remarks())
	return nil
}

func (c *overwriteCommand) replace(ctx context.Context, table *tablestore.Table, partition []pair, in *input) (rows int64, err error) {
	target, err := cdc.OpenTarget(ctx, table, in.targetOptions())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, target.Close(ctx)) }()
	if err := target.Overwrite(ctx, c.options(partition)...); err != nil {
		return 0, err
	}
	defer c.progress(in.work("overwriting"))()
	if rows, err = in.fill(ctx, target); err != nil {
		return 0, err
	}
	if rows == 0 && !c.allowEmpty {
		return 0, errEmptyOverwrite
	}
	return rows, target.Commit(ctx, "")
}

func (c *overwriteCommand) options(partition []pair) []tablestore.OverwriteOption {
	var options []tablestore.OverwriteOption
	for _, p := range partition {
		options = append(options, tablestore.Partition(p.name, p.value))
	}
	if c.all {
		options = append(options, tablestore.AllPartitions())
	}
	if c.failIfChanged {
		options = append(options, tablestore.FailIfChanged())
	}
	return options
}

// target names what is replaced, for a summary.
func (c *overwriteCommand) target(table *tablestore.Table, partition []pair) string {
	switch {
	case len(partition) > 0:
		return spellPartition(partition) + " of " + table.Name()
	case c.all || len(table.Schema().PartitionBy) == 0:
		return "all of " + table.Name()
	}
	return "the input's partitions of " + table.Name()
}
