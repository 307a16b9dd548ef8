package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newFlush) }

func newFlush(a *app) *cobra.Command {
	return a.orRemote(&cobra.Command{
		Use:               "flush TABLE",
		Short:             "Make logged rows visible to other engines now",
		Long:              "Move every acknowledged row from the log into a snapshot, where Flink, Spark and other\nengines see it. A running writer does this by itself every few seconds.",
		Example:           "  tsctl flush orders",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
			rows := admin.MetricsOf(table).UnflushedRows
			stop := a.progress(work{label: "flushing", done: func() int64 { return admin.MetricsOf(table).BytesFlushed }})
			err := table.Flush(ctx)
			stop()
			if err != nil {
				return err
			}
			a.note("flushed %s of %s", plural(rows, "logged row"), table.Name())
			return nil
		}),
	}, a.flushRemote)
}
