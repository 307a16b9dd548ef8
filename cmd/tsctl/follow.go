package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupRows, newFollow) }

// sinks sends a stream to the URL of --to, by scheme. A sink's file adds it
// from init.
var sinks = map[string]func(ctx context.Context, c *followCommand, table *tablestore.Table, url string, options []tablestore.StreamOption) error{}

type followCommand struct {
	*app
	read                      readFlags
	print                     outputFlags
	registry                  registryFlags
	from, consumer, changelog string
	to, rejects               string
	once                      bool
}

func newFollow(a *app) *cobra.Command {
	c := &followCommand{app: a}
	cmd := &cobra.Command{
		Use:   "follow TABLE",
		Short: "Print a table's rows and then its changes",
		Long: `Print the table's rows and then each change, with "_op": +I, -U, +U or -D. write honours
that column, so "follow | write --stream" copies a table.

--from is one of:
  full         the current rows, then changes
  latest       changes from now on
  earliest     the oldest rows that are kept, then every change since
  snapshot:N   changes after a snapshot
  time:TIME    changes after a time: RFC 3339, or a duration ago such as 10m
  position:P   changes after the position that an earlier follow printed as it ended

--to sends the changes to another system instead of printing them.`,
		Example: `  tsctl follow orders --from latest
  tsctl follow orders --consumer billing --changelog all --once
  tsctl follow orders | tsctl write copy - --stream
  tsctl follow orders --consumer bus --to kafka://localhost:9092/orders --output debezium-json
  tsctl follow orders --consumer pg --to 'postgres://localhost/shop?table=orders'`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              c.run,
	}
	c.read.add(cmd)
	c.print.add(cmd)
	c.registry.add(cmd)
	c.print.options.Live = true
	cmd.Flags().StringVar(&c.from, "from", "full", "the `start`: full, latest, earliest, snapshot:N, time:TIME or position:P")
	cmd.Flags().StringVar(&c.consumer, "consumer", "", "save progress under this `name`, and resume from it whatever --from says")
	cmd.Flags().StringVar(&c.changelog, "changelog", "upsert", "the `mode`: upsert, or all to precede each update with the old row (-U)")
	cmd.Flags().StringVar(&c.to, "to", "", "send the changes to this `URL`: kafka://BROKER/TOPIC, pravega://HOST:PORT/SCOPE/STREAM or postgres://HOST/DB")
	cmd.Flags().StringVar(&c.rejects, "rejects", "", "postgres://: append the rows that it refuses, with their cause, to this `file` instead of stopping")
	cmd.Flags().BoolVar(&c.once, "once", false, "stop when caught up")
	completeFlag(cmd, "from", starts...)
	completeFlag(cmd, "changelog", "upsert", "all")
	return a.orRemote(cmd, c.runRemote, "to", "rejects", "registry", "subject")
}

func (c *followCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	options, err := c.options()
	if err != nil {
		return err
	}
	scheme, _, isURL := strings.Cut(c.to, "://")
	sink := sinks[scheme]
	if c.to != "" && (!isURL || sink == nil) { // it is not quoted, since it may hold a password
		return usagef("--to needs a URL that starts with %s://", strings.Join(slices.Sorted(maps.Keys(sinks)), ":// or "))
	}
	if sink == nil && c.registry != (registryFlags{}) {
		return usagef("--registry and --subject need a broker as --to")
	}
	if c.rejects != "" && scheme != "postgres" && scheme != "postgresql" {
		return usagef("--rejects needs --to postgres://; no other output sets rows aside")
	}
	if csv := c.print.options.CSV; sink != nil && (csv.Delimiter != 0 || csv.Null != nil || c.safe) {
		return usagef("--delimiter, --null and --spreadsheet-safe do not apply to --to")
	}
	if !strings.HasPrefix(c.output, "debezium") && !reflect.ValueOf(c.print.options.Debezium).IsZero() {
		return usagef("--dialect, --schema-wrapper, --keys, --tombstones and --collapse need --output debezium-json")
	}
	if err := c.checkPrinted(); err != nil {
		return err
	}
	table, err := c.table(ctx, args[0])
	if err != nil {
		return err
	}
	c.print.of(table)
	if sink != nil {
		return sink(ctx, c, table, c.to, options)
	}
	return c.follow(ctx, table, table.Stream(ctx, options...))
}

func (c *followCommand) checkPrinted() error {
	if c.to == "" && c.output == "parquet" && (!c.once || c.consumer != "") {
		return usagef("Parquet is unreadable until it ends, so it needs --once and cannot have a --consumer; --output arrow streams")
	}
	return nil
}

