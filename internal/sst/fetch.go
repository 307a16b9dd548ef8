package sst

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/page"
)

// How a remote file is read.
const (
	readAheadBytes = 8 << 20   // what a cursor asks for at once
	requestBytes   = 2 << 20   // a request is not extended past this
	gapBytes       = 128 << 10 // unwanted bytes that cost less than another request
	parallelReads  = 8
)

// segment is bytes of the file, in memory.
type segment struct {
	offset int64
	data   []byte
}

func (s segment) find(offset, size int64) ([]byte, bool) {
	at := offset - s.offset
	if at < 0 || at+size > int64(len(s.data)) {
		return nil, false
	}
	return s.data[at : at+size], true
}

// window is what a cursor has read ahead.
type window []segment

func (w window) find(offset, size int64) ([]byte, bool) {
	for _, s := range w {
		if b, ok := s.find(offset, size); ok {
			return b, true
		}
	}
	return nil, false
}

// readAt returns bytes of the file, overwriting buffer if it is large enough.
func (r *Reader) readAt(ctx context.Context, buffer []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > r.size-offset {
		return nil, r.corrupt("%d bytes at offset %d lie outside it", size, offset)
	}
	buffer = page.Resize(buffer[:0], int(size))
	if held, ok := r.tail.find(offset, size); ok && !r.suspect.Load() || size == 0 {
		copy(buffer, held)
		return buffer, nil
	}
	switch err := r.file.ReadAt(ctx, buffer, offset); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, r.corrupt("it is shorter than %d bytes", r.size)
	case err != nil:
		return nil, fmt.Errorf("data file %s: %w", r.name, err)
	}
	return buffer, nil
}

func (r *Reader) readChecked(ctx context.Context, e extent, what string) ([]byte, error) {
	data, err := r.readAt(ctx, nil, e.offset, int64(e.size))
	if err != nil {
		return nil, err
	}
	return data, r.check(e, data, what)
}

func (r *Reader) check(e extent, data []byte, what string) error {
	if checksum(data) != e.crc {
		return r.corrupt("the %s at offset %d fails its checksum", what, e.offset)
	}
	return nil
}

// fetch reads extents in few requests, in parallel if the file is remote. Each lies whole in one segment.
func (r *Reader) fetch(ctx context.Context, wanted []extent, counters *Counters) (window, error) {
	requests := coalesce(wanted)
	w := make(window, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, e := range requests {
		counters.Bytes.Add(int64(e.size))
		read := func() (err error) {
			w[i].offset = e.offset
			w[i].data, err = r.readAt(ctx, nil, e.offset, int64(e.size))
			return err
		}
		if r.remote {
			group.Go(read)
		} else if err := read(); err != nil {
			return nil, errors.Join(err, group.Wait())
		}
	}
	return w, group.Wait()
}

// coalesce merges neighbouring extents. Bridged gaps add at most readAheadBytes.
func coalesce(wanted []extent) (requests []extent) {
	slices.SortFunc(wanted, func(a, b extent) int { return cmp.Compare(a.offset, b.offset) })
	spare := int64(readAheadBytes)
	for _, e := range wanted {
		if e.size == 0 {
			continue
		}
		if n := len(requests); n > 0 {
			last := &requests[n-1]
			gap, size := e.offset-last.end(), max(e.end(), last.end())-last.offset
			if gap <= min(gapBytes, spare) && size <= requestBytes {
				last.size, spare = uint32(size), spare-max(gap, 0)
				continue
			}
		}
		requests = append(requests, e)
	}
	return requests
}

// lazy is a value that is loaded once, but again after a failure.
type lazy[T any] struct {
	value   atomic.Pointer[T]
	loading atomic.Pointer[chan struct{}] // closed when the load under way ends
}

// get waits for another caller's load only until ctx ends, since that may be a slow read.
func (l *lazy[T]) get(ctx context.Context, load func() (*T, error)) (*T, error) {
	for {
		if v := l.value.Load(); v != nil {
			return v, nil
		}
		if other := l.loading.Load(); other != nil {
			select {
			case <-*other:
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		} else if own := make(chan struct{}); l.loading.CompareAndSwap(nil, &own) {
			defer close(own)
			defer l.loading.Store(nil)
			return l.fill(load)
		}
	}
}

func (l *lazy[T]) fill(load func() (*T, error)) (*T, error) {
	if v := l.value.Load(); v != nil {
		return v, nil
	}
	v, err := load()
	if err != nil {
		return nil, err
	}
	l.value.Store(v)
	return v, nil
}
