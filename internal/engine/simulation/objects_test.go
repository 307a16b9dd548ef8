package simulation

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
)

const pollEvery = 23*tick + time.Microsecond

// objects is a remote object store. Unlike blob.Mem it has to be polled, and it
// ignores contexts, as a request that is already on its way does.
type objects struct {
	*bucket
	root string
}

type bucket struct {
	mu   sync.Mutex
	data map[string][]byte
	dirs map[string]map[string]blob.Entry
}

func newObjects() objects {
	return objects{&bucket{data: map[string][]byte{}, dirs: map[string]map[string]blob.Entry{}}, root}
}

func (o objects) Path(name string) string {
	if name == "" {
		return o.root
	}
	return o.root + "/" + name
}

func (o objects) Sub(dir string) blob.Store { return objects{o.bucket, o.Path(dir)} }
func (o objects) Remote() bool              { return true }
func (o objects) Close() error              { return nil }

func (o objects) Get(_ context.Context, name string) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	data, ok := o.data[o.Path(name)]
	if !ok {
		return nil, &fs.PathError{Op: "read", Path: o.Path(name), Err: fs.ErrNotExist}
	}
	return append(make([]byte, 0, max(len(data), 16)), data...), nil
}

func (o objects) Stat(_ context.Context, name string) (blob.Entry, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	dir, base := path.Split(o.Path(name))
	entry, ok := o.dirs[dir][base]
	if !ok {
		return entry, &fs.PathError{Op: "stat", Path: dir + base, Err: fs.ErrNotExist}
	}
	return entry, nil
}

func (o objects) List(_ context.Context, dir string) ([]blob.Entry, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	entries := maps.Values(o.dirs[path.Clean(o.Path(dir))+"/"])
	return slices.SortedFunc(entries, func(a, b blob.Entry) int { return strings.Compare(a.Name, b.Name) }), nil
}

func (o objects) put(name string, data []byte, replace bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := o.Path(name)
	if old, ok := o.data[key]; ok && !replace {
		if bytes.Equal(old, data) {
			return nil
		}
		return &fs.PathError{Op: "create", Path: key, Err: fs.ErrExist}
	}
	o.data[key] = bytes.Clone(data)
	for entry := (blob.Entry{Size: int64(len(data)), Modified: time.Now()}); key != root; entry = (blob.Entry{Dir: true}) {
		var dir string
		if dir, entry.Name = path.Split(key); o.dirs[dir] == nil {
			o.dirs[dir] = map[string]blob.Entry{}
		}
		o.dirs[dir][entry.Name], key = entry, dir[:len(dir)-1]
	}
	return nil
}

func (o objects) PutIfAbsent(_ context.Context, name string, data []byte) error {
	return o.put(name, data, false)
}

func (o objects) Put(_ context.Context, name string, data []byte) error {
	return o.put(name, data, true)
}

func (o objects) PutHint(_ context.Context, name string, data []byte) error {
	return o.put(name, data, true)
}

func (o objects) Delete(_ context.Context, name string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	dir, base := path.Split(o.Path(name))
	delete(o.data, dir+base)
	delete(o.dirs[dir], base)
	return nil
}

func (o objects) DeleteAll(_ context.Context, dir string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	prefix := o.Path(dir) + "/"
	maps.DeleteFunc(o.data, func(key string, _ []byte) bool { return strings.HasPrefix(key, prefix) })
	maps.DeleteFunc(o.dirs, func(key string, _ map[string]blob.Entry) bool { return strings.HasPrefix(key, prefix) })
	return nil
}

func (o objects) Watch(ctx context.Context, _ string) <-chan struct{} {
	ticks := make(chan struct{}, 1)
	go func() {
		for sleep(ctx, pollEvery) {
			select {
			case ticks <- struct{}{}:
			default:
			}
		}
	}()
	return ticks
}

func (o objects) Open(_ context.Context, name string, _ int64) (blob.File, error) {
	return download{o, name}, nil
}

type download struct {
	objects
	name string
}

func (d download) ReadAt(ctx context.Context, p []byte, off int64) error {
	data, err := d.Get(ctx, d.name)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(bytes.NewReader(data), off, int64(len(p))), p)
	}
	return err
}

func (o objects) Create(_ context.Context, name string) (blob.Writer, error) {
	return &upload{store: o, name: name}, nil
}

type upload struct {
	bytes.Buffer
	store objects
	name  string
}

func (u *upload) Commit() error { return u.store.put(u.name, u.Bytes(), true) }
func (u *upload) Abort()        {}
