package tablestore

import (
	"context"
	"log/slog"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/engine/catalog"
	"github.com/tablestore/tablestore/schema"
)

// Warehouse is a directory, or a prefix in an object store, that holds
// databases of tables. A table is named "name", in the database "default", or
// "database.name".
type Warehouse struct{ catalog *catalog.Catalog }

// Option configures [Open].
type Option interface{ apply(*catalog.Config) }

// WithAllocator sets where the Arrow buffers of results come from.
func WithAllocator(mem memory.Allocator) Option {
	return option[catalog.Config](func(c *catalog.Config) { c.Allocator = mem })
}

// WithLogger sets where background work is reported. The default is slog.Default.
func WithLogger(logger *slog.Logger) Option {
	return option[catalog.Config](func(c *catalog.Config) { c.Logger = logger })
}

// WithCacheSize bounds the decoded pages that lookups keep, over all tables.
// The default is 256 MiB.
func WithCacheSize(bytes int64) Option {
	return option[catalog.Config](func(c *catalog.Config) { c.CacheBytes = bytes })
}

// WithLocalCache keeps up to the given bytes in a directory on a local disk:
// what has been read of an object store's data files, and a key-value index for
// lookups that outgrow [WithCacheSize]. Processes and warehouses may share the
// directory, and it may be deleted at any time.
func WithLocalCache(dir string, bytes int64) Option {
	return option[catalog.Config](func(c *catalog.Config) { c.Local = &catalog.LocalCache{Dir: dir, Bytes: bytes} })
}

// Open opens the warehouse at a path, at "mem://", or at the URL of an object
// store whose driver is linked. It creates nothing until a table is created.
func Open(ctx context.Context, location string, options ...Option) (*Warehouse, error) {
	c, err := catalog.Open(ctx, location, configure[catalog.Config](options))
	if err != nil {
		return nil, err
	}
	return &Warehouse{c}, nil
}

// Close closes any open Writer and waits for compactions that are due.
func (w *Warehouse) Close() error { return w.catalog.Close() }

// CreateTable creates a table, and its database if need be, or fails with [ErrExists].
func (w *Warehouse) CreateTable(ctx context.Context, name string, definition schema.Definition) (*Table, error) {
	return wrapTable(w.catalog.Create(ctx, name, definition))
}

// Table opens a table, or fails with [ErrNotFound]. It sees every write acknowledged before the call.
func (w *Warehouse) Table(ctx context.Context, name string) (*Table, error) {
	return wrapTable(w.catalog.Table(ctx, name))
}

// Tables lists every table as "database.name", in order.
func (w *Warehouse) Tables(ctx context.Context) ([]string, error) { return w.catalog.Tables(ctx) }

// DropTable deletes a table with its history and its log.
func (w *Warehouse) DropTable(ctx context.Context, name string) error {
	return w.catalog.Drop(ctx, name)
}

// Databases lists the databases in order. "default" is always among them.
func (w *Warehouse) Databases(ctx context.Context) ([]string, error) { return w.catalog.Databases(ctx) }

// CreateDatabase creates an empty database, or fails with [ErrExists].
func (w *Warehouse) CreateDatabase(ctx context.Context, name string) error {
	return w.catalog.CreateDatabase(ctx, name)
}

// DropDatabase removes a database, which must be empty.
func (w *Warehouse) DropDatabase(ctx context.Context, name string) error {
	return w.catalog.DropDatabase(ctx, name)
}
