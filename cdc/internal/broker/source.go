// Package broker is what the sources and sinks of all message brokers share.
package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

const (
	// sampleBytes is how much Infer looks at, with messageOverhead for each message.
	sampleBytes     = 32 << 20
	messageOverhead = 128
	// commitEvery bounds how long a source that is behind gathers one commit.
	commitEvery = 2 * time.Second
)

// Reader yields a broker's messages.
type Reader interface {
	// Read waits a short time for messages. The slice is good until the next call.
	Read(context.Context) ([]format.Message, error)
	// Behind says that more messages are ready, and Done that none will come.
	Behind() bool
	Done() bool
	// Partitions counts the sequences that have no order among them.
	Partitions() int
	// Position is where to resume after the messages that were read.
	Position() string
	Close()
}

// Source applies a Reader's messages to a table.
type Source struct {
	cdc.SourceOptions
	// Name is the topic's or stream's, and Key that of the stored position.
	Name, Key string
	// Named puts the broker's address before an error, unless that is nil.
	Named func(error) error
	// Open reads from a stored position, or from the start if that is "".
	Open func(ctx context.Context, position string) (Reader, error)
}

// Infer returns columns that hold the first messages.
func (s Source) Infer(ctx context.Context) ([]schema.Field, error) {
	sample, err := s.sample(ctx)
	if err != nil {
		return nil, s.Named(err)
	}
	fields, err := s.Codec.Infer(ctx, sample)
	return fields, s.Named(err)
}

func (s Source) sample(ctx context.Context) (sample []format.Message, err error) {
	r, err := s.Open(ctx, "")
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for size := 0; size < sampleBytes && !r.Done() && (sample == nil || s.Once || r.Behind()); {
		messages, err := r.Read(ctx)
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if len(m.Value) > 0 {
				sample, size = append(sample, m), size+len(m.Key)+len(m.Value)+messageOverhead
			}
		}
	}
	if sample == nil {
		return nil, errs.Newf(errs.Invalid, "there are no rows to infer columns from; declare them instead")
	}
	return sample, nil
}

// Load applies the messages that the table has not had yet, and returns how
// many it has committed.
func (s Source) Load(ctx context.Context, table *tablestore.Table) (messages int64, err error) {
	l := &load{Source: s}
	l.target, err = cdc.OpenTarget(ctx, table, cdc.TargetOptions{Source: s.Key, Logged: true, Writer: s.Writer, ExactKeys: s.ExactKeys, Reject: l.rejectRow})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, l.target.Close(context.WithoutCancel(ctx))) }()
	if l.reader, err = s.Open(ctx, l.target.Position()); err != nil {
		return 0, s.Named(err)
	}
	defer l.reader.Close()
	err = l.run(ctx)
	return l.committed, err
}

// load is one run of a source.
type load struct {
	Source
	reader Reader
	target *cdc.Target

	decoder    format.Decoder
	partitions int // when the decoder was made

	messages           []format.Message // those being applied
	pending, committed int64
}

func (l *load) run(ctx context.Context) error {
	// A new source's start is stored at once, so that "latest" does not move.
	if err := l.commit(ctx); err != nil {
		return err
	}
	for last := time.Now(); !l.reader.Done(); {
		messages, err := l.reader.Read(ctx)
		if err != nil {
			return l.Named(err)
		}
		if err := l.apply(ctx, messages); err != nil {
			return err
		}
		// Transaction markers alone can wait, and so can rows with more to come.
		if l.pending > 0 && (len(messages) == 0 || !l.reader.Behind()) || time.Since(last) > commitEvery {
			if err := l.commit(ctx); err != nil {
				return err
			}
			last = time.Now()
		}
	}
	return l.commit(ctx)
}

func (l *load) apply(ctx context.Context, messages []format.Message) (err error) {
	if len(messages) == 0 {
		return nil
	}
	if partitions := l.reader.Partitions(); partitions != l.partitions {
		l.partitions = partitions
		if l.decoder, err = l.newDecoder(ctx); err != nil {
			return err
		}
	}
	l.messages, l.pending = messages, l.pending+int64(len(messages))
	err = l.decoder.Decode(ctx, messages, func(batch arrow.RecordBatch) error { return l.target.Write(ctx, batch) })
	if err != nil && !errors.As(err, new(*format.Error)) {
		return fmt.Errorf("%s: %w", l.place(), err)
	}
	return err
}

// place locates a row that failed after it was decoded.
func (l *load) place() string {
	if len(l.messages) == 1 {
		return stream.Place(&l.messages[0])
	}
	return fmt.Sprintf("one of the %d messages from %s", len(l.messages), stream.Place(&l.messages[0]))
}

func (l *load) rejectRow(bad *format.Error) error {
	if bad.File = l.place(); l.Reject == nil {
		return bad
	}
	return l.Reject(bad)
}

func (l *load) newDecoder(ctx context.Context) (format.Decoder, error) {
	o := format.Options{Name: l.Name, Reject: l.Reject}
	if l.Evolve {
		o.Evolve = func(columns []schema.Field) (*schema.Schema, error) { return l.target.Evolve(ctx, columns) }
	}
	// Partitions have no order among them: a truncate in one would drop later rows of another.
	if l.partitions == 1 {
		o.Truncate = func() error { return l.target.Truncate(ctx) }
	}
	return l.Codec.NewDecoder(l.target.Schema(), o)
}

func (l *load) commit(ctx context.Context) error {
	at := l.reader.Position()
	if at == l.target.Position() {
		return nil
	}
	if l.BeforeCommit != nil {
		if err := l.BeforeCommit(); err != nil {
			return err
		}
	}
	// A commit that has begun is finished, so that the count is true.
	if err := l.target.Commit(context.WithoutCancel(ctx), at); err != nil {
		return err
	}
	l.committed, l.pending = l.committed+l.pending, 0
	return nil
}
