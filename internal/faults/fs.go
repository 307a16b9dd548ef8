package faults

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/tablestore/tablestore/internal/vfs"
)

// FS passes the operations of a file system and its files through a hook. Like
// a real disk, it knows no contexts: the hook's never ends.
func FS(inner vfs.FS, hook Hook) vfs.FS { return &hookedFS{inner, hook} }

type hookedFS struct {
	vfs.FS
	hook Hook
}

func (d *hookedFS) do(kind Kind, path string, do func() error) error {
	return d.hook(context.Background(), Op{kind, filepath.ToSlash(path)}, do)
}

func onPath[T any](d *hookedFS, kind Kind, path string, do func(string) (T, error), discard func(T)) (T, error) {
	return call(context.Background(), d.hook, Op{kind, filepath.ToSlash(path)}, func() (T, error) { return do(path) }, discard)
}

func closeLost[T io.Closer](c T) { _ = c.Close() }

func (d *hookedFS) open(kind Kind, path string, open func(string) (vfs.File, error)) (vfs.File, error) {
	f, err := onPath(d, kind, path, open, closeLost)
	if err != nil {
		return nil, err
	}
	return &file{f, d, path}, nil
}

func (d *hookedFS) Open(path string) (vfs.File, error)   { return d.open(Open, path, d.FS.Open) }
func (d *hookedFS) Edit(path string) (vfs.File, error)   { return d.open(Open, path, d.FS.Edit) }
func (d *hookedFS) Create(path string) (vfs.File, error) { return d.open(Create, path, d.FS.Create) }

func (d *hookedFS) Stat(path string) (fs.FileInfo, error) {
	return onPath(d, Stat, path, d.FS.Stat, nil)
}

func (d *hookedFS) ReadDir(path string) ([]fs.FileInfo, error) {
	return onPath(d, List, path, d.FS.ReadDir, nil)
}

func (d *hookedFS) Lock(path string) (io.Closer, error) {
	return onPath(d, Lock, path, d.FS.Lock, closeLost)
}

func (d *hookedFS) Link(from, to string) error {
	return d.do(Link, to, func() error { return d.FS.Link(from, to) })
}

func (d *hookedFS) Rename(from, to string) error {
	return d.do(Rename, to, func() error { return d.FS.Rename(from, to) })
}

func (d *hookedFS) Remove(path string) error {
	return d.do(Delete, path, func() error { return d.FS.Remove(path) })
}

func (d *hookedFS) RemoveAll(path string) error {
	return d.do(DeleteAll, path, func() error { return d.FS.RemoveAll(path) })
}

func (d *hookedFS) Mkdir(path string) error {
	return d.do(Mkdir, path, func() error { return d.FS.Mkdir(path) })
}

func (d *hookedFS) SyncDir(path string) error {
	return d.do(SyncDir, path, func() error { return d.FS.SyncDir(path) })
}

type file struct {
	vfs.File
	disk *hookedFS
	path string
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	return onPath(f.disk, Read, f.path, func(string) (int, error) { return f.File.ReadAt(p, off) }, nil)
}

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	return onPath(f.disk, Write, f.path, func(string) (int, error) { return f.File.WriteAt(p, off) }, nil)
}

func (f *file) Truncate(size int64) error {
	return f.disk.do(Truncate, f.path, func() error { return f.File.Truncate(size) })
}

// Sync tells a file of a [Disk] when the hook fails a sync in its place.
func (f *file) Sync() error {
	reached := false
	err := f.disk.do(Sync, f.path, func() error {
		reached = true
		return f.File.Sync()
	})
	if !reached {
		f.failSync()
	}
	return err
}

func (f *file) failSync() {
	if inner, ok := f.File.(interface{ failSync() }); ok {
		inner.failSync()
	}
}
