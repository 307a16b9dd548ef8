package kafka

import (
	"context"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

const pollFor = 10 * time.Second

type reader struct {
	log     *topicLog
	end     int64 // the Next of the last record returned
	next    int64 // the Kafka offset after those in fetched
	fetched []*kgo.Record
	partial []byte // the parts so far of the record that begins at end
	closed  bool

	// A broker answers a connection's requests in order, so a long poll has its own.
	poller *partition
	polled chan poll // not nil while a poll is under way
}

type poll struct {
	stretch
	err error
}

func (l *topicLog) Open(from int64) logstore.Reader { return &reader{log: l, end: from, next: from} }

func (r *reader) Next(ctx context.Context) (logstore.Record, error) {
	if r.closed {
		return logstore.Record{}, r.log.named(errs.Closed)
	}
	for caughtUp := false; ; {
		for ; len(r.fetched) > 0; r.fetched = r.fetched[1:] {
			m, err := decode(r.fetched[0].Offset, r.fetched[0].Value)
			if m != nil {
				err = r.assemble(m)
			}
			if err != nil {
				return logstore.Record{}, r.log.named(err)
			}
			if m != nil && m.endsRecord() {
				record := logstore.Record{Offset: r.end, Next: m.end(), Data: r.partial}
				r.end, r.partial, r.fetched = record.Next, nil, r.fetched[1:]
				return record, nil
			}
		}
		if caughtUp {
			return logstore.Record{}, io.EOF
		}
		s, err := r.log.read(ctx, r.next, 0)
		if err != nil {
			return logstore.Record{}, r.log.named(err)
		}
		if s.next == r.next && r.next < s.high {
			// Unless the watermark moved during that fetch, another finds nothing either.
			if s, err = r.log.read(ctx, r.next, time.Second); err == nil && s.next == r.next {
				err = errs.Newf(errs.Corrupt, "the message at offset %d is missing", r.next)
			}
			if err != nil {
				return logstore.Record{}, r.log.named(err)
			}
		}
		r.take(s)
		caughtUp = r.next >= s.high
	}
}

// take queues what is new in a stretch that was fetched from r.next or before.
func (r *reader) take(s stretch) {
	for len(s.records) > 0 && s.records[0].Offset < r.next {
		s.records = s.records[1:]
	}
	r.fetched, r.next = s.records, max(r.next, s.next)
}

// assemble adds m to the partial record. Anything but its next part abandons it.
func (r *reader) assemble(m *message) error {
	switch {
	case m.start != r.end:
		return errs.Newf(errs.Corrupt, "the message at offset %d follows offset %d, not %d: records are missing", m.slot, m.start, r.end)
	case m.kind != kindPart:
		r.partial = nil
		return nil
	case m.at == 0:
		r.partial = make([]byte, 0, (m.size+7)&^7) // the rounding aligns it
	case m.at != len(r.partial):
		return errs.Newf(errs.Corrupt, "a part before the message at offset %d is missing", m.slot)
	}
	r.partial = append(r.partial, m.data...)
	return nil
}

func (r *reader) Wait(ctx context.Context) (err error) {
	if r.closed {
		return r.log.named(errs.Closed)
	}
	if r.poller == nil {
		if r.poller, err = connect(r.log.target, r.log.topic); err != nil {
			return r.log.named(err)
		}
	}
	for len(r.fetched) == 0 {
		if r.polled == nil { // it outlives ctx, and the next call takes its answer
			r.polled = make(chan poll, 1)
			go func(p *partition, from int64, polled chan<- poll) {
				s, err := p.read(p.client.Context(), from, pollFor)
				polled <- poll{s, err}
			}(r.poller, r.next, r.polled)
		}
		select {
		case p := <-r.polled:
			if r.polled = nil; p.err != nil {
				// If the error concerns the log as it is now, Next will meet it too.
				return sleep(ctx, 100*time.Millisecond)
			}
			r.take(p.stretch)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *reader) Close() error {
	if r.poller != nil {
		r.poller.client.Close()
	}
	*r = reader{log: r.log, closed: true}
	return nil
}
