package lsm_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/lsm"
)

func TestCachedGetDoesNotAllocate(t *testing.T) {
	tb := newTable(t, config{})
	tb.flush(series(0, 5000, 2, 1))
	tb.flush(series(0, 5000, 6, 2))
	for _, id := range []int64{6, 8, 9} {
		ctx, key := t.Context(), tb.key(id)
		if n := testing.AllocsPerRun(10, func() { must(tb.tree.Get(ctx, tb.bucket.Runs, key, nil)) }); n > 0 {
			t.Errorf("Get %d allocates %v times", id, n)
		}
	}
}

func TestGetAmongUnevenKeys(t *testing.T) {
	rows := series(-300, 300, 2, 1)
	for shift := 10; shift < 63; shift++ {
		rows = append(rows, row{id: 1 << shift}, row{id: -1 << shift})
	}
	rows = append(rows, row{id: math.MinInt64}, row{id: math.MaxInt64 - 1})
	tb := newTable(t, config{})
	tb.flush(rows)
	for _, want := range rows {
		if got, ok := tb.get(want.id, nil); !ok || got != want {
			t.Errorf("got %v, want %v", got, want)
		}
		if got, ok := tb.get(want.id+1, nil); ok {
			t.Errorf("key %d gave %v", want.id+1, got)
		}
	}
}

func TestLookupSharesBlocksWithoutACache(t *testing.T) {
	tb := newTable(t, config{cacheBytes: 1})
	want := series(0, 40_000, 1, 1)
	tb.flush(want)
	probes := slices.Clone(want)
	slices.Reverse(probes)
	positions, out := make([]int32, len(probes)), make([]columns.Row, len(probes))
	for i := range positions {
		positions[i] = int32(i)
	}
	k := keys.Encode(tb.batch(probes).Columns()[:1], nil)
	if err := tb.tree.Lookup(t.Context(), tb.bucket.Runs, k, positions, nil, out); err != nil {
		t.Fatal(err)
	}
	for i, want := range probes {
		if got, _ := live(out[i]); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	if s := tb.cache.Stats(); s.Bytes > 1 || s.Loads > int64(len(probes))/100 {
		t.Errorf("cache: %+v", s)
	}
	if got, _ := tb.get(123, nil); got != want[123] {
		t.Errorf("Get: %v", got)
	}
}

func TestLookupGivesTheSameFromTheCache(t *testing.T) {
	tb := newTable(t, config{})
	tb.flush(series(0, 20_000, 2, 1))
	tb.flush(series(0, 20_000, 6, 2))
	probes := series(-10, 20_010, 1, 0)
	positions := make([]int32, len(probes))
	for i := range positions {
		positions[i] = int32(len(probes) - 1 - i)
	}
	k := keys.Encode(tb.batch(probes).Columns()[:1], nil)
	for _, pass := range []string{"cold", "cached"} {
		out := make([]columns.Row, len(probes))
		if err := tb.tree.Lookup(t.Context(), tb.bucket.Runs, k, positions, nil, out); err != nil {
			t.Fatal(err)
		}
		for i, probe := range probes {
			want, _ := tb.get(probe.id, nil)
			if got, found := live(out[i]); got != want || found != (probe.id >= 0 && probe.id < 20_000 && probe.id%2 == 0) {
				t.Fatalf("%s, key %d: got %v, want %v", pass, probe.id, got, want)
			}
		}
	}
}

func TestReadsSurviveConcurrentEviction(t *testing.T) {
	tb := newTable(t, config{cacheBytes: 20 << 10, lsm: lsm.Options{TargetFileSize: 4 << 10}})
	want := series(0, 5000, 1, 1)
	tb.flush(want)
	var wg sync.WaitGroup
	for seed := range uint64(4) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for i := range 200 {
				id := rng.Int64N(5000)
				if got, _ := tb.get(id, nil); got != want[id] {
					t.Errorf("got %v, want %v", got, want[id])
				}
				if i%10 == 0 {
					tb.files.Forget(tb.bucket.Runs[0].Files)
				}
			}
		})
	}
	wg.Wait()
}
