package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tablestore/tablestore"
)

const defaultConnectTimeout = 10 * time.Second

// server is a database to connect to. It prints without its password.
type server struct{ config *pgx.ConnConfig }

// sessionSettings keep the text of a value from depending on the server's
// settings or the role's, and timeouts meant for queries from ending a long copy.
// They are set after the start, when a pool such as PgBouncer lets them pass,
// and only if this version of the server has them.
const sessionSettings = `
SELECT pg_catalog.set_config(name, wanted, false) FROM pg_catalog.pg_settings JOIN (VALUES
  ('DateStyle', 'ISO'), ('IntervalStyle', 'iso_8601'), ('TimeZone', 'UTC'), ('bytea_output', 'hex'), ('extra_float_digits', '3'),
  ('standard_conforming_strings', 'on'), ('array_nulls', 'on'), ('quote_all_identifiers', 'off'),
  ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), ('transaction_timeout', '0')
) AS ours (name, wanted) USING (name)`

// Both a URL and the parser's complaint about it may hold the password, so this quotes neither.
var errBadURL = fmt.Errorf("%w: the PostgreSQL URL or a PG variable is malformed, or names a file that cannot be read: "+
	"write postgres://USER@HOST:PORT/DATABASE, with %%40 for any other @, and put the password in PGPASSWORD or ~/.pgpass", tablestore.ErrInvalid)

// parseServer reads a URL as libpq does: what it leaves out comes from
// PGPASSWORD and the other PG variables, or from ~/.pgpass.
func parseServer(url string) (*server, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	// An unescaped / ? or @ in a password moves part of it into names that are looked up and printed.
	userinfo := rest[:max(0, strings.LastIndexByte(rest, '@'))]
	if scheme != "postgres" && scheme != "postgresql" || strings.ContainsAny(userinfo, "/?@") {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errBadURL
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "tablestore")
	// The server ignores a name's case, and would take whichever spelling came last.
	maps.DeleteFunc(config.RuntimeParams, func(given, _ string) bool { return strings.EqualFold(given, "client_encoding") })
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, sessionSettings).Close() }
	return &server{config}, nil
}

func (s *server) String() string {
	address := net.JoinHostPort(s.config.Host, strconv.Itoa(int(s.config.Port)))
	return "postgres://" + s.config.User + "@" + address + "/" + s.config.Database
}

// connect opens an ordinary connection. Its errors name no password.
func (s *server) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.config)
	return conn, s.explain(err)
}

// explain adds the cure to a failure to connect.
func (s *server) explain(err error) error {
	if sqlState(err) == "28P01" {
		return fmt.Errorf("%w; put the password in PGPASSWORD or ~/.pgpass", err)
	}
	return err
}

// sqlState returns the code of the server's error, or "".
func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// disconnected reports whether an error from PostgreSQL means that the server
// or the way to it is down, so that connecting again may help.
func disconnected(err error) bool {
	if state := sqlState(err); state != "" {
		return strings.HasPrefix(state, "08") && state != "08P01" || state == "57P01" || state == "57P02" || state == "57P03" || state == "57P05" || state == "53300"
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.Timeout(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// hangUp closes a connection whose work is over, even if ctx has ended.
func hangUp(ctx context.Context, conn interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the server rolls back and lets go either way
}
