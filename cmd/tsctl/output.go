package main

import (
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const safeUsage = "with --output csv: put ' before text that a spreadsheet would run as a formula"

var errSafeNeedsCSV = usagef("--spreadsheet-safe needs --output csv")

func (a *app) checkOutput(cmd *cobra.Command) error {
	switch known := slices.Contains(auto.OutputFormats(), a.output); {
	case a.safe && a.output != "csv":
		return errSafeNeedsCSV
	case a.output == "" || cmd.Name() == "follow" && cmd.Flags().Changed("to"): // a sink has formats of its own
	case !known && slices.Contains(auto.MessageFormats(), a.output):
		return usagef("--output %s needs follow --to and a --registry", a.output)
	case !known:
		return usagef("unknown --output %q: use %s", a.output, strings.Join(auto.OutputFormats(), ", "))
	case a.terminal.stdout && auto.Binary(a.output):
		return usagef("--output %s is binary: redirect it to a file or a pipe", a.output)
	}
	return nil
}

func (a *app) outputFormat() string {
	switch {
	case a.output != "":
		return a.output
	case a.terminal.stdout:
		return "table"
	}
	return "jsonl"
}

// outputFlags are the flags of a command that prints a table's rows.
type outputFlags struct{ options auto.WriterOptions }

func (f *outputFlags) add(cmd *cobra.Command) {
	csv := &f.options.CSV
	cmd.Flags().Var((*character)(&csv.Delimiter), "delimiter", "CSV: the `character` between fields, or \"tab\" (default \",\")")
	cmd.Flags().StringArrayVar(&csv.Null, "null", nil, "CSV: the `text` to print for null (default an empty field)")
	events := &f.options.Debezium
	cmd.Flags().StringVar(&events.Dialect, "dialect", "", "Debezium: whose `spelling` of values to print: debezium, flink or arroyo (default that of jsonl)")
	cmd.Flags().BoolVar(&events.SchemaWrapper, "schema-wrapper", false, "Debezium: print the schema with each key and event")
	cmd.Flags().BoolVar(&events.Keys, "keys", false, "Debezium: print each event's key and a tab before it")
	cmd.Flags().BoolVar(&events.Tombstones, "tombstones", false, "Debezium: follow each delete with a message that has only its key")
	cmd.Flags().BoolVar(&events.Collapse, "collapse", false, "Debezium: print only each key's net change in a batch")
	completeFlag(cmd, "dialect", "debezium", "flink", "arroyo")
	addRecordFlags(cmd, &f.options.Records, false)
}

// of tells the flags whose rows are printed.
func (f *outputFlags) of(table namedSchema) {
	f.options.PrimaryKey = table.Schema().PrimaryKey
	f.options.Table = auto.Table{Name: table.Name(), Columns: table.Schema().Fields}
}

// printer starts printing batches in the format that --output chose.
func (a *app) printer(s *arrow.Schema, f outputFlags) (format.Writer, error) {
	if csv := f.options.CSV; a.outputFormat() != "csv" && (csv.Delimiter != 0 || csv.Null != nil) {
		return nil, usagef("--delimiter and --null need --output csv")
	}
	f.options.CSV.SpreadsheetSafe = a.safe
	if a.outputFormat() != "debezium-json" && !reflect.ValueOf(f.options.Debezium).IsZero() {
		return nil, usagef("--dialect, --schema-wrapper, --keys, --tombstones and --collapse need --output debezium-json")
	}
	w, err := auto.NewWriter(a.stdout, a.outputFormat(), s, f.options)
	if err != nil {
		return nil, a.stdout.explain(err)
	}
	return printer{w, a.stdout}, nil
}

type printer struct {
	w      format.Writer
	stdout *pipeWriter
}

func (p printer) Write(batch arrow.RecordBatch) error { return p.stdout.explain(p.w.Write(batch)) }
func (p printer) Close() error                        { return p.stdout.explain(p.w.Close()) }

// printList prints a short listing in any output format. columns is in SQL's
// spelling, as in "name STRING, size BIGINT", and a row has a Go value or nil
// for each.
func (a *app) printList(columns string, rows [][]any) error {
	return printEach(a, columns, func(yield func([]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}, func(row []any) []any { return row })
}

// printEach is printList for a listing of any length.
func printEach[T any](a *app, columns string, items iter.Seq2[T, error], rowOf func(T) []any) error {
	const pageRows = 1024
	parsed, err := schema.ParseColumns(columns)
	if err != nil {
		return err
	}
	fields := make([]arrow.Field, len(parsed))
	for i, f := range parsed {
		fields[i] = arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: true}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	out, err := a.printer(builder.Schema(), outputFlags{})
	if err != nil {
		return err
	}
	printPage := func() error {
		batch := builder.NewRecordBatch()
		defer batch.Release()
		return out.Write(batch)
	}
	for item, err := range items {
		if err == nil && builder.Field(0).Len() == pageRows {
			err = printPage()
		}
		if err != nil {
			return err
		}
		for i, cell := range rowOf(item) {
			v, err := value.Of(fields[i].Type, cell)
			if err != nil {
				return fmt.Errorf("%s: %w", fields[i].Name, err)
			}
			value.Append(builder.Field(i), v)
		}
	}
	if err := printPage(); err != nil {
		return err
	}
	return out.Close()
}

// millis fits a time to a TIMESTAMP_LTZ(3) column of a listing.
func millis(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
