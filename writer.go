package tablestore

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/write"
)

// Writer writes through the table's log. A table has one at a time, which any
// number of goroutines may share: concurrent writes share a sync.
type Writer struct{ engine *write.Writer }

// WriterOption configures [Table.Writer].
type WriterOption interface{ apply(*write.Claim) }

// WriterName names the writer, so that after a crash it may restart on any
// machine without [Takeover]. The default is the host and process id.
func WriterName(name string) WriterOption {
	return option[write.Claim](func(c *write.Claim) { c.Name = name })
}

// Takeover displaces a writer that has not closed, which then gets
// [ErrFenced]. A live writer on a local disk cannot be displaced.
func Takeover() WriterOption { return option[write.Claim](func(c *write.Claim) { c.Takeover = true }) }

// Writer takes ownership of the log, or fails with [ErrConflict] if another
// writer has it. Flushes, compaction and expiry then run in the background.
func (t *Table) Writer(ctx context.Context, options ...WriterOption) (*Writer, error) {
	w, err := t.engine.Writer(ctx, configure[write.Claim](options))
	if err != nil {
		return nil, err
	}
	return &Writer{w}, nil
}

// WriteOption configures [Writer.Write] and [Txn.Commit].
type WriteOption interface{ apply(*write.Advances) }

// Advance stores the position "to" of a named source atomically with the rows,
// provided that the stored position is "from" ("" at first); otherwise the
// write fails with [ErrConflict]. A job that resumes from
// [Table.SourcePosition] so applies each record exactly once.
//
// Transactions in any processes may compete for a source. But while a Writer
// advances one, only its own process may advance that source in a transaction.
func Advance(source, from, to string) WriteOption {
	return option[write.Advances](func(a *write.Advances) { *a = append(*a, write.Advance{Source: source, From: from, To: to}) })
}

func advances(options []WriteOption) write.Advances {
	if len(options) == 0 {
		return nil // spares most writes an allocation
	}
	return configure[write.Advances](options)
}

// Write applies a batch atomically. On return the rows are durable and visible,
// and the result is the position just after them. Columns are matched by name.
// The batch may be nil, to advance a source alone.
//
// After a storage error the batch may or may not be stored, and the Writer
// refuses further writes: close it and open another.
func (w *Writer) Write(ctx context.Context, batch arrow.RecordBatch, options ...WriteOption) (Position, error) {
	position, err := w.engine.Write(ctx, batch, advances(options))
	return Position(position), err
}

// Close flushes and gives up the log. It returns at most a second after ctx
// ends; if the storage is stalled, the log is then given up in the background.
// Acknowledged rows are safe either way.
func (w *Writer) Close(ctx context.Context) error { return w.engine.Close(ctx) }
