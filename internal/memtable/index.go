package memtable

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
)

// index is a hash table from a partition and key to the chain of its versions.
// It covers the longest window that has been searched; a shorter one skips the
// versions past its end. Rows are numbered in order of arrival.
type index struct {
	mu         sync.RWMutex
	batches    int // how many are covered
	partitions partitions
	slots      []slot // open addressing; a power of two, at most half full
	used       int
	arrays     []arrow.Array

	// Per row:
	keys      keys.Keys
	partition []int32
	versions  []version
}

// A link is a row's number plus one, so that zero is none.
type link int32

type slot struct {
	hash   uint32
	newest link
}

type version struct {
	columns.Ref
	older link
}

// Find appends every version of a key to dst, oldest first.
func (m Memtable) Find(partition string, key []byte, dst []columns.Row) []columns.Row {
	if len(m.batches) == 0 {
		return dst
	}
	x := m.lockIndex()
	defer x.mu.RUnlock()
	first := len(dst)
	for at := x.newest(partition, key, len(m.batches)); at != 0; at = x.versions[at-1].older {
		dst = append(dst, m.row(x.versions[at-1].Ref))
	}
	slices.Reverse(dst[first:])
	return dst
}

// Newest returns the last row that Find would, without visiting the others.
func (m Memtable) Newest(partition string, key []byte) columns.Row {
	if len(m.batches) == 0 {
		return columns.Row{}
	}
	x := m.lockIndex()
	defer x.mu.RUnlock()
	if at := x.newest(partition, key, len(m.batches)); at != 0 {
		return m.row(x.versions[at-1].Ref)
	}
	return columns.Row{}
}

func (m Memtable) row(r columns.Ref) columns.Row {
	return columns.Row{Batch: m.batches[r.Batch], Index: int(r.Row)}
}

// lockIndex returns the index, covering m and locked for reading.
func (m Memtable) lockIndex() *index {
	x := &m.shared.index
	x.mu.RLock()
	if x.batches < len(m.batches) {
		x.mu.RUnlock()
		x.cover(m)
		x.mu.RLock()
	}
	return x
}

func (x *index) cover(m Memtable) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.versions = slices.Grow(x.versions, max(m.Rows()-len(x.versions), 0))
	for ; x.batches < len(m.batches); x.batches++ {
		b := m.batches[x.batches]
		x.arrays = pick(x.arrays, b, m.shared.layout.Key)
		x.keys.Extend(x.arrays)
		x.partition = x.partitions.appendNumbers(x.partition, b, m.shared.layout.Partition)
		x.reserve(x.used + int(b.NumRows()))
		for row := range int32(b.NumRows()) {
			x.insert(columns.Ref{Batch: int32(x.batches), Row: row})
		}
	}
}

// insert makes the next row the newest version of its key.
func (x *index) insert(ref columns.Ref) {
	row := len(x.versions)
	hash, mask := slotHash(x.partition[row], x.keys.Hash(row)), uint32(len(x.slots)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		s := &x.slots[i]
		if other := int(s.newest - 1); other < 0 {
			x.used++
		} else if s.hash != hash || x.partition[other] != x.partition[row] || keys.Compare(&x.keys, other, &x.keys, row) != 0 {
			continue
		}
		x.versions = append(x.versions, version{ref, s.newest})
		*s = slot{hash, link(row + 1)}
		return
	}
}

// newest returns the key's newest version within the given number of batches.
func (x *index) newest(partition string, key []byte, batches int) link {
	number, ok := x.partitions.numbers[partition]
	if !ok {
		return 0
	}
	hash, mask := slotHash(number, keys.Hash(key)), uint32(len(x.slots)-1)
	for i := hash & mask; x.slots[i].newest != 0; i = (i + 1) & mask {
		at := x.slots[i].newest
		if x.slots[i].hash == hash && x.partition[at-1] == number && x.keys.Equal(int(at-1), key) {
			for at != 0 && int(x.versions[at-1].Batch) >= batches {
				at = x.versions[at-1].older
			}
			return at
		}
	}
	return 0
}

// reserve makes room for n keys in all.
func (x *index) reserve(n int) {
	if 2*n < len(x.slots) {
		return
	}
	old := x.slots
	x.slots = make([]slot, 1<<bits.Len(uint(2*n)))
	mask := uint32(len(x.slots) - 1)
	for _, s := range old {
		if s.newest == 0 {
			continue
		}
		i := s.hash & mask
		for x.slots[i].newest != 0 {
			i = (i + 1) & mask
		}
		x.slots[i] = s
	}
}

func slotHash(partition int32, keyHash uint64) uint32 {
	return uint32(keyHash) + uint32(partition)*0x9e3779b1
}
