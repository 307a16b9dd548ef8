package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/format/auto"
)

func init() { register(groupTables, newIDL) }

func newIDL(a *app) *cobra.Command {
	var name string
	var changes bool
	cmd := &cobra.Command{
		Use:   "idl TABLE --format FORMAT",
		Short: "Print a table's schema for Avro, Protobuf or Thrift",
		Long:  "Print the schema in which scan writes the table if it has no --idl, or with --changes\nthat of follow.",
		Example: `  tsctl idl orders --format protobuf > orders.proto
  tsctl scan orders --output protobuf > orders.bin`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		PreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains(auto.IDLFormats(), name) {
				return usagef("idl needs --format %s", strings.Join(auto.IDLFormats(), "|"))
			}
			return nil
		},
		RunE: a.onTable(func(_ context.Context, table *tablestore.Table, _ []string) error {
			text, err := auto.IDL(name, auto.Table{Name: table.Name(), Columns: table.Schema().Fields}, changes)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(text))
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "format", "", "the schema's `format`: "+strings.Join(auto.IDLFormats(), ", "))
	cmd.Flags().BoolVar(&changes, "changes", false, `add the field "_op", which tells a delete from an upsert`)
	completeFlag(cmd, "format", auto.IDLFormats()...)
	return cmd
}
