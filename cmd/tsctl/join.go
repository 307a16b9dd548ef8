package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/join"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupRows, newJoin) }

type joinCommand struct {
	*app
	input          inputFlags
	from           pointFlags
	on, columns    []string
	declared       string
	inner, changes bool
}

func newJoin(a *app) *cobra.Command {
	c := &joinCommand{app: a}
	cmd := &cobra.Command{
		Use:   "join TABLE INPUT...",
		Short: "Add a table's columns to each row of a file or a stream",
		Long: `Print each input row, in order, with the columns of the table's row that has its key, or
with nulls. A column whose name is taken gets the table's name as a prefix. Joined on the
first columns of the key alone, an input row comes once for each match.

An input is a file, a glob, or - for standard input. Rows from a pipe are printed as they
arrive, and meet the table as it is at that moment. A pipe's columns are inferred from its
first rows: declare with --schema those that appear later, or that grow wider.`,
		Example: `  tsctl join orders events.jsonl --on order_id=id
  tsctl join prices sales.csv --on sku --columns price --inner --tag march -o csv
  tsctl follow orders | tsctl join users - --on user_id=id --changes`,
		Args:              needs("TABLE", "INPUT..."),
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.onTable(c.run),
	}
	c.input.add(cmd)
	c.from.add(cmd, "join with")
	flags := cmd.Flags()
	flags.Lookup("evolve").Hidden = true
	flags.Lookup("spreadsheet-safe").Usage = safeUsage // it is for the output here
	flags.StringSliceVar(&c.on, "on", nil, "the `INPUT=KEY` columns to match, or one name for both (default: the primary key's names)")
	flags.StringSliceVar(&c.columns, "columns", nil, "add only these `columns` of the table")
	flags.StringVar(&c.declared, "schema", "", "`columns` of the input whose types are not to be inferred, such as 'total DOUBLE, note STRING'")
	flags.BoolVar(&c.inner, "inner", false, "drop the input rows that match nothing")
	flags.BoolVar(&c.changes, "changes", false, "the input is a change stream: keep its \"_op\"")
	return cmd
}

func (c *joinCommand) options() (o join.Options, declared []schema.Field, err error) {
	if c.input.evolve {
		return o, nil, usagef("join changes no table, so it takes no --evolve")
	}
	o = join.Options{Columns: trimmed(c.columns), Inner: c.inner}
	for _, text := range c.on {
		input, key, paired := strings.Cut(text, "=")
		if !paired {
			key = input
		}
		if input, key = strings.TrimSpace(input), strings.TrimSpace(key); input == "" || key == "" {
			return o, nil, usagef("--on %q is not INPUT=KEY", text)
		}
		o.On = append(o.On, join.Pair{Input: input, Table: key})
	}
	if c.declared != "" {
		if declared, err = schema.ParseColumns(c.declared); err != nil {
			return o, nil, usagef("--schema: %w", err)
		}
	}
	from, err := c.from.point()
	if from.name != present.name {
		o.At = &from.at
	}
	return o, declared, err
}

func (c *joinCommand) run(ctx context.Context, table *tablestore.Table, patterns []string) (err error) {
	o, declared, err := c.options()
	if err != nil {
		return err
	}
	c.input.options.Live = true
	if c.safe, c.input.options.CSV.SpreadsheetSafe = c.input.options.CSV.SpreadsheetSafe, false; c.safe && c.output != "csv" {
		return errSafeNeedsCSV
	}
	c.changes = c.changes || c.input.events()
	in, err := c.openInput(ctx, patterns, c.input)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	in.onTruncate = func() error { return errors.New("the input holds a truncate, which a join cannot pass on") }
	piped := in.Size() == 0
	inferred, err := in.Infer()
	if empty := new(format.Error); errors.As(err, &empty) && in.BytesRead() == 0 {
		return nil
	}
	if err == nil {
		o.On = pairsFor(inferred, table.Schema(), o.On)
		s, looseKeys := inputSchema(in, inferred, declared, table.Schema(), o.On)
		if err = c.print(ctx, table, in, s, o, piped); err == nil {
			c.warnOfText(in, looseKeys)
		}
	}
	if piped && interrupted(ctx, err) {
		return nil
	}
	return err
}

func (c *joinCommand) print(ctx context.Context, table *tablestore.Table, in *input, s *schema.Schema, o join.Options, piped bool) error {
	shown := s.Arrow()
	if c.changes {
		shown = s.Changes()
	}
	joiner, err := join.New(ctx, table, shown, o)
	if err != nil {
		return err
	}
	var output outputFlags
	output.options.Live = piped
	out, err := c.printer(joiner.Schema(), output)
	if err != nil {
		return err
	}
	_, err = in.each(s, func(batch arrow.RecordBatch) error {
		if !c.changes && slices.ContainsFunc(columns.Kinds(batch), func(kind int8) bool { return schema.RowKind(kind).Retracts() }) {
			return fmt.Errorf("the input has a row whose %q is -U or -D: add --changes to keep that column", schema.KindColumn)
		}
		rows := array.NewRecordBatch(shown, batch.Columns()[:shown.NumFields()], batch.NumRows())
		defer rows.Release()
		for joined, err := range joiner.Join(ctx, rows) {
			if err == nil {
				err = out.Write(joined)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}, nil)
	if err != nil && (!piped || !interrupted(ctx, err)) {
		return err
	}
	if remarks := in.remarks(); remarks != "" {
		c.note("joined with %s%s", table.Name(), remarks)
	}
	return cmp.Or(out.Close(), in.rejects.sync())
}
