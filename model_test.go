package tablestore_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the model test")
	seeds     = flag.Int("seeds", len(keyTypes), "histories in the model test")
)

// keyTypes spells the n-th key of each type, so that keys ascend with n.
var keyTypes = []struct {
	sql   string
	count int
	spell func(n int) string
}{
	{"BOOLEAN", 2, func(n int) string { return strconv.FormatBool(n == 1) }},
	{"TINYINT", 200, func(n int) string { return strconv.Itoa(n - 100) }},
	{"SMALLINT", 200, func(n int) string { return strconv.Itoa((n - 100) * 300) }},
	{"INT", 200, func(n int) string { return strconv.Itoa((n - 100) * 20_000_000) }},
	{"BIGINT", 200, func(n int) string { return strconv.Itoa((n - 100) << 55) }},
	{"DECIMAL(10,2)", 200, func(n int) string { return fmt.Sprintf("%d.25", n*2-201) }},
	{"DECIMAL(30,5)", 200, func(n int) string { return fmt.Sprintf("%d000000000000000000000.50000", n*2-201) }},
	{"CHAR(4)", 200, func(n int) string { return fmt.Sprintf("%04d", n) }},
	{"STRING", 200, func(n int) string { return fmt.Sprintf("a long shared prefix é %03d%s", n, "xxxxx"[:n%5]) }},
	{"BYTES", 200, func(n int) string { return encodeBytes(0, byte(n), 255) }},
	{"DATE", 200, func(n int) string { return fmt.Sprintf("%d-03-01", 1900+n) }},
	{"TIME(3)", 200, func(n int) string { return fmt.Sprintf("%02d:00:%02d.125", n/10, n%10) }},
	{"TIMESTAMP(0)", 200, func(n int) string { return fmt.Sprintf("%d-03-01T10:00:00", 1900+n) }},
	{"TIMESTAMP(6)", 200, func(n int) string { return fmt.Sprintf("%d-03-01T10:00:00.000001", 1900+n) }},
	{"TIMESTAMP(9)", 200, func(n int) string { return fmt.Sprintf("%d-03-01T10:00:00.000000001", 1900+n) }},
	{"TIMESTAMP(3) WITH LOCAL TIME ZONE", 200, func(n int) string { return fmt.Sprintf("%d-03-01T10:00:00.125Z", 1900+n) }},
}

var modelPartitions = []string{"50%", "a/b", "é"}

var allPartitions = []int{0, 1, 2}

// history runs random operations on a table and on the model.
type history struct {
	*fixture
	rng         *rand.Rand
	keys        int
	spell       func(int) string
	partitioned bool

	options       map[string]string // at creation
	engine        engine
	groups        [][]int
	retractions   bool // the table takes them
	ignoreDelete  bool
	layout        layout
	layouts       map[string]layout // by the Arrow schema of their changes
	lastID, names int

	state    records
	moments  []moment
	writer   *tablestore.Writer
	follower *follower
	live     liveFollower
}

// moment is a point in the past, with what the model held then.
type moment struct {
	point  tablestore.Point
	tagged bool
	layout layout
	state  records
}

// TestModel checks that upkeep, schema changes and reopening never change an
// answer, and that scans, filters, lookups, streams and reads of the past agree.
func TestModel(t *testing.T) {
	for i := range *seeds {
		seed := *firstSeed + uint64(i)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			t.Logf("replay: go test . -run TestModel -seed=%d -seeds=1", seed)
			h := newHistory(t, seed)
			defer func() {
				if failure := recover(); failure != nil {
					t.Errorf("%v\n%s", failure, debug.Stack())
				}
				h.live.stop()
			}()
			for range 50 {
				if h.step(); h.rng.IntN(5) == 0 {
					h.check()
				}
			}
			h.check()
		})
	}
}

