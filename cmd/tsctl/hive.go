package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupTables, newHive) }

func newHive(a *app) *cobra.Command {
	var options admin.HiveOptions
	cmd := &cobra.Command{
		Use:   "hive TABLE",
		Short: "Print the DDL that registers a table in Hive",
		Long: `Print the DDL that registers a table in Hive through Paimon's storage handler.
The table is external: dropping it in Hive deletes no file.`,
		Example: `  tsctl hive orders > orders.hql
  tsctl hive "new orders" --name sales.new_orders`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: a.onTable(func(_ context.Context, table *tablestore.Table, _ []string) error {
			ddl, err := admin.HiveDDL(table, options)
			if err != nil {
				return err
			}
			_, err = io.WriteString(a.stdout, ddl)
			return err
		}),
	}
	cmd.Flags().StringVar(&options.Name, "name", "", "`name` or database.name in Hive (default the table's own)")
	cmd.Flags().StringVar(&options.Location, "location", "", "`URI` by which Hive reaches the table's directory (default its place in the warehouse)")
	return cmd
}
