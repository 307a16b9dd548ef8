package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newConsumers) }

type consumersCommand struct {
	*app
	doomed, reset, from string
}

func newConsumers(a *app) *cobra.Command {
	c := &consumersCommand{app: a}
	cmd := &cobra.Command{
		Use:   "consumers TABLE",
		Short: "List, reset or delete the saved consumers",
		Long: `List the consumers that "follow --consumer" has saved. Each keeps the history that it has
yet to read from expiring, so delete one that will not come back. Stop a consumer's
follower before you reset or delete it.`,
		Example:           "  tsctl consumers orders\n  tsctl consumers orders --reset billing --from time:2h\n  tsctl consumers orders --delete billing",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
	}
	cmd.RunE = a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
		switch given := cmd.Flags().Changed; {
		case given("reset"):
			return c.move(ctx, table)
		case given("delete"):
			return c.delete(ctx, table)
		}
		return c.list(ctx, table)
	})
	cmd.Flags().StringVar(&c.doomed, "delete", "", "forget the consumer of this `name`")
	cmd.Flags().StringVar(&c.reset, "reset", "", "move the consumer of this `name` to --from")
	cmd.Flags().StringVar(&c.from, "from", "", "with --reset: the new `start`, as for follow")
	cmd.MarkFlagsRequiredTogether("reset", "from")
	cmd.MarkFlagsMutuallyExclusive("reset", "delete")
	completeFlag(cmd, "from", starts...)
	return cmd
}

func (c *consumersCommand) delete(ctx context.Context, table *tablestore.Table) error {
	err := admin.DeleteConsumer(ctx, table, c.doomed)
	if err == nil {
		c.note("deleted consumer %s of %s", c.doomed, table.Name())
	}
	return err
}

// move lets a stream save the consumer, which it does before it delivers anything.
func (c *consumersCommand) move(ctx context.Context, table *tablestore.Table) error {
	options, err := parseStart(c.from)
	if err != nil {
		return err
	}
	begin := func(more ...tablestore.StreamOption) (err error) {
		table.Stream(ctx, slices.Concat(options, more)...)(func(_ tablestore.Changes, failure error) bool {
			err = failure
			return false
		})
		return err
	}
	// A start that has expired must leave the consumer as it is.
	if err := begin(tablestore.EveryPosition()); err != nil {
		return err
	}
	if err := admin.DeleteConsumer(ctx, table, c.reset); err != nil {
		return err
	}
	if err := begin(tablestore.EveryPosition(), tablestore.Consumer(c.reset)); err != nil {
		return fmt.Errorf("consumer %s is deleted, and could not be saved again: %w", c.reset, err)
	}
	c.note("reset consumer %s of %s to %s", c.reset, table.Name(), c.from)
	return nil
}

func (c *consumersCommand) list(ctx context.Context, table *tablestore.Table) error {
	consumers, err := admin.Consumers(ctx, table)
	if err != nil {
		return err
	}
	rows := make([][]any, len(consumers))
	for i, saved := range consumers {
		rows[i] = []any{saved.Name, saved.Snapshot, saved.SnapshotsBehind, int64(saved.LagSeconds), millis(saved.Saved)}
	}
	return c.printList("name STRING, snapshot BIGINT, snapshots_behind BIGINT, lag_seconds BIGINT, saved TIMESTAMP_LTZ(3)", rows)
}
