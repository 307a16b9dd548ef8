package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	sinkFirstPause = 100 * time.Millisecond
	sinkLastPause  = 10 * time.Second
)

// SendOptions configures [Send]. Only Consumer is required.
type SendOptions struct {
	// Consumer names the sink's position in PostgreSQL, and the consumer that
	// holds back the table's expiry. Use one for each target.
	Consumer string
	// Target is NAME or SCHEMA.NAME, unquoted and in its exact case. The default
	// is the table's name without its database.
	Target string
	// Stream selects the start, the columns and the rows, and whether to stop
	// when caught up. A stored position overrides the start.
	Stream []tablestore.StreamOption

	// BatchSize is the most changes sent at once; 0 means 20,000.
	BatchSize int
	// BatchInterval is the longest that a change waits for others; 0 means 100 ms.
	BatchInterval time.Duration
	// RetryFor is how long an outage may last; 0 means 10 minutes.
	RetryFor time.Duration

	// ReplaceBadText writes U+FFFD for NUL and invalid UTF-8, except in keys.
	ReplaceBadText bool
	// TruncateNanoseconds cuts timestamps to microseconds, except in keys.
	TruncateNanoseconds bool
	// Reject receives each row that PostgreSQL cannot take. After a crash some
	// may come again. If nil, such a row ends the sink with a *format.Error.
	Reject func(*format.Error) error
	// BeforeCommit, if set, runs before a position is stored: the time to make
	// rejected rows durable.
	BeforeCommit func() error
	// Logger is warned of each retry; nil means slog.Default.
	Logger *slog.Logger
}

// SendResult counts what a sink has committed.
type SendResult struct {
	Target string // with its schema
	// Changes includes those that a later one replaced, and those rejected.
	Changes, Rejected int64
}

// Send keeps a table in the PostgreSQL database at url equal to table, until ctx
// or the stream ends. It creates the target and follows changes of columns.
//
// Each transaction holds whole changes and the position after them, so a sink
// that is started again repeats and misses nothing. A second sink with the same
// target and consumer fails with [tablestore.ErrConflict].
func Send(ctx context.Context, table *tablestore.Table, url string, o SendOptions) (SendResult, error) {
	switch {
	case o.Consumer == "":
		return SendResult{}, errs.Newf(errs.Invalid, "a PostgreSQL sink needs the name of a consumer")
	case o.BatchSize < 0 || o.BatchInterval < 0 || o.RetryFor < 0:
		return SendResult{}, errs.Newf(errs.Invalid, "a sink's batch size, batch interval and retry time cannot be negative")
	}
	server, err := parseServer(url)
	if err != nil {
		return SendResult{}, err
	}
	o.Target = cmp.Or(o.Target, table.Name()[strings.IndexByte(table.Name(), '.')+1:])
	o.BatchSize = cmp.Or(o.BatchSize, 20_000)
	o.BatchInterval = cmp.Or(o.BatchInterval, 100*time.Millisecond)
	o.RetryFor = cmp.Or(o.RetryFor, 10*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	s := &sink{SendOptions: o, table: table, server: server}
	err = s.run(ctx)
	return s.result, err
}

type sink struct {
	SendOptions
	table  *tablestore.Table
	server *server
	result SendResult
	// opened means that the target has been reached once. Until then a failure
	// is more likely a mistake than an outage.
	opened bool
	// failing is when the present outage began, and pause how long to wait next.
	failing time.Time
	pause   time.Duration
}

// sinkReadError is a failure of the table's stream, not of PostgreSQL.
type sinkReadError struct{ error }

func (e sinkReadError) Unwrap() error { return e.error }

func (s *sink) run(ctx context.Context) error {
	for {
		err := s.attempt(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !s.opened || !sinkMayRetry(err):
			return err
		case s.failing.IsZero():
			s.failing, s.pause = time.Now(), sinkFirstPause
		case time.Since(s.failing) > s.RetryFor:
			return fmt.Errorf("%s: gave up after %s: %w", s.server, s.RetryFor, err)
		}
		s.Logger.Warn("connecting to PostgreSQL again", "server", s.server.String(), "in", s.pause, "cause", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(s.pause):
		}
		s.pause = min(2*s.pause, sinkLastPause)
	}
}

func sinkMayRetry(err error) bool {
	if errors.As(err, new(sinkReadError)) || errors.As(err, new(*format.Error)) {
		return false
	}
	// After a lost connection, the sink's own old session may still hold the lock.
	return disconnected(err) || errors.Is(err, errSinkBusy) ||
		slices.Contains([]string{sinkSerializationFailure, sinkDeadlock, sinkLockTimeout}, sqlState(err))
}

// attempt resumes from the position that PostgreSQL holds, which also settles
// a commit whose answer was lost.
func (s *sink) attempt(ctx context.Context) error {
	conn, err := s.server.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	target, err := openSinkTarget(ctx, conn, s.Target, s.Consumer)
	if err != nil {
		return err
	}
	s.opened, s.result.Target = true, target.String()
	if err := s.rewind(ctx, target); err != nil {
		return sinkReadError{err}
	}
	began, resumed := time.Now(), target.position
	session := &sinkSession{sink: s, target: target}
	session.stored.Store(target.position)
	err = session.follow(ctx)
	if target.position != resumed || !session.committed.IsZero() && time.Since(began) > sinkLastPause {
		s.failing = time.Time{}
	}
	return err
}

// rewind puts the consumer where the target is, which may have been dropped or
// restored from a backup.
func (s *sink) rewind(ctx context.Context, target *sinkTarget) error {
	if target.position == "" {
		if err := admin.DeleteConsumer(ctx, s.table, s.Consumer); !errors.Is(err, tablestore.ErrNotFound) {
			return err
		}
		return nil
	}
	err := admin.SaveConsumer(ctx, s.table, s.Consumer, target.position)
	if errors.Is(err, tablestore.ErrExpired) || errors.Is(err, tablestore.ErrInvalid) {
		return fmt.Errorf("%s cannot resume: %w; to copy the table afresh, drop the target", target, err)
	}
	return err
}

// sinkSession is the work of one connection.
type sinkSession struct {
	*sink
	target *sinkTarget
	writer *sinkWriter
	stored atomic.Value // tablestore.Position
	// reached is the position after the last batch; empty within a change.
	reached           tablestore.Position
	changes, rejected int64 // since the last commit
	committed         time.Time
}

func (s *sinkSession) follow(ctx context.Context) error {
	steps, stop := s.read(ctx)
	defer func() { _ = stop() }() // the error is wanted only if the stream ended by itself
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		var due <-chan time.Time
		if s.reached != "" {
			wait := s.BatchInterval - time.Since(s.committed)
			if wait <= 0 || s.target.inTransaction() {
				if err := s.commit(ctx); err != nil {
					return err
				}
				continue
			}
			timer.Reset(wait)
			due = timer.C
		}
		select {
		case <-due:
		case step, more := <-steps:
			if !more {
				return s.finish(ctx, stop())
			}
			err := s.add(ctx, step)
			step.Batch.Release()
			if err != nil {
				return err
			}
		}
	}
}

