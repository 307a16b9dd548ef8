package write

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/pool"
	"github.com/tablestore/tablestore/schema"
)

// maxGroupBytes is where a group stops taking further batches.
const maxGroupBytes = 4 << 20

// After a group of minCrowd, the next waits for its writers: for half the time
// that the append took, up to maxPatience.
const minCrowd, maxPatience = 8, 200 * time.Microsecond

// request is one Write on its way into the log. Writes that arrive during a
// sync queue up; the first of them then leads, and appends all as one frame.
type request struct {
	batch    arrow.RecordBatch // nil when it only advances sources
	schema   *schema.Schema
	bytes    int64
	advances Advances

	wake     chan bool // true: lead the next group; false: done
	position string
	err      error
}

// submit returns once the request has its position or its error.
func (w *Writer) submit(ctx context.Context, r *request) {
	w.mu.Lock()
	if r.err = w.refusal; r.err != nil {
		w.mu.Unlock()
		return
	}
	w.active.Add(1)
	defer w.active.Done()
	w.queue = append(w.queue, r)
	lead := !w.leading
	if w.leading = true; !lead {
		r.wake = make(chan bool, 1)
	}
	w.mu.Unlock()
	if lead || w.await(ctx, r) {
		w.lead()
	}
}

// await reports whether r is to lead. It gives up only while r is still queued,
// so that a context's error always means that nothing was written.
func (w *Writer) await(ctx context.Context, r *request) bool {
	select {
	case lead := <-r.wake:
		return lead
	case <-ctx.Done():
	}
	w.mu.Lock()
	i := slices.Index(w.queue, r)
	withdrawn := i >= 0 && len(r.wake) == 0
	if withdrawn {
		w.queue, r.err = slices.Delete(w.queue, i, i+1), ctx.Err()
	}
	w.mu.Unlock()
	return !withdrawn && <-r.wake
}

// lead appends the group at the head of the queue, whose first is the caller's own.
func (w *Writer) lead() {
	w.mu.Lock()
	w.awaitCrowd()
	group := w.queue[:groupLength(w.queue)]
	w.queue = slices.Clone(w.queue[len(group):])
	failure := w.failure
	w.mu.Unlock()

	position := ""
	if failure == nil {
		began := time.Now()
		position, failure = w.append(group)
		w.patience = min(time.Since(began)/2, maxPatience)
	}
	for _, r := range group {
		if r.err == nil {
			r.position, r.err = position, failure
		}
	}

	w.mu.Lock()
	if w.crowd = 0; len(group) >= minCrowd {
		w.crowd = len(group) + len(w.queue)
	}
	if failure != nil {
		w.failure, w.refusal = failure, failure
		w.disown()
	}
	if w.leading = len(w.queue) > 0; w.leading {
		w.queue[0].wake <- true
	}
	w.mu.Unlock()
	for _, r := range group[1:] {
		r.wake <- false
	}
}

// awaitCrowd lets the writers that the last group released come back before the
// next is cut. They would otherwise take turns in two halves, at twice the syncs.
// It yields, since a timer is too coarse. The caller holds the lock.
func (w *Writer) awaitCrowd() {
	for began := time.Now(); len(w.queue) < w.crowd && time.Since(began) < w.patience; {
		w.mu.Unlock()
		runtime.Gosched()
		w.mu.Lock()
	}
}

func groupLength(queue []*request) int {
	bytes := queue[0].bytes
	for i, r := range queue[1:] {
		if bytes += r.bytes; bytes > maxGroupBytes || r.schema != queue[0].schema {
			return i + 1
		}
	}
	return len(queue)
}

// append makes a group durable and visible. A request whose source is not
// where it believes gets an error of its own, and is left out.
func (w *Writer) append(group []*request) (position string, err error) {
	t, v := w.table, w.table.Last()
	frame := logstore.Frame{SchemaID: v.Schema.ID, Snapshot: v.Version.ID, TimeMillis: time.Now().UnixMilli()}
	batches := make([]arrow.RecordBatch, 0, len(group))
	for _, r := range group {
		if r.err = advanceFrame(&frame, r.advances, v.Source); r.err == nil && r.batch != nil && r.batch.NumRows() > 0 {
			batches, frame.SchemaID = append(batches, r.batch), r.schema.ID
		}
	}
	if len(batches) == 0 && frame.Sources == nil {
		return v.Position(), nil
	}
	frame.Batch = concat(batches, v.Schema)
	defer frame.Batch.Release()
	data, err := logstore.EncodeFrame(frame)
	if err != nil {
		return "", err
	}
	watchdog := time.AfterFunc(appendTimeout, w.abort)
	record, err := w.appender.Append(w.appending, data)
	watchdog.Stop()
	if err == nil {
		err = t.Apply(t.Life(), record)
	}
	if err != nil {
		return "", fmt.Errorf("write to %s: %w", t.Name, err)
	}
	t.Counters.RowsLogged.Add(frame.Batch.NumRows())
	t.Counters.BytesLogged.Add(int64(len(data)))
	t.Counters.LogAppends.Add(1)
	w.flusher.grew(v)
	return v.PositionAt(record.Next), nil
}

func advanceFrame(frame *logstore.Frame, advances Advances, stored func(string) string) error {
	if len(advances) == 0 {
		return nil
	}
	err := advances.check(func(source string) string {
		if position, ok := frame.Sources[source]; ok {
			return position
		}
		return stored(source)
	})
	if err == nil {
		if frame.Sources == nil {
			frame.Sources = map[string]string{}
		}
		advances.apply(frame.Sources)
	}
	return err
}

func concat(batches []arrow.RecordBatch, current *schema.Schema) arrow.RecordBatch {
	switch len(batches) {
	case 0:
		empty := array.NewRecordBuilder(pool.Allocator(), current.Changes())
		defer empty.Release()
		return empty.NewRecordBatch()
	case 1:
		batches[0].Retain()
		return batches[0]
	}
	return columns.Concat(pool.Allocator(), batches)
}
