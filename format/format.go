// Package format defines how bytes become change batches and back. Its
// subpackages implement one format each: a [Reader] and a [Writer] for files, and
// where the format suits a broker, a [Codec] for messages. Those of Avro, Protobuf
// and Thrift are methods of a Schema.
//
// A Reader yields rows in input order, already checked against the table, and
// never drops one silently: a bad record fails the read or goes to
// Options.Reject. What a Writer prints, the same format's Reader reads back
// unchanged. Neither is safe for concurrent use, and neither closes the stream
// that it was given.
package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Reader turns input into change batches: the table's columns, then "_op".
type Reader interface {
	// Read returns the next batch, which the caller releases, or io.EOF.
	// The rows before a bad record are returned before its error. A batch is
	// empty only with Options.Eager, to report records that gave no rows.
	Read() (arrow.RecordBatch, error)
	// Consumed counts the input records behind the batches returned so far,
	// rejected ones too.
	Consumed() int64
	// Close frees what was read ahead.
	Close() error
}

// Options are common to all readers.
type Options struct {
	// Name is the input's name in errors.
	Name string
	// Allocator holds the batches; nil means memory.DefaultAllocator.
	Allocator memory.Allocator
	// Reject receives each bad record, in order, on the goroutine that calls
	// Read; an error from it ends the read. If nil, a bad record fails.
	Reject func(*Error) error
	// Eager returns the records at hand as soon as the input pauses, instead
	// of waiting to fill a batch.
	Eager bool
	// Guessed names the columns of a text format whose types were inferred from
	// the first records alone. Those of numbers refuse a code such as 007.
	Guessed []string
	// Evolve is told that the next record has these new or wider columns; later
	// batches follow the schema that it returns. If nil, a record that does not
	// fit the table is bad. Debezium's events and JSON messages ask for it.
	// Avro, Protobuf and Thrift tell it all columns of each schema that they
	// meet; without it they skip the fields that the table lacks.
	//
	// Evolve and Truncate are called on the goroutine of Read or Decode, after
	// all earlier rows have been handed over. An error from either ends the read.
	Evolve func(columns []schema.Field) (*schema.Schema, error)
	// Truncate is told that the source table was emptied. If nil, such a record
	// is bad.
	Truncate func() error
}

// UnchangedColumn names a binary column that may end a batch, after "_op". Each
// value is null, or a little-endian bitmap of the table's columns whose stored
// value the row keeps; those cells hold null or a zero value. Package cdc fills
// them in. A Writer or Txn of the table refuses the column.
const UnchangedColumn = "_unchanged"

// ErrUnknownColumn is the cause of an [Error] about a field that the table lacks.
var ErrUnknownColumn = errors.New("the table has no such column")

// Error locates bad input. It matches tablestore.ErrInvalid.
type Error struct {
	File   string
	Line   int64  // where the record starts, from 1; 0 if the whole input is at fault
	Binary bool   // the format has no lines, so Line counts rows
	Column string // empty if the whole record is at fault
	Record string // the record as it was read
	Err    error
}

func (e *Error) Error() string {
	var parts []string
	if e.File != "" {
		parts = append(parts, e.File)
	}
	switch {
	case e.Line > 0 && e.Binary:
		parts = append(parts, fmt.Sprintf("row %d", e.Line))
	case e.Line > 0:
		parts = append(parts, fmt.Sprintf("line %d", e.Line))
	}
	if e.Column != "" {
		parts = append(parts, fmt.Sprintf("column %q", e.Column))
	}
	return strings.Join(append(parts, fmt.Sprint(e.Err)), ": ")
}

// Unwrap returns the cause and the sentinel for invalid input.
func (e *Error) Unwrap() []error { return []error{e.Err, errs.Invalid} }

// Writer prints batches of one schema.
type Writer interface {
	// Write prints the batch, which it borrows. All formats but Parquet have
	// passed it on when Write returns. Text formats print an int8 "_op"
	// column as +I, -U, +U or -D.
	Write(arrow.RecordBatch) error
	// Close completes the output.
	Close() error
}
