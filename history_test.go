package tablestore_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

// spelled splits rows such as "1 a +I".
func spelled(rows ...string) (split [][]string) {
	for _, row := range rows {
		split = append(split, strings.Fields(row))
	}
	return split
}

func (f *fixture) snapshots() (all []tablestore.Snapshot) {
	for s, err := range f.table.Snapshots(f.ctx) {
		all = append(all, must(s, err))
	}
	return all
}

func (f *fixture) diff(from, to tablestore.Point) (rows [][]string) {
	for changes, err := range f.table.Diff(f.ctx, from, to) {
		rows = append(rows, spell(must(changes, err).Batch)...)
	}
	return rows
}

func (f *fixture) expireAll(dryRun bool) admin.Removed {
	return must(admin.Expire(f.ctx, f.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), DryRun: dryRun}))
}

// instant returns a time that no write shares its millisecond with.
func instant() tablestore.Point {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return tablestore.AtTime(time.Now())
}

func TestTagHasLoggedRowsAndOutlivesExpiry(t *testing.T) {
	f := newFixture(t, "id INT, v STRING", keyedByID(nil))
	w := must(f.table.Writer(f.ctx))
	f.write(w, spelled("1 a +I", "2 a +I")...)
	tagged := must(f.table.CreateTag(f.ctx, "old", tablestore.Point{}))
	f.write(w, spelled("1 b +I", "2 a -D")...)
	check(w.Close(f.ctx))
	check(admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
	f.expireAll(false)
	f.reopen()

	if _, err := f.table.Scan(f.ctx, tablestore.AtSnapshot(tagged.ID)); !errors.Is(err, tablestore.ErrExpired) {
		t.Errorf("scan of the expired snapshot: %v", err)
	}
	old := tablestore.AtTag("old")
	f.equalSets("tag", f.scan(old), spelled("1 a", "2 a"))
	f.equalSets("diff", f.diff(old, tablestore.Point{}), spelled("1 a -U", "1 b +U", "2 a -D"))
	check(f.table.Rollback(f.ctx, old))
	f.equalSets("rolled back", f.scan(), spelled("1 a", "2 a"))
}

func TestHistoryAcrossSchemas(t *testing.T) {
	f := newFixture(t, "id INT, gone STRING, n INT", keyedByID(nil))
	f.commit(spelled("1 x 1 +I", "2 y 2 +I")...)
	check(f.table.Alter(f.ctx, schema.DropColumn("gone"), schema.WidenColumn("n", schema.Type{Kind: schema.BigInt}),
		schema.AddColumn("gone", schema.Type{Kind: schema.Int})))
	f.commit(spelled("2 5000000000 7 +I")...)
	first, now := tablestore.AtSnapshot(1), tablestore.Point{}

	f.equalSets("past", f.scan(first), spelled("1 x 1", "2 y 2"))
	f.equal("forwards", f.diff(first, now), spelled("2 2 <null> -U", "2 5000000000 7 +U"))
	f.equal("backwards", f.diff(now, first), spelled("2 5000000000 7 -U", "2 2 <null> +U"))
	check(f.table.Rollback(f.ctx, first))
	f.equalSets("rolled back", f.scan(), spelled("1 1 <null>", "2 2 <null>"))
}

func TestHistoryWithinTheLog(t *testing.T) {
	f := newFixture(t, "id INT, v STRING", keyedByID(map[string]string{"tablestore.flush-interval": "1h"}))
	f.commit(spelled("1 a +I", "2 a +I", "3 a +I")...)
	w := must(f.table.Writer(f.ctx))
	f.write(w, spelled("1 b +I", "4 b +I")...)
	between, now := instant(), tablestore.Point{}
	f.write(w, spelled("1 c +I", "2 a -D", "3 a +I", "5 c +I")...)

	for _, state := range []string{"logged", "flushed"} {
		f.equalSets(state, f.scan(between), spelled("1 b", "2 a", "3 a", "4 b"))
		f.equalSets(state, f.diff(tablestore.AtSnapshot(1), between), spelled("1 a -U", "1 b +U", "4 b +I"))
		f.equalSets(state, f.diff(between, now), spelled("1 b -U", "1 c +U", "2 a -D", "5 c +I"))
		f.equalSets(state, f.diff(now, between), spelled("1 c -U", "1 b +U", "2 a +I", "5 c -D"))
		check(f.table.Flush(f.ctx))
	}
	if _, err := f.table.CreateTag(f.ctx, "between", between); !errors.Is(err, tablestore.ErrInvalid) {
		t.Errorf("tag between snapshots: %v", err)
	}
	check(f.table.Rollback(f.ctx, between))
	f.equalSets("rolled back", f.scan(), spelled("1 b", "2 a", "3 a", "4 b"))
}

func TestRollbackReachesFollowersAndKeepsSources(t *testing.T) {
	f := newFixture(t, "id INT, v STRING", keyedByID(nil))
	f.commit(spelled("1 a +I", "2 a +I")...)
	w := must(f.table.Writer(f.ctx))
	f.write(w, spelled("1 b +I", "2 a -D", "3 b +I")...)
	must(w.Write(f.ctx, nil, tablestore.Advance("topic", "", "7")))
	follower := replica{keyColumns: 1, exact: true}
	f.equalSets("before", follower.catchUp(f), spelled("1 b", "3 b"))

	check(f.table.Rollback(f.ctx, tablestore.AtSnapshot(1)))
	f.write(w, spelled("4 c +I")...)
	f.equalSets("follower", follower.catchUp(f), spelled("1 a", "2 a", "4 c"))
	f.reopen()
	f.equalSets("scan", f.scan(), spelled("1 a", "2 a", "4 c"))
	if got := must(f.table.SourcePosition(f.ctx, "topic")); got != "7" {
		t.Errorf("the source is at %q, want 7", got)
	}
}

func TestRescaleBesideAWriter(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"tablestore.flush-interval": "5ms"}))
	w, other := must(f.table.Writer(f.ctx)), must(f.elsewhere().Table(f.ctx, "t"))
	follower, want, writes := replica{keyColumns: 1, exact: true}, make([][]string, 20), 0
	write := func() {
		id := writes % len(want)
		want[id] = []string{strconv.Itoa(id), strconv.Itoa(writes)}
		f.write(w, []string{want[id][0], want[id][1], "+I"})
		writes++
	}
	for range want {
		write()
	}
	for _, buckets := range []int{5, 2} {
		done := make(chan error, 1)
		go func() { done <- admin.Rescale(f.ctx, other, buckets) }()
		for len(done) == 0 {
			write()
		}
		check(<-done)
		write()
		check(f.table.Flush(f.ctx))
		f.equal("scan", f.scan(tablestore.Sorted()), want)
		f.equalSets("follower", follower.catchUp(f), want)
		if got := len(f.storedVersion().Partitions()[0].Buckets); got != buckets {
			t.Errorf("%d buckets, want %d", got, buckets)
		}
	}
}
