package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/inspect"
)

func init() { register(groupUpkeep, newLog) }

const frameColumns = "offset BIGINT, next BIGINT, time TIMESTAMP_LTZ(3), rows BIGINT, schema_id BIGINT, flushed BOOLEAN, sources STRING"

func newLog(a *app) *cobra.Command {
	var unflushed bool
	cmd := &cobra.Command{
		Use:               "log TABLE",
		Short:             "List the frames of a table's write-ahead log",
		Long:              "List the frames of the log, oldest first. A frame is a group of streamed writes that were\nsynced together; transactions are not logged. \"follow\" prints the rows themselves.",
		Example:           "  tsctl log orders\n  tsctl log orders --unflushed",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
	}
	cmd.RunE = a.onTable(func(ctx context.Context, table *tablestore.Table, _ []string) error {
		return printEach(a, frameColumns, admin.Log(ctx, table, admin.LogOptions{Unflushed: unflushed}), func(f inspect.Frame) []any {
			var sources []string
			for _, name := range slices.Sorted(maps.Keys(f.Sources)) {
				sources = append(sources, name+"="+f.Sources[name])
			}
			return []any{f.Offset, f.Next, f.Time, f.Rows, f.SchemaID, f.Flushed, strings.Join(sources, " ")}
		})
	})
	cmd.Flags().BoolVar(&unflushed, "unflushed", false, "only the frames that are in no snapshot yet")
	return cmd
}
