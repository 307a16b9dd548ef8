package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newHandover) }

func newHandover(a *app) *cobra.Command {
	var options admin.HandoverOptions
	cmd := &cobra.Command{
		Use:   "handover TABLE",
		Short: "Flush a table, so that another engine may write to it",
		Long: `Make sure that no streaming writer has the table, flush, and check that the newest snapshot
holds every acknowledged row. Flink or Spark may then write, overwrite, compact and expire.
It locks nothing: write again only once that engine has finished. Reading needs no handover.`,
		Example:           "  tsctl handover orders && spark-sql -f backfill.sql",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
			stop := a.progress(work{label: "flushing", done: func() int64 { return admin.MetricsOf(table).BytesFlushed }})
			snapshot, err := admin.Handover(ctx, table, options)
			stop()
			if errors.Is(err, tablestore.ErrConflict) && !options.Takeover {
				return fmt.Errorf("%w; stop that writer, or on an object store add --takeover", err)
			} else if err != nil {
				return err
			}
			if snapshot == 0 {
				a.note("%s is empty, and has no writer", table.Name())
			} else {
				a.note("snapshot %d of %s holds every acknowledged row, and the table has no writer", snapshot, table.Name())
			}
			a.note("another engine may now write, overwrite, compact and expire; until it has finished, use tsctl only to read")
			if after := table.Schema().Options["consumer.expiration-time"]; after != "" {
				a.note("tsctl: warning: with consumer.expiration-time=%s, that engine may expire the snapshot that records our log offset, "+
					"and the table then needs 'tsctl recover'", after)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&options.Takeover, "takeover", false, "displace a streaming writer that has not closed")
	return cmd
}
