package view

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
)

// follower keeps a table's view fresh in the background, so that a lookup
// costs no I/O. It ends at its first error, which the next lookup then meets
// for itself.
type follower struct {
	running atomic.Bool
	mu      sync.Mutex
	done    sync.WaitGroup

	// owners counts this process's writers: they apply their own records.
	owners       atomic.Int32
	ownerChanged chan struct{}
}

func (f *follower) wait() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done.Wait()
}

// Current returns a view with all of this process's writes, and others' as far
// as they have been followed.
func (t *Table) Current(ctx context.Context) (*View, error) {
	f := &t.follower
	if f.running.Load() {
		return t.Last(), nil
	}
	v, err := t.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.life.Err() == nil && !f.running.Swap(true) {
		f.done.Go(func() {
			defer f.running.Store(false)
			if err := t.follow(); t.life.Err() == nil {
				t.Logger.Debug("stopped following", "error", err)
			}
		})
	}
	return v, nil
}

// OwnLog tells the table that this process appends to the log, until the
// returned function is called.
func (t *Table) OwnLog() (release func()) {
	f := &t.follower
	f.owners.Add(1)
	return sync.OnceFunc(func() {
		f.owners.Add(-1)
		select {
		case f.ownerChanged <- struct{}{}:
		default:
		}
	})
}

func (t *Table) follow() error {
	ctx, stop := context.WithCancel(t.life)
	defer stop()
	commits := t.WatchCommits(ctx, func() *manifest.Version { return t.Last().Version })
	for {
		if err := t.followCommits(ctx); err != nil {
			return err
		}
		if t.follower.owners.Load() == 0 {
			if err := t.followLog(ctx, commits); err != nil {
				return err
			}
			continue
		}
		select {
		case <-commits:
		case <-t.follower.ownerChanged:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// followCommits refreshes if there is a new snapshot, at the cost of one probe if not.
func (t *Table) followCommits(ctx context.Context) error {
	known := t.Last().Version
	latest, err := t.Meta.Latest(ctx, known)
	if err == nil && latest.ID != known.ID {
		_, err = t.Refresh(ctx)
	}
	return err
}

// followLog applies others' records until this process becomes the log's owner.
func (t *Table) followLog(ctx context.Context, commits <-chan struct{}) error {
	reader := t.Log.Open(t.Last().Offset)
	defer func() { _ = reader.Close() }()
	for following := false; t.follower.owners.Load() == 0; {
		record, err := reader.Next(ctx)
		if errors.Is(err, io.EOF) {
			following, err = true, nil
		} else if err == nil {
			err = t.applyInOrder(ctx, record)
		}
		committed := Ticked(commits)
		if following && !committed && err == nil {
			committed, err = Await(ctx, reader, commits)
		}
		if committed && err == nil {
			err = t.followCommits(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyInOrder applies another process's record after the commits that its writer had seen.
func (t *Table) applyInOrder(ctx context.Context, record logstore.Record) error {
	frame, err := t.Decode(ctx, record)
	if err == nil && frame.Snapshot > t.Last().Version.ID {
		err = t.refreshSnapshot(ctx)
	}
	if err != nil {
		return err
	}
	return t.update(func(v *View) (*View, error) { return v.WithFrame(frame) })
}

// A full look at the snapshots takes three requests, and also notices a drop, a
// rollback or an expiry. In between, a poll takes one.
const fullLookEvery = 5 * time.Second

// WatchCommits ticks when there may be a snapshot after the one that known
// returns. An object store is polled in the background, where it holds up no row.
func (t *Table) WatchCommits(ctx context.Context, known func() *manifest.Version) <-chan struct{} {
	polls := t.Dir.Watch(ctx, "snapshot")
	if !t.Dir.Remote() {
		return polls
	}
	ticks := make(chan struct{}, 1)
	go func() {
		for lastTick := time.Now(); ; {
			select {
			case <-ctx.Done():
				return
			case <-polls:
			}
			if time.Since(lastTick) < fullLookEvery {
				if newer, err := t.Meta.HasSuccessor(ctx, known()); err == nil && !newer {
					continue
				}
			}
			lastTick = time.Now()
			select {
			case ticks <- struct{}{}:
			default:
			}
		}
	}()
	return ticks
}

// Ticked takes a pending tick, if there is one.
func Ticked(ticks <-chan struct{}) bool {
	select {
	case <-ticks:
		return true
	default:
		return false
	}
}

// Await blocks until the log may have more, or commits ticks. A reader that has
// reached the end once should call it before each Next, because making sure of
// the end is dear: requests to a server, or a sync beside the writer's own.
func Await(ctx context.Context, log logstore.Reader, commits <-chan struct{}) (committed bool, err error) {
	waiting, stop := context.WithCancel(ctx)
	ticked := make(chan bool, 1)
	go func() {
		select {
		case <-commits:
			ticked <- true
			stop()
		case <-waiting.Done():
			ticked <- false
		}
	}()
	err = log.Wait(waiting)
	stop()
	if committed = <-ticked; committed || ctx.Err() != nil {
		err = ctx.Err()
	}
	return committed, err
}
