package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/semaphore"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	// QueueBytes and queueLength bound what is encoded ahead of the producer.
	QueueBytes  = 16 << 20
	queueLength = 4096
	// settleEvery bounds how long a sink that is behind gathers one commit.
	settleEvery = 500 * time.Millisecond
	// StopGrace is how long a cancelled sink goes on sending what it has queued.
	StopGrace = 5 * time.Second
)

// Sink sends a table's changes through a producer of records R.
type Sink[R any] struct {
	cdc.SendOptions
	// Timeout is how long a Send and its Settle may take.
	Timeout time.Duration
	// Named puts the destination's address before an error, unless that is nil.
	Named func(error) error

	// Claim, if set, fences earlier sinks and returns the position that they
	// committed. Unless it is to resume, it erases that position instead.
	Claim func(ctx context.Context, resume bool) (tablestore.Position, error)
	// Record converts a message. It runs beside the functions below.
	Record func(format.Message) (record R, size int, err error)
	// Send may return before the records are stored.
	Send func(context.Context, []R) error
	// Settle returns once all that was sent is stored for good.
	Settle func(context.Context, tablestore.Position) error
	// Abort is called last, to withdraw what was not settled.
	Abort func(context.Context)
}

// Run returns how many messages were delivered by the time that ctx or the stream ends.
func (o Sink[R]) Run(ctx context.Context, table *tablestore.Table) (messages int64, err error) {
	s := &sink[R]{Sink: o, table: table, queue: make(chan parcel[R], queueLength), room: semaphore.NewWeighted(QueueBytes)}
	start, err := s.resume(ctx)
	if err != nil {
		return 0, s.Named(err)
	}
	s.delivered.Store(&start)
	err = s.run(ctx)
	return s.sent, err
}

// sink encodes a stream on one goroutine and delivers it on another, so that
// changes which arrive during a commit share the next.
type sink[R any] struct {
	Sink[R]
	table *tablestore.Table

	queue     chan parcel[R]
	room      *semaphore.Weighted
	delivered atomic.Pointer[tablestore.Position]
	sent      int64

	columns *arrow.Schema
	encoder format.Encoder
}

// parcel is some messages, and the position after them if there is one.
type parcel[R any] struct {
	records  []R
	bytes    int64
	position tablestore.Position
}

// resume returns the position that was committed with the last transaction.
func (s *sink[R]) resume(ctx context.Context) (tablestore.Position, error) {
	if s.Claim == nil {
		return "", nil
	}
	saved, err := admin.HasConsumer(ctx, s.table, s.Consumer)
	if err != nil {
		return "", err
	}
	return s.Claim(ctx, saved)
}

func (s *sink[R]) run(parent context.Context) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	var failure error
	var delivering sync.WaitGroup
	delivering.Go(func() {
		if failure = s.deliver(parent); failure != nil {
			stop()
		}
	})
	drain := sync.OnceFunc(func() {
		close(s.queue)
		delivering.Wait()
	})
	options := append(slices.Clip(s.Stream), tablestore.Deferred(func() tablestore.Position { return *s.delivered.Load() }, drain))
	if s.Consumer != "" {
		options = append(options, tablestore.Consumer(s.Consumer))
	}
	var ended error
	for changes, err := range s.table.Stream(ctx, options...) {
		if ended = err; ended == nil {
			ended = s.encode(ctx, changes)
		}
		if ended != nil {
			break
		}
	}
	drain()
	return cmp.Or(s.Named(failure), ended)
}

func (s *sink[R]) encode(ctx context.Context, changes tablestore.Changes) (err error) {
	if columns := changes.Batch.Schema(); s.encoder == nil || !columns.Equal(s.columns) {
		key := changes.Schema.PrimaryKey
		for _, name := range key {
			if !columns.HasField(name) {
				return errs.Newf(errs.Invalid, "messages are keyed by the primary key, so the columns must include %q", name)
			}
		}
		if s.encoder, err = s.Codec.NewEncoder(columns, key); err != nil {
			return err
		}
		s.columns = columns
	}
	var p parcel[R]
	err = s.encoder.Encode(ctx, changes.Batch, func(m format.Message) error {
		record, size, err := s.Record(m)
		if err != nil {
			return s.Named(err)
		}
		if p.records, p.bytes = append(p.records, record), p.bytes+int64(size); p.bytes >= QueueBytes/8 {
			err, p = s.enqueue(ctx, p), parcel[R]{}
		}
		return err
	})
	if err != nil {
		return err
	}
	p.position = changes.Position
	return s.enqueue(ctx, p)
}

func (s *sink[R]) enqueue(ctx context.Context, p parcel[R]) error {
	p.bytes = min(p.bytes, QueueBytes)
	if err := s.room.Acquire(ctx, p.bytes); err != nil {
		return err
	}
	select {
	case s.queue <- p:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errSilent = errors.New("the brokers did not acknowledge the messages within the URL's timeout")

// deliver produces the queue until it is closed.
func (s *sink[R]) deliver(parent context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	defer cancel(nil)
	defer context.AfterFunc(parent, func() { time.AfterFunc(StopGrace, func() { cancel(parent.Err()) }) })()
	// The client would wait for ever for an answer to what it has sent.
	watchdog := time.AfterFunc(s.Timeout, func() { cancel(errSilent) })
	defer watchdog.Stop()
	defer func() {
		if err != nil {
			err = cmp.Or(context.Cause(ctx), err)
		}
		s.Abort(context.WithoutCancel(ctx))
	}()
	var unsettled int64
	for last := time.Now(); ; {
		watchdog.Stop()
		p, more := <-s.queue
		if !more {
			return nil
		}
		watchdog.Reset(s.Timeout)
		if err := s.Send(ctx, p.records); err != nil {
			return err
		}
		s.room.Release(p.bytes)
		unsettled += int64(len(p.records))
		if p.position == "" || len(s.queue) > 0 && time.Since(last) < settleEvery {
			continue
		}
		if err := s.Settle(ctx, p.position); err != nil {
			return err
		}
		s.delivered.Store(&p.position)
		s.sent, unsettled, last = s.sent+unsettled, 0, time.Now()
	}
}
