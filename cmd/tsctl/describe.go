package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/format/auto"
)

func init() { register(groupTables, newDescribe) }

func newDescribe(a *app) *cobra.Command {
	return a.orRemote(&cobra.Command{
		Use:               "describe TABLE",
		Short:             "Show a table's columns, key, partitions and options",
		Long:              "Show a table's columns, key, partitions and options. In a pipe this is one JSON object;\nas CSV, Parquet or Arrow it is the list of columns.",
		Example:           "  tsctl describe orders\n  tsctl describe orders | jq .primary_key",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: a.onTable(func(_ context.Context, table *tablestore.Table, _ []string) error {
			return a.printDescription(table)
		}),
	}, a.describeRemote)
}

func (a *app) printDescription(table namedSchema) error {
	d := describe(table)
	switch a.outputFormat() {
	case "jsonl":
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(d)
	case "table":
		if _, err := io.WriteString(a.stdout, d.heading()); err != nil {
			return err
		}
	}
	return a.printList("name STRING, type STRING, role STRING", d.columnRows())
}

type description struct {
	Name        string              `json:"name"`
	Comment     string              `json:"comment,omitempty"`
	SchemaID    int64               `json:"schema_id"`
	Columns     []columnDescription `json:"columns"`
	PrimaryKey  []string            `json:"primary_key"`
	PartitionBy []string            `json:"partition_by"`
	Options     map[string]string   `json:"options"`
}

type columnDescription struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Default *string `json:"default,omitempty"`
	Comment string  `json:"comment,omitempty"`
}

func describe(table namedSchema) description {
	s := table.Schema()
	d := description{
		Name: table.Name(), Comment: s.Comment, SchemaID: s.ID,
		PrimaryKey: s.PrimaryKey, PartitionBy: append([]string{}, s.PartitionBy...), Options: s.Options,
	}
	for _, f := range s.Fields {
		d.Columns = append(d.Columns, columnDescription{f.Name, f.Type.String(), f.Default, f.Description})
	}
	return d
}

func (d description) heading() string {
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-14s%s\n", label, auto.Printable(value))
		}
	}
	line("table", d.Name)
	line("comment", d.Comment)
	line("primary key", strings.Join(d.PrimaryKey, ", "))
	line("partition by", strings.Join(d.PartitionBy, ", "))
	for _, name := range slices.Sorted(maps.Keys(d.Options)) {
		line("option", name+"="+d.Options[name])
	}
	return text.String() + "\n"
}

func (d description) columnRows() [][]any {
	var rows [][]any
	for _, c := range d.Columns {
		role := "value"
		switch {
		case slices.Contains(d.PartitionBy, c.Name):
			role = "partition"
		case slices.Contains(d.PrimaryKey, c.Name):
			role = "key"
		}
		rows = append(rows, []any{c.Name, c.Type, role})
	}
	return rows
}
