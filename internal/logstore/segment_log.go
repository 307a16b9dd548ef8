package logstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

const ownerFile = "owner"

// segmentLog is a log in the files of a local directory.
type segmentLog struct {
	fs           vfs.FS
	dir          string
	store        blob.Store // the same directory
	segmentBytes int64

	// owner is set while this handle holds the lock, and so knows the end.
	owner atomic.Pointer[segmentAppender]

	// tailing guards tail. It is held over I/O, so a caller can give up waiting for it.
	tailing chan struct{}
	tail    *segmentReader // stays at the end, for Bounds
}

func (l *segmentLog) Open(from int64) Reader { return &segmentReader{log: l, offset: from} }

func (l *segmentLog) Bounds(ctx context.Context, from int64) (int64, error) {
	// Another process may sync and flush a record before its owner's sync returns.
	if a := l.owner.Load(); a != nil && from <= a.written.Load() {
		return max(a.End(), from), nil
	}
	end, err := l.end(ctx)
	if err == nil && end < from {
		return 0, l.tooShort(end, from)
	}
	return end, err
}

func (l *segmentLog) tooShort(end, reached int64) error {
	return corrupt(l.dir, "the log ends at offset %d but had reached %d: %s or the end of the segment before it is missing",
		end, reached, numbered(end, segmentSuffix))
}

func (l *segmentLog) end(ctx context.Context) (int64, error) {
	if a := l.owner.Load(); a != nil {
		return a.End(), nil
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	select {
	case l.tailing <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	defer func() { <-l.tailing }()
	end, err := l.advanceTail(ctx)
	if errors.Is(err, errs.Expired) { // a trim overtook the search
		return l.advanceTail(ctx)
	}
	return end, err
}

func (l *segmentLog) advanceTail(ctx context.Context) (int64, error) {
	if l.tail == nil {
		l.tail = &segmentReader{log: l, placed: true}
	}
	if err := l.tail.skipToMark(ctx); err != nil {
		return 0, err
	}
	// The mark stands still only if the owner does. Once it moves, the owner is
	// running, and has acknowledged nothing beyond it.
	for start := l.tail.marks.end; l.tail.marks.end == start; {
		if _, err := l.tail.read(ctx); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			l.closeTail()
			return 0, err
		}
	}
	return max(l.tail.offset, l.tail.marks.end), nil
}

func (l *segmentLog) closeTail() {
	if l.tail != nil {
		_ = l.tail.Close()
		l.tail = nil
	}
}

type segmentFile struct{ base, size int64 }

// segments lists the segments in order.
func (l *segmentLog) segments(ctx context.Context) ([]segmentFile, error) {
	entries, err := l.store.List(ctx, "")
	var files []segmentFile
	for _, e := range entries {
		if base, ok := numberOf(e.Name, segmentSuffix); ok {
			files = append(files, segmentFile{base, e.Size})
		}
	}
	return files, err
}

func (f segmentFile) end() int64 { return f.base + f.size - segmentHeaderBytes }

// Trim keeps the last segment, which holds the end of the log.
func (l *segmentLog) Trim(ctx context.Context, before int64) error {
	point, err := raiseTrimPoint(ctx, l, l.store, before)
	if err != nil || point == 0 {
		return err
	}
	files, err := l.segments(ctx)
	for i := 1; err == nil && i < len(files) && files[i].base <= point; i++ {
		err = l.store.Delete(ctx, numbered(files[i-1].base, segmentSuffix))
	}
	return err
}

func (l *segmentLog) Drop(ctx context.Context) error {
	return errors.Join(l.Close(), l.store.DeleteAll(ctx, ""))
}

func (l *segmentLog) Close() error {
	l.tailing <- struct{}{}
	defer func() { <-l.tailing }()
	l.closeTail()
	return nil
}

func (l *segmentLog) Describe(ctx context.Context) (info Info, err error) {
	info.Backend = "segments"
	if info.First, err = trimPoint(ctx, l.store); err != nil {
		return Info{}, err
	}
	if info.End, err = l.Bounds(ctx, info.First); err != nil {
		return Info{}, err
	}
	files, err := l.segments(ctx)
	if err != nil {
		return Info{}, err
	}
	for _, f := range files {
		info.Bytes += f.size
	}
	name, err := l.store.Get(ctx, ownerFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Info{}, err
	}
	info.Owner = string(name)
	return info, nil
}
