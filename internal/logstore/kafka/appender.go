package kafka

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

// maxAttempts bounds how often a message may miss its slot.
const maxAttempts = 16

type appender struct {
	*partition
	owner     string
	session   uint64
	partBytes int
	by        *producer
	slot      int64 // where the next message must land
	end       atomic.Int64
	failure   error
}

func (l *topicLog) Own(ctx context.Context, owner logstore.Owner) (logstore.Appender, error) {
	if len(owner.Name) > maxOwnerNameBytes {
		return nil, errs.Newf(errs.Invalid, "the writer's name has %d bytes, and the limit is %d", len(owner.Name), maxOwnerNameBytes)
	}
	partBytes, err := l.checkTopic(ctx)
	if err != nil {
		return nil, l.named(err)
	}
	a := &appender{partition: l.partition, owner: owner.Name, session: rand.Uint64(), partBytes: partBytes}
	for attempt := range maxAttempts {
		if err := sleep(ctx, rand.N(time.Duration(attempt)*10*time.Millisecond+1)); err != nil {
			return nil, err
		}
		if err := a.claim(ctx, owner); err == nil {
			return a, nil
		} else if !errors.Is(err, errs.Fenced) {
			return nil, l.named(err)
		}
	}
	return nil, l.named(errs.Newf(errs.Conflict, "other writers keep taking it"))
}

// claim fails with errs.Fenced if the log moved after it was looked at.
func (a *appender) claim(ctx context.Context, owner logstore.Owner) error {
	last, high, err := a.reached(ctx, owner.From)
	if err != nil {
		return err
	}
	holder, held := last.holder()
	if held && holder != owner.Name && !owner.Takeover {
		return errs.Newf(errs.Conflict, "writer %q owns it and has not closed; if that writer is gone, take over or use its name", holder)
	}
	// Taken after the look, the epoch is the highest in the topic if the claim counts.
	if a.by, err = a.newProducer(ctx); err != nil {
		return err
	}
	a.slot = high
	a.end.Store(last.end())
	// The new epoch stops a busy owner even if the claim misses its slot. The
	// loser of a race for a free log must not stop the winner that way.
	by := a.by
	if !held {
		by = anonymous()
	}
	return a.put(ctx, by, message{kind: kindClaim})
}

// put makes m the next message that counts, unless another owner's came first.
func (a *appender) put(ctx context.Context, by *producer, m message) error {
	m.session, m.owner = a.session, a.owner
	for range maxAttempts {
		m.slot, m.start = a.slot, a.end.Load()
		landed, err := a.produce(ctx, by, m.encode())
		switch {
		case errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.ProducerFenced):
			return errs.Fenced
		case err != nil:
			return err
		case landed < m.slot:
			return errs.Newf(errs.Corrupt, "the topic has lost the messages from offset %d to %d", landed, m.slot)
		}
		ours := &m
		if landed > m.slot {
			if ours, err = a.review(ctx, landed); err != nil {
				return err
			}
		}
		a.slot = landed + 1
		if ours != nil {
			a.end.Store(ours.end())
			if ours.kind == m.kind {
				return nil
			}
		}
	}
	return errs.Newf(errs.Conflict, "another program keeps producing to the topic")
}

// review looks at what came between the slot and a message that missed it. It
// returns a message of this session whose answer was lost, if there is one.
func (a *appender) review(ctx context.Context, landed int64) (ours *message, err error) {
	for at := a.slot; at < landed; {
		s, err := a.read(ctx, at, 0)
		if errors.Is(err, errs.Expired) {
			return nil, errs.Fenced // only a later owner's records let a trim get this far
		} else if err != nil {
			return nil, err
		} else if s.next == at {
			return nil, errs.Newf(errs.Corrupt, "the message at offset %d is missing", at)
		}
		for _, record := range s.records {
			switch m, err := decode(record.Offset, record.Value); {
			case err != nil:
				return nil, err
			case m == nil:
			case m.session != a.session:
				return nil, fmt.Errorf("%w, %q", errs.Fenced, m.owner)
			default:
				ours = m
			}
		}
		at = s.next
	}
	return ours, nil
}

func (a *appender) Append(ctx context.Context, data []byte) (logstore.Record, error) {
	start := a.End()
	if a.failure == nil {
		a.failure = a.named(a.putParts(ctx, data))
	}
	if a.failure != nil {
		return logstore.Record{}, a.failure
	}
	return logstore.Record{Offset: start, Next: a.End(), Data: data}, nil
}

func (a *appender) putParts(ctx context.Context, data []byte) error {
	if len(data) > maxRecordBytes {
		return errs.Newf(errs.Invalid, "a log record of %d bytes is over the limit of %d", len(data), maxRecordBytes)
	}
	for at := 0; at == 0 || at < len(data); at += a.partBytes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.put(ctx, a.by, message{size: len(data), at: at, data: data[at:min(at+a.partBytes, len(data))]}); err != nil {
			return err
		}
	}
	return nil
}

func (a *appender) End() int64 { return a.end.Load() }

func (a *appender) Close(ctx context.Context) error {
	failure := a.failure
	a.failure = a.named(errs.Closed)
	if errors.Is(failure, errs.Closed) || errors.Is(failure, errs.Fenced) {
		return nil
	}
	// After a failed append the sequence number is in doubt. The slot is guard enough.
	if err := a.put(ctx, anonymous(), message{kind: kindRelease}); !errors.Is(err, errs.Fenced) {
		return a.named(err)
	}
	return nil // there is nothing left to release
}
