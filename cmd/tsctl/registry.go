package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format/registry"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupTables, newRegistry) }

const subjectColumns = "subject STRING, format STRING, version BIGINT, primary_key STRING, columns STRING, problem STRING"

func newRegistry(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "registry URL [SUBJECT...]",
		Short: "List a schema registry's subjects or groups as table definitions",
		Long: `List a schema registry's subjects or groups as table definitions.

URL is http(s)://HOST for Confluent's registry, or
pravega+http(s)://HOST[/NAMESPACE] for Pravega's. Credentials come from
$TABLESTORE_REGISTRY_USER and _PASSWORD, or _TOKEN. A schema that cannot be a
table's is listed with its problem.`,
		Example:           "  tsctl registry http://localhost:8081\n  tsctl registry pravega+http://localhost:9092/shop orders",
		Args:              needs("URL..."),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := registry.Open(args[0])
			if err != nil {
				return usageError{err}
			}
			subjects, named := args[1:], len(args) > 1
			if !named {
				if subjects, err = client.Subjects(cmd.Context()); err != nil {
					return err
				}
			}
			var rows [][]any
			for _, subject := range subjects {
				switch t, err := client.Table(cmd.Context(), registry.Options{Subject: subject}); {
				case err == nil:
					rows = append(rows, []any{subject, t.Format, t.Version, strings.Join(t.PrimaryKey, ","), columnsAsSQL(t.Columns), nil})
				case errors.Is(err, tablestore.ErrInvalid), errors.Is(err, tablestore.ErrNotFound) && !named:
					rows = append(rows, []any{subject, nil, nil, nil, nil, err.Error()})
				default:
					return err
				}
			}
			return a.printList(subjectColumns, rows)
		},
	}
}

// columnsAsSQL spells columns as create takes them.
func columnsAsSQL(columns []schema.Field) string {
	row := schema.Type{Kind: schema.Row, Fields: columns}.String()
	return row[len("ROW<") : len(row)-len(">")]
}
