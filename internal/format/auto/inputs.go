package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/csv"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

const stdinPath = "-"

// Options configures [Open].
type Options struct {
	// Format is one of [InputFormats]. If empty, each input's extension
	// decides, or else that of Records.IDL, and standard input is "jsonl".
	Format string
	// CSV's delimiter defaults to a tab for a .tsv file.
	CSV      csv.Options
	Debezium debezium.Options
	Records  Records
	// Source is the Schema method of the table that a [Codec] writes out. Its ids
	// lead renamed columns to their Thrift or Protobuf fields.
	Source func() *schema.Schema
	// Live means that a pipe may never end. Its rows are returned whenever it
	// pauses, and its columns are inferred from what arrives first.
	Live bool
	// Stdin is what "-" reads; nil means os.Stdin.
	Stdin io.Reader
	// Allocator and Reject are as in [format.Options].
	Allocator memory.Allocator
	Reject    func(*format.Error) error
	// Evolve and Truncate are too.
	Evolve   func(columns []schema.Field) (*schema.Schema, error)
	Truncate func() error
	// Doubt is told by Infer of each CSV column that is text, but mostly holds
	// numbers or dates.
	Doubt func(csv.Doubt)
}

// Inputs is a list of files and pipes. Call Infer, if at all, before NewReader,
// and that only once. Only BytesRead may be called from another goroutine.
type Inputs struct {
	// Guessed is as in [format.Options]. Infer sets it if it cannot see all of a
	// live pipe; remove the columns whose types are known otherwise.
	Guessed []string

	list []*input
	read atomic.Int64
	stop context.CancelFunc
}