// beforeImages is also true for Debezium's events, which tell an insert from an update and have the old row.
func (c *followCommand) beforeImages() bool {
	return c.changelog == "all" || strings.HasPrefix(c.output, "debezium")
}

func (c *followCommand) options() ([]tablestore.StreamOption, error) {
	options, err := parseStart(c.from)
	if err != nil {
		return nil, err
	}
	for _, option := range c.read.options() {
		options = append(options, option)
	}
	if c.changelog != "upsert" && c.changelog != "all" {
		return nil, usagef("unknown --changelog %q: use upsert or all", c.changelog)
	}
	if c.beforeImages() {
		options = append(options, tablestore.BeforeImages())
	}
	if c.consumer != "" {
		options = append(options, tablestore.Consumer(c.consumer))
	}
	if c.once {
		options = append(options, tablestore.UntilCaughtUp())
	}
	return options, nil
}

// starts are the values of --from.
var starts = []string{"full", "latest", "earliest", "snapshot:", "time:", "position:"}

func parseStart(from string) ([]tablestore.StreamOption, error) {
	var start tablestore.StreamOption
	switch kind, at, _ := strings.Cut(from, ":"); {
	case from == "full":
		return nil, nil
	case from == "latest":
		start = tablestore.FromLatest()
	case from == "earliest":
		start = tablestore.FromEarliest()
	case kind == "snapshot":
		id, err := strconv.ParseInt(at, 10, 64)
		if err != nil || id < 0 {
			return nil, usagef("--from snapshot:N needs a snapshot's number, not %q", at)
		}
		start = tablestore.FromSnapshot(id)
	case kind == "time":
		t, err := parseTime(at, time.Now())
		if err != nil {
			return nil, err
		}
		start = tablestore.FromTime(t)
	case kind == "position" && at != "":
		start = tablestore.FromPosition(tablestore.Position(at))
	default:
		return nil, usagef("unknown --from %q: use full, latest, earliest, snapshot:N, time:TIME or position:P", from)
	}
	return []tablestore.StreamOption{start}, nil
}

func (c *followCommand) follow(ctx context.Context, table namedSchema, stream iter.Seq2[tablestore.Changes, error]) error {
	out := changePrinter{app: c.app, flags: c.print}
	var position tablestore.Position
	var count int64
	for changes, err := range stream {
		if !c.once && interrupted(ctx, err) {
			break // the only way that an endless follow ends
		}
		if err != nil {
			return err
		}
		if err := out.write(changes.Batch); err != nil {
			return err
		}
		position = cmp.Or(changes.Position, position)
		count += changes.Batch.NumRows()
	}
	if err := out.close(c.read.selected(table.Schema())); err != nil {
		return err
	}
	if position != "" && c.consumer == "" {
		c.note("followed %s; resume with --from position:%s", plural(count, "change"), position)
	} else {
		c.note("followed %s", plural(count, "change"))
	}
	return nil
}

// selected returns the columns that a stream's batches have.
func (f *readFlags) selected(s *schema.Schema) *arrow.Schema {
	if len(f.columns) == 0 {
		return s.Changes()
	}
	var fields []arrow.Field
	for _, name := range append(trimmed(f.columns), schema.KindColumn) {
		named, _ := s.Changes().FieldsByName(name)
		fields = append(fields, named...)
	}
	return arrow.NewSchema(fields, nil)
}

// changePrinter prints batches whose columns change when the table is altered.
type changePrinter struct {
	app    *app
	flags  outputFlags
	schema *arrow.Schema
	out    format.Writer
}

func (p *changePrinter) write(batch arrow.RecordBatch) error {
	if p.out == nil || !p.schema.Equal(batch.Schema()) {
		if err := p.start(batch.Schema()); err != nil {
			return err
		}
	}
	return p.out.Write(batch)
}

func (p *changePrinter) start(s *arrow.Schema) (err error) {
	if p.out != nil {
		if err := p.out.Close(); err != nil {
			return err
		}
		if name := p.app.outputFormat(); name != "jsonl" && name != "table" && name != "debezium-json" {
			return fmt.Errorf("the table's columns have changed, which --output %s cannot show; follow it again, or use jsonl", name)
		}
	}
	p.schema = s
	p.out, err = p.app.printer(s, p.flags)
	return err
}

// close completes the output, which has the given columns if no batch came.
func (p *changePrinter) close(s *arrow.Schema) error {
	if p.out == nil {
		if err := p.start(s); err != nil {
			return err
		}
	}
	return p.out.Close()
}