func newHistory(t *testing.T, seed uint64) *history {
	rng, key := rand.New(rand.NewPCG(seed, 0)), keyTypes[seed%uint64(len(keyTypes))]
	h := &history{
		rng: rng, keys: min(key.count, oneOf(rng, 10, 50, 200)), spell: key.spell, partitioned: rng.IntN(3) > 0, ignoreDelete: rng.IntN(5) == 0,
		layout:  layout{{id: partitionID, name: "p", sql: "STRING", permanent: true}, {id: keyID, name: "k", sql: key.sql, permanent: true}},
		layouts: map[string]layout{}, lastID: stampID, state: records{},
	}
	h.options = map[string]string{
		"write-buffer-size":  oneOf(rng, "64kb", "64mb"),
		"target-file-size":   oneOf(rng, "4kb", "128mb"),
		"tablestore.profile": oneOf(rng, "write", "balanced", "read"),
		"write-only":         oneOf(rng, "true", "false", "false"),
		"ignore-delete":      strconv.FormatBool(h.ignoreDelete),
	}
	if rng.IntN(5) == 0 {
		h.options["full-compaction.delta-commits"] = "1"
	}
	location := "mem://"
	if rng.IntN(3) == 0 {
		location, h.options["tablestore.log"] = t.TempDir(), oneOf(rng, "segments", "segments", "objects")
	}
	mergeSetups[seed%uint64(len(mergeSetups))](h)
	h.addCommonColumns()
	definition := schema.Definition{PrimaryKey: []string{"p", "k"}, Buckets: 1 + rng.IntN(2), Options: h.options}
	if h.partitioned {
		definition.PartitionBy = []string{"p"}
	}
	// With no room in memory, lookups go to the key-value index, which may lack room too.
	var caches []tablestore.Option
	indexBytes := oneOf(rng, 0, 0, 32<<10, 1<<30, 1<<30)
	if indexBytes > 0 {
		caches = append(caches, tablestore.WithCacheSize(1), tablestore.WithLocalCache(t.TempDir(), int64(indexBytes)))
	}
	t.Log(location, h.layout, definition, indexBytes)
	h.fixture = newFixtureAt(t, location, h.layout.String(), definition, caches...)
	h.rememberLayout()
	h.follower = newFollower(rng.IntN(2) == 0, rng.IntN(2) == 0)
	h.startLive()
	return h
}

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func (h *history) drawKey(partitions []int) modelKey {
	return modelKey{oneOf(h.rng, partitions...), h.rng.IntN(h.keys)}
}

func (h *history) keyCells(key modelKey) cells {
	return cells{partitionID: modelPartitions[key.partition], keyID: h.spell(key.n)}
}

// changes draws rows for some partitions and appends them to a model.
func (h *history) changes(l layout, partitions []int, to records) (rows [][]string) {
	for range 1 + h.rng.IntN(oneOf(h.rng, 3, 30, 200)) {
		key, kind := h.drawKey(partitions), oneOf(h.rng, "+I", "+U")
		r := record{retracts: (h.retractions || h.ignoreDelete) && h.rng.IntN(3) == 0, cells: h.keyCells(key)}
		if r.retracts {
			kind = oneOf(h.rng, "-U", "-D")
		}
		if !r.retracts || h.engine.name != "deduplicate" || h.engine.sequence != nil {
			h.draw(l, r.cells)
		}
		if rows = append(rows, append(l.spell(r.cells), kind)); !r.retracts || !h.ignoreDelete {
			to[key] = append(slices.Clip(to[key]), r)
		}
	}
	return rows
}

func (h *history) step() {
	n := h.rng.IntN(32)
	h.t.Log("step ", n)
	switch {
	case n < 9:
		h.log()
	case n < 13:
		h.transact()
	case n < 15:
		check(h.table.Flush(h.ctx))
	case n < 17:
		h.compact()
	case n < 19:
		h.overwrite()
	case n < 20:
		h.deleteSmall()
	case n < 23:
		h.alter()
	case n < 26:
		h.remember()
	case n < 28 && len(h.moments) > 0:
		h.checkPast(oneOf(h.rng, h.moments...))
	case n < 29 && len(h.moments) > 0:
		h.rollback(oneOf(h.rng, h.moments...))
	case n < 30:
		check(admin.Rescale(h.ctx, h.table, 1+h.rng.IntN(3)))
	case n < 31:
		h.expire()
	default:
		h.restart()
	}
}

func (h *history) log() {
	if h.writer == nil {
		h.writer = must(h.table.Writer(h.ctx))
	}
	h.write(h.writer, h.changes(h.layout, allPartitions, h.state)...)
}

func (h *history) compact() {
	check(admin.Compact(h.ctx, h.table, admin.CompactOptions{Full: h.rng.IntN(2) == 0}))
}

