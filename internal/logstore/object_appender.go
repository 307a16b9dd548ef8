package logstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/errs"
)

// An owner that appends without a pause wins every race for the next slot. Its
// successor then leaves a note, for which the owner looks now and then. The note
// only ends the race: safety rests on the fence.
const (
	racesBeforeNote = 2
	appendsPerLook  = 64
	takeoverTimeout = time.Minute
	// A new owner looks this far for objects behind a gap, so as not to fill it.
	maxGapProbe = 1 << 8
)

func noteName(session uint64) string { return fmt.Sprintf("yield/%016x", session) }

type objectAppender struct {
	log     *objectLog
	owner   string
	session uint64
	slot    int64
	end     atomic.Int64
	err     error

	looks     sync.WaitGroup
	looking   context.Context
	stopLooks context.CancelFunc
	yield     atomic.Bool
}

func (l *objectLog) Own(ctx context.Context, owner Owner) (Appender, error) {
	if err := owner.check(); err != nil {
		return nil, err
	}
	a := &objectAppender{log: l, owner: owner.Name, session: rand.Uint64()}
	var note string
	for lost, start := 0, time.Now(); time.Since(start) < takeoverTimeout; lost++ {
		h, err := l.findHead(ctx, owner.From)
		if err != nil {
			return nil, err
		}
		if h.owned && h.owner != owner.Name && !owner.Takeover {
			return nil, errs.Newf(errs.Conflict, "the log %s is owned by the writer %q, which has not closed; use that name or take over", l.store.Path(""), h.owner)
		}
		if lost >= racesBeforeNote && h.owned && note != noteName(h.session) {
			note = noteName(h.session)
			if err := l.store.Put(ctx, note, nil); err != nil {
				return nil, err
			}
		}
		err = a.fence(ctx, h)
		if errors.Is(err, fs.ErrExist) || errors.Is(err, errs.Expired) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if note != "" {
			_ = l.store.Delete(ctx, note) // nobody else would read it
		}
		a.looking, a.stopLooks = context.WithCancel(context.Background())
		return a, nil
	}
	return nil, errs.Newf(errs.Conflict, "the owner of the log %s kept on writing for %v and could not be displaced", l.store.Path(""), takeoverTimeout)
}

// fence claims the slot after h. It fails with fs.ErrExist or errs.Expired if
// the log has moved on.
func (a *objectAppender) fence(ctx context.Context, h head) error {
	var probes errgroup.Group
	for distance := int64(2); distance <= maxGapProbe; distance *= 2 {
		probes.Go(func() error { return a.log.checkNoGap(ctx, h.free, distance) })
	}
	err := probes.Wait()
	if err == nil {
		a.slot = h.free
		a.end.Store(h.end)
		err = a.put(ctx, kindFence, nil)
	}
	if err != nil && !errors.Is(err, errs.Corrupt) {
		return err
	}
	// While we paused, the slot may have been filled, trimmed and so freed again.
	if err := checkKept(ctx, a.log.store, h.end); err != nil {
		return err
	}
	return err
}

func (a *objectAppender) put(ctx context.Context, kind objectKind, data []byte) error {
	o := &object{kind: kind, slot: a.slot, offset: a.End(), session: a.session, owner: a.owner, data: data}
	if err := a.log.store.PutIfAbsent(ctx, objectName(o.slot), o.encode()); err != nil {
		return err
	}
	a.slot++
	a.end.Store(o.end())
	if kind != kindFence { // a fence has yet to be checked against the trim point
		h := headAfter(o)
		h.probed = true
		a.log.learn(h)
	}
	return nil
}

func (a *objectAppender) End() int64 { return a.end.Load() }

func (a *objectAppender) Append(ctx context.Context, data []byte) (Record, error) {
	if a.err != nil {
		return Record{}, a.err
	}
	offset := a.End()
	if err := a.append(ctx, data); err != nil {
		a.err = fmt.Errorf("append to the log: %w", err)
		return Record{}, a.err
	}
	return Record{Offset: offset, Next: a.End(), Data: data}, nil
}

func (a *objectAppender) append(ctx context.Context, data []byte) error {
	if err := checkAppend(ctx, data); err != nil {
		return err
	}
	if a.yield.Load() {
		return fmt.Errorf("%s: %w", a.log.store.Path(""), errs.Fenced)
	}
	if a.slot%appendsPerLook == 0 {
		a.looks.Go(func() {
			if _, err := a.log.store.Stat(a.looking, noteName(a.session)); err == nil {
				a.yield.Store(true)
			}
		})
	}
	err := a.put(ctx, kindRecord, data)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if fence, _ := a.log.get(ctx, a.slot); fence != nil {
		return fmt.Errorf("%s: %w, %q", a.log.store.Path(""), errs.Fenced, fence.owner)
	}
	return fmt.Errorf("%s: %w", a.log.store.Path(""), errs.Fenced)
}

func (a *objectAppender) Close(ctx context.Context) error {
	if errors.Is(a.err, errs.Closed) {
		return nil
	}
	failure := a.err
	a.err = fmt.Errorf("append to the log: %w", errs.Closed)
	a.stopLooks()
	a.looks.Wait()
	if errors.Is(failure, errs.Fenced) {
		return nil
	}
	err := a.put(ctx, kindRelease, nil)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The slot holds a successor's fence, or our own record whose reply was lost.
	o, err := a.log.get(ctx, a.slot)
	if err != nil || o == nil || o.session != a.session {
		return err
	}
	a.slot++
	a.end.Store(o.end())
	if err := a.put(ctx, kindRelease, nil); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
