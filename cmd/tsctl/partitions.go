package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newPartitions) }

func newPartitions(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "partitions TABLE",
		Short: "List the partitions of the newest snapshot",
		Long: `List the partitions that have files. stored_rows counts superseded rows and delete markers
too, and no row that is only in the log; "scan --where ... --count" gives the live rows.
A value that holds = or " is quoted.`,
		Example:           "  tsctl partitions orders",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(a.listPartitions),
	}
}

func (a *app) listPartitions(ctx context.Context, table *tablestore.Table, _ []string) error {
	var list [][]any
	var files, rows, bytes int64
	for f, err := range admin.Files(ctx, table, admin.FilesOptions{}) {
		if err != nil {
			return err
		}
		if len(list) == 0 || list[len(list)-1][0] != f.Partition {
			list, files, rows, bytes = append(list, nil), 0, 0, 0
		}
		files, rows, bytes = files+1, rows+f.Rows, bytes+f.Bytes
		list[len(list)-1] = []any{f.Partition, files, rows, bytes}
	}
	return a.printList("`partition` STRING, files BIGINT, stored_rows BIGINT, bytes BIGINT", list)
}
