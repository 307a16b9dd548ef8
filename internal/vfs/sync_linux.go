package vfs

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sync skips the timestamps, so that overwriting costs no journal commit.
func (f osFile) Sync() error {
	for {
		err := syscall.Fdatasync(int(f.Fd()))
		switch {
		case err == nil, errors.Is(err, syscall.EROFS):
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}

// The cache drops only whole units, and has none larger than this.
const largestCacheUnit = 2 << 20

func (f osFile) Evict(offset, size int64) {
	from := offset - offset%largestCacheUnit
	_ = unix.Fadvise(int(f.Fd()), from, offset+size+largestCacheUnit-from, unix.FADV_DONTNEED) // only advice
}

// StartSync begins to write a range out. A later Sync reports any failure.
func (f osFile) StartSync(offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE)
}
