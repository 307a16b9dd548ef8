package lsm

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/diskcache"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/schema"
)

const (
	minOpenBytes    = 256 << 20 // least budget for footers and key indexes
	minFileCharge   = 64 << 10  // bounds the number of open files, however small
	idleSweepPeriod = time.Minute
)

// Files keeps a table's data files open and their decoded blocks cached, both
// within bounds. Trees of all the table's schemas share it.
type Files struct {
	dir        blob.Store
	manifests  *manifest.Store
	blocks     *cache.Cache
	blockBytes int64 // the capacity of blocks

	local *diskcache.Dir // may be nil
	table string

	// Readers have a budget of their own, so that a small block cache does not
	// make every lookup read a footer and a bloom filter.
	readers   *cache.Cache
	maxCharge int64
	byPath    sync.Map // of *openFile
	sweptAt   atomic.Int64
	closed    atomic.Bool
}

// NewFiles returns the files under a table's directory. Lookups cache blocks in c.
func NewFiles(dir blob.Store, m *manifest.Store, c *cache.Cache) *Files {
	budget := max(minOpenBytes, c.Stats().Capacity)
	fs := &Files{dir: dir, manifests: m, blocks: c, blockBytes: c.Stats().Capacity, readers: cache.New(budget), maxCharge: budget / 4}
	fs.sweptAt.Store(time.Now().UnixNano())
	return fs
}

// Forget lets go of files that have left the table, so that their disk space
// is freed on deletion. A later read opens them again.
func (fs *Files) Forget(files []*manifest.File) {
	for _, f := range files {
		if o := fs.find(f); o != nil {
			o.charge.Drop(fs.readers)
		}
	}
}

// Close closes every file, each as soon as no cursor reads it.
func (fs *Files) Close() {
	fs.closed.Store(true)
	fs.readers.Clear()
}

// openFile is a reader shared by reference count. Files holds one reference
// until it evicts the file.
type openFile struct {
	path      string
	reader    *sst.Reader
	schema    *schema.Schema // the file's own
	refs      atomic.Int32
	evicted   atomic.Bool
	charge    cache.Slot[struct{}]
	index     atomic.Pointer[fileIndex]
	deletions atomic.Pointer[deletions]
}

type deletions struct {
	vector *manifest.DeletionVector
	rows   *roaring.Bitmap
}

func (o *openFile) retain() bool {
	for n := o.refs.Load(); n > 0; n = o.refs.Load() {
		if o.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (o *openFile) release() {
	if o.refs.Add(-1) == 0 {
		_ = o.reader.Close() // nothing was written
	}
}

// find returns f if it is open. Without a reference only its index and
// deletions may be used.
func (fs *Files) find(f *manifest.File) *openFile {
	v, ok := fs.byPath.Load(f.Path)
	if !ok {
		return nil
	}
	o := v.(*openFile)
	o.charge.Get()
	return o
}

// acquire returns f with a reference for the caller to release.
func (fs *Files) acquire(ctx context.Context, f *manifest.File) (*openFile, error) {
	if o := fs.find(f); o != nil && o.retain() {
		return o, nil
	}
	if fs.closed.Load() {
		return nil, errs.Closed
	}
	fs.sweepIdle()
	o, err := fs.open(ctx, f)
	if errors.Is(err, os.ErrNotExist) {
		return nil, errs.Newf(errs.Corrupt, "data file %s is missing: %w", fs.dir.Path(f.Path), err)
	}
	if err != nil {
		return nil, err
	}
	o.refs.Store(2)
	if _, raced := fs.byPath.LoadOrStore(f.Path, o); raced {
		fs.evict(o) // it serves this caller alone
		return o, nil
	}
	fs.account(o, 0)
	return o, nil
}

func (fs *Files) open(ctx context.Context, f *manifest.File) (*openFile, error) {
	s, err := fs.manifests.Schema(ctx, f.SchemaID)
	if err != nil {
		return nil, err
	}
	data, err := fs.dir.Open(ctx, f.Path, f.Size)
	if err != nil {
		return nil, err
	}
	if fs.local != nil && fs.dir.Remote() {
		data = fs.local.Through(data, fs.identity(f), f.Size)
	}
	name := fs.dir.Path(f.Path)
	r, err := sst.Open(ctx, data, name, f.Size, s, sst.ReaderOptions{Remote: fs.dir.Remote()})
	if err != nil {
		_ = data.Close() // nothing was written
		return nil, err
	}
	if r.Rows() != f.Rows {
		_ = r.Close()
		return nil, errs.Newf(errs.Corrupt, "data file %s has %d rows, but the manifest says %d", name, r.Rows(), f.Rows)
	}
	return &openFile{path: f.Path, reader: r, schema: s}, nil
}

// account charges the reader budget for o and for indexBytes more.
func (fs *Files) account(o *openFile, indexBytes int64) {
	size := min(max(o.reader.MemorySize()+indexBytes, minFileCharge), fs.maxCharge)
	o.charge.Put(fs.readers, struct{}{}, size, func() { fs.evict(o) })
	if fs.closed.Load() || o.evicted.Load() {
		o.charge.Drop(fs.readers)
	}
}

func (fs *Files) evict(o *openFile) {
	if o.evicted.Swap(true) {
		return
	}
	fs.byPath.CompareAndDelete(o.path, o)
	if x := o.index.Load(); x != nil {
		x.drop(fs.blocks)
	}
	o.release()
}

// sweepIdle closes files that nobody reads any more, such as those that
// another process has compacted away.
func (fs *Files) sweepIdle() {
	now, last := time.Now().UnixNano(), fs.sweptAt.Load()
	if time.Duration(now-last) > idleSweepPeriod && fs.sweptAt.CompareAndSwap(last, now) {
		fs.readers.Sweep()
	}
}

// deleted returns the rows that f's deletion vector masks, or nil. The bitmap is shared.
func (fs *Files) deleted(ctx context.Context, o *openFile, f *manifest.File) (*roaring.Bitmap, error) {
	if f.Deletions == nil {
		return nil, nil
	}
	if d := o.deletions.Load(); d != nil && *d.vector == *f.Deletions {
		return d.rows, nil
	}
	rows, err := fs.manifests.Deletions(ctx, f)
	if err != nil {
		return nil, err
	}
	o.deletions.Store(&deletions{vector: f.Deletions, rows: rows})
	return rows, nil
}