// read runs the stream beside the caller, who releases each batch. stop ends
// the stream and returns its error.
func (s *sinkSession) read(ctx context.Context) (_ <-chan tablestore.Changes, stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	stored := func() tablestore.Position { return s.stored.Load().(tablestore.Position) }
	options := append(slices.Clip(s.Stream), tablestore.Consumer(s.Consumer), tablestore.Deferred(stored, func() {}), tablestore.EveryPosition())
	steps := make(chan tablestore.Changes)
	var failure error
	go func() {
		defer close(steps)
		for step, err := range s.table.Stream(ctx, options...) {
			if err != nil {
				failure = sinkReadError{err}
				return
			}
			step.Batch.Retain()
			steps <- step
		}
	}()
	return steps, func() error {
		cancel()
		for step := range steps {
			step.Batch.Release()
		}
		return failure
	}
}

func (s *sinkSession) finish(ctx context.Context, failure error) error {
	if failure != nil {
		return failure
	}
	if s.reached != "" {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	if err := admin.SaveConsumer(ctx, s.table, s.Consumer, s.target.position); err != nil {
		return sinkReadError{err}
	}
	return nil
}

func (s *sinkSession) add(ctx context.Context, step tablestore.Changes) (err error) {
	if s.writer == nil || s.writer.schema.ID != step.Schema.ID {
		if s.reached != "" { // a schema changes only between changes
			if err := s.commit(ctx); err != nil {
				return err
			}
		}
		columns, err := s.target.adapt(ctx, step.Schema, step.Batch.Schema())
		if err != nil {
			return fmt.Errorf("%s: %w", s.target, err)
		}
		s.writer = newSinkWriter(s.target, step.Schema, columns, s.SendOptions)
	}
	s.reached = step.Position
	s.changes += step.Batch.NumRows()
	for from, rows := int64(0), step.Batch.NumRows(); from < rows; {
		to := min(rows, from+int64(s.writer.pending.room(s.BatchSize)))
		part := step.Batch.NewSlice(from, to)
		err = s.writer.pending.add(part)
		part.Release()
		if err == nil && s.writer.pending.room(s.BatchSize) == 0 {
			err = s.flush(ctx)
		}
		if err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (s *sinkSession) flush(ctx context.Context) error {
	bad, err := s.writer.flush(ctx)
	if err != nil {
		return err
	}
	for _, row := range bad {
		if err := s.Reject(row); err != nil {
			return err
		}
		s.rejected++
	}
	return nil
}

func (s *sinkSession) commit(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	if s.BeforeCommit != nil {
		if err := s.BeforeCommit(); err != nil {
			return err
		}
	}
	if err := s.target.commit(ctx, s.reached); err != nil {
		return fmt.Errorf("%s: %w", s.target, err)
	}
	s.stored.Store(s.reached)
	s.result.Changes += s.changes
	s.result.Rejected += s.rejected
	s.reached, s.changes, s.rejected, s.committed = "", 0, 0, time.Now()
	return nil
}
