package logstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
)

const (
	maxPrefetch      = 16
	maxPrefetchBytes = 32 << 20

	// Polling is tight for tightPolling after the last object, then slows down.
	tightPolling = time.Second
	fastestPoll  = 500 * time.Microsecond
	slowestPoll  = time.Second
	maxGap       = 15 * time.Millisecond
	// Polls cannot tell the end from a trimmed slot, so Wait hands back to Next.
	maxWait = 10 * time.Second
)

type objectReader struct {
	log    *objectLog
	offset int64
	slot   int64 // at or past offset, by the fences that were skipped

	placed    bool // the first offset has been checked against the trim point
	following bool // the end has been reached once
	streak    int  // objects found in a row
	lastBytes int
	lastNews  time.Time
	gap       time.Duration // the recent time between objects
	fetches   []*fetch      // for slot and those after it

	life  context.Context // ends at Close
	stop  context.CancelFunc
	ticks <-chan struct{}
}

// fetch is a read in the background. It outlives a cancelled call, so that the
// next one finds its answer and the connection is not torn down.
type fetch struct {
	done   chan struct{}
	object *object
	err    error
}

func (l *objectLog) Open(from int64) Reader {
	life, stop := context.WithCancel(context.Background())
	return &objectReader{log: l, offset: from, slot: from, lastNews: time.Now(), life: life, stop: stop}
}

func (r *objectReader) check(ctx context.Context) error {
	if r.life.Err() != nil {
		return fmt.Errorf("log reader: %w", errs.Closed)
	}
	return ctx.Err()
}

func (r *objectReader) Next(ctx context.Context) (Record, error) {
	for {
		if err := r.check(ctx); err != nil {
			return Record{}, err
		}
		reached := r.log.known()
		o, err := r.take(ctx)
		if err != nil {
			return Record{}, err
		}
		if o == nil {
			return Record{}, r.atFreeSlot(ctx, reached)
		}
		if err := r.admit(ctx, o); err != nil {
			r.fetches = nil // they start behind o
			return Record{}, err
		}
		r.placed, r.offset, r.slot = true, o.end(), o.slot+1
		if o.kind == kindRecord {
			r.log.learn(headAfter(o))
			return Record{Offset: o.offset, Next: o.end(), Data: o.data}, nil
		}
	}
}

// admit checks that o continues the log where the reader is.
func (r *objectReader) admit(ctx context.Context, o *object) error {
	if r.placed && o.offset == r.offset {
		return nil
	}
	if err := checkKept(ctx, r.log.store, r.offset); err != nil || o.offset == r.offset {
		return err
	}
	return corrupt(r.log.path(o.slot), "it continues the log from offset %d, not %d", o.offset, r.offset)
}

// take returns the object in the slot, or nil if a request made during this
// call found it free.
func (r *objectReader) take(ctx context.Context) (*object, error) {
	if len(r.fetches) > 0 {
		r.prefetch()
		f, err := r.await(ctx)
		if err != nil {
			return nil, err
		}
		if f.object != nil {
			r.fetches[0], r.fetches = nil, r.fetches[1:]
			return r.found(f.object), nil
		}
		r.fetches, r.streak = nil, 0
	}
	o, err := r.log.get(ctx, r.slot)
	if o == nil {
		r.streak = 0
		return nil, err
	}
	return r.found(o), nil
}

// found notes an object, and starts to read ahead once the reader seems behind.
func (r *objectReader) found(o *object) *object {
	r.gap = (r.gap + min(time.Since(r.lastNews), maxGap)) / 2
	r.streak, r.lastBytes, r.lastNews = r.streak+1, len(o.data), time.Now()
	if len(r.fetches) == 0 && r.streak > 2 && r.log.store.Remote() {
		r.fetches = append(r.fetches, r.start(o.slot+1))
	}
	return o
}

func (r *objectReader) prefetch() {
	for len(r.fetches) < min(r.streak, maxPrefetch, maxPrefetchBytes/(r.lastBytes+1)) {
		r.fetches = append(r.fetches, r.start(r.slot+int64(len(r.fetches))))
	}
}

func (r *objectReader) start(slot int64) *fetch {
	f := &fetch{done: make(chan struct{})}
	go func() {
		defer close(f.done)
		f.object, f.err = r.log.get(r.life, slot)
	}()
	return f
}

func (r *objectReader) await(ctx context.Context) (*fetch, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.fetches[0].done:
		return r.fetches[0], nil
	}
}

// atFreeSlot returns io.EOF if the free slot is the end of the log, and neither
// trimmed nor lost. Reached is what was known before the slot was read.
func (r *objectReader) atFreeSlot(ctx context.Context, reached head) error {
	var damage error
	switch {
	case r.slot < reached.free:
		damage = r.log.missing(r.slot)
	case r.following, r.slot == reached.free && reached.probed:
	default:
		if damage = r.probeAround(ctx); damage != nil && !errors.Is(damage, errs.Corrupt) {
			return damage
		}
	}
	if err := checkKept(ctx, r.log.store, r.offset); err != nil {
		return err
	}
	if damage != nil {
		return damage
	}
	r.placed, r.following = true, true
	return io.EOF
}

// probeAround looks on both sides of a free slot for signs that it was lost.
func (r *objectReader) probeAround(ctx context.Context) error {
	h, err := r.log.findHead(ctx, r.offset)
	if err != nil || h.free <= r.slot {
		return err
	}
	if found, err := r.log.exists(ctx, r.slot); err != nil || found {
		return err
	}
	return r.log.missing(r.slot)
}

func (r *objectReader) Wait(ctx context.Context) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	if r.ticks == nil {
		r.ticks = r.log.store.Watch(r.life, "")
		if !r.log.store.Remote() && len(r.fetches) == 0 {
			r.fetches = append(r.fetches, r.start(r.slot)) // for what came before the watch
		}
	}
	for start := time.Now(); time.Since(start) < maxWait; {
		if len(r.fetches) == 0 {
			if err := r.pause(ctx); err != nil {
				return err
			}
			r.fetches = append(r.fetches, r.start(r.slot))
		}
		f, err := r.await(ctx)
		if err != nil || f.object != nil || f.err != nil {
			return err // Next reports a failure that persists
		}
		r.fetches, r.streak = nil, 0
		if r.slot < r.log.known().free {
			return nil
		}
	}
	r.following = false // so that Next makes sure that this is the end
	return nil
}

// pause waits for the next poll. Once the log is idle, the store's own ticks
// set the pace. Appends follow one another, so polling right after one would
// only keep the store from the next.
func (r *objectReader) pause(ctx context.Context) error {
	if r.streak > 1 || r.streak > 0 && !r.log.store.Remote() || r.slot < r.log.known().free {
		return nil
	}
	delay := maxWait
	if d := max((time.Since(r.lastNews)-tightPolling)/4, fastestPoll); d < slowestPoll && r.log.store.Remote() {
		delay = max(d, r.gap*3/4-time.Since(r.lastNews))
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.ticks:
	case <-time.After(delay):
	}
	return nil
}

func (r *objectReader) Close() error {
	r.stop()
	for _, f := range r.fetches {
		<-f.done
	}
	r.fetches = nil
	return nil
}