// meanwhile does some of what may go on beside an open transaction.
func (h *history) meanwhile() {
	for range h.rng.IntN(3) {
		oneOf(h.rng, h.log, h.log, h.compact, h.alter)()
	}
}

func (h *history) transact() {
	txn, l, staged := must(h.table.Begin(h.ctx)), h.layout, records{}
	defer txn.Abort()
	for range 1 + h.rng.IntN(4) {
		if h.add(txn, h.changes(l, allPartitions, staged)...); h.rng.IntN(3) == 0 {
			h.meanwhile()
		}
	}
	if h.rng.IntN(6) == 0 {
		return
	}
	check(txn.Commit(h.ctx))
	for key, added := range staged {
		h.state[key] = slices.Concat(h.state[key], added)
	}
}

// drawTarget returns the partitions for an overwrite, and empties them in the model.
func (h *history) drawTarget() ([]int, tablestore.OverwriteOption) {
	partitions, option := allPartitions, tablestore.AllPartitions()
	if h.partitioned && h.rng.IntN(3) > 0 {
		partitions = []int{h.rng.IntN(3)}
		option = tablestore.Partition("p", modelPartitions[partitions[0]])
	}
	maps.DeleteFunc(h.state, func(key modelKey, _ []record) bool { return slices.Contains(partitions, key.partition) })
	return partitions, option
}

func (h *history) overwrite() {
	partitions, option := h.drawTarget()
	txn := must(h.table.Overwrite(h.ctx, option))
	defer txn.Abort()
	for range h.rng.IntN(4) {
		h.add(txn, h.changes(h.layout, partitions, h.state)...)
	}
	h.meanwhile()
	check(txn.Commit(h.ctx))
}

func (h *history) deleteSmall() {
	limit, before := h.rng.IntN(300), len(h.state)
	maps.DeleteFunc(h.state, func(_ modelKey, history []record) bool { return below(h.engine.merge(h.layout, history), limit) })
	if deleted := must(h.table.Delete(h.ctx, "v < ?", limit)); deleted != int64(before-len(h.state)) {
		h.t.Fatalf("deleted %d rows, want %d", deleted, before-len(h.state))
	}
}

// remember notes the present by time, tag or snapshot.
func (h *history) remember() {
	m := moment{layout: h.layout, state: maps.Clone(h.state)}
	if name := h.newName(); h.rng.IntN(3) == 0 {
		time.Sleep(2 * time.Millisecond) // times are stored in milliseconds
		m.point = tablestore.AtTime(time.Now())
		time.Sleep(2 * time.Millisecond)
	} else if len(h.state) == 0 {
		return // there may be no snapshot to tag
	} else if s := must(h.table.CreateTag(h.ctx, name, tablestore.Point{})); h.rng.IntN(2) == 0 {
		m.point, m.tagged = tablestore.AtTag(name), true
	} else {
		m.point = tablestore.AtSnapshot(s.ID)
		check(h.table.DeleteTag(h.ctx, name))
	}
	h.moments = append(h.moments, m)
}

func (h *history) rollback(to moment) {
	partitions, option := h.drawTarget()
	for key, history := range to.state {
		if slices.Contains(partitions, key.partition) {
			h.state[key] = history
		}
	}
	check(h.table.Rollback(h.ctx, to.point, option))
}

// expire drops all history but tags. The followers are no consumers, so they start anew.
func (h *history) expire() {
	h.check()
	h.live.stop()
	must(admin.Expire(h.ctx, h.table, admin.ExpireOptions{Keep: 1 + h.rng.IntN(2), OlderThan: new(time.Duration), Orphans: h.rng.IntN(2) == 0}))
	h.moments = slices.DeleteFunc(h.moments, func(m moment) bool { return !m.tagged })
	h.follower = newFollower(h.rng.IntN(2) == 0, h.rng.IntN(2) == 0)
	if h.startLive(); len(h.moments) > 0 {
		h.checkPast(oneOf(h.rng, h.moments...))
	}
}

// restart closes the writer, and the warehouse too if that outlives it.
func (h *history) restart() {
	if h.location != "mem://" {
		h.live.stop()
		h.reopen()
		h.startLive()
	} else if h.writer != nil {
		check(h.writer.Close(h.ctx))
	}
	h.writer = nil
}
