package lsm_test

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/diskcache"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/schema"
)

// restart reads the table as a new process would, with a local cache.
func (tb *table) restart(path string, bytes int64) {
	local := must(diskcache.Open(path, bytes, slog.Default()))
	tb.Cleanup(local.Close)
	tb.files = lsm.NewFiles(tb.dir, tb.meta, tb.cache)
	tb.Cleanup(tb.files.Close)
	tb.files.UseLocalCache(local, "table")
	tb.tree = must(lsm.New(tb.files, tb.schema, tb.options))
}

// decodesOf checks random lookups, and returns how many blocks they decoded.
func (tb *table) decodesOf(want []row, lookups int, seed uint64) int64 {
	before, rng := tb.cache.Stats().Loads, rand.New(rand.NewPCG(seed, 0))
	for range lookups {
		r := want[rng.IntN(len(want))]
		if got, _ := tb.get(r.id, nil); got != r {
			tb.Errorf("got %v, want %v", got, r)
		}
		if got, ok := tb.get(r.id+1, nil); ok {
			tb.Errorf("key %d gave %v", r.id+1, got)
		}
	}
	return tb.cache.Stats().Loads - before
}

func cacheEntries(path string) []string { return must(filepath.Glob(filepath.Join(path, "*.tscache"))) }

func TestIndexIsBuiltSharedAndRepaired(t *testing.T) {
	tb, path := newTable(t, config{cacheBytes: 1}), filepath.Join(t.TempDir(), "cache")
	want := series(0, 140_000, 2, 1) // two segments
	tb.flush(want)
	tb.restart(path, 1<<30)
	if tb.decodesOf(want, 2, 0); len(cacheEntries(path)) != 0 {
		t.Error("two lookups built an index")
	}
	tb.decodesOf(want, 200, 1)
	if n := tb.decodesOf(want, 200, 2); n != 0 || len(cacheEntries(path)) != 2 {
		t.Errorf("decoded %d blocks beside %v", n, cacheEntries(path))
	}
	tb.restart(path, 1<<30)
	if n := tb.decodesOf(want, 200, 3); n != 0 {
		t.Errorf("another process decoded %d blocks", n)
	}
	for what, damage := range map[string]func(entry string) error{
		"deleted":   func(string) error { return os.RemoveAll(path) },
		"truncated": func(entry string) error { return os.Truncate(entry, 3000) },
		"flipped": func(entry string) error {
			data := must(os.ReadFile(entry))
			for i := len(data) / 10; i < len(data); i += 37 {
				data[i] ^= 1
			}
			return os.WriteFile(entry, data, 0o600)
		},
	} {
		for _, entry := range cacheEntries(path) {
			if err := damage(entry); err != nil {
				t.Fatal(err)
			}
		}
		tb.restart(path, 1<<30)
		if repairing, after := tb.decodesOf(want, 200, 4), tb.decodesOf(want, 200, 5); repairing == 0 || after != 0 {
			t.Errorf("%s: decoded %d blocks, then %d", what, repairing, after)
		}
	}
}

func TestLookupsSurviveEvictionOfTheIndex(t *testing.T) {
	tb, path := newTable(t, config{cacheBytes: 1, lsm: lsm.Options{TargetFileSize: 4 << 10}}), t.TempDir()
	want := series(0, 30_000, 2, 1)
	tb.flush(want)
	var wg sync.WaitGroup
	for process := range uint64(2) {
		own := *tb
		own.restart(path, 300<<10)
		for seed := range uint64(2) {
			wg.Go(func() { own.decodesOf(want, 30, 2*process+seed) })
		}
	}
	wg.Wait()
	var size int64
	for _, entry := range cacheEntries(path) {
		size += must(os.Stat(entry)).Size()
	}
	if size == 0 || size > 300<<10 {
		t.Errorf("the index takes %d bytes", size)
	}
}

type remoteStore struct{ blob.Store }

func (remoteStore) Remote() bool { return true }

func TestRemoteFilesAreReadOnce(t *testing.T) {
	store, path := blob.Mem(), t.TempDir()
	tb := newTable(t, config{dir: remoteStore{store}})
	want := series(0, 5000, 1, 1)
	tb.flush(want)
	for _, cached := range []bool{false, true} {
		tb.restart(path, 1<<30)
		before := blob.Requests(store).Gets
		got, _ := tb.scan("", true)
		tb.expect("scan", got, want)
		if requests := blob.Requests(store).Gets - before; (requests == 0) != cached {
			t.Errorf("cached %v: %d requests", cached, requests)
		}
	}
}

func TestIndexObeysDeletionVectors(t *testing.T) {
	tb := newTable(t, config{cacheBytes: 1})
	older, newer := series(0, 10_000, 2, 1), series(0, 10_000, 2, 2)
	tb.flush(older)
	tb.flush(newer)
	tb.restart(t.TempDir(), 1<<30)
	tb.decodesOf(newer, 20, 0) // the index is older than the vector
	masked := roaring.New()
	for i := 0; i < len(newer); i += 3 {
		masked.Add(uint32(i))
		newer[i] = older[i]
	}
	if err := tb.files.Mask(t.Context(), tb.bucket.Runs[0].Files[0], masked); err != nil {
		t.Fatal(err)
	}
	tb.decodesOf(newer, 50, 1)
	if n := tb.decodesOf(newer, 500, 2); n != 0 {
		t.Errorf("decoded %d blocks", n)
	}
}

func TestIndexFollowsTheSchema(t *testing.T) {
	tb, path := newTable(t, config{cacheBytes: 1}), t.TempDir()
	want := series(0, 100, 2, 1)
	for i := range want {
		want[i].note = "dropped"
	}
	tb.flush(want)
	tb.restart(path, 1<<30)
	tb.decodesOf(want, 10, 0)
	// Dropped and added again, the column has the same name and type.
	next := must(schema.New(schema.Definition{Columns: slices.Clone(tb.schema.Fields), PrimaryKey: []string{"id"}, Buckets: 1}))
	next.ID, next.HighestFieldID, next.Fields[2].ID = 1, 3, 3
	tb.use(next)
	for i := range want {
		want[i].note = ""
	}
	if tb.decodesOf(want, 10, 1); len(cacheEntries(path)) != 2 {
		t.Errorf("entries: %v", cacheEntries(path))
	}
}
