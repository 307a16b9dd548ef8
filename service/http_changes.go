package service

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format/jsonl"
)

const (
	eventStream = "text/event-stream"
	// heartbeat is well within the minute for which proxies keep an idle connection.
	heartbeat = 15 * time.Second
)

func (s *Server) getChanges(w http.ResponseWriter, r *http.Request) error {
	table, query, err := s.tableInPath(r, "from", "where", "columns", "before_images", "once")
	if err != nil {
		return err
	}
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		query.Set("from", "position:"+last)
	}
	options, err := streamInQuery(query)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	if r.Method == http.MethodHead {
		return nil
	}
	ctx, release, err := s.openEnded(r.Context())
	if err != nil {
		return err
	}
	events := eventWriter{w: w}
	var beating sync.WaitGroup
	defer beating.Wait()
	defer release()
	beating.Go(func() { events.beat(ctx) })
	for changes, err := range table.Stream(ctx, options...) {
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		s.counters.rowsStreamed.Add(changes.Batch.NumRows())
		if err := events.changes(changes); err != nil {
			return err
		}
	}
	return events.send([]byte("event: end\ndata: {}\n\n"))
}

func streamInQuery(query url.Values) ([]tablestore.StreamOption, error) {
	beforeImages, err := switchIn(query, "before_images")
	if err != nil {
		return nil, err
	}
	once, err := switchIn(query, "once")
	if err != nil {
		return nil, err
	}
	options, err := Subscription{
		Columns: listIn(query, "columns"), Where: query.Get("where"), From: query.Get("from"), BeforeImages: beforeImages, Once: once,
	}.options()
	return append(options, tablestore.EveryPosition()), err
}

// eventWriter writes server-sent events, one for each row.
type eventWriter struct {
	mu           sync.Mutex // between changes and heartbeats
	w            http.ResponseWriter
	lines, frame bytes.Buffer
}

// changes gives the position to the batch's last event. An empty batch has an
// id without data, which moves a client on and shows it nothing.
func (e *eventWriter) changes(c tablestore.Changes) error {
	e.lines.Reset()
	e.frame.Reset()
	if err := jsonl.NewWriter(&e.lines, c.Batch.Schema()).Write(c.Batch); err != nil {
		return err
	}
	for line := range bytes.Lines(e.lines.Bytes()) {
		if e.frame.Len() > 0 {
			e.frame.WriteByte('\n')
		}
		e.frame.WriteString("data: ")
		e.frame.Write(line)
	}
	if c.Position != "" {
		fmt.Fprintf(&e.frame, "id: %s\n", c.Position)
	}
	e.frame.WriteByte('\n')
	return e.send(e.frame.Bytes())
}

func (e *eventWriter) beat(ctx context.Context) {
	for ticks := time.Tick(heartbeat); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if e.send([]byte(":\n\n")) != nil {
				return
			}
		}
	}
}

func (e *eventWriter) send(frame []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, err := e.w.Write(frame); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}
