package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/inspect"
)

func init() { register(groupUpkeep, newInspect) }

type inspectCommand struct {
	*app
	html      string
	partition []string
	buckets   int
}

func newInspect(a *app) *cobra.Command {
	c := &inspectCommand{app: a}
	cmd := &cobra.Command{
		Use:   "inspect TABLE",
		Short: "Draw a table's buckets, and report amplification, lag and advice",
		Long: `Draw the sorted runs of a table's buckets, and report amplification, skew, the lag of the log
and of consumers, and what to do about them. It reads no data file and writes nothing to the
table. In a pipe the report is one JSON object.`,
		Example:           "  tsctl inspect orders\n  tsctl inspect orders --html orders.html\n  tsctl inspect orders --partition dt=2024-03-01 | jq .advice",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(c.run),
	}
	cmd.Flags().StringVar(&c.html, "html", "", "write one self-contained page to this `file` instead, or with - to standard output")
	cmd.Flags().StringArrayVar(&c.partition, "partition", nil, "only the partitions with this `COLUMN=VALUE`; once per column")
	cmd.Flags().IntVar(&c.buckets, "max-buckets", 12, "draw at most this `number` of buckets, those with the most runs")
	return cmd
}

func (c *inspectCommand) run(ctx context.Context, table *tablestore.Table, _ []string) error {
	if format := c.outputFormat(); format != "table" && format != "jsonl" {
		return usagef("a report has no --output %s: use table, jsonl or --html", format)
	}
	if c.buckets < 1 {
		return usagef("--max-buckets must be at least 1")
	}
	partition, err := parsePartition(table.Schema(), c.partition)
	if err != nil {
		return err
	}
	report, err := admin.Inspect(ctx, table, admin.InspectOptions{Where: allEqual(partition), Buckets: c.buckets})
	switch {
	case err != nil:
		return err
	case c.html == "-":
		return c.stdout.explain(report.WriteHTML(c.stdout))
	case c.html != "":
		return c.savePage(report)
	case c.outputFormat() == "table":
		return report.WriteText(c.stdout)
	}
	return json.NewEncoder(c.stdout).Encode(report)
}

func (c *inspectCommand) savePage(report *inspect.Report) error {
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(c.html, page.Bytes(), 0o666); err != nil {
		return err
	}
	c.note("wrote %s", c.html)
	return nil
}
