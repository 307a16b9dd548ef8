package lsm

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// maxKeyGap is the mean distance between numeric keys up to which a byte
	// for each possible key is cheaper than ordering them.
	maxKeyGap = 32
	// gallopRatio is how many rows of the oldest run, for each newer one, make
	// skipping through it cheaper than hashing its keys.
	gallopRatio = 8
	// slotsPerKey keeps a hash table so empty that its branches are predictable.
	slotsPerKey = 4
)

// markByRun marks the window's rows that a newer run also holds, in the way that suits its keys.
func (m *merger) markByRun() {
	all := m.rows(m.active)
	newer := m.rows(m.active[1:])
	switch {
	case m.exact && m.markByTable(all):
	case !m.exact && all-newer < gallopRatio*newer:
		m.markByHash(newer)
	default:
		m.markByOrder()
	}
}

// markByTable notes each key at its distance from the window's first, without
// comparing any. It returns false if the keys lie too far apart for that.
func (m *merger) markByTable(rows int) bool {
	low, high := uint64(math.MaxUint64), uint64(0)
	for _, i := range m.active {
		in := &m.inputs[i]
		low, high = min(low, in.chunk.keys.Prefix[in.from]), max(high, in.chunk.keys.Prefix[in.to-1])
	}
	var key [8]byte
	padding := uint(64 - 8*len(m.inputs[m.active[0]].chunk.keys.AppendKey(key[:0], 0)))
	span := (high - low) >> padding
	if span >= uint64(maxKeyGap*rows) {
		return false
	}
	m.seen = slices.Grow(m.seen[:0], int(span)+1)[:span+1]
	clear(m.seen)
	for _, i := range slices.Backward(m.active) {
		in := &m.inputs[i]
		for row := in.from; row < in.to; row += 64 {
			in.chunk.killEach(row, note(m.seen, in.chunk.keys.Prefix[row:min(row+64, in.to)], low, padding))
		}
	}
	return true
}

// note enters up to 64 keys in seen, and returns a bit for each that was there
// already. Inlined, its loop would run out of registers.
//
//go:noinline
func note(seen []byte, prefixes []uint64, low uint64, padding uint) (before uint64) {
	for i := len(prefixes) - 1; i >= 0; i-- {
		before *= 2
		if at := (prefixes[i] - low) >> (padding & 63); at < uint64(len(seen)) { // as it is, if the file is sorted
			before += uint64(seen[at])
			seen[at] = 1
		}
	}
	return before
}

// markByHash suits long keys, which are slow to order.
func (m *merger) markByHash(newerRows int) {
	size := 1 << bits.Len(uint(slotsPerKey*newerRows))
	m.hashed = slices.Grow(m.hashed[:0], size)[:size]
	clear(m.hashed)
	slots, known := m.hashed, m.entries[:0] // a slot counts from 1; an entry's prefix is its key's hash
	var digests [64]uint64
	for age, i := range slices.Backward(m.active) {
		in := &m.inputs[i]
		for first := in.from; first < in.to; first += len(digests) {
			some := digests[:min(len(digests), in.to-first)]
			in.chunk.keys.Digests(some, first)
			rows := uint64(1)<<len(some) - 1
			if age == 0 { // the oldest run adds no keys, so an empty slot settles a row
				rows = occupied(slots, some)
			}
			for ; rows != 0; rows &= rows - 1 {
				row := first + bits.TrailingZeros64(rows)
				e := entry{some[row-first], uint64(i)<<32 | uint64(row)}
				at := int(e.prefix) & (size - 1)
				for slots[at] != 0 && (known[slots[at]-1].prefix != e.prefix || m.compare(known[slots[at]-1], e) != 0) {
					at = (at + 1) & (size - 1)
				}
				if slots[at] != 0 {
					in.chunk.kill(row)
				} else if age > 0 {
					known = append(known, e)
					slots[at] = uint32(len(known))
				}
			}
		}
	}
	m.entries = known
}

// occupied returns a bit for each hash whose first slot is taken, without a branch to mispredict.
func occupied(slots []uint32, hashes []uint64) (taken uint64) {
	for _, hash := range slices.Backward(hashes) {
		taken = taken*2 + -uint64(slots[int(hash)&(len(slots)-1)])>>63
	}
	return taken
}

// markByOrder merges the newer runs. The oldest, usually the largest by far,
// is only galloped through.
func (m *merger) markByOrder() {
	oldest := &m.inputs[m.active[0]]
	at, prefixes := oldest.from, oldest.chunk.keys.Prefix[:oldest.to]
	for entries := m.order(m.active[1:]); len(entries) > 0; {
		n := m.versions(entries)
		for _, e := range entries[:n-1] {
			m.chunkOf(e).kill(e.row())
		}
		e, found := entries[0], false
		entries = entries[n:]
		if near := at + nearKeys; m.exact && near <= len(prefixes) && prefixes[near-1] >= e.prefix {
			at += countBelow((*[nearKeys]uint64)(prefixes[at:near]), e.prefix)
			found = prefixes[at] == e.prefix
		} else {
			at, found = seek(oldest.chunk.keys, at, oldest.to, m.chunkOf(e).keys, e.row())
		}
		if found {
			oldest.chunk.kill(at)
		}
	}
}

// nearKeys is the distance within which counting beats a search, for having no branch to mispredict.
const nearKeys = 16

func countBelow(prefixes *[nearKeys]uint64, limit uint64) int {
	var count uint64
	for _, prefix := range prefixes {
		_, below := bits.Sub64(prefix, limit, 0)
		count += below
	}
	return int(count)
}

// markBySequence marks all of the window's rows but each key's newest.
func (m *merger) markBySequence() {
	for entries := m.order(m.active); len(entries) > 0; {
		versions := entries[:m.versions(entries)]
		entries = entries[len(versions):]
		m.sortBySequence(versions)
		for _, e := range versions[:len(versions)-1] {
			m.chunkOf(e).kill(e.row())
		}
	}
}

func (c *chunk) kill(row int) {
	position := c.position(row)
	c.part.deadBits()[position>>6] |= 1 << (position & 63)
}

// killEach kills the rows, from first on, whose bits are set.
func (c *chunk) killEach(first int, rows uint64) {
	if c.positions == nil && rows != 0 {
		dead, at := c.part.deadBits(), uint64(c.position(first))
		dead[at/64] |= rows << (at % 64)
		dead[at/64+1] |= rows >> (64 - at%64)
		return
	}
	for ; rows != 0; rows &= rows - 1 {
		c.kill(first + bits.TrailingZeros64(rows))
	}
}

func (p *part) deadBits() []uint64 {
	if p.dead == nil {
		p.dead = make([]uint64, p.rows/64+2) // killEach writes two words
	}
	return p.dead
}
