package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/internal/printable"
)

// app is one run of the program: its streams, the flags that every command
// takes, and the warehouse once a command has asked for it.
type app struct {
	stdin    io.Reader
	stdout   *pipeWriter
	stderr   io.Writer
	terminal struct{ stdin, stdout, stderr bool }

	location string // --warehouse
	output   string // --output
	safe     bool   // --spreadsheet-safe

	cacheDir, cacheSize string
	options             []tablestore.Option // from those two

	serverFlags

	opened *tablestore.Warehouse
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	a := &app{stdin: stdin, stdout: &pipeWriter{w: stdout}, stderr: stderr}
	a.terminal.stdin, a.terminal.stdout, a.terminal.stderr = isTerminal(stdin), isTerminal(stdout), isTerminal(stderr)
	return a
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// run executes a command line and returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	if a.terminal.stdout { // stored text cannot command it, whatever the command and format
		a.stdout.w = printable.NewWriter(a.stdout.w)
	}
	root := a.newRoot()
	root.SetArgs(args)
	accepted := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), a.checkOutput(cmd), a.checkCache(), a.checkServer(cmd))
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !accepted {
		err = usageError{err}
	}
	if a.opened != nil {
		// What the command did stands, so this does not change the status.
		if err := a.opened.Close(); err != nil {
			a.note("tsctl: warning: %v", err)
		}
	}
	return a.exit(ctx, cmd, err)
}

// warehouse opens the warehouse on first use; run closes it.
func (a *app) warehouse(ctx context.Context) (*tablestore.Warehouse, error) {
	if a.opened != nil {
		return a.opened, nil
	}
	location := cmp.Or(a.location, os.Getenv("TSCTL_WAREHOUSE"), "warehouse")
	logger := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	var err error
	a.opened, err = tablestore.Open(ctx, location, append(a.options, tablestore.WithLogger(logger))...)
	return a.opened, err
}

func (a *app) table(ctx context.Context, name string) (*tablestore.Table, error) {
	warehouse, err := a.warehouse(ctx)
	if err != nil {
		return nil, err
	}
	table, err := warehouse.Table(ctx, name)
	if errors.Is(err, tablestore.ErrNotFound) && !strings.Contains(name, ".") {
		names, _ := warehouse.Tables(ctx) // only for the hint
		names = slices.DeleteFunc(names, func(full string) bool { return !strings.HasSuffix(full, "."+name) })
		if len(names) > 0 {
			err = fmt.Errorf("%w; did you mean %s", err, strings.Join(names, " or "))
		}
	}
	return table, err
}

// onTable makes a RunE for a command whose first argument names a table. It
// passes on the other arguments.
func (a *app) onTable(run func(ctx context.Context, table *tablestore.Table, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		table, err := a.table(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return run(cmd.Context(), table, args[1:])
	}
}

// note prints one line on standard error: a summary, a warning or an error.
func (a *app) note(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, auto.Printable(fmt.Sprintf(format, args...))) // there is nowhere left to report a failure
}

// plural spells a count, as in "1 row" and "2 rows".
func plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
