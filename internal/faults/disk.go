package faults

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tablestore/tablestore/internal/vfs"
)

// ErrKilled is what every call of a process returns once it has been killed.
var ErrKilled = errors.New("the process was killed")

// sectorBytes is the most that the disk writes atomically.
const sectorBytes = 512

// Disk is a file system in memory that keeps no more than package vfs promises.
// The same seed and the same calls give the same outcome, whatever the files'
// names. It starts with an empty root, and works inside a synctest bubble.
type Disk struct {
	mu       sync.Mutex
	random   *rand.Rand
	root     *node
	nodes    int // how many have been made
	mounts   []*mount
	watches  []*watch
	unsynced map[*node]struct{}
	used     int64
	capacity int64
}

// node is a file or a directory, both as the cache shows it and as it is stored.
type node struct {
	id       int
	modified time.Time
	links    int

	data, stored []byte
	dirty        map[int]struct{} // the sectors that the next sync writes
	failures     int              // of syncs
	holder       *lock

	entries, storedEntries map[string]*node // nil in a file
	changes                []change         // since the last sync
}

// change is one atomic step in a directory. A nil node removes its name.
type change map[string]*node

func (c change) applyTo(entries map[string]*node) {
	for name, n := range c {
		if entries[name] = n; n == nil {
			delete(entries, name)
		}
	}
}

// NewDisk returns an empty disk of unlimited size.
func NewDisk(seed uint64) *Disk {
	d := &Disk{random: rand.New(rand.NewPCG(seed, 0)), unsynced: map[*node]struct{}{}}
	d.root = d.newDir()
	return d
}

func (d *Disk) newFile() *node {
	d.nodes++
	return &node{id: d.nodes, modified: time.Now(), dirty: map[int]struct{}{}}
}

func (d *Disk) newDir() *node {
	d.nodes++
	return &node{id: d.nodes, modified: time.Now(), entries: map[string]*node{}, storedEntries: map[string]*node{}}
}

func (n *node) isDir() bool { return n.entries != nil }

// Mount returns the disk as a new process sees it.
func (d *Disk) Mount() vfs.FS {
	d.mu.Lock()
	defer d.mu.Unlock()
	m := &mount{disk: d}
	d.mounts = append(d.mounts, m)
	return m
}

// Kill ends the process that has a mount, which may be wrapped by [FS]. Its
// locks drop and its later calls fail. What it has not synced stays in the cache.
func (d *Disk) Kill(fsys vfs.FS) {
	if wrapped, ok := fsys.(*hookedFS); ok {
		d.Kill(wrapped.FS)
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.kill(fsys.(*mount))
}

func (d *Disk) kill(m *mount) {
	m.killed = true
	for _, w := range d.watches {
		if w.mount == m {
			w.tick()
		}
	}
}

// PowerCut kills every process. Of what was not synced, each change to a
// directory is kept or dropped, and each file is kept, dropped or torn.
func (d *Disk) PowerCut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range d.mounts {
		d.kill(m)
	}
	byAge := func(a, b *node) int { return cmp.Compare(a.id, b.id) }
	for _, n := range slices.SortedFunc(maps.Keys(d.unsynced), byAge) {
		if n.isDir() {
			n.storeChanges(d.luck())
			n.entries = maps.Clone(n.storedEntries)
			continue
		}
		survives := d.luck()
		size := len(n.stored)
		if survives() {
			size = len(n.data)
		}
		if grown := size - len(n.stored); grown > 0 && !survives() {
			size -= d.random.IntN(grown)
		}
		n.storeData(size, survives)
		n.data = slices.Clone(n.stored)
	}
	d.mounts, d.used = nil, 0
	clear(d.unsynced)
	d.recount(d.root, map[*node]bool{})
}

// luck decides which of one node's writes reach the disk: none, all or some.
func (d *Disk) luck() (survives func() bool) {
	odds := d.random.IntN(3)
	return func() bool { return d.random.IntN(2) < odds }
}

func (d *Disk) recount(dir *node, seen map[*node]bool) {
	for _, n := range dir.entries {
		if !seen[n] {
			seen[n], n.links = true, 0
			d.used += int64(len(n.data))
			d.recount(n, seen)
		}
		n.links++
	}
}

func always() bool { return true }

func (n *node) storeChanges(survives func() bool) {
	for _, c := range n.changes {
		if survives() {
			c.applyTo(n.storedEntries)
		}
	}
	n.changes = nil
}

// storeData leaves every sector clean, whether or not it reached the disk.
func (n *node) storeData(size int, survives func() bool) {
	n.stored = resized(n.stored, size)
	for _, sector := range slices.Sorted(maps.Keys(n.dirty)) {
		if at := sector * sectorBytes; at < min(size, len(n.data)) && survives() {
			target := n.stored[at:min(size, at+sectorBytes)]
			clear(target[copy(target, n.data[at:]):])
		}
	}
	clear(n.dirty)
}

func resized(p []byte, size int) []byte {
	if size <= len(p) {
		return p[:size]
	}
	return append(p, make([]byte, size-len(p))...)
}

// SetCapacity bounds the bytes in all files; zero lifts the bound. A write that
// would pass it is cut short with ENOSPC. Overwriting needs no room.
func (d *Disk) SetCapacity(bytes int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.capacity = bytes
}

// Used returns the bytes in all files that have a name.
func (d *Disk) Used() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.used
}

// alter makes a change to a directory in the cache.
func (d *Disk) alter(dir *node, c change) {
	for name, n := range c {
		d.addLinks(n, 1)
		d.addLinks(dir.entries[name], -1)
	}
	c.applyTo(dir.entries)
	dir.changes, dir.modified = append(dir.changes, c), time.Now()
	d.unsynced[dir] = struct{}{}
}

func (d *Disk) addLinks(n *node, count int) {
	if n == nil {
		return
	}
	if n.links == 0 {
		d.used += int64(len(n.data))
	}
	if n.links += count; n.links == 0 {
		d.used -= int64(len(n.data))
	}
}
