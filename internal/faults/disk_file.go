package faults

import (
	"io"
	"io/fs"
	"syscall"
	"time"
)

// handle is an open file of a [Disk].
type handle struct {
	mount    *mount
	node     *node
	path     string
	writable bool
	closed   bool
	failures int // of the node's syncs, that this handle need not report
}

func (h *handle) do(op string, do func() error) error {
	return h.mount.do(op, h.path, func() error {
		switch {
		case h.closed:
			return fs.ErrClosed
		case h.node.isDir():
			return syscall.EISDIR
		}
		return do()
	})
}

func (h *handle) Close() error {
	return h.do("close", func() error {
		h.closed = true
		return nil
	})
}

func (h *handle) Size() (size int64, err error) {
	err = h.do("stat", func() error {
		size = int64(len(h.node.data))
		return nil
	})
	return size, err
}

func (h *handle) ReadAt(p []byte, off int64) (n int, err error) {
	err = h.do("read", func() error {
		if off < 0 {
			return syscall.EINVAL
		}
		n = copy(p, h.node.data[min(int(off), len(h.node.data)):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (h *handle) WriteAt(p []byte, off int64) (n int, err error) {
	err = h.do("write", func() error {
		if !h.writable || off < 0 {
			return syscall.EINVAL
		}
		at := int(off)
		if end := h.fitting(at + len(p)); end > at {
			h.resize(max(end, len(h.node.data)))
			n = copy(h.node.data[at:end], p)
			h.touch(at, end)
		}
		if n < len(p) {
			return syscall.ENOSPC
		}
		return nil
	})
	return n, err
}

func (h *handle) Truncate(size int64) error {
	return h.do("truncate", func() error {
		switch {
		case !h.writable || size < 0:
			return syscall.EINVAL
		case h.fitting(int(size)) < int(size):
			return syscall.ENOSPC
		}
		h.resize(int(size))
		return nil
	})
}

// fitting returns how near to a size the file has room to grow.
func (h *handle) fitting(size int) int {
	d := h.mount.disk
	if d.capacity <= 0 {
		return size
	}
	return min(size, len(h.node.data)+int(max(0, d.capacity-d.used)))
}

func (h *handle) resize(size int) {
	n, old := h.node, len(h.node.data)
	if size == old {
		return
	}
	if n.links > 0 {
		h.mount.disk.used += int64(size - old)
	}
	n.data = resized(n.data, size)
	h.touch(min(old, size), size)
}

func (h *handle) touch(from, to int) {
	for sector := from / sectorBytes; from < to && sector*sectorBytes < to; sector++ {
		h.node.dirty[sector] = struct{}{}
	}
	h.node.modified = time.Now()
	h.mount.disk.unsynced[h.node] = struct{}{}
	h.mount.disk.notify(h.path)
}

// Sync reports a failed sync once to each handle that was open at the time, and
// never to one opened later, as Linux does.
func (h *handle) Sync() error {
	return h.do("sync", func() error {
		n := h.node
		n.storeData(len(n.data), always)
		if n.failures == 0 { // or else the cache may still differ from the disk
			delete(h.mount.disk.unsynced, n)
		}
		if h.failures != n.failures {
			h.failures = n.failures
			return syscall.EIO
		}
		return nil
	})
}

func (h *handle) Evict(offset, size int64) {
	_ = h.do("evict", func() error { // a killed process changes nothing
		n := h.node
		for sector := int(offset) / sectorBytes; sector*sectorBytes < min(int(offset+size), len(n.data)); sector++ {
			if _, dirty := n.dirty[sector]; !dirty {
				at := sector * sectorBytes
				copy(n.data[at:min(at+sectorBytes, len(n.data))], n.stored[min(at, len(n.stored)):])
			}
		}
		return nil
	})
}

// failSync does what Linux does when a sync fails: the sectors count as clean,
// although the disk may lack them. The cache may or may not go on showing them.
func (h *handle) failSync() {
	_ = h.do("sync", func() error { // a killed process changes nothing
		d, n := h.mount.disk, h.node
		if len(n.dirty) == 0 {
			return nil
		}
		n.storeData(len(n.data), d.luck())
		if d.random.IntN(4) == 0 {
			copy(n.data, n.stored)
		}
		n.failures++
		h.failures = n.failures
		return nil
	})
}
