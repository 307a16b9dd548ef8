package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newExpire) }

type expireCommand struct {
	*app
	options   admin.ExpireOptions
	olderThan string
}

func newExpire(a *app) *cobra.Command {
	c := &expireCommand{app: a}
	cmd := &cobra.Command{
		Use:   "expire TABLE",
		Short: "Delete old snapshots, with their files and log",
		Long: `Delete the snapshots that are both beyond --keep and older than --older-than, with the
files and log that only they reach. A limit that is left out comes from the table's options,
by which writers also expire on their own. What a tag or a consumer needs stays.`,
		Example: `  tsctl expire orders --keep 5 --older-than 1h --dry-run
  tsctl expire orders --keep 1 --older-than 0s
  tsctl expire orders --orphans`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		PreRunE:           c.parse,
		RunE:              a.onTable(c.run),
	}
	flags := cmd.Flags()
	flags.IntVar(&c.options.Keep, "keep", 0, "keep this `number` of the newest snapshots (default: the option snapshot.num-retained.min)")
	flags.StringVar(&c.olderThan, "older-than", "", "keep what was current since this `time` or duration ago (default: the option snapshot.time-retained)")
	flags.BoolVar(&c.options.Orphans, "orphans", false, "also delete files, a day old or more, that nothing refers to")
	flags.BoolVar(&c.options.DryRun, "dry-run", false, "list the files, and delete nothing")
	return cmd
}

func (c *expireCommand) parse(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("keep") && c.options.Keep < 1 {
		return usagef("--keep must be at least 1: the newest snapshot is the table")
	}
	if !cmd.Flags().Changed("older-than") {
		return nil
	}
	now := time.Now()
	since, err := parseTime(c.olderThan, now)
	age := max(now.Sub(since), 0)
	c.options.OlderThan = &age
	return err
}

func (c *expireCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	removed, err := admin.Expire(ctx, table, c.options)
	if err != nil {
		return err
	}
	if len(removed.Files) == 0 {
		c.note("%s has nothing to expire: a snapshot goes only if it is beyond --keep, older than --older-than and needed by no consumer", table.Name())
		return nil
	}
	snapshots, files, size := plural(removed.Snapshots, "snapshot"), plural(len(removed.Files), "file"), plural(removed.Bytes, "byte")
	if !c.options.DryRun {
		c.note("expired %s of %s, deleting %s of %s", snapshots, table.Name(), files, size)
		return nil
	}
	rows := make([][]any, len(removed.Files))
	for i, file := range removed.Files {
		rows[i] = []any{file}
	}
	if err := c.printList("file STRING", rows); err != nil {
		return err
	}
	c.note("would expire %s of %s, deleting %s of %s; nothing was changed", snapshots, table.Name(), files, size)
	return nil
}
