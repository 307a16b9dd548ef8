// Package service serves a warehouse over Arrow Flight, Flight SQL and HTTP,
// and has a Go client for it.
//
// A Server owns the writer of every table that is written through it, so a
// lookup sees each write that it has acknowledged. Work past a limit is refused
// at once, never queued, and no client can make another wait.
package service

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// Options configures a [Server]. The zero value serves loopback without a token.
type Options struct {
	// Token, if set, must come with every request as "Authorization: Bearer
	// TOKEN". An address other than loopback needs one.
	Token string
	// TLS, if set, secures both listeners.
	TLS *tls.Config
	// ReadOnly refuses writes and consumers, and does no upkeep.
	ReadOnly bool
	// MemoryBytes is the budget of the whole process. Unflushed rows get a quarter
	// of it, and scans and writes are refused while the heap is over it. 0
	// leaves each table to its own write-buffer-size.
	MemoryBytes int64
	// MaxRequestBytes bounds one Flight message or HTTP body; 0 means 64 MiB.
	MaxRequestBytes int64
	// MaxRequests bounds the requests under way, of which three quarters may be
	// open-ended streams; 0 means 1024.
	MaxRequests int
	// StallTimeout ends a request whose client takes no data for so long, or
	// sends none in a transaction; 0 means a minute.
	StallTimeout time.Duration
	// Writer says how the tables' logs are claimed.
	Writer []tablestore.WriterOption
	// SQL opens a session for Flight SQL. Without it, Flight SQL lists the
	// catalog and refuses statements.
	SQL func(context.Context) (SQLSession, error)
	// Logger reports background work; nil means slog.Default.
	Logger *slog.Logger
}

// SQLSession runs statements for one client. A few lines fit a confined session
// of package sql to it, which this package does not import, since that links DuckDB.
type SQLSession interface {
	// Execute runs one statement. rows is nil if it gives none, and otherwise the caller's to release.
	Execute(ctx context.Context, statement string, args ...any) (rows array.RecordReader, affected int64, err error)
	Close() error
}

// drainTimeout is how long scans and transactions may go on once a server stops.
const drainTimeout = 10 * time.Second

// Server serves one warehouse.
type Server struct {
	warehouse *tablestore.Warehouse
	options   Options // with the defaults filled in
	counters  counters

	// draining ends when the server begins to stop.
	draining context.Context
	drain    context.CancelCauseFunc

	requests, streams slots
	collecting        atomic.Bool
	unweighedBytes    atomic.Int64 // written since makeRoom last looked

	mu     sync.RWMutex
	tables map[string]*servedTable // by "database.name"; nil once stopped
	upkeep sync.WaitGroup
}

// counters add up what the server has done, over every protocol.
type counters struct {
	requests, failed, refused, unauthenticated atomic.Int64
	rowsWritten, rowsScanned, rowsStreamed     atomic.Int64
	keysLookedUp                               atomic.Int64
}

// New returns a server for a warehouse, which stays the caller's to close.
func New(warehouse *tablestore.Warehouse, options Options) (*Server, error) {
	if options.MemoryBytes < 0 || options.MaxRequestBytes < 0 || options.MaxRequests < 0 || options.StallTimeout < 0 {
		return nil, errs.Newf(errs.Invalid, "a limit of the service cannot be negative")
	}
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, limits.RequestBytes)
	options.MaxRequests = cmp.Or(options.MaxRequests, 1024)
	options.StallTimeout = cmp.Or(options.StallTimeout, time.Minute)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Server{
		warehouse: warehouse, options: options, tables: map[string]*servedTable{},
		requests: make(slots, options.MaxRequests), streams: make(slots, options.MaxRequests-options.MaxRequests/4),
	}
	s.draining, s.drain = context.WithCancelCause(context.Background())
	return s, nil
}

// Serve answers Flight and Flight SQL on one listener and HTTP on the other,
// either of which may be nil, until ctx ends. It then ends the open-ended
// streams, gives other requests ten seconds, flushes, and closes the listeners.
// A Server serves once.
func (s *Server) Serve(ctx context.Context, flightListener, httpListener net.Listener) error {
	for _, listener := range []net.Listener{flightListener, httpListener} {
		if listener != nil {
			defer func() { _ = listener.Close() }() // for a refusal; serving closes it too
		}
	}
	if err := cmp.Or(s.checkExposure(flightListener), s.checkExposure(httpListener)); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	if flightListener != nil {
		group.Go(func() error { return s.serveFlight(flightListener) })
	}
	if httpListener != nil {
		group.Go(func() error { return s.serveHTTP(httpListener) })
	}
	group.Go(func() error {
		s.tend(ctx)
		s.drain(errDraining)
		return nil
	})
	return errors.Join(group.Wait(), s.closeTables())
}

func (s *Server) serveHTTP(listener net.Listener) error {
	server := &http.Server{
		Handler:           s.httpHandler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelDebug),
	}
	if s.options.TLS != nil {
		listener = tls.NewListener(listener, s.options.TLS)
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-s.draining.Done():
	}
	grace, stop := context.WithTimeout(context.Background(), drainTimeout)
	defer stop()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
