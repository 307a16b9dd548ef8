package damage_test

import (
	"slices"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

// remote has data files read through the local cache.
type remote struct{ blob.Store }

func (r remote) Remote() bool              { return true }
func (r remote) Sub(dir string) blob.Store { return remote{r.Store.Sub(dir)} }

func TestLocalCache(t *testing.T) {
	dir := t.TempDir()
	crashedTable(t, "objects").restore(tableDir(dir))
	read := func(table *tablestore.Table) (lines []string, err error) {
		for _, do := range []use{get, get, get, scan()} {
			more, err := do(table)
			if err != nil {
				return nil, err
			}
			lines = append(lines, more...)
		}
		return lines, nil
	}
	want := must(try(dir, read))
	for kind, option := range map[string]tablestore.Option{
		"chunks":          bridge.WrapStore(func(s blob.Store) blob.Store { return remote{s} }).(tablestore.Option),
		"key-value index": tablestore.WithCacheSize(1),
	} {
		cache := t.TempDir()
		options := []tablestore.Option{option, tablestore.WithLocalCache(cache, 1<<20)}
		must(try(dir, read, options...))
		files := capture(cache)
		entries := files.paths(".tscache")
		if len(entries) == 0 {
			t.Fatalf("the cache holds no %s", kind)
		}
		if *places == 0 {
			entries = entries[:1]
		}
		harms := files.harms(append(entries, "tscache.used"))
		for _, h := range harms {
			files.with(h).restore(cache)
			if got, err := try(dir, read, options...); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %s %s: got %q and %v", kind, h.path, h.what, got, err)
			}
		}
		t.Logf("%s: %d cases", kind, len(harms))
	}
}
