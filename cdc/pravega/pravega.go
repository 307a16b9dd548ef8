// Package pravega applies a Pravega stream's events to a table, and sends a
// table's changes to a stream. It speaks Pravega's own protocols.
//
// A source stores its position with the rows, so each event is applied once.
// A sink's consumer never passes what the servers have acknowledged.
//
// A stream is named by pravega://HOST:PORT/SCOPE/STREAM[?NAME=VALUE&…], with a
// controller's address. docs/pravega.md lists the parameters.
package pravega

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/tablestore/tablestore/internal/errs"
)

const (
	// connectTimeout bounds the first request, so that a wrong address fails soon.
	connectTimeout = 10 * time.Second
	// A failed request is repeated after a pause that doubles.
	firstPause, longestPause = 5 * time.Millisecond, time.Second
)

var (
	streamPath  = regexp.MustCompile(`^/([A-Za-z0-9.-]{1,255})/([A-Za-z0-9.-]{1,255})$`)
	errSecurity = errs.Newf(errs.Invalid, "TLS and authentication are not implemented for Pravega")
)

// stream is one stream, and a connection to its controller.
type stream struct {
	address, scope, name string
	parameters           url.Values
	timeout              time.Duration // how long the servers may be away
	controller           *grpc.ClientConn
}

// parse reads a URL that may have the named parameters. It dials nothing.
func parse(text string, known ...string) (*stream, error) {
	if strings.Contains(text, "@") { // wherever it is: a password may hold / ? or #
		return nil, errSecurity
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "pravega" || u.Hostname() == "" || strings.Contains(u.Host, ",") || u.Fragment != "" {
		return nil, badURL("it must look like pravega://HOST:PORT/SCOPE/STREAM")
	}
	parameters, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, badURL("its parameters must look like NAME=VALUE&NAME=VALUE")
	}
	if parameters.Has("tls") || parameters.Has("auth") {
		return nil, errSecurity
	}
	known = append(known, "timeout")
	for name, values := range parameters {
		if !slices.Contains(known, name) {
			return nil, badURL("unknown parameter %q: use %s", name, strings.Join(known, ", "))
		} else if len(values) > 1 {
			return nil, badURL("%s is given twice", name)
		}
	}
	names := streamPath.FindStringSubmatch(u.Path)
	if names == nil {
		return nil, badURL("its path must be /SCOPE/STREAM, each of letters, digits, dots and hyphens")
	}
	s := &stream{address: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9090")), scope: names[1], name: names[2], parameters: parameters}
	s.timeout, err = time.ParseDuration(cmp.Or(parameters.Get("timeout"), "2m"))
	if err != nil || s.timeout < time.Second || s.timeout > 24*time.Hour {
		return nil, badURL("timeout must be a duration from 1s to 24h")
	}
	return s, nil
}

func badURL(format string, args ...any) error {
	return errs.Newf(errs.Invalid, "Pravega URL: "+format, args...)
}

func (s *stream) path() string { return s.scope + "/" + s.name }

// named puts the stream's address before an error.
func (s *stream) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pravega://%s/%s: %w", s.address, s.path(), err)
}

// transient marks a failure after which a request may yet succeed.
type transient struct{ error }

// retry repeats a request whose failure is transient, until the timeout.
func (s *stream) retry(ctx context.Context, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		var failure transient
		if err := request(limited); !errors.As(err, &failure) {
			return err
		}
		select {
		case <-limited.Done():
			return cmp.Or(ctx.Err(), fmt.Errorf("gave up after timeout=%s: %w", s.timeout, failure.error))
		case <-time.After(pause):
		}
	}
}
