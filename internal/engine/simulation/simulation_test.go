// Package simulation plays seeded histories of several processes on one table,
// over storage that fails, and checks them against a model.
//
// A history runs the real engine in simulated time, in which only storage
// operations and rests take any. The seed decides each delay and each fault.
package simulation

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

const quickHistories = 150

var (
	seedFlag      = flag.Uint64("seed", 1, "the first history's seed")
	historiesFlag = flag.Uint64("histories", quickHistories, "how many histories to play")
	failuresFlag  = flag.Int("failures", 1, "stop after so many histories have failed")
	traceFlag     = flag.Bool("operations", false, "print each history, with every storage operation")
)

// expectedEvents must all happen, or the histories have become too tame to prove anything.
var expectedEvents = []string{
	"error", "lost request", "lost reply", "late arrival", "slow reply", "pause", "kill", "failed sync", "full disk", "power cut",
	string(logged), string(transaction), string(overwrite), "fenced", "compaction", "expiry", "added column", "rescale",
	"scan", "lookup", "tag", "streamed change", "overslept",
}

func howToReplay(seed uint64) string {
	return fmt.Sprintf("replay it with: go test ./internal/engine/simulation -run TestHistories -seed %d -histories 1 -operations -v", seed)
}

// These once found a fault that the quick histories miss.
func TestKeptSeeds(t *testing.T) {
	prepare(t)
	for _, seed := range []uint64{
		1972, // a write waited for room that a transaction's flush had made
		5127, // a stream took a file that had expired for a lost one
		8993, // so did a lookup whose context had ended
	} {
		if result := play(t, seed); len(result.violations) > 0 {
			t.Errorf("seed %d: %s\n%s", seed, result.violations[0], howToReplay(seed))
		}
	}
}

func TestHistories(t *testing.T) {
	prepare(t)
	events, failures := map[string]int{}, 0
	for played := uint64(1); played <= *historiesFlag; played++ {
		seed := *seedFlag + played - 1
		result := play(t, seed)
		if *traceFlag || len(result.violations) > 0 && *failuresFlag == 1 {
			t.Logf("seed %d:\n%s", seed, strings.Join(result.journal, "\n"))
		}
		if len(result.violations) > 0 {
			t.Errorf("seed %d: %s\n%s", seed, result.violations[0], howToReplay(seed))
			if failures++; failures == *failuresFlag {
				return
			}
		}
		for event, n := range result.events {
			events[event] += n
		}
		if played%1000 == 0 {
			t.Logf("%d histories played, %d failed", played, failures)
		}
	}
	for _, event := range slices.Sorted(maps.Keys(events)) {
		t.Logf("%8d %s", events[event], event)
	}
	for _, event := range expectedEvents {
		if events[event] == 0 && *historiesFlag >= quickHistories {
			t.Errorf("no history had this event: %s", event)
		}
	}
}

// Go's select and map order have no seed, so a few histories may take another course.
func TestSeedsReplay(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector shuffles goroutines on purpose")
	}
	prepare(t)
	seeds, same := max(*historiesFlag/10, 10), uint64(0)
	for seed := *seedFlag; seed < *seedFlag+seeds; seed++ {
		if first, second := play(t, seed), play(t, seed); first.fingerprint == second.fingerprint {
			same++
		} else {
			t.Logf("seed %d took another course", seed)
		}
	}
	if t.Logf("%d of %d seeds replayed exactly", same, seeds); same < seeds/2 {
		t.Error("most seeds should")
	}
}

// play labels a history's goroutines, so that a panic in any of them shows the seed.
func play(t *testing.T, seed uint64) (result outcome) {
	// Simulated time stands still while a goroutine waits for a sync.Mutex.
	defer time.AfterFunc(10*time.Minute, func() {
		debug.SetTraceback("all")
		panic("the history is stuck, perhaps at a mutex that is held over I/O; " + howToReplay(seed))
	}).Stop()
	pprof.Do(t.Context(), pprof.Labels("seed", strconv.FormatUint(seed, 10)), func(context.Context) {
		synctest.Test(t, func(*testing.T) { result = simulate(seed) })
	})
	return result
}

// prepare makes histories independent of the machine's cores. It also has the
// engine set up its shared codecs, whose channels must belong to no bubble.
func prepare(t *testing.T) {
	t.Setenv("GODEBUG", "tracebacklabels=1")
	cores, percent := runtime.GOMAXPROCS(1), debug.SetGCPercent(400)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(cores)
		debug.SetGCPercent(percent)
	})
	ok := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	columns, err := schema.ParseColumns(fixedColumns)
	ok(err)
	store := newObjects()
	for first := range 2 {
		warehouse, err := tablestore.Open(t.Context(), root, on(store))
		ok(err)
		if first == 0 {
			_, err = warehouse.CreateTable(t.Context(), tableName, schema.Definition{Columns: columns, PrimaryKey: []string{"k"}})
			ok(err)
		}
		table, err := warehouse.Table(t.Context(), tableName)
		ok(err)
		txn, err := table.Begin(t.Context())
		ok(err)
		ok(txn.Write(t.Context(), newBatch(txn.Schema(), []keyedRow{{}}, true)))
		ok(txn.Commit(t.Context()))
		ok(admin.Compact(t.Context(), table, admin.CompactOptions{Full: true}))
		ok(warehouse.Close())
	}
}
