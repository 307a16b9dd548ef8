// Package catalog finds, creates and drops the tables of a warehouse.
//
// A process has one handle per table, so that all its readers see all its writes.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/diskcache"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/engine/write"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/pool"
)

const defaultCacheBytes = 256 << 20

// Table is an open table.
type Table = write.Table

// Config is a warehouse's settings; each zero value has a default.
type Config struct {
	Allocator  memory.Allocator
	Logger     *slog.Logger
	CacheBytes int64
	Local      *LocalCache
	// Wrap lets tests put faults between the engine and its store.
	Wrap func(blob.Store) blob.Store
}

// LocalCache is a directory for copies of data, and its bound.
type LocalCache struct {
	Dir   string
	Bytes int64
}

// Catalog is an open warehouse.
type Catalog struct {
	store blob.Store
	env   view.Env
	sound atomic.Bool // the store is known to honour conditional writes

	mu     sync.Mutex
	tables map[string]*Table // nil once closed
}

// Open opens the warehouse at a location.
func Open(ctx context.Context, location string, config Config) (*Catalog, error) {
	logger := cmp.Or(config.Logger, slog.Default())
	var local *diskcache.Dir
	if config.Local != nil {
		var err error
		if local, err = diskcache.Open(config.Local.Dir, config.Local.Bytes, logger); err != nil {
			return nil, err
		}
	}
	store, err := blob.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	if config.Wrap != nil {
		store = config.Wrap(store)
	}
	return &Catalog{store: store, tables: map[string]*Table{}, env: view.Env{
		Allocator:     cmp.Or(config.Allocator, memory.DefaultAllocator),
		FileAllocator: cmp.Or(config.Allocator, pool.Allocator()),
		Logger:        logger,
		Local:         local,
		Cache:         cache.New(cmp.Or(config.CacheBytes, defaultCacheBytes)),
	}}, nil
}

// CheckStore refuses an object store that ignores conditional writes.
func (c *Catalog) CheckStore(ctx context.Context) error {
	if !c.store.Remote() || c.sound.Load() {
		return nil
	}
	err := blob.CheckConditionalWrites(ctx, c.store)
	c.sound.Store(err == nil)
	return err
}

// Table opens a table and brings it up to date.
func (c *Catalog) Table(ctx context.Context, text string) (*Table, error) {
	name, err := parseName(text)
	if err != nil {
		return nil, err
	}
	for {
		t, err := c.handle(ctx, name)
		if err != nil {
			return nil, err
		}
		if _, err = t.Refresh(ctx); err == nil {
			return t, nil
		} else if !view.Defunct(err) {
			return nil, err
		}
		c.forget(t)
	}
}

func (c *Catalog) handle(ctx context.Context, name name) (*Table, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tables == nil {
		return nil, errs.Newf(errs.Closed, "the warehouse is closed")
	}
	if t := c.tables[name.String()]; t != nil {
		return t, nil
	}
	opened, err := view.Open(ctx, c.env, name.String(), c.store.Sub(name.dir()))
	if err != nil {
		return nil, err
	}
	t := write.New(opened, c.CheckStore)
	c.tables[t.Name] = t
	return t, nil
}

// forget closes the handle of a table that is gone or about to be.
func (c *Catalog) forget(t *Table) {
	c.mu.Lock()
	ours := c.tables[t.Name] == t
	if ours {
		delete(c.tables, t.Name)
	}
	c.mu.Unlock()
	if ours {
		cancelled, cancel := context.WithCancel(context.Background())
		cancel()
		_ = closeTable(cancelled, t) // nothing is left to save
	}
}

// forgetName is forget for whichever handle a table has, if any.
func (c *Catalog) forgetName(name name) {
	c.mu.Lock()
	t := c.tables[name.String()]
	c.mu.Unlock()
	if t != nil {
		c.forget(t)
	}
}

func closeTable(ctx context.Context, t *Table) error {
	err := t.CloseWriters(ctx)
	t.Keeper.Wait(ctx)
	t.Cancel()
	t.Keeper.Wait(context.Background())
	return errors.Join(err, t.Close())
}

// Close closes every table, after its writer and its upkeep have finished.
func (c *Catalog) Close() (err error) {
	c.mu.Lock()
	tables := c.tables
	c.tables = nil
	c.mu.Unlock()
	if tables == nil {
		return nil
	}
	for _, t := range tables {
		err = errors.Join(err, closeTable(context.Background(), t))
	}
	if c.env.Local != nil {
		c.env.Local.Close()
	}
	return errors.Join(err, c.store.Close())
}
