package lsm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/schema"
)

var firstSeed = flag.Uint64("seed", 0, "first seed of TestModel")

// model is what a table should hold, retractions included.
type model struct {
	rows map[int64]row
	fold func(old, change row) row
}

func lastWins(_, change row) row { return change }

var engines = []struct {
	options map[string]string
	deletes bool
	fold    func(old, change row) row
}{
	{nil, true, lastWins},
	{nil, true, lastWins},
	{map[string]string{"sequence.field": "n"}, true, func(old, change row) row {
		if change.n < old.n {
			return old
		}
		return change
	}},
	{map[string]string{"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}, false, func(old, change row) row {
		change.n += old.n
		return change
	}},
	{map[string]string{"merge-engine": "partial-update"}, false, lastWins},
}

func (m model) apply(changes []row) {
	for _, r := range changes {
		if old, ok := m.rows[r.id]; ok {
			r = m.fold(old, r)
		}
		m.rows[r.id] = r
	}
}

func (m model) matching(keep func(row) bool) (rows []row) {
	for _, r := range m.rows {
		if !r.kind.Retracts() && keep(r) {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, byID)
	return rows
}

func TestModel(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+15; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runModel(t, seed) })
	}
}

func runModel(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	engine := engines[seed%uint64(len(engines))]
	space := []int64{40, 2000, 2000, 12000}[rng.IntN(4)]
	tb := newTable(t, config{
		stringKey: rng.IntN(2) == 0, options: engine.options,
		cacheBytes: []int64{200 << 10, 64 << 20, 1}[rng.IntN(2)*int(1+seed%2)],
		lsm:        lsm.Options{TargetFileSize: []int64{space * 2, 1 << 30}[rng.IntN(2)] + 2000},
	})
	if seed%2 == 1 {
		tb.restart(t.TempDir(), 1<<30)
	}
	want := model{rows: map[int64]row{}, fold: engine.fold}
	for step := range int64(6) {
		var batches []arrow.RecordBatch
		for range 1 + rng.IntN(3) {
			changes := randomChanges(rng, space, step, engine.deletes)
			want.apply(changes)
			batches = append(batches, tb.batch(changes))
		}
		tb.bucket.Tail = tb.run(batches...)
		checkReads(tb, rng, want, tb.memtable(batches...), space)
		tb.bucket.Tail = nil
		tb.flushBatch(columns.Concat(memory.NewGoAllocator(), batches))
		if rng.IntN(3) == 0 {
			tb.compact(1 + rng.IntN(len(tb.bucket.Runs)))
		}
	}
	checkReads(tb, rng, want, tb.memtable(), space)
}

// randomChanges draws from part of the key space, so that some files overlap and some do not.
func randomChanges(rng *rand.Rand, space, step int64, deletes bool) []row {
	from := rng.Int64N(space)
	width := 1 + rng.Int64N(space-from)
	rows := make([]row, 1+rng.Int64N(1+width>>(3*rng.IntN(4))))
	for i := range rows {
		rows[i] = row{id: from + rng.Int64N(width), n: step*10 + rng.Int64N(15), note: strconv.Itoa(rng.IntN(1000))}
		if deletes && step%2 == 1 && rng.IntN(4) == 0 {
			rows[i].kind = schema.Delete
		}
	}
	return rows
}

func checkReads(tb *table, rng *rand.Rand, want model, tail memtable.Memtable, space int64) {
	id, n := rng.Int64N(space), rng.Int64N(60)
	literal := strconv.FormatInt(id, 10)
	if text := tb.id(id).Bytes; text != "" {
		literal = "'" + text + "'"
	}
	for where, keep := range map[string]func(row) bool{
		"":                    func(row) bool { return true },
		fmt.Sprint("n < ", n): func(r row) bool { return r.n < n },
		"id = " + literal:     func(r row) bool { return r.id == id },
		fmt.Sprint("id >= ", literal, " AND n > ", n): func(r row) bool { return r.id >= id && r.n > n },
	} {
		rows := want.matching(keep)
		for _, sorted := range []bool{false, true} {
			got, _ := tb.scan(where, sorted)
			tb.expect(fmt.Sprintf("scan where %q, sorted %v", where, sorted), got, rows)
		}
		counted := tb.collect(tb.tree.Scan(tb.Context(), []lsm.Bucket{tb.bucket}, lsm.ScanOptions{Filter: tb.filter(where)}))
		tb.expect("count where "+where, counted, make([]row, len(rows)))
	}
	tb.expect("merge", tb.collect(tb.tree.Merge(tb.Context(), tb.bucket, false)), want.matching(func(row) bool { return true }))
	checkLookups(tb, rng, want, tail, space)
}

func checkLookups(tb *table, rng *rand.Rand, want model, tail memtable.Memtable, space int64) {
	probes, positions := make([]row, 60), make([]int32, 60)
	for i := range probes {
		probes[i].id, positions[i] = rng.Int64N(space+2), int32(i)
	}
	unflushed := func(i int32) []columns.Row { return tail.Find(tb.bucket.Partition, tb.key(probes[i].id), nil) }
	out := make([]columns.Row, len(probes))
	k := keys.Encode(tb.batch(probes).Columns()[:1], nil)
	if err := tb.tree.Lookup(tb.Context(), tb.bucket.Runs, k, positions, unflushed, out); err != nil {
		tb.Fatal(err)
	}
	for i, p := range probes {
		r, exists := want.rows[p.id]
		if r.kind.Retracts() {
			r, exists = row{}, false
		}
		if got, ok := live(out[i]); got != r || ok != exists {
			tb.Fatalf("Lookup %d: %v %v, want %v %v", p.id, got, ok, r, exists)
		}
		if i%4 != 0 {
			continue
		}
		if got, ok := tb.get(p.id, unflushed(int32(i))); got != r || ok != exists {
			tb.Fatalf("Get %d: %v %v, want %v %v", p.id, got, ok, r, exists)
		}
	}
}
