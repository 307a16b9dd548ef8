package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/bench/harness"
)

const (
	countedWrites, countedFlushes = 200, 20
	// Polling has slowed down all that it will after this long.
	backOffTime = 20 * time.Second
)

var (
	requestKinds = []string{"GET", "HEAD", "PUT", "LIST", "DELETE"}
	occasions    = []string{
		"Open a table", "Scan", "Open a writer", "Write", "Follow a write", "Flush",
		"Write, flush and compact", "Follow a write, flush and compaction",
		"Idle minute of a writer", "Idle minute of a follower",
	}
)

func init() {
	harness.Register(harness.Suite{Name: "requests", About: "S3 requests per open, scan, write and idle minute", OnRequest: true, Run: runRequests})
}

func runRequests(ctx context.Context, r *harness.Run) error {
	j, err := r.NewJob()
	if err != nil {
		return err
	}
	if err := onS3.place(j); err != nil {
		return err
	}
	result, err := countRequests(ctx, j)
	if err != nil {
		return err
	}
	columns := append([]string{"All"}, requestKinds...)
	table := [][]string{append([]string{"Requests"}, columns...)}
	for _, occasion := range occasions {
		line := []string{occasion}
		for _, kind := range columns {
			line = append(line, fmt.Sprintf("%.4g", result.Figures[occasion+"/"+kind]))
		}
		table = append(table, line)
	}
	r.Table(table...)
	return nil
}

// client is a warehouse behind a proxy of its own, which counts its requests.
type client struct {
	*tablestore.Warehouse
	proxy   *httptest.Server
	figures map[string]float64

	mu     sync.Mutex
	counts map[string]int
}

func newClient(ctx context.Context, figures map[string]float64) (*client, error) {
	endpoint, err := address("TABLESTORE_TEST_S3")
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	c, forward := &client{figures: figures, counts: map[string]int{}}, httputil.NewSingleHostReverseProxy(server)
	c.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := r.Method
		if r.URL.Query().Has("list-type") {
			kind = "LIST"
		}
		c.mu.Lock()
		c.counts[kind]++
		c.counts["All"]++
		c.mu.Unlock()
		forward.ServeHTTP(w, r)
	}))
	if c.Warehouse, err = tablestore.Open(ctx, s3Warehouse(c.proxy.URL)); err != nil {
		c.proxy.Close()
		return nil, err
	}
	return c, nil
}

func (c *client) close() error {
	defer c.proxy.Close()
	return c.Close()
}

// count records the requests that are made during work, per repetition in it.
func (c *client) count(occasion string, repetitions int, work func() error) error {
	c.mu.Lock()
	before := maps.Clone(c.counts)
	c.mu.Unlock()
	err := work()
	c.mu.Lock()
	defer c.mu.Unlock()
	for kind, n := range c.counts {
		c.figures[occasion+"/"+kind] = float64(n-before[kind]) / float64(repetitions)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", occasion, err)
	}
	return nil
}

var countRequests = harness.Task("requests", func(ctx context.Context, j *harness.Job, r *harness.Result) (err error) {
	if err := load(ctx, j, nil); err != nil {
		return err
	}
	r.Figures = map[string]float64{}
	writing, err := newClient(ctx, r.Figures)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, writing.close()) }()
	reading, err := newClient(ctx, r.Figures)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reading.close()) }()

	var table *tablestore.Table
	if err := reading.count("Open a table", 1, func() (err error) { table, err = reading.Table(ctx, j.Table()); return err }); err != nil {
		return err
	}
	if err := reading.count("Scan", 1, func() error { return scanAll(ctx, table) }); err != nil {
		return err
	}
	both, ctx := errgroup.WithContext(ctx)
	following, stop := context.WithCancel(ctx)
	arrivals := make(chan struct{}, countedWrites+1)
	both.Go(func() error {
		for _, err := range table.Stream(following, tablestore.FromSnapshot(1)) {
			if err != nil && following.Err() == nil {
				return err
			} else if err == nil {
				arrivals <- struct{}{}
			}
		}
		return nil
	})
	both.Go(func() error {
		defer stop()
		return countWrites(ctx, j, writing, reading, arrivals)
	})
	return both.Wait()
})

func scanAll(ctx context.Context, table *tablestore.Table) error {
	rows, err := table.Scan(ctx)
	if err != nil {
		return err
	}
	defer rows.Release()
	var count int64
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	if rows.Err() == nil && count != storedRows {
		return fmt.Errorf("got %d rows, want %d", count, storedRows)
	}
	return rows.Err()
}

// countWrites writes, flushes and idles while reading follows.
func countWrites(ctx context.Context, j *harness.Job, writing, reading *client, arrivals <-chan struct{}) error {
	table, err := writing.Table(ctx, j.Table())
	if err != nil {
		return err
	}
	var writer *tablestore.Writer
	if err := writing.count("Open a writer", 1, func() (err error) { writer, err = table.Writer(ctx); return err }); err != nil {
		return err
	}
	deliver := func(batches []arrow.RecordBatch) error {
		for _, batch := range batches {
			if _, err := writer.Write(ctx, batch); err != nil {
				return err
			}
		}
		for range batches {
			if err := receive(ctx, arrivals); err != nil {
				return err
			}
		}
		return nil
	}
	batches := updates(j, 1+countedWrites+countedFlushes)
	if err := deliver(batches[:1]); err != nil { // the stream has started
		return err
	}
	err = reading.count("Follow a write", countedWrites, func() error {
		return writing.count("Write", countedWrites, func() error { return deliver(batches[1 : 1+countedWrites]) })
	})
	if err != nil {
		return err
	}
	if err := writing.count("Flush", 1, func() error { return table.Flush(ctx) }); err != nil {
		return err
	}
	err = reading.count("Follow a write, flush and compaction", countedFlushes, func() error {
		return writing.count("Write, flush and compact", countedFlushes, func() error {
			for batch := range slices.Chunk(batches[1+countedWrites:], 1) {
				if err := errors.Join(deliver(batch), table.Flush(ctx)); err != nil {
					return err
				}
			}
			return admin.Compact(ctx, table, admin.CompactOptions{}) // waits for those in the background
		})
	})
	if err != nil {
		return err
	}
	if err := receive(ctx, time.After(backOffTime)); err != nil {
		return err
	}
	return reading.count("Idle minute of a follower", 1, func() error {
		return writing.count("Idle minute of a writer", 1, func() error { return receive(ctx, time.After(time.Minute)) })
	})
}

func receive[T any](ctx context.Context, from <-chan T) error {
	select {
	case <-from:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
