package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/survey"
	"github.com/tablestore/tablestore/internal/format/auto"
)

func init() { register(groupUpkeep, newSST) }

func newSST(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "sst FILE",
		Short: "Show the layout of one data file",
		Long: `Show a data file's row groups, blocks and bloom filters, and the size and encoding of each
column. FILE is a path or URL as "files" prints it. In a pipe this is one JSON object;
as CSV, Parquet or Arrow it is the list of columns.`,
		Example: "  tsctl sst \"$(tsctl files orders | head -1 | jq -r .path)\"",
		Args:    needs("FILE"),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.describeFile(cmd.Context(), args[0]) },
	}
}

// splitLocation returns the directory of a file, and its name in that. A file in
// the warehouse's bucket is reached with the warehouse's settings, such as its endpoint.
func (a *app) splitLocation(file string) (dir, name string) {
	scheme, rest, isURL := strings.Cut(file, "://")
	if !isURL || scheme == "file" {
		file = strings.TrimPrefix(file, "file://")
		return filepath.Dir(file), filepath.Base(file)
	}
	rest, query, _ := strings.Cut(rest, "?")
	host, name, _ := strings.Cut(rest, "/")
	warehouse, err := url.Parse(cmp.Or(a.location, os.Getenv("TSCTL_WAREHOUSE")))
	if err == nil && warehouse.Scheme == scheme && warehouse.Host == host {
		query = cmp.Or(query, warehouse.RawQuery)
	}
	return (&url.URL{Scheme: scheme, Host: host, RawQuery: query}).String(), path.Clean(name)
}

func (a *app) describeFile(ctx context.Context, file string) error {
	location, name := a.splitLocation(file)
	dir, err := blob.Open(ctx, location)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	d, err := survey.DescribeFile(ctx, dir, name)
	if err != nil {
		return err
	}
	var rows [][]any
	var columns []map[string]any
	for _, c := range d.Columns {
		rows = append(rows, []any{c.Path, c.Type, c.Compression, strings.Join(c.Encodings, " "), c.Size, c.UncompressedSize})
		columns = append(columns, map[string]any{
			"name": c.Path, "type": c.Type, "compression": c.Compression, "encodings": c.Encodings, "bytes": c.Size, "uncompressed_bytes": c.UncompressedSize,
		})
	}
	switch a.outputFormat() {
	case "jsonl":
		return json.NewEncoder(a.stdout).Encode(map[string]any{
			"created_by": d.CreatedBy, "checksummed": d.Checksummed, "bytes": d.Size, "rows": d.Rows,
			"row_groups": len(d.RowGroups), "blocks": d.Blocks, "bloom_bytes": d.BloomSize, "columns": columns,
		})
	case "table":
		const heading = "created by    %s\nchecksummed   %t\nbytes         %d\nrows          %d\nrow groups    %d\nblocks        %d\nbloom bytes   %d\n\n"
		if _, err := fmt.Fprintf(a.stdout, heading, auto.Printable(d.CreatedBy), d.Checksummed, d.Size, d.Rows, len(d.RowGroups), d.Blocks, d.BloomSize); err != nil {
			return err
		}
	}
	return a.printList("name STRING, type STRING, compression STRING, encodings STRING, bytes BIGINT, uncompressed_bytes BIGINT", rows)
}