// Open finds the inputs that patterns name: paths, globs, or "-". Names that end
// in .gz or .zst are unpacked. It reads nothing yet. When ctx ends, so does any
// read, even of a silent pipe.
func Open(ctx context.Context, patterns []string, o Options) (*Inputs, error) {
	paths, err := expand(patterns)
	if err != nil {
		return nil, err
	}
	in := new(Inputs)
	ctx, in.stop = context.WithCancel(ctx)
	for _, path := range paths {
		one, err := newInput(ctx, path, o, &in.read)
		if err != nil {
			return nil, errors.Join(err, in.Close())
		}
		in.list = append(in.list, one)
	}
	if err := cmp.Or(in.checkUsed(o), in.define(o)); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// define loads the schema once for each format.
func (in *Inputs) define(o Options) (err error) {
	loaded := map[*codec]*definition{}
	for _, one := range in.list {
		if one.definition = loaded[one.codec]; one.definition == nil {
			if one.definition, err = one.codec.define(o, one.codec.read == nil); err != nil {
				return err
			}
			loaded[one.codec] = one.definition
		}
	}
	return nil
}

// Announces tells whether all inputs tell Options.Evolve of their columns as they
// are read, so that Infer is not needed to evolve a table.
func (in *Inputs) Announces() bool {
	return !slices.ContainsFunc(in.list, func(i *input) bool {
		return i.codec.derive == nil && !strings.HasPrefix(i.codec.name, "debezium")
	})
}

// Untyped tells whether all inputs are CSV or JSON lines without a schema, whose
// values can be read as any type that they spell.
func (in *Inputs) Untyped() bool {
	return !slices.ContainsFunc(in.list, func(i *input) bool {
		return i.definition != nil || i.codec.name != "csv" && i.codec.name != "jsonl"
	})
}

// checkUsed refuses the options of a format that no input has.
func (in *Inputs) checkUsed(o Options) error {
	other := o.unused(func(name string) bool {
		return slices.ContainsFunc(in.list, func(i *input) bool { return i.codec.name == name })
	})
	if other != "" {
		return errs.Newf(errs.Invalid, "options for %s were given, but %s is read as %s", other, in.list[0].name, in.list[0].codec.name)
	}
	return nil
}

// unused names a format that has options and is not in use, if there is one.
func (o Options) unused(inUse func(name string) bool) string {
	for name, options := range map[string]any{"csv": o.CSV, "debezium-json": o.Debezium} {
		used := inUse(name) || name == "debezium-json" && inUse("debezium-avro")
		if !used && !reflect.ValueOf(options).IsZero() {
			return name
		}
	}
	return ""
}

// expand prefers a file whose name looks like a glob to the glob.
func expand(patterns []string) ([]string, error) {
	if len(patterns) == 0 {
		return nil, errs.Newf(errs.Invalid, "there is no input")
	}
	var paths []string
	for _, pattern := range patterns {
		if pattern == stdinPath && slices.Contains(paths, stdinPath) {
			return nil, errs.Newf(errs.Invalid, "standard input is named twice")
		}
		if _, err := os.Stat(pattern); err == nil || !strings.ContainsAny(pattern, "*?[") {
			paths = append(paths, pattern)
			continue
		}
		matches, err := filepath.Glob(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if len(matches) == 0 {
			return nil, errs.Newf(fs.ErrNotExist, "no file matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

func newInput(ctx context.Context, path string, o Options, read *atomic.Int64) (in *input, err error) {
	in = &input{ctx: ctx, name: path, path: path, options: o, read: read}
	if path == stdinPath {
		in.name, in.piped = "stdin", true
		in.options.Format = cmp.Or(o.Format, o.Records.Format(), "jsonl")
	} else if err := in.stat(); err != nil {
		return nil, err
	}
	if extension, _ := extensions(path); extension == ".tsv" {
		in.options.CSV.Delimiter = cmp.Or(o.CSV.Delimiter, '\t')
	}
	if in.options.Format == "" {
		if in.codec, err = byExtension(path); err == nil || o.Records.Format() == "" {
			return in, err
		}
	}
	in.codec, err = byName(cmp.Or(in.options.Format, o.Records.Format()), InputFormats())
	return in, err
}

// Paths returns the inputs' paths in order, with "-" for standard input.
func (in *Inputs) Paths() []string {
	paths := make([]string, len(in.list))
	for i, one := range in.list {
		paths[i] = one.path
	}
	return paths
}

// Size returns the stored bytes of all inputs, or 0 while one is an unread pipe.
func (in *Inputs) Size() int64 {
	var size int64
	for _, one := range in.list {
		if one.piped && one.spooled == nil {
			return 0
		}
		size += one.size
	}
	return size
}

// BytesRead returns the stored bytes read so far, by Infer and the reader.
func (in *Inputs) BytesRead() int64 { return in.read.Load() }

// Close ends any read and removes the temporary files.
func (in *Inputs) Close() error {
	in.stop()
	var err error
	for _, one := range in.list {
		err = errors.Join(err, one.close())
	}
	return err
}

// NewReader reads the inputs one after another, as rows of the table with
// schema s. It keeps one file open at a time.
func (in *Inputs) NewReader(s *schema.Schema) format.Reader {
	o := in.list[0].options
	c := &chain{schema: s, rest: in.list, options: format.Options{Reject: o.Reject, Truncate: o.Truncate, Guessed: in.Guessed}}
	if o.Evolve != nil {
		c.options.Evolve = func(columns []schema.Field) (_ *schema.Schema, err error) {
			c.schema, err = o.Evolve(columns) // later inputs start from it
			return c.schema, err
		}
	}
	return c
}

type chain struct {
	schema   *schema.Schema
	rest     []*input
	options  format.Options // the callbacks
	content  *content
	reader   format.Reader
	consumed int64 // by the readers that have ended
	err      error
}

func (c *chain) Read() (arrow.RecordBatch, error) {
	for c.err == nil {
		if c.reader == nil {
			c.err = c.next()
			continue
		}
		batch, err := c.reader.Read()
		//nolint:errorlint // A wrapped EOF is an input that was cut short.
		switch err {
		case nil:
			return batch, nil
		case io.EOF:
			c.err = c.Close()
		default:
			c.err = cmp.Or(c.content.ctx.Err(), err)
		}
	}
	return nil, c.err
}

func (c *chain) next() (err error) {
	if len(c.rest) == 0 {
		return io.EOF
	}
	in := c.rest[0]
	c.rest = c.rest[1:]
	if c.content, err = in.open(); err != nil {
		return err
	}
	o := c.options
	o.Name, o.Allocator, o.Eager = in.name, in.options.Allocator, in.live()
	reader, err := c.content.newReader(c.schema, o)
	if err != nil {
		return errors.Join(cmp.Or(in.ctx.Err(), err), c.content.close())
	}
	c.reader = reader
	return nil
}

func (c *chain) Consumed() int64 {
	if c.reader == nil {
		return c.consumed
	}
	return c.consumed + c.reader.Consumed()
}

func (c *chain) Close() error {
	if c.reader == nil {
		return nil
	}
	reader := c.reader
	c.consumed, c.reader = c.Consumed(), nil
	return errors.Join(reader.Close(), c.content.close())
}
