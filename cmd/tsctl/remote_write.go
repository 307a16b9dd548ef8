package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
	"github.com/tablestore/tablestore/service"
)

const needsWarehouse = "which needs a write on the warehouse itself, without --server"

func (c *writeCommand) runRemote(ctx context.Context, client *service.Client, args []string) (err error) {
	if slices.ContainsFunc(args[1:], func(input string) bool { return strings.Contains(input, "://") }) {
		return usagef("an input is a URL, %s", needsWarehouse)
	}
	definition, err := c.create.definition()
	if err != nil {
		return err
	}
	c.input.options.Live = c.stream
	in, err := c.openInput(ctx, args[1:], c.input)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	in.onTruncate = func() error { return errors.New("the input holds a truncate, " + needsWarehouse) }
	from := fileSource{in, c}
	table, created, err := from.openOrCreateRemote(ctx, client, args[0], definition)
	if err != nil {
		return err
	}
	rows, err := from.send(ctx, client, table)
	if err != nil {
		if ctx := context.WithoutCancel(ctx); created {
			if rows, unknown := client.Count(ctx, service.Query{Table: table.Name(), Limit: new(int64(1))}); unknown != nil || rows == 0 && client.DropTable(ctx, table.Name()) != nil {
				return fmt.Errorf("%w; the new table %s remains", err, table.Name())
			}
		}
		return err
	}
	c.warnOfText(in, in.added)
	c.note("wrote %s to %s%s", plural(rows, "row"), table.Name(), in.remarks())
	if created {
		c.note("created %s (%s)", table.Name(), spellColumns(table.Schema().Fields, table.Schema().PrimaryKey))
	}
	return nil
}

func (f fileSource) openOrCreateRemote(ctx context.Context, client *service.Client, name string, d schema.Definition) (table remoteTable, created bool, err error) {
	table, err = asTable(client.Describe(ctx, name))
	if errors.Is(err, tablestore.ErrNotFound) {
		if len(d.PrimaryKey) == 0 {
			return table, false, fmt.Errorf("%w; add --primary-key to create it", err)
		}
		var complete schema.Definition
		if complete, err = withColumns(d, f); err != nil {
			return table, false, err
		}
		if table, err = asTable(client.CreateTable(ctx, name, complete)); !errors.Is(err, tablestore.ErrExists) {
			return table, err == nil, err
		}
		table, err = asTable(client.Describe(ctx, name)) // another client was quicker
	}
	if err != nil {
		return table, false, err
	}
	return table, false, checkDefinition(table, spelledAs(d, table.Schema().Fields))
}

func (f fileSource) send(ctx context.Context, client *service.Client, table remoteTable) (int64, error) {
	if !f.flags.exactKeys() && len(table.Schema().PartitionBy) > 0 {
		return 0, usagef("a Debezium delete may lack its partition, %s; if every before-image is whole, add --trust-before", needsWarehouse)
	}
	if f.command.stream {
		return f.sendLogged(ctx, client, table)
	}
	txn, err := client.Begin(ctx, table.Name())
	if err != nil {
		return 0, err
	}
	defer txn.Abort()
	defer f.command.progress(f.work("writing"))()
	rows, err := f.each(table.Schema(), whole(func(batch arrow.RecordBatch) error { return txn.Write(ctx, batch) }), nil)
	// Ctrl-C also ends the program that feeds a pipe, which looks like the input's end.
	if err = cmp.Or(err, f.rejects.sync(), ctx.Err()); err != nil {
		return 0, err
	}
	return rows, txn.Commit(ctx)
}

// sendLogged lets Ctrl-C end the input, but not the write in progress.
func (f fileSource) sendLogged(ctx context.Context, client *service.Client, table remoteTable) (int64, error) {
	var acked int64
	rows, err := f.each(table.Schema(), whole(func(batch arrow.RecordBatch) error {
		_, err := client.Write(context.WithoutCancel(ctx), table.Name(), batch)
		return err
	}), func(consumed int64) error {
		if err := f.rejects.sync(); err != nil || consumed == acked {
			return err
		}
		acked = consumed
		return f.command.acknowledge(acked)
	})
	if interrupted(ctx, err) {
		err = nil
	}
	return rows, err
}

// whole refuses rows whose values would have to be looked up first.
func whole(write func(arrow.RecordBatch) error) func(arrow.RecordBatch) error {
	return func(batch arrow.RecordBatch) error {
		if batch.Schema().HasField(format.UnchangedColumn) {
			return errors.New("an event leaves out an unchanged value, " + needsWarehouse)
		}
		return write(batch)
	}
}

func (c *createCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	definition, err := c.definition(ctx)
	if err != nil {
		return err
	}
	table, err := asTable(client.CreateTable(ctx, args[0], definition))
	if err == nil {
		c.noteCreated(table)
	}
	return err
}

func (c *deleteCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	if len(c.where) > 1 {
		return errTwoConditions
	}
	table, err := asTable(client.Describe(ctx, args[0]))
	if err != nil {
		return err
	}
	where := (&readFlags{where: c.where}).condition()
	if c.dryRun {
		rows, err := client.Count(ctx, service.Query{Table: table.Name(), Where: where})
		if err == nil {
			c.note("would delete %s from %s; nothing was changed", plural(rows, "row"), table.Name())
		}
		return err
	}
	rows, err := client.Delete(ctx, table.Name(), where)
	if err == nil {
		c.note("deleted %s from %s", plural(rows, "row"), table.Name())
	}
	return err
}

func (c *dropCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	table, err := asTable(client.Describe(ctx, args[0]))
	if !c.dryRun && (c.yes || !errors.Is(err, tablestore.ErrNotFound)) {
		return c.drop(ctx, args[0], client.DropTable)
	}
	if err != nil {
		return err
	}
	rows, err := client.Count(ctx, service.Query{Table: table.Name()})
	if err != nil {
		return err
	}
	return c.preview(table.Name(), rows)
}

func (a *app) flushRemote(ctx context.Context, client *service.Client, args []string) error {
	err := client.Flush(ctx, args[0])
	if err == nil {
		a.note("flushed %s", args[0])
	}
	return err
}
