package logstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

// Syncing a write that grows a file also commits the file system's journal.
// Small records therefore overwrite zeros that an earlier Append wrote ahead.
// For large ones, writing every byte twice would cost more than that saves.
const (
	smallRecordBytes = 64 << 10
	minZeroBytes     = 32 << 10
	maxZeroBytes     = 2 << 20
	// Writing zeros delays one Append, so it prepares for only so many more.
	zeroedRecords = 512
	// A larger record is written in place, not copied behind its header.
	maxCopyBytes = 16 << 10
)

var zeros [maxZeroBytes]byte

type segmentAppender struct {
	log     *segmentLog
	lock    io.Closer
	segment *segment // nil until the first record
	mark    vfs.File
	end     atomic.Int64
	written atomic.Int64 // the end of the last record begun, synced or not
	zeroed  int64        // the offset up to which the file is allocated
	buffer  []byte
	encoded [markBytes]byte
	err     error
}

func (l *segmentLog) Own(ctx context.Context, owner Owner) (Appender, error) {
	if err := errors.Join(owner.check(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := vfs.MkdirAll(l.fs, filepath.Join(l.dir, headDir)); err != nil {
		return nil, err
	}
	lock, err := l.fs.Lock(filepath.Join(l.dir, "lock"))
	if errors.Is(err, vfs.ErrLocked) {
		name, _ := l.store.Get(ctx, ownerFile) // empty if it is only just starting
		return nil, errs.Newf(errs.Conflict, "the log %s is owned by the running writer %q", l.dir, name)
	}
	if err != nil {
		return nil, err
	}
	a := &segmentAppender{log: l, lock: lock}
	if err := a.start(ctx, owner); err != nil {
		return nil, errors.Join(err, a.release())
	}
	l.owner.Store(a)
	return a, nil
}

func (a *segmentAppender) start(ctx context.Context, owner Owner) (err error) {
	l := a.log
	// This also syncs the directories that lead to the log.
	if err := l.store.PutHint(ctx, ownerFile, []byte(owner.Name)); err != nil {
		return err
	}
	var end int64
	if a.segment, end, err = l.recover(ctx, owner.From); err != nil {
		return err
	}
	a.end.Store(end)
	a.zeroed = end
	if a.mark, err = l.fs.Edit(markPath(l.dir)); errors.Is(err, fs.ErrNotExist) {
		if a.mark, err = l.fs.Create(markPath(l.dir)); err == nil {
			err = l.fs.SyncDir(filepath.Join(l.dir, headDir))
		}
	}
	if err != nil || a.segment == nil {
		return err
	}
	return a.publish(end)
}

func (a *segmentAppender) End() int64 { return a.end.Load() }

func (a *segmentAppender) Append(ctx context.Context, data []byte) (Record, error) {
	if a.err != nil {
		return Record{}, a.err
	}
	record := recordAt(a.End(), data)
	err := checkAppend(ctx, data)
	if err == nil {
		err = a.append(record)
	}
	if err != nil {
		a.err = fmt.Errorf("append to the log: %w", err)
		return Record{}, a.err
	}
	return record, nil
}

func (a *segmentAppender) append(r Record) error {
	if !a.segment.holds(r.Offset) {
		next, err := createSegment(a.log.fs, a.log.dir, r.Offset, a.log.segmentBytes)
		if err != nil {
			return err
		}
		a.segment.close()
		a.segment, a.zeroed = next, r.Offset
	}
	a.written.Store(r.Next)
	if err := a.write(r); err != nil {
		return err
	}
	if err := a.segment.file.Sync(); err != nil {
		// The cache may go on showing bytes that the disk never got. Written
		// again, they are dirty again, for readers whose system cannot evict. They
		// are never erased: another process may have synced and flushed them.
		_ = a.write(r)
		return err
	}
	a.end.Store(r.Next)
	return a.publish(r.Next)
}

func (a *segmentAppender) write(r Record) error {
	s, at := a.segment, a.segment.position(r.Offset)
	if r.Next > a.zeroed && len(r.Data) < smallRecordBytes && r.Next < s.full {
		// At most doubling the file keeps a small table small.
		wanted := min(r.Next-s.base, zeroedRecords*(r.Next-r.Offset), maxZeroBytes)
		n := min(max(wanted, minZeroBytes), s.full-r.Next)
		if _, err := s.file.WriteAt(zeros[:n], s.position(r.Next)); err != nil {
			return err
		}
		a.zeroed = r.Next + n
	}
	a.buffer = s.appendHeader(a.buffer[:0], r.Offset, r.Data)
	if len(r.Data) <= maxCopyBytes {
		a.buffer = pad(append(a.buffer, r.Data...))
		_, err := s.file.WriteAt(a.buffer, at)
		return err
	}
	// The header goes last, so that followers see nothing until all is there.
	dataAt := at + recordHeaderBytes
	if _, err := s.file.WriteAt(r.Data, dataAt); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(padding[:align(len(r.Data))-len(r.Data)], dataAt+int64(len(r.Data))); err != nil {
		return err
	}
	_, err := s.file.WriteAt(a.buffer, at)
	return err
}

func (a *segmentAppender) publish(end int64) error {
	_, err := a.mark.WriteAt(mark{end: end, segment: a.segment.base}.encode(&a.encoded), 0)
	return err
}

func (a *segmentAppender) Close(context.Context) error {
	if a.lock == nil {
		return nil
	}
	a.log.owner.Store(nil)
	var err error
	if a.err == nil && a.segment != nil {
		// With the mark synced, damage to the last record cannot pass for a torn tail.
		err = errors.Join(a.segment.file.Truncate(a.segment.position(a.End())), a.mark.Sync())
	}
	a.err = fmt.Errorf("append to the log: %w", errs.Closed)
	return errors.Join(err, a.release())
}

func (a *segmentAppender) release() error {
	a.segment.close()
	if a.mark != nil {
		_ = a.mark.Close()
	}
	_ = a.log.fs.Remove(filepath.Join(a.log.dir, ownerFile)) // only a label
	lock := a.lock
	a.lock = nil
	return lock.Close()
}
