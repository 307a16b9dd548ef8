package faults

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tablestore/tablestore/internal/vfs"
)

// mount is one process's view of a [Disk].
type mount struct {
	disk   *Disk
	killed bool
}

func (m *mount) do(op, path string, do func() error) error {
	m.disk.mu.Lock()
	defer m.disk.mu.Unlock()
	err := ErrKilled
	if !m.killed {
		err = do()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// place is a name in a directory, and its node if it has one.
type place struct {
	dir  *node
	name string
	node *node
}

func (d *Disk) locate(path string) (place, error) {
	p := place{node: d.root}
	for name := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(path)), "/") {
		switch {
		case name == "" || name == ".":
		case p.node == nil:
			return place{}, fs.ErrNotExist
		case !p.node.isDir():
			return place{}, syscall.ENOTDIR
		default:
			p = place{p.node, name, p.node.entries[name]}
		}
	}
	return p, nil
}

func (d *Disk) find(path string) (place, error) {
	p, err := d.locate(path)
	if err == nil && p.node == nil {
		err = fs.ErrNotExist
	}
	return p, err
}

// add gives a node a name that must be free.
func (d *Disk) add(path string, n *node) error {
	p, err := d.locate(path)
	if err != nil {
		return err
	}
	if p.node != nil {
		return fs.ErrExist
	}
	d.alter(p.dir, change{p.name: n})
	d.notify(path)
	return nil
}

// at runs an operation on something that must exist.
func (m *mount) at(op, path string, do func(place) error) error {
	return m.do(op, path, func() error {
		p, err := m.disk.find(path)
		if err != nil {
			return err
		}
		return do(p)
	})
}

func (m *mount) Open(path string) (vfs.File, error) { return m.open(path, false) }
func (m *mount) Edit(path string) (vfs.File, error) { return m.open(path, true) }

func (m *mount) open(path string, writable bool) (f vfs.File, err error) {
	err = m.at("open", path, func(p place) error {
		f = &handle{mount: m, node: p.node, path: path, writable: writable, failures: p.node.failures}
		return nil
	})
	return f, err
}

func (m *mount) Create(path string) (vfs.File, error) {
	h := &handle{mount: m, path: path, writable: true}
	err := m.do("create", path, func() error {
		h.node = m.disk.newFile()
		return m.disk.add(path, h.node)
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (m *mount) Mkdir(path string) error {
	return m.do("mkdir", path, func() error { return m.disk.add(path, m.disk.newDir()) })
}

func (m *mount) Link(from, to string) error {
	return m.at("link", from, func(p place) error {
		if p.node.isDir() {
			return syscall.EISDIR
		}
		return m.disk.add(to, p.node)
	})
}

func (m *mount) Rename(from, to string) error {
	return m.at("rename", from, func(source place) error {
		d := m.disk
		target, err := d.locate(to)
		switch {
		case err != nil || target.node == source.node:
			return err
		case source.node.isDir() || target.node != nil && target.node.isDir():
			return syscall.EISDIR
		case source.dir == target.dir:
			d.alter(source.dir, change{source.name: nil, target.name: source.node})
		default:
			d.alter(target.dir, change{target.name: source.node})
			d.alter(source.dir, change{source.name: nil})
		}
		d.notify(from)
		d.notify(to)
		return nil
	})
}

func (m *mount) Remove(path string) error {
	return m.at("remove", path, func(p place) error {
		if len(p.node.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		m.disk.remove(p, path)
		return nil
	})
}

func (m *mount) RemoveAll(path string) error {
	return m.do("remove", path, func() error {
		if p, err := m.disk.find(path); err == nil {
			m.disk.remove(p, path)
		}
		return nil
	})
}

func (d *Disk) remove(p place, path string) {
	names := slices.Sorted(maps.Keys(p.node.entries))
	slices.SortStableFunc(names, func(a, b string) int { return p.node.entries[a].id - p.node.entries[b].id })
	for _, name := range names {
		d.remove(place{p.node, name, p.node.entries[name]}, filepath.Join(path, name))
	}
	if p.dir != nil {
		d.alter(p.dir, change{p.name: nil})
		d.notify(path)
	}
}

func (m *mount) Stat(path string) (info fs.FileInfo, err error) {
	err = m.at("stat", path, func(p place) error {
		info = p.node.info(p.name)
		return nil
	})
	return info, err
}

func (m *mount) inDir(op, path string, do func(dir *node)) error {
	return m.at(op, path, func(p place) error {
		if !p.node.isDir() {
			return syscall.ENOTDIR
		}
		do(p.node)
		return nil
	})
}

func (m *mount) ReadDir(path string) (infos []fs.FileInfo, err error) {
	err = m.inDir("readdir", path, func(dir *node) {
		for _, name := range slices.Sorted(maps.Keys(dir.entries)) {
			infos = append(infos, dir.entries[name].info(name))
		}
	})
	return infos, err
}

func (m *mount) SyncDir(path string) error {
	return m.inDir("sync", path, func(dir *node) {
		dir.storeChanges(always)
		delete(m.disk.unsynced, dir)
	})
}

type fileInfo struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
}

func (n *node) info(name string) fileInfo {
	if n.isDir() {
		return fileInfo{name, 0, fs.ModeDir | 0o777, n.modified}
	}
	return fileInfo{name, int64(len(n.data)), 0o666, n.modified}
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }

type lock struct {
	mount    *mount
	released bool
}

func (m *mount) Lock(path string) (io.Closer, error) {
	l := &lock{mount: m}
	err := m.do("lock", path, func() error {
		p, err := m.disk.find(path)
		if err != nil {
			p.node = m.disk.newFile()
			if err := m.disk.add(path, p.node); err != nil {
				return err
			}
		}
		if held := p.node.holder; held != nil && !held.released && !held.mount.killed {
			return vfs.ErrLocked
		}
		p.node.holder = l
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *lock) Close() error {
	l.mount.disk.mu.Lock()
	defer l.mount.disk.mu.Unlock()
	l.released = true
	return nil
}

type watch struct {
	mount *mount
	dir   string
	ticks chan struct{}
}

func (w *watch) tick() {
	select {
	case w.ticks <- struct{}{}:
	default:
	}
}

// Watch also ticks once a second, like the operating system's.
func (m *mount) Watch(ctx context.Context, dir string) <-chan struct{} {
	d, w := m.disk, &watch{m, filepath.Clean(dir), make(chan struct{}, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watches = append(d.watches, w)
	var clock *time.Timer
	clock = time.AfterFunc(time.Second, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if ctx.Err() != nil {
			d.watches = slices.DeleteFunc(d.watches, func(other *watch) bool { return other == w })
			return
		}
		w.tick()
		clock.Reset(time.Second)
	})
	return w.ticks
}

func (d *Disk) notify(path string) {
	path = filepath.Clean(path)
	for _, w := range d.watches {
		if w.dir == path || w.dir == filepath.Dir(path) {
			w.tick()
		}
	}
}
