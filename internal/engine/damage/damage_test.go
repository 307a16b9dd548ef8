package damage_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
)

var (
	seed   = flag.Uint64("damage.seed", 1, "chooses the files, bytes and bits")
	places = flag.Int("damage.places", 0, "damage every file, at up to this many of its bytes; 0 takes one file of each kind, at one byte")
)

const maxAllocatedBytes = 256 << 20

// harm is one change to one file. Nil data is a removal.
type harm struct {
	path, what string
	data       []byte
}

func (h harm) removes() bool { return h.data == nil }

func (h harm) is(pattern string) bool { return regexp.MustCompile(pattern).MatchString(h.path) }

var unique = regexp.MustCompile(`[0-9a-f-]{36}|\d+|region=..`)

// harms lists what to do to the given files of an image.
func (m image) harms(paths []string) (all []harm) {
	random, seen := rand.New(rand.NewPCG(*seed, 0)), map[string]bool{}
	random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		kind, data := unique.ReplaceAllString(path, ""), m[path]
		if seen[kind] && *places == 0 {
			continue
		}
		seen[kind] = true
		all = append(all, harm{path, "removed", nil})
		for i, at := range random.Perm(len(data))[:min(len(data), max(*places, 1))] {
			flipped, bit := bytes.Clone(data), random.IntN(8)
			flipped[at] ^= 1 << bit
			all = append(all, harm{path, fmt.Sprintf("with bit %d of byte %d flipped", bit, at), flipped})
			if i%4 == 0 {
				all = append(all, harm{path, fmt.Sprintf("cut to %d bytes", at), data[:at]})
			}
		}
		if len(data) > 0 && *places > 0 {
			all = append(all, harm{path, "emptied", []byte{}}, harm{path, "zeroed", make([]byte, len(data))})
		}
	}
	return all
}

func (m image) with(h harm) image {
	m = maps.Clone(m)
	if m[h.path] = h.data; h.removes() {
		delete(m, h.path)
	}
	return m
}

type namedUse struct {
	name string
	use
}

// Those that change the table come last.
var uses = []namedUse{
	{"scan", scan()}, {"sorted scan", scan(tablestore.Sorted(), tablestore.Where("total > 0"))}, {"scan of a tag", scan(tablestore.AtTag("old"))},
	{"get", get}, {"stream", stream(tablestore.FromEarliest())}, {"consumer", stream(tablestore.Consumer("billing"))}, {"write", write},
}

// A limit is how far damage may pass for a state that a table can be in anyway.
type limit struct {
	unseen  bool     // verify may find nothing
	misread bool     // or blame another file
	changes []string // the uses that may give something else
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// survive checks each use of the table after each harm.
func survive(t *testing.T, files image, harms []harm, uses []namedUse, limitOf func(harm) limit) {
	dir, want := t.TempDir(), map[string][]string{}
	files.restore(tableDir(dir))
	if faults, hints := verify(dir); faults+hints != "" {
		t.Fatal(faults, hints)
	}
	for _, u := range uses {
		if want[u.name] = must(try(dir, u.use)); len(want[u.name]) == 0 {
			t.Fatalf("%s gives no rows", u.name)
		}
	}
	var unseen int
	for _, h := range harms {
		files.with(h).restore(tableDir(dir))
		name, limit, before := path.Base(h.path), limitOf(h), allocated()
		if h.is(`^log/.*/trim/`) {
			name = path.Dir(path.Dir(h.path)) // what it had trimmed seems lost
		}
		faults, hints := verify(dir)
		found := strings.Contains(faults+hints, name)
		if !found {
			if unseen++; faults != "" && !limit.misread || !limit.unseen {
				t.Errorf("%s %s: verify says %q", h.path, h.what, faults)
			}
		}
		for _, u := range uses {
			switch got, err := try(dir, u.use); {
			case slices.Contains(limit.changes, u.name):
			case err == nil && !slices.Equal(got, want[u.name]):
				t.Errorf("%s %s: %s gives\n%q, want\n%q", h.path, h.what, u.name, got, want[u.name])
			case err != nil && (!strings.Contains(err.Error(), name) || !strings.Contains(faults, name)):
				t.Errorf("%s %s: %s fails with %q, and verify says %q", h.path, h.what, u.name, err, faults)
			}
		}
		if grown := allocated() - before; grown > maxAllocatedBytes {
			t.Errorf("%s %s: %d MiB were allocated", h.path, h.what, grown>>20)
		}
	}
	t.Logf("%d cases, of which verify could not see %d", len(harms), unseen)
}

func (m image) limitOf(h harm) limit {
	objects := m.paths(".rec")
	switch {
	case h.is(`LATEST|EARLIEST|/owner$|/lock$`):
		return limit{unseen: true} // any number or name is one that it could hold
	case h.is(`/head/end$`) && len(h.data) == 0, h.removes() && h.is(`log/(head|checkpoint|expired)|/trim/|tablestore-log`):
		return limit{unseen: true}
	case h.is(`^manifest/`) && len(h.data) == len(m[h.path]):
		return limit{unseen: true} // a few bits of Avro's and zstd's headers mean nothing
	case h.removes() && h.is(`^tag/`):
		return limit{unseen: true, changes: []string{"scan of a tag"}}
	case h.removes() && h.is(`^consumer/`):
		return limit{unseen: true, changes: []string{"consumer"}}
	case h.removes() && h.is(`snapshot-3$`): // as if it had expired
		return limit{unseen: true, misread: true, changes: []string{"stream", "consumer"}}
	case h.is(`\.rec$`) && slices.Index(objects, h.path) < trimmedObjects, h.is(`\.log$`) && m.sparesKeptRecords(h):
		return limit{unseen: true}
	case h.removes() && h.is(`\.rec$`) && h.path == objects[len(objects)-1]: // as if it had never been written
		return limit{unseen: true, changes: []string{"scan", "sorted scan", "get", "stream", "consumer", "write"}}
	}
	return limit{}
}

// sparesKeptRecords reports whether a harm to the one segment ends before the trim point.
func (m image) sparesKeptRecords(h harm) bool {
	const headerBytes = 32
	kept, sound := headerBytes+must(strconv.Atoi(path.Base(m.paths("/trim/")[0]))), m[h.path]
	return len(h.data) == len(sound) && bytes.Equal(h.data[:headerBytes], sound[:headerBytes]) && bytes.Equal(h.data[kept:], sound[kept:])
}

// Three fences and a record outlive the trim, and are never read.
const trimmedObjects = 4

func TestOurFiles(t *testing.T) {
	files := crashedTable(t, "segments")
	survive(t, files, files.harms(files.paths("")), uses, files.limitOf)
}

func TestTrimmedRecordStopsNoWriter(t *testing.T) {
	files := crashedTable(t, "segments")
	segment := files.paths(".log")[0]
	flipped := bytes.Clone(files[segment])
	flipped[100] ^= 1
	survive(t, files, []harm{{segment, "with its first record damaged", flipped}}, uses, files.limitOf)
}

func TestLogObjects(t *testing.T) {
	files := crashedTable(t, "objects")
	paths := files.paths(".rec")
	harms := files.harms(files.paths("/trim/"))
	for i, path := range paths {
		if *places > 0 || i >= len(paths)-4 { // a fence and the unflushed records
			harms = append(harms, files.harms([]string{path})...)
		}
	}
	survive(t, files, harms, uses, files.limitOf)
}
