package manifest

import (
	"encoding/binary"
	"errors"
)

// This file reads a fileRecord in place, in the encoding of our own schema.
// Opening and planning do so once for every file, and must not allocate.

var errMalformed = errors.New("an entry is malformed")

// wire is a position in Avro data. After a fault it is bad, and yields zeros.
type wire struct {
	rest []byte
	bad  bool
}

func (w *wire) fail() { w.rest, w.bad = nil, true }

func (w *wire) long() int64 {
	v, n := binary.Varint(w.rest)
	if n <= 0 {
		w.fail()
		return 0
	}
	w.rest = w.rest[n:]
	return v
}

// length reads a number of bytes or items, each of which takes at least a byte.
func (w *wire) length() int {
	n := w.long()
	if n < 0 || n > int64(len(w.rest)) {
		w.fail()
		return 0
	}
	return int(n)
}

func (w *wire) bytes() (b []byte) {
	n := w.length()
	b, w.rest = w.rest[:n], w.rest[n:]
	return b
}

// present reads the branch of a union with null.
func (w *wire) present() bool {
	if len(w.rest) == 0 || w.rest[0]&^2 != 0 {
		w.fail()
		return false
	}
	branch := w.rest[0]
	w.rest = w.rest[1:]
	return branch != 0
}

func (w *wire) longOr(absent int64) int64 {
	if w.present() {
		return w.long()
	}
	return absent
}

// array has item read each item of an array, and returns their number.
func (w *wire) array(item func(i int)) (count int) {
	for n := w.length(); n > 0; n = w.length() {
		for range n {
			item(count)
			count++
		}
	}
	return count
}

// statsView is a statsRecord.
type statsView struct {
	min, max []byte
	nulls    wire // at the list of counts; empty without one
}

func (w *wire) stats() statsView {
	s := statsView{min: w.bytes(), max: w.bytes()}
	if w.present() {
		s.nulls = *w
		w.array(func(int) { w.longOr(0) })
	}
	return s
}

// nullCount returns the count in one of so many slots, or -1.
func (s statsView) nullCount(slot, slots int) int64 {
	nulls := int64(-1)
	count := s.nulls.array(func(i int) {
		if n := s.nulls.longOr(-1); i == slot {
			nulls = n
		}
	})
	if count != slots {
		return -1
	}
	return nulls
}

// fileView is what we use of a fileRecord. It points into the encoded bytes.
type fileView struct {
	name, afterName          []byte
	size, rows               int64
	minKey, maxKey           []byte
	values                   statsView
	minSequence, maxSequence int64
	schemaID, level          int64
	created, retractions     int64 // -1 if unknown
	statsColumns             wire  // at the list of names; empty without one
	external                 bool
}

// file follows fileType, field by field.
func (w *wire) file() (v fileView) {
	skipText := func(int) { w.bytes() }
	v.name = w.bytes()
	start := w.rest
	v.size, v.rows, v.minKey, v.maxKey = w.long(), w.long(), w.bytes(), w.bytes()
	w.stats() // _KEY_STATS
	v.values = w.stats()
	v.minSequence, v.maxSequence, v.schemaID, v.level = w.long(), w.long(), w.long(), w.long()
	w.array(skipText) // _EXTRA_FILES
	v.created, v.retractions = w.longOr(-1), w.longOr(-1)
	if w.present() { // _EMBEDDED_FILE_INDEX
		w.bytes()
	}
	w.longOr(0) // _FILE_SOURCE
	if w.present() {
		v.statsColumns = *w
		w.array(skipText)
	}
	if v.external = w.present(); v.external {
		w.bytes()
	}
	w.longOr(0)      // _FIRST_ROW_ID
	if w.present() { // _WRITE_COLS
		w.array(skipText)
	}
	if w.present() { // _WRITE_COLS_SEQUENCES
		w.array(func(int) { w.long() })
	}
	v.afterName = start[:len(start)-len(w.rest)]
	return v
}

// statsSlot returns where a column, one of so many, lies in the value
// statistics, or -1, and how many they cover.
func (v *fileView) statsSlot(name string, column, columns int) (slot, slots int) {
	names := v.statsColumns
	if len(names.rest) == 0 {
		return column, columns
	}
	slot = -1
	slots = names.array(func(i int) {
		if string(names.bytes()) == name {
			slot = i
		}
	})
	return slot, slots
}
