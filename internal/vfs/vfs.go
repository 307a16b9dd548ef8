// Package vfs is the only way in which the local store and the local log reach
// a disk, so that a test can put a disk that loses power in its place.
//
// A crash may take back any write that File.Sync has not covered, and any
// change to a directory that SyncDir has not covered. Every method is safe for
// concurrent use.
package vfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// ErrLocked means that someone else holds the lock.
var ErrLocked = errors.New("locked")

// FS is a file system. Paths are those of the operating system, and errors
// match fs.ErrNotExist and fs.ErrExist as they do in package os. An
// implementation must be comparable.
type FS interface {
	// Open opens a file for reading.
	Open(path string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(path string) (File, error)
	// Create makes a file that must not exist yet.
	Create(path string) (File, error)
	// Link gives a file a second name that must not exist yet.
	Link(from, to string) error
	// Rename moves a file, atomically replacing any at the destination.
	Rename(from, to string) error
	Remove(path string) error
	RemoveAll(path string) error
	Mkdir(path string) error
	Stat(path string) (fs.FileInfo, error)
	// ReadDir lists a directory, sorted by name.
	ReadDir(path string) ([]fs.FileInfo, error)
	// SyncDir makes the names in a directory durable.
	SyncDir(path string) error
	// Lock takes an exclusive lock, which ends with the process at the latest,
	// or fails at once with ErrLocked. It creates the file if need be.
	Lock(path string) (io.Closer, error)
	// Watch ticks when something in dir may have changed, until ctx ends. The
	// directory need not exist yet.
	Watch(ctx context.Context, dir string) <-chan struct{}
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the contents and the size durable, whoever wrote them. It also
	// works on a file that is open only for reading.
	Sync() error
	// Evict asks the cache to drop what it counts as written in a range. After a
	// failed Sync that may be more than the disk has, although later ones succeed.
	Evict(offset, size int64)
}

// ReadFile returns the contents of a file.
func ReadFile(fsys FS, path string) ([]byte, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// MkdirAll makes a directory and its missing parents, and syncs the name of
// each that was missing.
func MkdirAll(fsys FS, dir string) error {
	parent := filepath.Dir(dir)
	if _, err := fsys.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MkdirAll(fsys, parent); err != nil {
		return err
	}
	if err := fsys.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fsys.SyncDir(parent)
}
