package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/schema"
)

const inputHelp = `An input is a file, a glob, or - for standard input; .gz and .zst files are unpacked.
Columns are matched by name, and of two rows with one key the later wins. A column
"_op" with +I, -U, +U or -D makes the row an insert, update or delete.`

// inputFlags are the flags of a command that reads files.
type inputFlags struct {
	options  auto.Options
	skipRows uint32
	rejects  string
	evolve   bool
}

func (f *inputFlags) add(cmd *cobra.Command) {
	flags, dialect := cmd.Flags(), &f.options.CSV
	flags.StringVar(&f.options.Format, "format", "", "input `format`: "+strings.Join(auto.InputFormats(), ", ")+" (default by extension; jsonl for -)")
	flags.Var((*character)(&dialect.Delimiter), "delimiter", "CSV: the `character` between fields, or \"tab\" (default: found in the file)")
	flags.Var((*character)(&dialect.DecimalMark), "decimal-mark", "CSV: the decimal `mark`, . or , (default: found in the file)")
	flags.StringVar(&dialect.DateOrder, "date-order", "", "CSV: the `order` of 01/02/2024, dmy or mdy (default: found in the file)")
	flags.StringArrayVar(&dialect.Null, "null", nil, "CSV: the `text` that means null, in place of an empty field; may be repeated")
	flags.Uint32Var(&f.skipRows, "skip-rows", 0, "CSV: the `number` of lines to pass over first")
	flags.StringSliceVar(&dialect.Header, "header", nil, "CSV: the column `names` of a file without a header line; --skip-rows 1 replaces one")
	flags.BoolVar(&dialect.SpreadsheetSafe, "spreadsheet-safe", false, "CSV: take off the ' that scan --spreadsheet-safe put before formulas")
	events := &f.options.Debezium
	flags.StringVar(&events.Dialect, "dialect", "", "Debezium without a schema: whose `spelling` of values to expect: debezium, flink or arroyo")
	flags.StringVar(&events.TimeUnit, "time-unit", "", "Debezium without a schema: the `unit` of integer times: s, ms, us, ns or column")
	flags.StringVar(&events.Decimals, "decimals", "", "Debezium without a schema: the `spelling` of decimal strings: base64 or text")
	flags.StringVar(&events.Binary, "binary", "", "Debezium: the connector's binary.handling.`mode`: bytes, base64, base64-url-safe or hex")
	flags.StringVar(&events.Placeholder, "placeholder", "", "Debezium: the connector's `text` for an unchanged value, if not the default")
	flags.StringSliceVar(&events.Metadata, "metadata", nil, "Debezium: also store this `[COLUMN=]NAME`, of: "+strings.Join(debeziumcodec.MetadataNames(), ", "))
	flags.BoolVar(&events.Keys, "keys", false, "Debezium: each line is a key, a tab and a value, as Kafka's console tools print them")
	flags.BoolVar(&events.TrustBefore, "trust-before", false, "Debezium: before-images hold the whole row (REPLICA IDENTITY FULL), so skip the checks for key-only ones")
	addRecordFlags(cmd, &f.options.Records, true)
	flags.BoolVar(&f.evolve, "evolve", false, "add the input's new columns to the table, and widen those that are too narrow")
	flags.StringVar(&f.rejects, "rejects", "", "put bad rows, with their cause, in this `file` instead of failing")
	completeFlag(cmd, "format", auto.InputFormats()...)
	completeFlag(cmd, "date-order", csv.DayFirst, csv.MonthFirst)
}

// tidied returns the options as package auto takes them.
func (f *inputFlags) tidied() auto.Options {
	o := f.options
	o.CSV.SkipRows, o.CSV.Header = int(f.skipRows), trimmed(o.CSV.Header)
	o.Debezium.Metadata, o.Records.Fields = trimmed(o.Debezium.Metadata), trimmed(o.Records.Fields)
	return o
}

// events tells whether the input is Debezium's.
func (f *inputFlags) events() bool { return strings.HasPrefix(f.options.Format, "debezium") }

// exactKeys tells whether no delete can have a padded key.
func (f *inputFlags) exactKeys() bool { return !f.events() || f.options.Debezium.TrustBefore }

// input is the files of one command.
type input struct {
	*auto.Inputs
	flags   inputFlags
	rejects *rejectsFile // nil without --rejects

	// What the pass under way does with a bad record, new columns and a truncate.
	onReject   func(*format.Error) error
	onEvolve   func([]schema.Field) (*schema.Schema, error)
	onTruncate func() error
	// onBatch, if set, sees each batch before it is written.
	onBatch func(arrow.RecordBatch) error

	added     []schema.Field // the columns that the table got from this input
	doubts    []csv.Doubt    // the first about each column
	inferred  bool           // the table was made for this input
	truncates int64
	unapplied int64 // rows that were read, and then rejected
}

