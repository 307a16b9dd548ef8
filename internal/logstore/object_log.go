package logstore

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

const parallelDeletes = 16

// objectLog is a log of numbered objects, each created only if absent and only
// after the one before it. An owner writes a fence into the first free slot,
// which is the very slot that its predecessor will try next, however much later.
// Fences are never deleted, so that try always fails.
type objectLog struct {
	store blob.Store

	mu     sync.Mutex
	newest head // the furthest that this handle has seen
}

// head is the state of the log after some object.
type head struct {
	free    int64 // the next slot
	end     int64
	owned   bool
	owner   string
	session uint64
	// probed means that the slot after the free one was seen to be free too.
	probed bool
}

func headAfter(o *object) head {
	return head{free: o.slot + 1, end: o.end(), owned: o.kind != kindRelease, owner: o.owner, session: o.session}
}

func (l *objectLog) known() head {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.newest
}

func (l *objectLog) learn(h head) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.free > l.newest.free || h.free == l.newest.free && h.probed {
		l.newest = h
	}
}

func (l *objectLog) path(slot int64) string { return l.store.Path(objectName(slot)) }

// get returns nil for a free slot.
func (l *objectLog) get(ctx context.Context, slot int64) (*object, error) {
	p, err := l.store.Get(ctx, objectName(slot))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// On a disk an object shows before its writer has synced its name.
	if fsys, dir, local := blob.Disk(l.store); local && slot >= l.known().free {
		if err := fsys.SyncDir(dir); err != nil {
			return nil, err
		}
	}
	return decodeObject(p, slot, l.path(slot))
}

func (l *objectLog) exists(ctx context.Context, slot int64) (bool, error) {
	_, err := l.store.Stat(ctx, objectName(slot))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (l *objectLog) Bounds(ctx context.Context, from int64) (int64, error) {
	h, err := l.findHead(ctx, from)
	return h.end, err
}

// findHead returns a head that covers all that was written before the call. If
// nothing is new, that takes two requests.
func (l *objectLog) findHead(ctx context.Context, from int64) (head, error) {
	for {
		h, searchErr := l.search(ctx, from)
		if searchErr != nil && !errors.Is(searchErr, errs.Corrupt) {
			return head{}, searchErr
		}
		// A search among trimmed slots ends anywhere, but always below the trim point.
		point, err := trimPoint(ctx, l.store)
		switch {
		case err != nil:
			return head{}, err
		case point > from && point > h.end:
			from = point
		case searchErr != nil:
			return head{}, searchErr
		case h.end < from:
			return head{}, corrupt(l.path(from-1), "the log had reached offset %d, but ends at %d", from, h.end)
		default:
			l.learn(h)
			return h, nil
		}
	}
}

func (l *objectLog) search(ctx context.Context, from int64) (head, error) {
	h := l.known()
	free, err := l.firstFree(ctx, max(from, h.free))
	if err != nil {
		return head{}, err
	}
	if free != h.free {
		last, err := l.get(ctx, free-1)
		if err != nil {
			return head{}, err
		}
		if last == nil {
			return head{}, l.missing(free - 1)
		}
		h = headAfter(last)
	}
	if !h.probed {
		if err := l.checkNoGap(ctx, free, 1); err != nil {
			return head{}, err
		}
		h.probed = true
	}
	return h, nil
}

// firstFree finds a free slot behind a taken one, by doubling steps and then halving.
func (l *objectLog) firstFree(ctx context.Context, from int64) (int64, error) {
	taken, free := from-1, int64(-1)
	for step := int64(1); free != taken+1; {
		slot := taken + (free-taken)/2
		if free < 0 {
			slot, step = taken+step, step*2
		}
		found, err := l.exists(ctx, slot)
		if err != nil {
			return 0, err
		}
		if found {
			taken = slot
		} else {
			free = slot
		}
	}
	return free, nil
}

// checkNoGap fails if a slot is free although the one at a distance behind it is
// taken. The caller must rule out a trim afterwards.
func (l *objectLog) checkNoGap(ctx context.Context, free, distance int64) error {
	if found, err := l.exists(ctx, free+distance); err != nil || !found {
		return err
	}
	if found, err := l.exists(ctx, free); err != nil || found { // the owner may have moved on
		return err
	}
	return l.missing(free)
}

func (l *objectLog) missing(slot int64) error {
	return corrupt(l.path(slot), "this object of the log is missing")
}

// Trim keeps every fence, and the last record before the trim point, from which
// a search can start.
func (l *objectLog) Trim(ctx context.Context, before int64) error {
	point, err := raiseTrimPoint(ctx, l, l.store, before)
	if err != nil || point == 0 {
		return err
	}
	entries, err := l.store.List(ctx, "")
	if err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelDeletes)
	for _, e := range entries {
		if slot, ok := numberOf(e.Name, objectSuffix); ok && slot < point-1 && !isFence(e.Size) {
			g.Go(func() error { return l.store.Delete(ctx, e.Name) })
		}
	}
	return g.Wait()
}

func (l *objectLog) Drop(ctx context.Context) error {
	l.mu.Lock()
	l.newest = head{}
	l.mu.Unlock()
	return l.store.DeleteAll(ctx, "")
}

func (l *objectLog) Close() error { return nil }

func (l *objectLog) Describe(ctx context.Context) (Info, error) {
	first, err := trimPoint(ctx, l.store)
	if err != nil {
		return Info{}, err
	}
	h, err := l.findHead(ctx, first)
	if err != nil {
		return Info{}, err
	}
	info := Info{Backend: "objects", First: first, End: h.end}
	if h.owned {
		info.Owner = h.owner
	}
	entries, err := l.store.List(ctx, "")
	for _, e := range entries {
		info.Bytes += e.Size
	}
	return info, err
}
