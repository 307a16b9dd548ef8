package logstore

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

// Restart gives up every record of a damaged log, without reading any. It
// returns the offset where the log goes on, which lies past reached and past
// all that is stored, so that old offsets count as expired. The next trim
// deletes the old files. It may be run again after a failure.
func Restart(ctx context.Context, log Log, reached int64) (int64, error) {
	switch l := log.(type) {
	case *segmentLog:
		return l.restart(ctx, reached)
	case *objectLog:
		return l.restart(ctx, reached)
	}
	return 0, errs.Newf(errors.ErrUnsupported, "only a log of segments or objects can be discarded")
}

func (l *segmentLog) restart(ctx context.Context, reached int64) (int64, error) {
	if err := vfs.MkdirAll(l.fs, filepath.Join(l.dir, headDir)); err != nil {
		return 0, err
	}
	lock, err := l.fs.Lock(filepath.Join(l.dir, "lock"))
	if errors.Is(err, vfs.ErrLocked) {
		return 0, errs.Newf(errs.Conflict, "the log %s is owned by a running writer", l.dir)
	} else if err != nil {
		return 0, err
	}
	defer func() { _ = lock.Close() }()
	var marks markReader
	defer marks.close()
	files, listErr := l.segments(ctx)
	point, trimErr := trimPoint(ctx, l.store)
	if err := errors.Join(listErr, trimErr, marks.refresh(l.fs, l.dir)); err != nil {
		return 0, err
	}
	start := max(reached, point, marks.end)
	for _, f := range files {
		start = max(start, f.base, f.end())
	}
	start = (start + l.segmentBytes) &^ 7 // past the limit of the last segment, too
	first, err := createSegment(l.fs, l.dir, start, l.segmentBytes)
	if err != nil {
		return 0, err
	}
	first.close()
	return start, putTrimPoint(ctx, l.store, start)
}

func (l *objectLog) restart(ctx context.Context, reached int64) (int64, error) {
	entries, listErr := l.store.List(ctx, "")
	point, trimErr := trimPoint(ctx, l.store)
	if err := errors.Join(listErr, trimErr); err != nil {
		return 0, err
	}
	a := &objectAppender{log: l, owner: "recover", session: rand.Uint64(), slot: max(reached, point)}
	for _, e := range entries {
		if slot, ok := numberOf(e.Name, objectSuffix); ok {
			a.slot = max(a.slot, slot+1)
		}
	}
	// A search for the end starts at the record before the trim point.
	for _, kind := range []objectKind{kindFence, kindRecord, kindRelease} {
		if err := a.put(ctx, kind, nil); errors.Is(err, fs.ErrExist) {
			return 0, errs.Newf(errs.Conflict, "the log %s is still being written", l.store.Path(""))
		} else if err != nil {
			return 0, err
		}
	}
	return a.End(), putTrimPoint(ctx, l.store, a.End())
}
