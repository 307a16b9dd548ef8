package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/service"
)

// condition joins every --where.
func (f *readFlags) condition() string {
	if len(f.where) == 0 || len(f.where) == 1 && f.where[0] != "" {
		return strings.Join(f.where, "")
	}
	return "(" + strings.Join(f.where, ") AND (") + ")"
}

func (c *scanCommand) query(table string) (q service.Query, err error) {
	q = service.Query{Table: table, Columns: trimmed(c.read.columns), Where: c.read.condition(), Sorted: c.sorted, Limit: new(int64(c.limit))}
	switch given := c.from.cmd.Flags().Changed; {
	case given("snapshot"):
		q.Snapshot = new(int64(c.from.snapshot))
		_, err = c.from.point()
	case given("tag"):
		if q.Tag = c.from.tag; q.Tag == "" {
			err = usagef("--tag needs a name")
		}
	case given("as-of"):
		q.AsOf, err = parseTime(c.from.asOf, time.Now())
	}
	return q, err
}

func (c *scanCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	q, err := c.query(args[0])
	if err != nil {
		return err
	}
	if c.count {
		count, err := client.Count(ctx, q)
		if err == nil {
			_, err = fmt.Fprintln(c.stdout, count)
		}
		return err
	}
	table, err := asTable(client.Describe(ctx, args[0]))
	if err != nil {
		return err
	}
	rows, err := client.Scan(ctx, q)
	if err != nil {
		return err
	}
	defer rows.Release()
	c.print.of(table)
	return c.printRows(rows)
}

func (c *getCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	table, err := asTable(client.Describe(ctx, args[0]))
	if err != nil {
		return err
	}
	return c.print(table, args[1:], func(key []any) (arrow.RecordBatch, error) {
		row, err := client.Get(ctx, table.Name(), key...)
		if errors.Is(err, service.ErrNoRow) {
			return nil, errNoRow
		} else if err != nil {
			return nil, err
		}
		return row.Batch(), nil
	})
}

func (c *followCommand) runRemote(ctx context.Context, client *service.Client, args []string) error {
	if _, err := c.options(); err != nil {
		return err
	}
	if err := c.checkPrinted(); err != nil {
		return err
	}
	s := service.Subscription{
		Table: args[0], Columns: trimmed(c.read.columns), Where: c.read.condition(),
		From: c.from, Consumer: c.consumer, BeforeImages: c.beforeImages(), Once: c.once,
	}
	if text, timed := strings.CutPrefix(c.from, "time:"); timed {
		at, err := parseTime(text, time.Now())
		if err != nil {
			return err
		}
		s.From = "time:" + at.Format(time.RFC3339Nano)
	}
	table, err := asTable(client.Describe(ctx, args[0]))
	if err != nil {
		return err
	}
	c.print.of(table)
	return c.follow(ctx, table, func(yield func(tablestore.Changes, error) bool) {
		for changes, err := range client.Stream(ctx, s) {
			if err == nil && changes.Batch.NumRows() == 0 {
				continue
			}
			if !yield(tablestore.Changes{Batch: changes.Batch, Position: changes.Position}, err) {
				return
			}
		}
	})
}

func (a *app) describeRemote(ctx context.Context, client *service.Client, args []string) error {
	table, err := asTable(client.Describe(ctx, args[0]))
	if err != nil {
		return err
	}
	return a.printDescription(table)
}

func (a *app) tablesRemote(ctx context.Context, client *service.Client, _ []string) error {
	return a.printTables(client.Tables(ctx))
}
