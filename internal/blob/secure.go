package blob

import (
	"errors"
	"io/fs"
	"syscall"
)

// Secure makes durable the names that a directory of a local disk has now,
// whoever added or removed them. In any other store they are so already.
func Secure(s Store, dir string) error {
	fsys, path, local := Disk(s.Sub(dir))
	if !local {
		return nil
	}
	err := fsys.SyncDir(path)
	// A file system that cannot sync a directory has none of our writes pending.
	for _, harmless := range []error{fs.ErrNotExist, fs.ErrPermission, errors.ErrUnsupported, syscall.EROFS, syscall.EINVAL} {
		if errors.Is(err, harmless) {
			return nil
		}
	}
	return err
}
