package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/inspect"
)

func init() { register(groupUpkeep, newFiles) }

const fileColumns = "partition STRING, bucket INT, level INT, rows BIGINT, bytes BIGINT, min_key STRING, max_key STRING, " +
	"min_sequence BIGINT, max_sequence BIGINT, schema_id BIGINT, created TIMESTAMP_LTZ(3), path STRING"

func newFiles(a *app) *cobra.Command {
	var partitions []string
	cmd := &cobra.Command{
		Use:               "files TABLE",
		Short:             "List the data files of the newest snapshot",
		Long:              "List the data files of the newest snapshot by partition and bucket, newest run first.\nRows that are only in the log are in none of them.",
		Example:           "  tsctl files orders\n  tsctl files orders --partition dt=2024-03-01 -o csv",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
	}
	cmd.RunE = a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
		partition, err := parsePartition(table.Schema(), partitions)
		if err != nil {
			return err
		}
		return printEach(a, fileColumns, admin.Files(ctx, table, admin.FilesOptions{Where: allEqual(partition)}), func(f inspect.File) []any {
			return []any{f.Partition, f.Bucket, f.Level, f.Rows, f.Bytes, f.MinKey, f.MaxKey, f.MinSequence, f.MaxSequence, f.SchemaID, millis(f.Created), f.Path}
		})
	})
	cmd.Flags().StringArrayVar(&partitions, "partition", nil, "only the partitions with this `COLUMN=VALUE`; once per column")
	return cmd
}
