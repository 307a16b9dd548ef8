package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupRows, newWrite) }

// source is where write takes its rows from.
type source interface {
	// infer returns the columns for a table that does not exist yet.
	infer() ([]schema.Field, error)
	// load writes the rows and prints a summary.
	load(context.Context, *tablestore.Table) error
	Close() error
}

// sources opens the inputs that are URLs, by scheme. A source's file adds it
// from init.
var sources = map[string]func(ctx context.Context, c *writeCommand, url string) (source, error){}

type writeCommand struct {
	*app
	create   definitionFlags
	input    inputFlags
	registry registryFlags
	stream   bool
	once     bool
	claim    writerFlags
}

func newWrite(a *app) *cobra.Command {
	c := &writeCommand{app: a}
	cmd := &cobra.Command{
		Use:   "write TABLE INPUT...",
		Short: "Insert, update and delete rows from files, Kafka or Pravega",
		Long: `Write the inputs in one transaction: all rows or none. With --primary-key, a table that
does not exist is created, and its columns are inferred unless --schema, --idl or a
--registry gives them.

With --stream, rows go through the log as they arrive, and {"acked": N} is printed
whenever the first N input rows are durable.

An input kafka://BROKER/TOPIC is read until Ctrl-C, or with --once until caught up. Its
offsets are stored with the rows, so the same command resumes and repeats nothing.
So it is with pravega://HOST:PORT/SCOPE/STREAM, which also takes --metadata event_pointer.

With --evolve, the table gains the input's new columns, and a column that is too narrow
for it is widened. Those changes stay even if the write then fails.

` + inputHelp,
		Example: `  tsctl write orders 'export/*.csv.gz' --primary-key id
  tsctl write orders changes.json --format debezium-json --rejects bad.jsonl
  tsctl write events events.bin --idl event.proto --fields id,user.name --primary-key id
  tail -f events.jsonl | tsctl write events - --stream
  tsctl write orders kafka://localhost:9092/orders --format debezium-json`,
		Args:              needs("TABLE", "INPUT..."),
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              c.run,
	}
	c.input.add(cmd)
	c.create.add(cmd)
	c.registry.add(cmd)
	cmd.Flags().BoolVar(&c.stream, "stream", false, "write through the log, acknowledging rows as they become durable")
	cmd.Flags().BoolVar(&c.once, "once", false, "kafka:// and pravega://: stop when caught up")
	c.claim.add(cmd)
	return a.orRemote(cmd, c.runRemote, "evolve", "once", "takeover", "writer-name", "registry", "subject")
}

func (c *writeCommand) run(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	definition, err := c.create.definition()
	if err != nil {
		return err
	}
	from, err := c.openSource(ctx, args[1:])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	table, created, err := c.openOrCreate(ctx, args[0], definition, from)
	if err != nil {
		return err
	}
	err = from.load(ctx, table)
	switch {
	case created && err != nil:
		return errors.Join(err, c.dropIfEmpty(context.WithoutCancel(ctx), table))
	case created:
		c.note("created %s (%s)", table.Name(), spellColumns(table.Schema().Fields, table.Schema().PrimaryKey))
	}
	return err
}

func (c *writeCommand) openSource(ctx context.Context, inputs []string) (source, error) {
	for _, name := range inputs {
		scheme, _, isURL := strings.Cut(name, "://")
		switch open := sources[scheme]; {
		case !isURL:
		case open == nil:
			return nil, usagef("write cannot read from %s://; pipe the data to the input - instead", scheme)
		case len(inputs) > 1:
			return nil, usagef("a %s:// input must be the only one", scheme)
		default:
			return open(ctx, c, name)
		}
	}
	if c.registry != (registryFlags{}) {
		return nil, usagef("--registry and --subject need a broker as the input; name a file's schema with --idl")
	}
	if c.once {
		return nil, usagef("--once needs a kafka:// or pravega:// input; files end by themselves")
	}
	return c.openFiles(ctx, inputs)
}

func (c *writeCommand) openOrCreate(ctx context.Context, name string, d schema.Definition, from source) (table *tablestore.Table, created bool, err error) {
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return nil, false, err
	}
	table, err = warehouse.Table(ctx, name)
	if errors.Is(err, tablestore.ErrNotFound) {
		if len(d.PrimaryKey) == 0 {
			return nil, false, fmt.Errorf("%w; add --primary-key to create it", err)
		}
		if table, err = createFor(ctx, warehouse, name, d, from); !errors.Is(err, tablestore.ErrExists) {
			return table, err == nil, err
		}
		table, err = warehouse.Table(ctx, name) // another process was quicker
	}
	if err != nil {
		return nil, false, err
	}
	if d = spelledAs(d, table.Schema().Fields); c.input.evolve {
		d.Columns = nil // the table may have outgrown them
	}
	return table, false, checkDefinition(table, d)
}

func createFor(ctx context.Context, warehouse *tablestore.Warehouse, name string, d schema.Definition, from source) (*tablestore.Table, error) {
	d, err := withColumns(d, from)
	if err != nil {
		return nil, err
	}
	return warehouse.CreateTable(ctx, name, d)
}

// withColumns infers the columns of a definition that has none.
func withColumns(d schema.Definition, from source) (_ schema.Definition, err error) {
	if d.Columns == nil {
		if d.Columns, err = from.infer(); err != nil {
			return d, err
		}
		key := spelledAs(d, d.Columns).PrimaryKey
		for _, f := range d.Columns {
			if kind := f.Type.Kind; (kind == schema.Double || kind == schema.Float) && slices.Contains(key, f.Name) {
				return d, fmt.Errorf("the key column %q looks like a %s, which a key cannot be: declare it as BIGINT or DECIMAL with --schema", f.Name, f.Type)
			}
		}
	}
	return spelledAs(d, d.Columns), nil
}

// spelledAs gives the names in d's keys the case and spaces that they have in columns.
func spelledAs(d schema.Definition, columns []schema.Field) schema.Definition {
	s := &schema.Schema{Fields: columns}
	d.PrimaryKey, d.PartitionBy = slices.Clone(d.PrimaryKey), slices.Clone(d.PartitionBy)
	for _, names := range [][]string{d.PrimaryKey, d.PartitionBy} {
		for i, name := range names {
			if column := findLoosely(s, name); column >= 0 {
				names[i] = columns[column].Name
			}
		}
	}
	return d
}

// dropIfEmpty takes back the table that a failed write created, unless it has
// rows: those that a stream acknowledged, or those of another process.
func (c *writeCommand) dropIfEmpty(ctx context.Context, table *tablestore.Table) error {
	rows, err := table.Count(ctx)
	if err == nil && rows == 0 {
		err = c.opened.DropTable(ctx, table.Name())
	}
	if err != nil {
		return fmt.Errorf("the new table %s remains: %w", table.Name(), err)
	}
	return nil
}