func (a *app) openInput(ctx context.Context, patterns []string, f inputFlags) (*input, error) {
	o := f.tidied()
	if o.Format != "" && !slices.Contains(auto.InputFormats(), o.Format) {
		return nil, usagef("unknown --format %q: use %s", o.Format, strings.Join(auto.InputFormats(), ", "))
	}
	in := &input{flags: f, onReject: func(bad *format.Error) error { return bad }}
	o.Stdin = a.stdin
	o.Doubt = func(d csv.Doubt) {
		if !slices.ContainsFunc(in.doubts, func(known csv.Doubt) bool { return known.Column == d.Column }) {
			in.doubts = append(in.doubts, d)
		}
	}
	o.Truncate = func() error {
		in.truncates++
		return in.onTruncate()
	}
	if f.rejects != "" {
		in.rejects = &rejectsFile{path: f.rejects}
		in.onReject = in.rejects.add
	}
	if f.rejects != "" || f.evolve && !f.events() {
		o.Reject = func(bad *format.Error) error { return in.onReject(bad) }
	}
	if f.evolve {
		o.Evolve = func(columns []schema.Field) (*schema.Schema, error) { return in.onEvolve(columns) }
	}
	var err error
	switch in.Inputs, err = auto.Open(ctx, patterns, o); {
	case errors.Is(err, auto.ErrNoFormat):
		return nil, usagef("%w; give --format %s", err, strings.Join(auto.InputFormats(), "|"))
	case err != nil:
		return nil, err
	}
	if in.rejects != nil {
		if err := in.rejects.create(in.Paths(), a.stdin); err != nil {
			return nil, errors.Join(err, in.Inputs.Close())
		}
	}
	return in, nil
}

// warnOfText tells why those of the columns that look like numbers or dates were inferred as text.
func (a *app) warnOfText(in *input, columns []schema.Field) {
	for _, d := range in.doubts {
		if slices.ContainsFunc(columns, func(f schema.Field) bool { return f.Name == d.Column && f.Type.Kind == schema.VarChar }) {
			a.note("tsctl: warning: column %q is read as text: %s", d.Column, d.Cause)
		}
	}
}

// targetOptions are those of the target that takes the input.
func (in *input) targetOptions() cdc.TargetOptions {
	return cdc.TargetOptions{ExactKeys: in.flags.exactKeys(), Reject: func(bad *format.Error) error {
		in.unapplied++
		return in.onReject(in.located(bad))
	}}
}

// located names the file of a row that the table refused, if there is but one.
func (in *input) located(bad *format.Error) *format.Error {
	if paths := in.Paths(); len(paths) == 1 && paths[0] != "-" {
		bad.File = paths[0]
	}
	return bad
}

// write words a refusal without the row's place in its batch, which no user can find.
func (in *input) write(ctx context.Context, target *cdc.Target, batch arrow.RecordBatch) error {
	if in.onBatch != nil {
		if err := in.onBatch(batch); err != nil {
			return err
		}
	}
	err := target.Write(ctx, batch)
	if bad, refused := errors.AsType[*schema.RowError](err); refused {
		return in.located(&format.Error{Column: bad.Column, Err: bad.Err})
	}
	return err
}

// feed writes all the input to a target and returns the number of rows. After
// each batch, written is told how many input records have been dealt with.
func (in *input) feed(ctx context.Context, target *cdc.Target, written func(consumed int64) error) (int64, error) {
	in.onEvolve = func(columns []schema.Field) (*schema.Schema, error) { return target.Evolve(ctx, columns) }
	if in.onTruncate == nil {
		in.onTruncate = func() error { return target.Truncate(ctx) }
	}
	s, err := in.evolveAhead(target.Schema())
	if err != nil {
		return 0, err
	}
	rows, err := in.each(s, func(batch arrow.RecordBatch) error { return in.write(ctx, target, batch) }, written)
	if errors.Is(err, format.ErrUnknownColumn) && !in.flags.evolve && !in.inferred {
		err = fmt.Errorf("%w; to add it, give --evolve", err)
	}
	return rows - in.unapplied, err
}

// fill makes all the input a target's open unit, which is then ready to commit.
func (in *input) fill(ctx context.Context, target *cdc.Target) (int64, error) {
	rows, err := in.feed(ctx, target, nil)
	if err != nil {
		return 0, err
	}
	// Ctrl-C also ends the program that feeds a pipe, which looks like the input's end.
	return rows, cmp.Or(in.rejects.sync(), ctx.Err())
}

// each reads all the input as rows of s and returns their number. visit borrows
// the batch. visited, unless nil, follows each visit and the input's end.
func (in *input) each(s *schema.Schema, visit func(arrow.RecordBatch) error, visited func(consumed int64) error) (rows int64, err error) {
	reader := in.NewReader(s)
	defer func() { err = errors.Join(err, reader.Close()) }()
	for ended := false; !ended; {
		var n int64
		batch, err := reader.Read()
		if ended = err == io.EOF; ended { //nolint:errorlint // A wrapped EOF is an input that was cut short.
			err = nil
		} else if err == nil {
			n, err = batch.NumRows(), visit(batch)
			batch.Release()
		}
		if err == nil && visited != nil {
			err = visited(reader.Consumed())
		}
		if err != nil {
			return rows, err
		}
		rows += n
	}
	return rows, nil
}

// work describes one pass over the input for a progress bar.
func (in *input) work(label string) work {
	before := in.BytesRead()
	return work{label: label, total: in.Size(), done: func() int64 { return in.BytesRead() - before }}
}

// remarks are the end of a summary.
func (in *input) remarks() (text string) {
	if in.truncates > 0 {
		text = "; the input held " + plural(in.truncates, "truncate")
	}
	if in.rejects != nil && in.rejects.count > 0 {
		text += fmt.Sprintf("; %s rejected, see %s", plural(in.rejects.count, "row"), in.rejects.path)
	}
	return text
}

func (in *input) Close() error { return errors.Join(in.Inputs.Close(), in.rejects.close()) }
