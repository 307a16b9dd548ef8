package lsm

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/tablestore/tablestore/internal/keys"
)

// A merger walks keyed sources, each ascending and free of duplicates, a
// window at a time. A window holds every row of every source up to some key,
// so no key spans two windows, and it is ordered by merging whole slices
// rather than through a heap.
type merger struct {
	inputs []input // newest first
	active []int   // inputs with rows in the window, oldest first
	exact  bool    // prefixes are whole keys

	entries, spare []entry
	seen           []byte   // for markByTable
	hashed         []uint32 // for markByHash
}

type input struct {
	source   source // nil once it has ended
	chunk    *chunk
	from, to int // the chunk's rows in the window
}

// An entry is a row of the window.
type entry struct {
	prefix uint64
	ref    uint64 // input<<32 | row
}

func (e entry) input() int { return int(e.ref >> 32) }
func (e entry) row() int   { return int(uint32(e.ref)) }

func newMerger(sources []source) *merger {
	m := &merger{inputs: make([]input, len(sources))}
	for i, src := range sources {
		m.inputs[i].source = src
	}
	return m
}

func (m *merger) close() {
	for i := range m.inputs {
		if in := &m.inputs[i]; in.source != nil {
			in.chunk.release()
			in.source.close()
		}
	}
	m.inputs = nil
}

// advance moves to the next window and reports whether there is one.
func (m *merger) advance() (bool, error) {
	var bound *keys.Keys // of the chunk that ends first
	for i := range m.inputs {
		in := &m.inputs[i]
		if err := in.refill(); err != nil {
			return false, err
		}
		if in.chunk == nil {
			continue
		}
		if k := in.chunk.keys; bound == nil || keys.Compare(k, k.Len()-1, bound, bound.Len()-1) < 0 {
			bound = k
		}
	}
	if bound == nil {
		return false, nil
	}
	m.exact, m.active = bound.Exact, m.active[:0]
	for i := len(m.inputs) - 1; i >= 0; i-- {
		if in := &m.inputs[i]; in.chunk != nil && in.extend(bound) {
			m.active = append(m.active, i)
		}
	}
	return true, nil
}

// refill steps past the last window, to the next chunk if need be.
func (in *input) refill() (err error) {
	in.from = in.to
	if in.source == nil || in.chunk != nil && in.from < in.chunk.keys.Len() {
		return nil
	}
	in.chunk.release()
	in.from, in.to = 0, 0
	if in.chunk, err = in.source.next(); in.chunk == nil {
		in.source.close()
		in.source = nil
	}
	return err
}

// extend takes in the rows up to bound's last key and reports whether there are any.
func (in *input) extend(bound *keys.Keys) bool {
	k := in.chunk.keys
	if k == bound {
		in.to = k.Len()
		return true
	}
	at, found := seek(k, in.from, k.Len(), bound, bound.Len()-1)
	if in.to = at; found {
		in.to++
	}
	return in.to > in.from
}

// seek gallops to the first of k's keys in [from, to) that is not below key j of other.
func seek(k *keys.Keys, from, to int, other *keys.Keys, j int) (at int, found bool) {
	prefixes, want := k.Prefix[:to], other.Prefix[j]
	below := func(i int) bool {
		return prefixes[i] < want || !k.Exact && prefixes[i] == want && keys.Compare(k, i, other, j) < 0
	}
	high := from
	for step := 1; high < to && below(high); step *= 2 {
		from, high = high+1, high+step
	}
	for high = min(high, to); from < high; {
		if mid := int(uint(from+high) >> 1); below(mid) {
			from = mid + 1
		} else {
			high = mid
		}
	}
	return from, from < to && prefixes[from] == want && (k.Exact || keys.Compare(k, from, other, j) == 0)
}

// rows counts the window's rows from the given inputs.
func (m *merger) rows(inputs []int) (n int) {
	for _, i := range inputs {
		n += m.inputs[i].to - m.inputs[i].from
	}
	return n
}

// order returns the window's rows from the given inputs by key, and within a
// key in the order of the inputs. The result is valid until the next call.
func (m *merger) order(inputs []int) []entry {
	n := m.rows(inputs)
	m.entries, m.spare = slices.Grow(m.entries[:0], n)[:n], slices.Grow(m.spare[:0], n)[:n]
	m.orderInto(m.entries, m.spare, inputs)
	return m.entries
}

func (m *merger) orderInto(dst, spare []entry, inputs []int) {
	if len(inputs) == 1 {
		in := &m.inputs[inputs[0]]
		ref := uint64(inputs[0])<<32 | uint64(in.from)
		for i, prefix := range in.chunk.keys.Prefix[in.from:in.to] {
			dst[i] = entry{prefix, ref + uint64(i)}
		}
		return
	}
	// Halve by rows, not by inputs, so that a large run is copied once.
	split, rows := 0, 0
	for split < len(inputs)-1 && rows < len(dst)/3+1 {
		rows += m.inputs[inputs[split]].to - m.inputs[inputs[split]].from
		split++
	}
	m.orderInto(spare[:rows], dst[:rows], inputs[:split])
	m.orderInto(spare[rows:], dst[rows:], inputs[split:])
	if m.exact {
		mergeExact(dst, spare[:rows], spare[rows:])
	} else {
		m.mergeInexact(dst, spare[:rows], spare[rows:])
	}
}

// mergeExact picks without a branch, which interleaved runs would mispredict.
func mergeExact(dst, a, b []entry) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		_, second := bits.Sub64(y.prefix, x.prefix, 0)
		dst[i+j] = entry{x.prefix ^ (x.prefix^y.prefix)&-second, x.ref ^ (x.ref^y.ref)&-second}
		i, j = i+1-int(second), j+int(second)
	}
	copy(dst[i+j:], a[i:])
	copy(dst[len(a)+j:], b[j:])
}

func (m *merger) mergeInexact(dst, a, b []entry) {
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		if x, y := a[i], b[j]; y.prefix < x.prefix || y.prefix == x.prefix && m.compare(y, x) < 0 {
			dst[i+j] = y
			j++
		} else {
			dst[i+j] = x
			i++
		}
	}
	copy(dst[i+j:], a[i:])
	copy(dst[len(a)+j:], b[j:])
}

func (m *merger) chunkOf(e entry) *chunk { return m.inputs[e.input()].chunk }

func (m *merger) compare(a, b entry) int {
	return keys.Compare(m.chunkOf(a).keys, a.row(), m.chunkOf(b).keys, b.row())
}

func (m *merger) sequence(e entry) int64 { return m.chunkOf(e).sequence(e.row()) }

// versions returns how many of the leading entries share a key.
func (m *merger) versions(entries []entry) int {
	n := 1
	for n < len(entries) && entries[n].prefix == entries[0].prefix && (m.exact || m.compare(entries[n], entries[0]) == 0) {
		n++
	}
	return n
}

// sortBySequence orders one key's versions oldest first; the runs' order breaks ties.
func (m *merger) sortBySequence(versions []entry) {
	slices.SortStableFunc(versions, func(a, b entry) int { return cmp.Compare(m.sequence(a), m.sequence(b)) })
}
