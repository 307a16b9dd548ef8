package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newConsumers) }

func newConsumers(a *app) *cobra.Command {
	var doomed string
	cmd := &cobra.Command{
		Use:   "consumers TABLE",
		Short: "List or delete the saved consumers",
		Long: `List the consumers that "follow --consumer" has saved. Each keeps the history that it has
yet to read from expiring, so delete one that will not come back. Deleting also resets it:
the next follow under that name starts at --from.`,
		Example:           "  tsctl consumers orders\n  tsctl consumers orders --delete billing",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
	}
	cmd.RunE = a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
		if !cmd.Flags().Changed("delete") {
			return a.listConsumers(ctx, table)
		}
		if err := admin.DeleteConsumer(ctx, table, doomed); err != nil {
			return err
		}
		a.note("deleted consumer %s of %s", doomed, table.Name())
		return nil
	})
	cmd.Flags().StringVar(&doomed, "delete", "", "forget the consumer of this `name`")
	return cmd
}

func (a *app) listConsumers(ctx context.Context, table *tablestore.Table) error {
	consumers, err := admin.Consumers(ctx, table)
	if err != nil {
		return err
	}
	rows := make([][]any, len(consumers))
	for i, c := range consumers {
		rows[i] = []any{c.Name, c.Snapshot, c.SnapshotsBehind, millis(c.Saved)}
	}
	return a.printList("name STRING, snapshot BIGINT, snapshots_behind BIGINT, saved TIMESTAMP_LTZ(3)", rows)
}
