package logstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/tablestore/tablestore/internal/errs"
)

type segmentReader struct {
	log     *segmentLog
	offset  int64
	placed  bool // the first offset has been checked
	segment *segment
	marks   markReader
	durable int64 // all below it is known to be synced
	closed  bool

	ticks     <-chan struct{}
	stopWatch context.CancelFunc
}

func (r *segmentReader) Next(ctx context.Context) (Record, error) {
	if r.closed {
		return Record{}, fmt.Errorf("log reader: %w", errs.Closed)
	}
	if !r.placed {
		if err := r.place(ctx); err != nil {
			return Record{}, err
		}
	}
	return r.read(ctx)
}

// place checks that the first offset lies within the log.
func (r *segmentReader) place(ctx context.Context) error {
	end, err := r.log.Bounds(ctx, r.offset)
	if err != nil {
		return err
	}
	if r.offset < end {
		if err := checkKept(ctx, r.log.store, r.offset); err != nil {
			return err
		}
	}
	r.placed, r.durable = true, end
	return nil
}

func (r *segmentReader) read(ctx context.Context) (Record, error) {
	if err := ctx.Err(); err != nil {
		return Record{}, err
	}
	if r.offset >= r.durable {
		if a := r.log.owner.Load(); a != nil {
			if r.durable = a.End(); r.offset >= r.durable {
				return Record{}, io.EOF
			}
		} else if err := r.refreshMark(); err != nil {
			return Record{}, err
		}
	}
	if !r.segment.holds(r.offset) {
		if err := r.findSegment(ctx); err != nil {
			return Record{}, err
		}
	}
	record, err := r.segment.read(r.offset, r.durable)
	if r.offset >= r.durable {
		err = r.settle(record, err)
	} else if noRecord(err) {
		err = r.segment.lost(r.offset, err)
	}
	if err != nil {
		return Record{}, err
	}
	r.offset = record.Next
	return record, nil
}

func (r *segmentReader) refreshMark() error {
	err := r.marks.refresh(r.log.fs, r.log.dir)
	r.durable = max(r.durable, r.marks.end)
	return err
}

// settle judges what was read beyond the mark. A record there is being synced
// right now, or was acknowledged before a power cut took the mark back.
func (r *segmentReader) settle(record Record, err error) error {
	if err == nil {
		err = r.secure(record)
	}
	if errors.Is(err, errDamaged) {
		if err := r.segment.checkTorn(r.offset); err != nil {
			return err
		}
	}
	if noRecord(err) {
		return io.EOF
	}
	return err
}

// secure first syncs beside the owner, who has usually moved the mark by then.
// That spares a running owner the eviction of its pages.
func (r *segmentReader) secure(record Record) error {
	if err := errors.Join(r.segment.file.Sync(), r.refreshMark()); err != nil {
		return err
	}
	if r.durable < record.Next {
		return r.segment.secure(record)
	}
	// What the mark covers may be a new owner's record in the same place.
	return r.segment.recheck(record)
}

// findSegment opens the segment that holds the offset, or returns io.EOF if it
// has yet to be written.
func (r *segmentReader) findSegment(ctx context.Context) error {
	if err := r.refreshMark(); err != nil {
		return err
	}
	if base := r.marks.segment; base <= r.offset && r.offset <= r.marks.end {
		if found, err := r.try(base); found || err != nil {
			return err
		}
	}
	if found, err := r.try(r.offset); found || err != nil {
		return err
	}
	files, err := r.log.segments(ctx)
	if err != nil {
		return err
	}
	later := len(files)
	for later > 0 && files[later-1].base > r.offset {
		later--
	}
	if later > 0 {
		if found, err := r.try(files[later-1].base); found || err != nil {
			return err
		}
	}
	if found, err := r.try(r.offset); found || err != nil { // made during the listing
		return err
	}
	if err := checkKept(ctx, r.log.store, r.offset); err != nil {
		return err
	}
	if later < len(files) || r.offset < r.durable {
		return r.missing(files[:later])
	}
	return io.EOF
}

// missing names the segment that should follow the earlier ones.
func (r *segmentReader) missing(earlier []segmentFile) error {
	base := r.offset
	if len(earlier) > 0 {
		base = min(base, earlier[len(earlier)-1].end())
	}
	return corrupt(segmentPath(r.log.dir, base), "the segment for offset %d is missing", r.offset)
}

// try moves to the segment at base if it exists, and reports whether it holds the offset.
func (r *segmentReader) try(base int64) (bool, error) {
	if r.segment == nil || r.segment.base != base {
		s, err := openSegment(r.log.fs.Open, r.log.dir, base)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		r.segment.close()
		r.segment = s
	}
	return r.segment.holds(r.offset), nil
}

// skipToMark moves as near to the end as is known without reading records.
func (r *segmentReader) skipToMark(ctx context.Context) error {
	if err := r.refreshMark(); err != nil {
		return err
	}
	r.offset = max(r.offset, r.marks.end)
	if r.segment != nil {
		return nil
	}
	// After a power cut the mark may lag by whole segments.
	files, err := r.log.segments(ctx)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		r.offset = max(r.offset, files[len(files)-1].base)
	}
	if r.marks.end > 0 && (len(files) == 0 || files[len(files)-1].base < r.marks.segment) {
		return corrupt(segmentPath(r.log.dir, r.marks.segment), "the last segment is missing")
	}
	return nil
}

func (r *segmentReader) Wait(ctx context.Context) error {
	if r.closed {
		return fmt.Errorf("log reader: %w", errs.Closed)
	}
	if r.ticks == nil {
		watching, stop := context.WithCancel(context.Background())
		r.ticks, r.stopWatch = r.log.fs.Watch(watching, filepath.Join(r.log.dir, headDir)), stop
	}
	// A tick for a record that has been read already is stale; the mark tells.
	select {
	case <-r.ticks:
	default:
	}
	if err := r.refreshMark(); err != nil || r.offset < r.durable {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-r.ticks:
		return nil
	}
}

func (r *segmentReader) Close() error {
	if r.stopWatch != nil {
		r.stopWatch()
	}
	r.segment.close()
	r.marks.close()
	r.segment, r.closed = nil, true
	return nil
}
