package lsm

import (
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/errs"
)

// A pipe is a source fed by other goroutines. Closing it stops them and waits.
type pipe struct {
	chunks chan *chunk
	cancel context.CancelFunc
	err    error // valid once chunks is closed
}

// startPipe runs produce in a goroutine. Its send takes over a chunk, and may
// be called concurrently until produce returns.
func startPipe(ctx context.Context, depth int, produce func(ctx context.Context, send func(*chunk) error) error) source {
	ctx, cancel := context.WithCancel(ctx)
	p := &pipe{chunks: make(chan *chunk, depth), cancel: cancel}
	go func() {
		defer close(p.chunks)
		p.err = produce(ctx, func(c *chunk) error {
			if err := ctx.Err(); err != nil {
				c.release()
				return err
			}
			p.chunks <- c // close drains the channel, so this cannot block for good
			return nil
		})
	}()
	return p
}

func (p *pipe) next() (*chunk, error) {
	if c, ok := <-p.chunks; ok {
		return c, nil
	}
	return nil, p.err
}

func (p *pipe) close() {
	p.cancel()
	for c := range p.chunks {
		c.release()
	}
}

// forward sends every chunk of src and closes it.
func forward(src source, send func(*chunk) error) error {
	defer src.close()
	for {
		c, err := src.next()
		if c == nil {
			return err
		}
		if err := send(c); err != nil {
			return err
		}
	}
}

// prefetch runs src in a goroutine of its own, up to depth+1 chunks ahead.
func prefetch(ctx context.Context, src source, depth int) source {
	return startPipe(ctx, depth, func(_ context.Context, send func(*chunk) error) error {
		return forward(src, send)
	})
}

// splitChunks is how many chunks a split may hold while it waits for its turn.
const splitChunks = 24

// inSplits yields a file's splits in order while reading up to width of them at once.
func inSplits(ctx context.Context, splits []int64, width int, open func(from, to int64) (source, error)) source {
	return &ahead{count: len(splits) - 1, width: width, start: func(i int) source {
		return prefetch(ctx, lazy(func() (source, error) { return open(splits[i], splits[i+1]) }), splitChunks)
	}}
}

// ahead reads sources in turn, and keeps the next few started.
type ahead struct {
	count, started, width int
	start                 func(i int) source
	running               []source
}

func (a *ahead) next() (*chunk, error) {
	for {
		for ; a.started < a.count && len(a.running) < a.width; a.started++ {
			a.running = append(a.running, a.start(a.started))
		}
		if len(a.running) == 0 {
			return nil, nil
		}
		if c, err := a.running[0].next(); c != nil || err != nil {
			return c, err
		}
		a.running[0].close()
		a.running = a.running[1:]
	}
}

func (a *ahead) close() {
	for _, src := range a.running {
		src.close()
	}
}

// Cursor streams batches to one goroutine. It must be closed, which may be done at any point.
type Cursor interface {
	// Next returns a batch, never empty, that the caller releases; io.EOF at the end.
	Next() (arrow.RecordBatch, error)
	// Close frees the cursor's memory and returns once its goroutines have stopped.
	Close()
}

type cursor struct {
	ctx    context.Context
	cancel context.CancelFunc
	source source
	err    error
}

func newCursor(ctx context.Context, open func(context.Context) source) Cursor {
	c := &cursor{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.source = lazy(func() (source, error) { return open(c.ctx), nil })
	return c
}

func (c *cursor) Next() (arrow.RecordBatch, error) {
	if c.err != nil {
		return nil, c.err
	}
	if err := c.ctx.Err(); err != nil {
		return nil, c.end(err)
	}
	next, err := c.source.next()
	if next == nil {
		return nil, c.end(cmp.Or(err, io.EOF))
	}
	return next.batch, nil
}

func (c *cursor) Close() { _ = c.end(errs.Closed) }

func (c *cursor) end(err error) error {
	if c.err == nil {
		c.err = err
		c.cancel()
		c.source.close()
	}
	return c.err
}
