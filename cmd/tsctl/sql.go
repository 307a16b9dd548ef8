package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/internal/value/sqltext"
	"github.com/tablestore/tablestore/sql"
)

func init() { register(groupRows, newSQL) }

// errFollowed is Ctrl-C in a streaming SELECT, which has no other way to end well.
var errFollowed = errors.New("the stream was ended")

type sqlCommand struct {
	*app
	print   outputFlags
	file    string
	options sql.Options
	session *sql.Session
	printed bool
}

func newSQL(a *app) *cobra.Command {
	c := &sqlCommand{app: a}
	cmd := &cobra.Command{
		Use:   "sql [STATEMENTS]",
		Short: "Run SQL: queries, DDL, INSERT, UPDATE and DELETE",
		Long: `Run statements, separated by semicolons, from the argument, a file or standard input. The
first that fails ends the run. On a terminal, with neither argument nor file, start a shell.

DDL is Flink's and queries are DuckDB's. Each statement is one transaction.
After SET 'execution.runtime-mode' = 'streaming', a plain SELECT follows its table.`,
		Example: `  tsctl sql 'CREATE TABLE orders (id BIGINT, total DECIMAL(10,2), PRIMARY KEY (id) NOT ENFORCED)'
  tsctl sql 'INSERT INTO orders VALUES (1, 9.5); SELECT sum(total) FROM orders'
  tsctl sql -f nightly.sql`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.print.add(cmd)
	cmd.Flags().StringVarP(&c.file, "file", "f", "", "run the statements in this `file`, or - for standard input")
	cmd.Flags().BoolVar(&c.options.ReadOnly, "read-only", false, "refuse statements that change a warehouse")
	return cmd
}

func (c *sqlCommand) run(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	if len(args) > 0 && c.file != "" {
		return usagef("give statements or --file, not both")
	}
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return err
	}
	if c.session, err = sql.Open(ctx, warehouse, c.options); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.session.Close()) }()
	switch {
	case len(args) > 0:
		return c.runScript(ctx, strings.NewReader(args[0]))
	case c.file == "" && c.terminal.stdin && c.terminal.stdout:
		return c.shell(ctx)
	case c.file == "" || c.file == "-":
		// A read cannot be interrupted, so it is left behind on Ctrl-C.
		script, feed := io.Pipe()
		go func() { _, err := io.Copy(feed, c.stdin); feed.CloseWithError(err) }()
		defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
		return c.runScript(ctx, script)
	}
	script, err := os.Open(c.file)
	if err != nil {
		return err
	}
	defer func() { _ = script.Close() }() // it is only read
	if err := c.runScript(ctx, script); err != nil {
		return fmt.Errorf("%s: %w", c.file, err)
	}
	return nil
}

// runScript runs each statement as soon as it has been read.
func (c *sqlCommand) runScript(ctx context.Context, script io.Reader) error {
	statements := bufio.NewScanner(script)
	statements.Buffer(nil, limits.StatementBytes)
	statements.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if statement, _, found := sqltext.Cut(value.OfBytes(data).Bytes); found {
			return len(statement) + 1, data[:len(statement)+1], nil
		}
		if atEOF && len(data) > 0 && statements.Err() == nil { // half of a DELETE must not run
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	var at sqltext.Place
	for statements.Scan() {
		text := strings.TrimPrefix(statements.Text(), "\ufeff")
		if statement, _, _ := sqltext.Cut(text); !sqltext.Blank(statement) {
			if err := c.execute(ctx, statement); errors.Is(err, errFollowed) {
				return nil
			} else if err != nil {
				return placeInScript(at, statement, err)
			}
		}
		at = at.Add(sqltext.PlaceAfter(text))
	}
	if errors.Is(statements.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: the statement is past the limit of %d bytes", at.Lines+1, limits.StatementBytes)
	}
	return statements.Err()
}

// placeInScript counts an error's place from the start of the script. One that
// has none gets that of its statement's first word.
func placeInScript(at sqltext.Place, statement string, err error) error {
	if placed, ok := errors.AsType[*sqltext.PlacedError](err); ok {
		return &sqltext.PlacedError{Place: at.Add(placed.Place), Err: placed.Err}
	}
	start := sqltext.NewScanner(sqltext.Mask(statement)).Offset()
	return &sqltext.PlacedError{Place: at.Add(sqltext.PlaceAfter(statement[:start])), Err: err}
}

func (c *sqlCommand) execute(ctx context.Context, statement string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result, err := c.session.Execute(ctx, statement)
	if err != nil {
		return err
	}
	if result.Rows == nil {
		if first := sqltext.NewScanner(sqltext.Mask(statement)); result.Affected > 0 || first.Is("INSERT") || first.Is("UPDATE") || first.Is("DELETE") {
			c.note("%s affected", plural(result.Affected, "row"))
		}
		return nil
	}
	defer result.Rows.Release()
	if c.output == "parquet" && (c.printed || result.Streaming) {
		return errors.New("a Parquet file holds one result, which must end; use another --output")
	}
	flags := c.print
	c.printed, flags.options.Live = true, result.Streaming
	out, err := c.printer(result.Rows.Schema(), flags)
	if err != nil {
		return err
	}
	for result.Rows.Next() {
		if err := out.Write(result.Rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := result.Rows.Err(); result.Streaming && interrupted(ctx, err) {
		return cmp.Or(out.Close(), errFollowed)
	} else if err != nil {
		return err
	}
	return out.Close()
}
