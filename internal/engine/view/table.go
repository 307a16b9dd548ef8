// Package view keeps a process's picture of a table: a snapshot plus the log
// from that snapshot's offset on.
//
// A View is immutable. A Table holds the newest one and only ever moves it
// forward, whether by its own commits and writes or by reading others'.
package view

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/diskcache"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

const (
	// FirstSchema never changes, so its bytes tell a table from its re-creation.
	FirstSchema = "schema/schema-0"
	// LogDir holds a directory for the log, named after the table's id.
	LogDir = "log"
)

// Env is what the tables of a warehouse share.
type Env struct {
	Allocator memory.Allocator
	// FileAllocator holds the batches of flushes, compactions and scans that allow reuse.
	FileAllocator memory.Allocator
	Logger        *slog.Logger
	Cache         *cache.Cache
	Local         *diskcache.Dir // may be nil
}

// Counters add up this process's work on a table.
type Counters struct {
	RowsLogged, BytesLogged, LogAppends atomic.Int64
	Transactions                        atomic.Int64
	Flushes, BytesFlushed               atomic.Int64
	Compactions, BytesCompacted         atomic.Int64
	ThrottledNanos                      atomic.Int64
}

// Table is one process's handle on a table. It is safe for concurrent use.
type Table struct {
	Env
	Name, ID string
	Dir      blob.Store
	Meta     *manifest.Store
	Log      logstore.Log
	Counters Counters

	files *lsm.Files
	birth []byte

	view     atomic.Pointer[View]
	updating sync.Mutex

	refreshing Lock
	reader     logstore.Reader // guarded by refreshing
	readerAt   int64

	committing Lock
	follower   follower

	life context.Context
	end  context.CancelFunc
}

// Open opens the table in dir. Call Refresh before reading it.
func Open(ctx context.Context, env Env, name string, dir blob.Store) (*Table, error) {
	birth, err := dir.Get(ctx, FirstSchema)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(ctx, name, dir)
	} else if err != nil {
		return nil, err
	}
	t := &Table{Env: env, Name: name, Dir: dir, Meta: manifest.Open(dir), birth: birth, refreshing: NewLock(), committing: NewLock()}
	t.Logger = env.Logger.With("table", name)
	t.files = lsm.NewFiles(dir, t.Meta, env.Cache)
	t.files.UseLocalCache(env.Local, uuid.NewSHA1(uuid.Nil, birth).String())
	t.follower.ownerChanged = make(chan struct{}, 1)
	if err := t.load(ctx); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t.life, t.end = context.WithCancel(context.WithoutCancel(ctx))
	return t, nil
}

// ErrRemains means that a table's first schema is gone, and other files are not.
var ErrRemains = errs.Newf(errs.NotFound, "table not found")

func notFound(ctx context.Context, name string, dir blob.Store) error {
	entries, _ := dir.List(ctx, "") // without it the message only tells less
	if slices.ContainsFunc(entries, func(e blob.Entry) bool { return e.Name != LogDir }) {
		return fmt.Errorf("%s: %w: %s is lost, or a drop was cut short", name, ErrRemains, dir.Path(FirstSchema))
	}
	return errs.Newf(errs.NotFound, "%s: table not found", name)
}

func (t *Table) load(ctx context.Context) error {
	s, err := t.Meta.LatestSchema(ctx, nil)
	if err != nil {
		return err
	}
	shape, err := t.newShape(s)
	if err != nil {
		return err
	}
	version, err := t.Meta.Latest(ctx, nil)
	if err != nil {
		return err
	}
	if version.SchemaID > s.ID { // it is either new or lost
		if _, err := t.Meta.Schema(ctx, version.SchemaID); err != nil {
			return err
		}
	}
	t.view.Store(t.newView(shape, version))
	t.Log, t.ID, err = OpenLog(ctx, t.Dir, s, t.birth)
	return err
}

// OpenLog returns the log and the id of the table in dir, given one of its
// schemas and the stored bytes of its first.
func OpenLog(ctx context.Context, dir blob.Store, s *schema.Schema, birth []byte) (log logstore.Log, id string, err error) {
	// A table made by another engine has no UUID, and gets one without a write.
	id = cmp.Or(s.Options[options.UUID], uuid.NewSHA1(uuid.Nil, birth).String())
	if err := uuid.Validate(id); err != nil {
		return nil, "", errs.Newf(errs.Corrupt, "%s: option %s: %w", dir.Path("schema"), options.UUID, err)
	}
	log, err = logstore.Open(ctx, s.Options[options.Log], dir.Sub(LogDir+"/"+id), id)
	return log, id, err
}

// ErrDropped means that the table that a handle was opened on is gone.
var ErrDropped = errs.Newf(errs.NotFound, "the table has been dropped")

// ErrRewound means that snapshots which a handle has seen are no longer the table's.
var ErrRewound = errs.Newf(errs.Conflict, "another engine has rolled the table back or replaced a commit: open the table again")

// Defunct reports whether an error means that its handle is of no further use.
func Defunct(err error) bool {
	return errors.Is(err, ErrDropped) || errors.Is(err, ErrRewound) || errors.Is(err, manifest.ErrDiverged)
}

// CheckAlive fails if the table has been dropped, or dropped and created again.
func (t *Table) CheckAlive(ctx context.Context) error {
	birth, err := t.Dir.Get(ctx, FirstSchema)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(birth, t.birth) {
		return fmt.Errorf("%s: %w", t.Name, ErrDropped)
	}
	return err
}

// Last returns the newest view that the process has seen, without any I/O.
func (t *Table) Last() *View { return t.view.Load() }

func (t *Table) update(change func(*View) (*View, error)) error {
	t.updating.Lock()
	defer t.updating.Unlock()
	next, err := change(t.Last())
	if err == nil {
		t.view.Store(next)
	}
	return err
}

// Life is a context that ends when the table is closed.
func (t *Table) Life() context.Context { return t.life }

// Cancel ends the table's background work.
func (t *Table) Cancel() { t.end() }

// Close stops following and frees the table's files.
func (t *Table) Close() error {
	t.end()
	t.follower.wait()
	_ = t.refreshing.Acquire(context.Background()) // cannot fail: the context has no end
	defer t.refreshing.Release()
	t.closeReader()
	t.files.Close()
	return t.Log.Close()
}
