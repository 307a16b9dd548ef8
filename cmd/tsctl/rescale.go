package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newRescale) }

func newRescale(a *app) *cobra.Command {
	var buckets bucketCount
	cmd := &cobra.Command{
		Use:   "rescale TABLE --buckets N",
		Short: "Change the number of buckets",
		Long: `Rewrite the table with another number of buckets in each partition, while its writer and
followers go on. If it is cut short the table is sound; run it again to finish.`,
		Example:           "  tsctl rescale orders --buckets 8",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
			stop := a.progress(work{label: "rescaling", done: func() int64 { return admin.MetricsOf(table).BytesFlushed }})
			err := admin.Rescale(ctx, table, int(buckets))
			stop()
			if err == nil {
				a.note("%s has %s per partition", table.Name(), plural(int(buckets), "bucket"))
			}
			return err
		}),
	}
	cmd.Flags().Var(&buckets, "buckets", "the `number` of buckets in each partition")
	cobra.CheckErr(cmd.MarkFlagRequired("buckets"))
	return cmd
}
