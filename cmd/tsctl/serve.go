package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/service"
	"github.com/tablestore/tablestore/sql"
)

func init() { register(groupOther, newServe) }

const minServeMemory = 64 << 20

type serveCommand struct {
	*app
	flightAddress, httpAddress string
	certificate, key           string
	memory, requestSize        string
	claim                      writerFlags
	service                    service.Options
}

func newServe(a *app) *cobra.Command {
	c := &serveCommand{app: a}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the warehouse over Arrow Flight, Flight SQL and HTTP",
		Long: `Serve the warehouse until Ctrl-C or SIGTERM, which drains and flushes. The service owns the
writer of each table that is written through it, compacts and expires in the background,
and answers lookups from its cache. Once it listens, it prints its addresses as JSON.

An address other than loopback needs a token, from $TSCTL_TOKEN or --token-file.`,
		Example: `  tsctl serve
  tsctl --server 127.0.0.1:8815 scan orders
  tsctl serve --listen :8815 --http '' --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Args:              needs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.flightAddress, "listen", "127.0.0.1:8815", "the `address` for Flight and Flight SQL, or '' for none")
	flags.StringVar(&c.httpAddress, "http", "127.0.0.1:8080", "the `address` for HTTP, or '' for none")
	flags.StringVar(&c.certificate, "tls-cert", "", "serve both over TLS, with the certificate in this PEM `file`")
	flags.StringVar(&c.key, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.BoolVar(&c.service.ReadOnly, "read-only", false, "refuse writes and consumers, and do no upkeep")
	flags.StringVar(&c.memory, "memory", "2gb", "the `size` of the memory budget, over all tables")
	flags.StringVar(&c.requestSize, "max-request-size", "64mb", "the `size` of the largest Flight message or HTTP body")
	flags.IntVar(&c.service.MaxRequests, "max-requests", 1024, "the `number` of requests at once, past which more are refused")
	flags.DurationVar(&c.service.StallTimeout, "stall-timeout", time.Minute, "end a request whose client is stuck for this `duration`")
	c.claim.add(cmd)
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (c *serveCommand) configure() (err error) {
	o := &c.service
	if o.MemoryBytes, err = options.ParseSize(c.memory); err != nil || o.MemoryBytes < minServeMemory {
		return usagef("--memory %q: give a size of 64mb or more", c.memory)
	}
	if o.MaxRequestBytes, err = options.ParseSize(c.requestSize); err != nil || o.MaxRequestBytes == 0 {
		return usagef("--max-request-size %q: give a size, such as 64mb", c.requestSize)
	}
	if o.MaxRequests <= 0 || o.StallTimeout <= 0 {
		return usagef("--max-requests and --stall-timeout must be above 0")
	}
	if c.flightAddress == "" && c.httpAddress == "" {
		return usagef("--listen and --http are both empty, so there is nothing to serve")
	}
	if o.Token, err = c.token(); err != nil {
		return err
	}
	if c.certificate != "" || c.key != "" {
		pair, err := tls.LoadX509KeyPair(c.certificate, c.key)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		o.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	o.Writer = c.claim.options()
	o.Logger = slog.New(slog.NewTextHandler(c.stderr, nil))
	return nil
}

func (c *serveCommand) run(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	if err := c.configure(); err != nil {
		return err
	}
	c.options = append(c.options, tablestore.WithCacheSize(c.service.MemoryBytes/4))
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return err
	}
	sqlBytes := c.service.MemoryBytes / 4
	sessions, err := sql.Open(ctx, warehouse, sql.Options{Confined: true, ReadOnly: c.service.ReadOnly, MemoryBytes: sqlBytes})
	if err != nil {
		return err
	}
	defer func() { _ = sessions.Close() }() // a confined session opens no warehouse that could fail to close
	c.service.SQL = func(context.Context) (service.SQLSession, error) { return servedSession{sessions.Fork()}, nil }
	server, err := service.New(warehouse, c.service)
	if err != nil {
		return err
	}
	flight, err := c.listen("--listen", c.flightAddress)
	if err != nil {
		return err
	}
	http, err := c.listen("--http", c.httpAddress)
	if err != nil {
		if flight != nil {
			_ = flight.Close() // it has accepted nothing
		}
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(c.service.MemoryBytes - sqlBytes)
	}
	if _, err := fmt.Fprintf(c.stdout, "{\"flight\": %q, \"http\": %q}\n", addressOf(flight), addressOf(http)); err != nil && !errors.Is(err, errPipeClosed) {
		return err
	}
	return server.Serve(ctx, flight, http)
}

func (c *serveCommand) listen(flag, text string) (net.Listener, error) {
	if text == "" {
		return nil, nil
	}
	address, err := c.resolve(flag, text)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return listener, nil
}

// resolve refuses an exposed address before anything is bound to it.
func (c *serveCommand) resolve(flag, text string) (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", text)
	switch {
	case err != nil:
		return nil, usagef("%s: %w", flag, err)
	case address.IP.IsLoopback():
	case c.service.Token == "":
		return nil, usagef("%s %s is not a loopback address, so it needs a token: set $TSCTL_TOKEN or give --token-file", flag, text)
	case c.service.TLS == nil:
		c.note("tsctl: warning: without --tls-cert, the token and the rows cross the network in the clear on %s", text)
	}
	return address, nil
}

func addressOf(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

// servedSession fits a session to the service, which does not import package sql.
type servedSession struct{ *sql.Session }

func (s servedSession) Execute(ctx context.Context, statement string, args ...any) (array.RecordReader, int64, error) {
	result, err := s.Session.Execute(ctx, statement, args...)
	if err != nil {
		return nil, 0, err
	}
	return result.Rows, result.Affected, nil
}
