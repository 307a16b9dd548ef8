package pravega

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

const (
	readBytes = 512 << 10
	readWait  = 250 * time.Millisecond
)

// reader yields a stream's events. Each open segment has a goroutine, and none
// is opened before the events of all its predecessors have been yielded.
type reader struct {
	stream *stream
	once   bool
	at     position
	open   int
	behind bool

	chunks   chan chunk
	fetching context.Context
	stop     func()
	fetchers sync.WaitGroup
}

// chunk is a segment's next events, or else its end.
type chunk struct {
	segment  int64
	messages []format.Message
	next     int64
	more     bool // is likely to be ready

	successors map[int64][]int64
	err        error
}

func (s *stream) newReader(ctx context.Context, from position, once bool) *reader {
	r := &reader{stream: s, once: once, at: from, chunks: make(chan chunk, 8)}
	r.fetching, r.stop = context.WithCancel(ctx)
	for segment := range from.Cut {
		r.start(segment)
	}
	return r
}

func (r *reader) Behind() bool     { return r.behind || len(r.chunks) > 0 }
func (r *reader) Done() bool       { return r.open == 0 }
func (r *reader) Partitions() int  { return len(r.at.Cut) + len(r.at.Waiting) }
func (r *reader) Position() string { return r.at.String() }

func (r *reader) Close() {
	r.stop()
	r.fetchers.Wait()
}

func (r *reader) Read(ctx context.Context) ([]format.Message, error) {
	r.behind = false
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(readWait):
		return nil, nil
	case c := <-r.chunks:
		if c.messages != nil {
			r.at.Cut[c.segment], r.behind = c.next, c.more
			return c.messages, nil
		}
		if c.err != nil {
			return nil, c.err
		}
		r.open--
		for _, segment := range r.at.drain(c.segment, c.successors) {
			r.start(segment)
		}
		return nil, nil
	}
}

func (r *reader) start(id int64) {
	r.open++
	offset := r.at.Cut[id]
	r.fetchers.Go(func() {
		g := r.stream.segment(id)
		defer g.close()
		sealed, err := r.fetch(g, offset)
		end := chunk{segment: id}
		switch {
		case errors.Is(err, errTruncated) || errors.Is(err, errNoSegment):
			end.err = errs.Newf(errs.Expired, "%s: %v: the stream was truncated past the table's position, or deleted; %s", g.name, err, startAfresh)
		case err != nil:
			end.err = fmt.Errorf("%s: %w", g.name, err)
		case sealed:
			end.successors, end.err = r.stream.successors(r.fetching, id)
		}
		r.yield(end)
	})
}

func (r *reader) yield(c chunk) {
	select {
	case r.chunks <- c:
	case <-r.fetching.Done():
	}
}

// fetch yields a segment's events until it is sealed, or with once up to its present end.
func (r *reader) fetch(g *segment, offset int64) (sealed bool, err error) {
	state, err := g.state(r.fetching)
	if err == nil && offset > state.end {
		return false, errs.Newf(errs.Expired, "it ends at offset %d, but has been read up to %d; %s", state.end, offset, startAfresh)
	}
	var partial []byte // the start of the event at offset
	for err == nil {
		from := offset + int64(len(partial))
		switch {
		case offset < state.start:
			return false, errTruncated
		case offset >= state.end && (state.sealed || r.once):
			return state.sealed, nil
		case from >= state.end && state.sealed:
			return false, fmt.Errorf("offset %d: the segment ends within an event", offset)
		}
		var data []byte
		if data, err = g.read(r.fetching, from, readBytes); err != nil {
			break
		}
		if len(data) == 0 {
			state, err = g.state(r.fetching)
			continue
		}
		c := chunk{segment: g.id, more: len(data) >= readBytes/2}
		if len(partial) > 0 {
			data = append(partial, data...)
		}
		c.messages, partial, err = splitEvents(format.Message{Topic: g.name, Partition: int32(g.id), Offset: offset}, data)
		if offset += int64(len(data) - len(partial)); c.messages != nil {
			c.next = offset
			r.yield(c)
		}
	}
	return false, err
}

// splitEvents returns the whole events of data, which lies at m, and the rest.
func splitEvents(m format.Message, data []byte) (messages []format.Message, rest []byte, err error) {
	m.Origin = "segment " + m.Topic
	for len(data) >= headerBytes {
		kind, size := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
		if kind != typeEvent {
			return messages, data, fmt.Errorf("offset %d: no event starts here; byte streams cannot be read", m.Offset)
		}
		if size > limits.RowBytes {
			return messages, data, fmt.Errorf("offset %d: the event is past the limit of %d MiB", m.Offset, limits.RowBytes>>20)
		}
		end := headerBytes + int(size)
		if end > len(data) {
			break
		}
		m.Value, data = data[headerBytes:end:end], data[end:]
		messages = append(messages, m)
		m.Offset += int64(end)
	}
	return messages, data, nil
}
