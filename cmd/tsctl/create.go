package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupTables, newCreate) }

type createCommand struct {
	*app
	flags    definitionFlags
	source   auto.Options
	registry registryFlags
}

func newCreate(a *app) *cobra.Command {
	c := &createCommand{app: a}
	cmd := &cobra.Command{
		Use:   "create TABLE --schema COLUMNS --primary-key COLUMNS",
		Short: "Create a table",
		Long: `Create an empty table, with the columns of --schema, of the records that --idl describes,
or of a registry's subject. To infer them from data instead, use write --primary-key.`,
		Example: `  tsctl create orders --schema 'id BIGINT, dt STRING, total DECIMAL(10,2)' \
      --primary-key dt,id --partition-by dt --buckets 4
  tsctl create events --idl event.thrift --message Event --fields id,user.name --primary-key id
  tsctl create orders --registry http://localhost:8081 --subject orders-value`,
		Args:              needs("TABLE"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.flags.add(cmd)
	c.registry.add(cmd)
	addRecordFlags(cmd, &c.source.Records, true)
	cmd.Flags().StringVar(&c.source.Format, "format", "", "the `format` that the schema is for, such as debezium-avro (default by its kind)")
	return a.orRemote(cmd, c.runRemote)
}

func (c *createCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	definition, err := c.definition(ctx)
	if err != nil {
		return err
	}
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return err
	}
	table, err := warehouse.CreateTable(ctx, args[0], definition)
	if err != nil {
		return err
	}
	c.noteCreated(table)
	return nil
}

func (c *createCommand) noteCreated(table namedSchema) {
	if c.flags.columns != "" {
		c.note("created %s", table.Name())
	} else {
		c.note("created %s (%s)", table.Name(), spellColumns(table.Schema().Fields, table.Schema().PrimaryKey))
	}
}

func (c *createCommand) definition(ctx context.Context) (schema.Definition, error) {
	d, err := c.flags.definition()
	records, registered := &c.source.Records, c.registry != (registryFlags{})
	records.Fields = trimmed(records.Fields)
	var key []string
	switch {
	case err != nil:
	case d.Columns != nil && (registered || hasRecordFlags(*records) || records.Fields != nil || c.source.Format != ""):
		err = usagef("--schema gives the columns, so --idl, --registry and their flags do not apply")
	case registered:
		d.Columns, key, err = c.registry.table(ctx, c.source)
	case records.IDL != "":
		d.Columns, err = auto.Columns(c.source)
	}
	if d.PrimaryKey == nil {
		d.PrimaryKey = key
	}
	if err == nil && (d.Columns == nil || d.PrimaryKey == nil) {
		err = usagef("create needs --schema and --primary-key; --idl or --registry may replace --schema")
	}
	return d, err
}

// definitionFlags describe a table to create.
type definitionFlags struct {
	columns     string
	primaryKey  []string
	partitionBy []string
	buckets     bucketCount
	options     []string
	comment     string
}

func (f *definitionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.columns, "schema", "", "the `columns`, as in 'id BIGINT, name STRING NOT NULL'")
	flags.StringSliceVar(&f.primaryKey, "primary-key", nil, "the `columns` that identify a row, partition columns included")
	flags.StringSliceVar(&f.partitionBy, "partition-by", nil, "the `columns` that split the table into directories")
	flags.Var(&f.buckets, "buckets", "the `number` of buckets in each partition (default 1)")
	flags.StringArrayVar(&f.options, "option", nil, "a table option, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&f.comment, "comment", "", "`text` that describes the table")
}

// definition has no columns unless --schema was given.
func (f *definitionFlags) definition() (schema.Definition, error) {
	d := schema.Definition{
		PrimaryKey: trimmed(f.primaryKey), PartitionBy: trimmed(f.partitionBy),
		Buckets: int(f.buckets), Options: map[string]string{}, Comment: f.comment,
	}
	options, err := parsePairs("--option", f.options)
	if err != nil {
		return d, err
	}
	for _, option := range options {
		d.Options[option.name] = option.value
	}
	if f.columns != "" {
		if d.Columns, err = schema.ParseColumns(f.columns); err != nil {
			return d, fmt.Errorf("--schema: %w", err)
		}
	}
	return d, nil
}

// checkDefinition fails if a part of d that is set differs from the table.
func checkDefinition(table namedSchema, d schema.Definition) error {
	s := table.Schema()
	differs := func(flag, given, actual string) error {
		return fmt.Errorf("%s %q differs from %s, which has %q; leave the flag out to write to that table", flag, given, table.Name(), actual)
	}
	switch {
	case d.PrimaryKey != nil && !slices.Equal(d.PrimaryKey, s.PrimaryKey):
		return differs("--primary-key", strings.Join(d.PrimaryKey, ","), strings.Join(s.PrimaryKey, ","))
	case d.PartitionBy != nil && !slices.Equal(d.PartitionBy, s.PartitionBy):
		return differs("--partition-by", strings.Join(d.PartitionBy, ","), strings.Join(s.PartitionBy, ","))
	case d.Buckets != 0 && strconv.Itoa(d.Buckets) != s.Options["bucket"]:
		return differs("--buckets", strconv.Itoa(d.Buckets), s.Options["bucket"])
	case d.Columns != nil && spellColumns(d.Columns, s.PrimaryKey) != spellColumns(s.Fields, s.PrimaryKey):
		return differs("--schema", spellColumns(d.Columns, s.PrimaryKey), spellColumns(s.Fields, s.PrimaryKey))
	case d.Comment != "" && d.Comment != s.Comment:
		return differs("--comment", d.Comment, s.Comment)
	}
	for name, value := range d.Options {
		if s.Options[name] != value {
			return differs("--option "+name, value, s.Options[name])
		}
	}
	return nil
}

// spellColumns leaves out the NOT NULL that a key column has anyway.
func spellColumns(fields []schema.Field, key []string) string {
	columns := make([]string, len(fields))
	for i, f := range fields {
		f.Type.NotNull = f.Type.NotNull && !slices.Contains(key, f.Name)
		columns[i] = f.Name + " " + f.Type.String()
	}
	return strings.Join(columns, ", ")
}
