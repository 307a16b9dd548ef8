package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
	"github.com/tablestore/tablestore/internal/format/auto"
)

func init() { register(groupTables, newDrop) }

type dropCommand struct {
	*app
	dryRun, yes bool
}

func newDrop(a *app) *cobra.Command {
	c := &dropCommand{app: a}
	cmd := &cobra.Command{
		Use:               "drop TABLE",
		Short:             "Delete a table with its history",
		Long:              "Delete a table with its history and its log. It asks first on a terminal, and needs\n--yes elsewhere.",
		Example:           "  tsctl drop orders --dry-run\n  tsctl drop orders --yes",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              c.run,
	}
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "tell what would be deleted, and delete nothing")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	return a.orRemote(cmd, c.runRemote)
}

func (c *dropCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return err
	}
	table, err := c.table(ctx, args[0])
	if err == nil {
		c.warnOfSlot(ctx, table)
	}
	if !c.dryRun {
		// A table that is damaged, or half dropped, is dropped all the same.
		if errors.Is(err, tablestore.ErrNotFound) && !c.yes {
			return err
		}
		return c.drop(ctx, args[0], warehouse.DropTable)
	}
	if err != nil {
		return err
	}
	rows, err := table.Count(ctx)
	if err != nil {
		return err
	}
	return c.preview(table.Name(), rows)
}

func (c *dropCommand) warnOfSlot(ctx context.Context, table *tablestore.Table) {
	if slot, err := postgres.MirrorSlot(ctx, table); err == nil && slot != "" {
		c.note("tsctl: warning: slot %s feeds %s, and makes PostgreSQL keep its log until 'tsctl mirror URL --tables %[2]s --slot %[1]s --teardown'", slot, table.Name())
	}
}

func (c *dropCommand) drop(ctx context.Context, name string, dropTable func(context.Context, string) error) error {
	if !c.yes {
		if err := c.confirm(ctx, fmt.Sprintf("Delete %s and all its history?", name)); err != nil {
			return err
		}
	}
	if err := dropTable(ctx, name); err != nil {
		return err
	}
	c.note("dropped %s", name)
	return nil
}

func (c *dropCommand) preview(name string, rows int64) error {
	if err := c.printList("name STRING, rows BIGINT", [][]any{{name, rows}}); err != nil {
		return err
	}
	c.note("would drop %s with %s; nothing was changed", name, plural(rows, "row"))
	return nil
}

// confirm returns nil only if the user, at a terminal, answers yes.
func (a *app) confirm(ctx context.Context, question string) error {
	if !a.terminal.stdin {
		return usagef("this cannot be undone and there is no terminal to ask on: add --yes")
	}
	if _, err := fmt.Fprintf(a.stderr, "%s [y/N] ", auto.Printable(question)); err != nil {
		return err
	}
	answers := make(chan string, 1)
	go func() {
		line := bufio.NewScanner(a.stdin)
		line.Scan()
		answers <- strings.ToLower(strings.TrimSpace(line.Text()))
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return errors.New("not confirmed; nothing was changed")
		}
		return nil
	}
}
