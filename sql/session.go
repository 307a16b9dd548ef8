// Package sql runs SQL on a warehouse: Flink's DDL, DuckDB's queries, and
// INSERT, UPDATE and DELETE.
//
// A statement sees one view of each table, and is one transaction. Queries run
// in an embedded DuckDB, which needs cgo; without it they are refused.
package sql

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// Options configures [Open].
type Options struct {
	// Confined keeps every statement from files, addresses and other warehouses.
	Confined bool
	// ReadOnly refuses the statements that change a warehouse.
	ReadOnly bool
	// MemoryBytes bounds DuckDB's memory; 0 leaves that to DuckDB.
	MemoryBytes int64
}

// Result is what a statement gives.
type Result struct {
	// Rows is nil if the statement gives none. Otherwise check its Err when
	// Next returns false, and release it.
	Rows array.RecordReader
	// Affected counts the rows that were inserted, updated or deleted.
	Affected int64
	// Streaming means that Rows follows a table until the statement's context
	// ends. Its last column is "_op", each row's schema.RowKind as an int8.
	Streaming bool
}

// Session holds what USE, SET and CREATE CATALOG have said. It is safe for
// concurrent use.
type Session struct {
	options Options
	engine  *engine
	forked  bool            // the engine is another session's
	open    context.Context // ends with Close
	end     context.CancelFunc

	mu    sync.Mutex
	scope scope
}

// scope is a session's state. Its maps are replaced, never modified, so a
// statement works on a copy.
type scope struct {
	catalogs          map[string]catalog
	catalog, database string
	settings          map[string]string
}

// Open starts a session in the database "default" of a warehouse, which stays
// the caller's to close.
func Open(ctx context.Context, warehouse *tablestore.Warehouse, options Options) (*Session, error) {
	if options.MemoryBytes < 0 {
		return nil, invalid("MemoryBytes cannot be negative")
	}
	return newSession(ctx, warehouse, options, newEngine(options)), nil
}

// Fork starts a fresh session with the same warehouse and options, whose queries
// share the memory of this one's. Its open results end with their context, or
// when this session is closed.
func (s *Session) Fork() *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	fork := newSession(s.open, s.scope.catalogs[homeCatalog].warehouse, s.options, s.engine)
	fork.forked = true
	return fork
}

func newSession(ctx context.Context, wh *tablestore.Warehouse, o Options, e *engine) *Session {
	s := &Session{options: o, engine: e, scope: scope{
		catalogs: map[string]catalog{homeCatalog: {wh, defaultDatabase}},
		catalog:  homeCatalog, database: defaultDatabase, settings: map[string]string{},
	}}
	s.open, s.end = context.WithCancel(context.WithoutCancel(ctx))
	return s
}

// Close ends the results that are still open, and closes the warehouses of
// CREATE CATALOG.
func (s *Session) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return nil
	}
	s.end()
	if !s.forked {
		s.engine.close()
	}
	for name, c := range s.scope.catalogs {
		if name != homeCatalog {
			err = errors.Join(err, c.warehouse.Close())
		}
	}
	return err
}

var errClosed = errs.Newf(errs.Closed, "the session is closed")

// Execute runs one statement. Each ? or $1 in a query, INSERT, UPDATE or DELETE
// takes one of args. ctx must last until the result's Rows is released.
func (s *Session) Execute(ctx context.Context, statement string, args ...any) (*Result, error) {
	if s.open.Err() != nil {
		return nil, errClosed
	}
	if len(statement) > limits.StatementBytes {
		return nil, invalid("the statement is past the limit of %d bytes", limits.StatementBytes)
	}
	if sqltext.Depth(statement) > limits.StatementDepth {
		return nil, invalid("brackets or CASE nest more than %d deep", limits.StatementDepth)
	}
	text, rest, _ := sqltext.Cut(statement)
	if !sqltext.Blank(rest) {
		return nil, &sqltext.PlacedError{Place: sqltext.PlaceAfter(text), Err: invalid("give one statement at a time")}
	}
	s.mu.Lock()
	c := &call{parser: newParser(text, args), session: s, scope: s.scope}
	s.mu.Unlock()
	return c.dispatch(ctx)
}

// update changes the session's state.
func (s *Session) update(change func(*scope) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return errClosed
	}
	return change(&s.scope)
}

// call is one statement. Each kind parses all of its text, up to finish, before it acts.
type call struct {
	*parser
	scope
	session *Session
}

func (c *call) dispatch(ctx context.Context) (*Result, error) {
	switch {
	case c.atQuery() || c.Is("EXPLAIN"):
		return c.query(ctx)
	case c.Accept("SHOW"):
		return c.show(ctx)
	case c.Accept("DESCRIBE"), c.Accept("DESC"):
		return c.describe(ctx)
	case c.Accept("USE"):
		return done(c.use(ctx))
	case c.Accept("SET"):
		return c.set()
	case c.Accept("RESET"):
		return done(c.reset())
	case c.accept("CREATE", "CATALOG"):
		return done(c.createCatalog(ctx))
	case c.accept("DROP", "CATALOG"):
		return done(c.dropCatalog())
	case c.session.options.ReadOnly && c.isAny("CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "TRUNCATE"):
		return nil, invalid("%s is refused: the session is read-only", c.keyword())
	case c.accept("CREATE", "DATABASE"):
		return done(c.createDatabase(ctx))
	case c.accept("DROP", "DATABASE"):
		return done(c.dropDatabase(ctx))
	case c.accept("CREATE", "TABLE"):
		return affected(c.createTable(ctx))
	case c.accept("ALTER", "TABLE"):
		return done(c.alterTable(ctx))
	case c.accept("DROP", "TABLE"):
		return done(c.dropTable(ctx))
	case c.Accept("INSERT"):
		return affected(c.insert(ctx))
	case c.Accept("UPDATE"):
		return affected(c.update(ctx))
	case c.Accept("DELETE"):
		return affected(c.delete(ctx))
	case c.Accept("TRUNCATE"):
		return done(c.truncate(ctx))
	case c.isAny("CREATE", "ALTER", "DROP"):
		verb := c.keyword()
		c.skip()
		c.Fail(unsupported("%s %.40s is not supported", verb, c.keyword()))
	case c.isAny("BEGIN", "START", "COMMIT", "ROLLBACK"):
		c.Fail(unsupported("%s is not supported: each statement is a transaction of its own", c.keyword()))
	case c.Token.Kind == sqltext.Word:
		c.Fail(unsupported("%.40s is not a supported statement", c.keyword()))
	default:
		c.Unexpected("a statement")
	}
	return nil, c.finish()
}

func (c *call) query(ctx context.Context) (*Result, error) {
	if c.streaming() {
		return c.follow(ctx)
	}
	rows, err := c.run(ctx, fragment{c.text, c.args}, c.newViews())
	if err != nil {
		return nil, err
	}
	return &Result{Rows: rows}, nil
}

func (c *call) run(ctx context.Context, f fragment, v *views) (array.RecordReader, error) {
	return c.session.engine.run(ctx, query{text: f.text, args: f.args, resolve: v.resolve})
}

func done(err error) (*Result, error) { return affected(0, err) }

func affected(rows int64, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return &Result{Affected: rows}, nil
}

func invalid(format string, args ...any) error { return errs.Newf(errs.Invalid, format, args...) }

func unsupported(format string, args ...any) error {
	return errs.Newf(errors.ErrUnsupported, format, args...)
}
