package write

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
)

// The tail is flushed at a share of its room. Past the next share, writes slow
// down towards the pace of flushes, and at the last they wait.
const flushAt, slowAt, waitAt = 0.5, 0.75, 1

// encodingBytes is what a flush and a compaction hold, however small their input.
const encodingBytes = 24 << 20

// flusher flushes a writer's log in the background, by size and by age.
type flusher struct {
	table *Table
	wake  chan struct{}
	quit  chan struct{}
	done  chan struct{}
	abort context.CancelFunc
	// refuse stops the writer from acknowledging rows that can never be flushed.
	refuse func(reason error) bool

	// round ends with each attempt to flush, and whenever none is needed.
	round atomic.Pointer[round]
	// nanosPerKiB is the pace of the last flush.
	nanosPerKiB atomic.Int64
}

type round struct {
	ended chan struct{}
	err   error
}

func startFlusher(t *Table, refuse func(error) bool) *flusher {
	ctx, abort := context.WithCancel(t.Life())
	f := &flusher{table: t, wake: make(chan struct{}, 1), quit: make(chan struct{}), done: make(chan struct{}), abort: abort, refuse: refuse}
	f.round.Store(&round{ended: make(chan struct{})})
	go f.run(ctx)
	return f
}

// stop lets a flush that is under way finish, unless ctx ends first.
func (f *flusher) stop(ctx context.Context) {
	close(f.quit)
	defer context.AfterFunc(ctx, f.abort)()
	<-f.done
	f.abort()
}

// fill is the share of its room that the tail takes. The rest of the memory
// budget is for encoding and compaction.
func fill(v *view.View) float64 {
	budget := float64(v.Settings.WriteBufferBytes)
	return float64(v.Tail.Size()) / max(0.7*budget-encodingBytes, 0.3*budget)
}

func unflushed(v *view.View) bool { return v.Offset > v.Version.LogOffset }

// grew is called after each append, with the view before it.
func (f *flusher) grew(before *view.View) {
	if v := f.table.Last(); !unflushed(before) || v.Version != before.Version || fill(v) >= flushAt {
		f.signal()
	}
}

func (f *flusher) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *flusher) run(ctx context.Context) {
	defer close(f.done)
	var due <-chan time.Time
	for {
		if v := f.table.Last(); fill(v) < flushAt {
			f.endRound(nil) // another's flush may have made the room that a write waits for
			if due == nil && unflushed(v) {
				due = time.After(v.Settings.FlushInterval)
			}
			select {
			case <-f.quit:
				return
			case <-f.wake:
				continue
			case <-due:
			}
		}
		due = nil
		var pause time.Duration
		if err := f.flush(ctx); view.Defunct(err) {
			f.refuse(err)
			return
		} else if err != nil && ctx.Err() == nil {
			f.table.Logger.Error("flush failed; the rows stay in the log", "error", err)
			pause = time.Second
		}
		select {
		case <-f.quit:
			return
		case <-time.After(pause):
		}
	}
}

func (f *flusher) flush(ctx context.Context) error {
	upkeep.YieldTurn(ctx, f.table.Table, f.quit)
	began := time.Now()
	f.table.Keeper.Throttle(ctx)
	v := f.table.Last()
	err := f.table.flushTo(ctx, v.Offset)
	if fill(v) >= flushAt {
		f.nanosPerKiB.Store(int64(time.Since(began)) / (v.Tail.Size()>>10 + 1))
	}
	f.endRound(err)
	return err
}

func (f *flusher) endRound(err error) {
	r := f.round.Swap(&round{ended: make(chan struct{})})
	r.err = err
	close(r.ended)
}

// makeRoom holds a write of some bytes back while flushes lag.
func (f *flusher) makeRoom(ctx context.Context, bytes int64) error {
	filled := fill(f.table.Last())
	if filled < slowAt {
		return ctx.Err()
	}
	defer func(began time.Time) { f.table.Counters.ThrottledNanos.Add(int64(time.Since(began))) }(time.Now())
	if filled < waitAt {
		lag := (filled - slowAt) / (waitAt - slowAt)
		return view.Sleep(ctx, time.Duration(2*lag*float64(f.nanosPerKiB.Load()*bytes>>10)))
	}
	for {
		r := f.round.Load()
		if fill(f.table.Last()) < waitAt {
			return nil
		}
		f.signal()
		select {
		case <-r.ended:
			if r.err != nil {
				return fmt.Errorf("the write buffer is full: %w", r.err)
			}
		case <-f.done:
			return errWriterClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
