package write

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/logstore"
)

// A store that answers nothing for this long has failed.
const appendTimeout, releaseTimeout = 2 * time.Minute, 10 * time.Second

// closeGrace lets a Close whose context has ended give up the log before it returns.
const closeGrace = time.Second

var errWriterClosed = errs.Newf(errs.Closed, "the writer is closed")

// Writer owns a table's log.
type Writer struct {
	table    *Table
	appender logstore.Appender
	flusher  *flusher
	disown   func()
	// appending is not a caller's context: one that gives up must not fail the others' rows.
	appending context.Context
	abort     context.CancelFunc

	mu      sync.Mutex
	queue   []*request
	leading bool
	refusal error // why no more writes are taken
	failure error // the append that failed; all after it fail too
	active  sync.WaitGroup

	// Only the leader uses these.
	crowd    int // how many requests the next group can expect
	patience time.Duration

	closing  sync.Once
	closed   chan struct{}
	closeErr error
}

// writerSet is the writers that a table must close before it closes itself.
type writerSet struct{ sync.Map }

// Writer takes the table's log.
func (t *Table) Writer(ctx context.Context, claim Claim) (*Writer, error) {
	if _, err := t.Writable(ctx); err != nil {
		return nil, err
	}
	appender, err := t.own(ctx, claim)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	}
	w := &Writer{table: t, appender: appender, disown: t.OwnLog(), closed: make(chan struct{})}
	// The view must reach the end of what earlier owners wrote, and then keep
	// up with others' commits.
	if _, err = t.Refresh(ctx); err == nil {
		_, err = t.Current(ctx)
	}
	if err != nil {
		w.disown()
		return nil, errors.Join(err, appender.Close(ctx))
	}
	w.appending, w.abort = context.WithCancel(t.Life())
	w.flusher = startFlusher(t, w.refuse)
	t.writers.Store(w, nil)
	return w, nil
}

// CloseWriters closes the writers that are still open, and waits until they are closed.
func (t *Table) CloseWriters(ctx context.Context) (err error) {
	for w := range t.writers.Range {
		err = errors.Join(err, w.(*Writer).Close(ctx))
		<-w.(*Writer).closed
	}
	return err
}

// Write appends a user's batch and returns the position after it.
func (w *Writer) Write(ctx context.Context, batch arrow.RecordBatch, advances Advances) (string, error) {
	r := &request{advances: advances}
	if batch != nil {
		if err := w.prepare(ctx, r, batch); err != nil {
			return "", err
		}
		defer r.batch.Release()
	}
	if err := w.flusher.makeRoom(ctx, r.bytes); err != nil {
		return "", err
	}
	if len(advances) > 0 {
		w.table.advancing.RLock()
		defer w.table.advancing.RUnlock()
	}
	w.submit(ctx, r)
	return r.position, r.err
}

func (w *Writer) prepare(ctx context.Context, r *request, batch arrow.RecordBatch) (err error) {
	shape := w.table.Last().Shape
	r.batch, err = w.table.admit(shape, batch, nil)
	if errors.Is(err, errs.Invalid) {
		// The caller may know of a newer schema than we do.
		if v, stale := w.table.Refresh(ctx); stale == nil && v.Shape != shape {
			shape = v.Shape
			r.batch, err = w.table.admit(shape, batch, nil)
		}
	}
	if err != nil {
		return err
	}
	r.schema, r.bytes = shape.Schema, columns.Size(r.batch)
	if r.bytes > limits.LoggedBatchBytes {
		r.batch.Release()
		return errs.Newf(errs.Invalid, "a batch of %d MiB is over the log's limit of %d MiB: split it, or use a transaction", r.bytes>>20, limits.LoggedBatchBytes>>20)
	}
	return nil
}

// refuse turns away all later writes, and reports whether they were taken until now.
func (w *Writer) refuse(reason error) (wasOpen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wasOpen = w.refusal == nil; wasOpen {
		w.refusal = reason
	}
	return wasOpen
}

// Close waits for the writes under way, flushes, and gives up the log. If ctx
// ends first, what cannot be interrupted goes on in the background.
func (w *Writer) Close(ctx context.Context) error {
	w.closing.Do(func() {
		healthy := w.refuse(errWriterClosed)
		go func() {
			defer close(w.closed)
			w.closeErr = w.finish(ctx, healthy)
		}()
	})
	select {
	case <-w.closed:
		return w.closeErr
	case <-ctx.Done():
	}
	select {
	case <-w.closed:
		return w.closeErr
	case <-time.After(closeGrace):
		return fmt.Errorf("close the writer of %s: %w", w.table.Name, ctx.Err())
	}
}

func (w *Writer) finish(ctx context.Context, healthy bool) (err error) {
	defer w.abort()
	defer context.AfterFunc(ctx, w.abort)()
	w.active.Wait()
	w.flusher.stop(ctx)
	if healthy {
		err = w.table.flushTo(ctx, w.table.Last().Offset)
	}
	// Even if ctx has ended, the next writer should not need a takeover.
	releasing, stop := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer stop()
	if kept := w.appender.Close(releasing); healthy {
		err = errors.Join(err, kept)
	}
	w.disown()
	w.table.writers.Delete(w)
	return err
}
