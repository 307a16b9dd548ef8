// Package stream tells what changes in a table.
//
// A stream is a replica of the view. It advances the log to a snapshot's offset
// before it applies that snapshot, and emits the difference that each step
// makes, so applying its output from any position gives what a scan gives.
package stream

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// Emit receives a borrowed batch, with the position after it if there is one,
// and the table's schema as of the batch.
type Emit func(batch arrow.RecordBatch, position string, s *schema.Schema) error

// ErrStopped is for an Emit to end the stream with.
var ErrStopped = errors.New("stream stopped")

// Config says where a stream starts and what it delivers.
type Config struct {
	Query view.Query
	From  view.Point
	// ChangesOnly leaves out the rows that the table held at From.
	ChangesOnly  bool
	Consumer     string
	BeforeImages bool
	Once         bool
	// EveryPosition emits an empty batch for a step that has no other.
	EveryPosition bool
	// Delivered, if set, tells how far the emitted batches have been consumed.
	// Drain is then called before the consumer's last save.
	Delivered func() string
	Drain     func()
}

type stream struct {
	table    *view.Table
	view     *view.View
	out      *output
	progress *progress

	log     logstore.Reader
	commits <-chan struct{}
	// following means that the log's end has been reached since the last tick of commits.
	following bool
	// applied is the view's snapshot, for the goroutine that polls for the next.
	applied atomic.Pointer[manifest.Version]

	// frame and snapshot have been read but not applied.
	frame    *view.Frame
	snapshot *manifest.Version
	// mayHaveSnapshot asks for a look at the next snapshot's name.
	mayHaveSnapshot bool

	// A resumed consumer may have seen the log up to repeatsUntil already, and a
	// frame there before, rather than after, the snapshot lastChange.
	repeatsUntil, lastChange int64
}

// Run streams a table until ctx ends, emit fails or, with Once, it has caught up.
func Run(ctx context.Context, t *view.Table, config Config, emit Emit) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(t.Life(), stop)()
	s := &stream{table: t, mayHaveSnapshot: true}
	now, err := t.Refresh(ctx)
	if err != nil {
		return err
	}
	withRows, err := s.start(ctx, now, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.progress.close(ctx)) }()
	if s.out, err = newOutput(t.Allocator, s.view.Shape, config, emit); err != nil {
		return err
	}
	defer s.out.discard()
	if withRows {
		if err := s.out.rows(ctx, s.view); err != nil {
			return err
		}
	}
	s.applied.Store(s.view.Version)
	s.commits = t.WatchCommits(ctx, s.applied.Load)
	s.log = t.Log.Open(s.view.Offset)
	defer func() { _ = s.log.Close() }()
	endOffset, endSnapshot := now.Offset, now.Version.ID
	for {
		if config.EveryPosition {
			s.out.holdAny()
		}
		position, emits := s.view.Position(), s.out.held != nil
		if err := s.out.complete(position); err != nil {
			return err
		}
		if err := s.progress.reach(s.view.Version.ID, position, emits); err != nil {
			return err
		}
		if config.Once && s.view.Offset >= endOffset && s.view.Version.ID >= endSnapshot {
			return nil
		}
		if err := s.step(ctx); err != nil {
			return err
		}
	}
}

// step applies one snapshot or one frame, waiting for it if need be.
func (s *stream) step(ctx context.Context) (err error) {
	for ctx.Err() == nil {
		if s.snapshot == nil && (s.mayHaveSnapshot || view.Ticked(s.commits)) {
			if s.snapshot, _, err = s.table.Meta.Next(ctx, s.view.Version); err != nil {
				return err
			}
		}
		s.mayHaveSnapshot = false
		switch {
		case s.snapshot != nil && s.snapshot.Operation == manifest.OpRecover && s.snapshot.LogOffset > s.view.Version.LogOffset:
			return s.skipDiscarded(ctx)
		case s.snapshot != nil && s.snapshot.LogOffset <= s.view.Offset:
			return s.applySnapshot(ctx)
		case s.frame != nil:
			return s.applyFrame(ctx)
		}
		if err := s.read(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *stream) read(ctx context.Context) error {
	if s.following && s.snapshot == nil {
		if err := s.await(ctx); err != nil {
			return err
		}
		if s.mayHaveSnapshot {
			s.following = false
			return nil
		}
	}
	record, err := s.log.Next(ctx)
	if errors.Is(err, io.EOF) {
		if s.snapshot != nil {
			return s.table.ShortLog(s.view.Offset, s.snapshot.LogOffset)
		}
		s.following = true
		return nil
	} else if err != nil {
		return err
	}
	frame, err := s.table.Decode(ctx, record)
	if err != nil {
		return err
	}
	// A transaction that ended before the frame began should arrive before it.
	// On a disk it costs next to nothing to look; elsewhere the writer's word will do.
	s.frame, s.mayHaveSnapshot = &frame, frame.Snapshot > s.view.Version.ID
	if !s.mayHaveSnapshot && !s.table.Dir.Remote() {
		s.mayHaveSnapshot, err = s.table.Meta.HasSuccessor(ctx, s.view.Version)
	}
	return err
}

func (s *stream) await(ctx context.Context) (err error) {
	if s.mayHaveSnapshot, err = view.Await(ctx, s.log, s.commits); err == nil && s.mayHaveSnapshot && !s.table.Dir.Remote() {
		return s.table.CheckAlive(ctx)
	}
	return err
}

func (s *stream) applyFrame(ctx context.Context) error {
	frame := *s.frame
	s.frame = nil
	before, batch, err := s.view.Admit(frame)
	if err != nil {
		return err
	}
	if err := s.out.bind(before.Shape); err != nil {
		return err
	}
	if err := s.out.logged(ctx, before, batch, frame.Next <= s.repeatsUntil && frame.Snapshot < s.lastChange); err != nil {
		return err
	}
	s.view, err = before.WithFrame(frame)
	return err
}

// skipDiscarded applies a recovery that gave up a stretch of the log.
func (s *stream) skipDiscarded(ctx context.Context) error {
	if s.view.Offset > s.view.Version.LogOffset {
		return errs.Newf(errs.Expired, "%s: snapshot %d discarded rows that this stream has delivered: start it again from the full table",
			s.table.Name, s.snapshot.ID)
	}
	_ = s.log.Close() // it only read
	s.log, s.frame, s.following = s.table.Log.Open(s.snapshot.LogOffset), nil, false
	return s.applySnapshot(ctx)
}

func (s *stream) applySnapshot(ctx context.Context) error {
	version := s.snapshot
	s.snapshot, s.mayHaveSnapshot = nil, true
	before, err := s.view.WithSchemaID(ctx, version.SchemaID)
	if err != nil {
		return err
	}
	if err := s.out.bind(before.Shape); err != nil {
		return err
	}
	s.view = before.WithVersion(version)
	s.applied.Store(s.view.Version)
	if view.Rearranges(&version.Snapshot) {
		return nil
	}
	s.lastChange = version.ID
	return s.out.difference(ctx, before, s.view, nil)
}
