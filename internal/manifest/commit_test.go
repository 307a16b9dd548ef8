package manifest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value"
)

func TestRandomHistoryReadsTheSameEveryWay(t *testing.T) {
	rng, tb := rand.New(rand.NewPCG(1, 0)), newTable(blob.Mem())
	follower, jumper := tb.head, tb.head
	reader, live := Open(tb.dir), map[identity]bool{}
	for step := range 300 {
		p := rng.IntN(6)
		var old []*File
		if part := tb.head.Partition(tb.partition(p)); part != nil {
			old = slices.Collect(part.files)
		}
		switch op := rng.IntN(10); {
		case op == 0:
			tb.commit(Overwrite, old)
		case op == 1:
			tb.commit(Compact, old, tb.file(p, 1, 0, 4), tb.file(p, 1, 5, 9))
		case op == 2 && len(old) > 0:
			tb.commit(Compact, old[:1], old[0].AtLevel(2+step))
		case op == 3:
			tb.foreignCommit(nil)
		default:
			tb.commit(Append, nil, tb.file(p, 0, 0, 9, func(f *FileInfo) { f.Bucket = rng.IntN(4) }))
		}
		next, d, err := reader.Next(ctx, follower)
		check(err)
		follower = next
		maps.DeleteFunc(live, func(id identity, _ bool) bool { return identities(d.Removed)[id] })
		maps.Copy(live, identities(d.Added))
		if !maps.Equal(live, identities(slices.Collect(tb.head.files))) {
			t.Fatalf("step %d: the deltas add up to %v", step, live)
		}
		views := []*Version{follower}
		if step%17 == 0 {
			jumper = must(reader.Latest(ctx, jumper))
			views = append(views, jumper, must(tb.reopen()))
			stored := must(reader.Delta(ctx, &follower.Snapshot))
			if !maps.Equal(identities(stored.Added), identities(d.Added)) || !maps.Equal(identities(stored.Removed), identities(d.Removed)) {
				t.Fatalf("step %d: Delta gives %v and Next %v", step, stored, d)
			}
		}
		for i, v := range views {
			if describe(v) != describe(tb.head) {
				t.Fatalf("step %d, view %d:\n%s\nwant\n%s", step, i, describe(v), describe(tb.head))
			}
		}
	}
	if next, _, err := reader.Next(ctx, follower); next != nil || err != nil || must(reader.Latest(ctx, follower)) != follower {
		t.Fatalf("past the newest version: %v, %v", next, err)
	}
}

func TestRunsAndStats(t *testing.T) {
	tb := newTable(blob.Mem())
	sequences := func(low, high int64) func(*FileInfo) {
		return func(f *FileInfo) { f.MinSequence, f.MaxSequence = low, high }
	}
	tb.commit(Overwrite, nil,
		tb.file(0, 0, 5, 9, sequences(50, 50)), tb.file(0, 0, -3, 4, sequences(50, 50)),
		tb.file(0, 0, 0, 1, sequences(10, 40)), tb.file(0, 0, 2, 3, sequences(20, 30)),
		tb.file(0, 3, 300, 400), tb.file(0, 3, -7, 200))
	b := must(tb.reopen()).Partition(tb.partition(0)).Bucket(0)
	var got [][]string
	for _, run := range b.Runs {
		var names []string
		for _, f := range run.Files {
			names = append(names, f.Name[:6])
		}
		got = append(got, names)
	}
	if fmt.Sprint(got) != "[[data-2 data-1] [data-3] [data-4] [data-6 data-5]]" || b.MaxSequence != 50 {
		t.Errorf("runs %v up to sequence %d", got, b.MaxSequence)
	}
	for column, want := range []value.Stats{
		{Min: number(0), Max: number(0), Rows: 10}, {Min: number(-3), Max: number(4), Rows: 10}, {Nulls: 10, Rows: 10}, {Nulls: -1, Rows: 10},
	} {
		if got, ok := b.Runs[0].Files[0].Stats(tb.sch, column); !ok || got != want {
			t.Errorf("column %d: %+v, want %+v", column, got, want)
		}
	}
}

func TestConflicts(t *testing.T) {
	tb := newTable(blob.Mem())
	top, gone := tb.file(0, 2, 0, 9), tb.file(1, 0, 0, 9)
	first := tb.commit(Overwrite, nil, top, gone)
	tb.commit(Overwrite, []*File{gone})
	rescaled := tb.file(0, 0, 0, 9, func(f *FileInfo) { f.TotalBuckets, f.Bucket = 8, 5 })
	behind := tb.change(Append, nil)
	behind.LogOffset = 1
	for text, c := range map[string]Change{
		"no longer":         tb.change(Compact, []*File{gone}),
		"already":           tb.change(Compact, nil, top),
		"overlap":           tb.change(Compact, nil, tb.file(0, 2, 9, 12)),
		"for 8 buckets":     tb.change(Append, nil, rescaled),
		"sequence number 1": tb.change(Append, nil, tb.file(0, 0, 0, 9, func(f *FileInfo) { f.MinSequence = 1 })),
		"behind":            behind,
	} {
		wantError(t, errorOf(tb.Commit(ctx, tb.head, c)), errs.Conflict, text)
	}
	revived := slices.Collect(first.Partition(gone.Partition).files)
	wantError(t, errorOf(tb.Commit(ctx, tb.head, tb.change(Overwrite, nil, revived...))), errs.Invalid, "committed before")
	if p := tb.commit(Overwrite, []*File{top}, rescaled).Partition(top.Partition); p.TotalBuckets != 8 || p.Bucket(0) != nil || p.Bucket(5) == nil {
		t.Errorf("after a rescale: %+v", p)
	}
}

func TestOneOfConcurrentCommitsWins(t *testing.T) {
	tb := newTable(must(blob.Open(ctx, t.TempDir())))
	results := make([]error, 8)
	var wg sync.WaitGroup
	for i := range results {
		c := tb.change(Append, nil, tb.file(i, 0, 0, 9))
		wg.Go(func() { _, results[i] = Open(tb.dir).Commit(ctx, tb.head, c) })
	}
	wg.Wait()
	if rest := slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, ErrRaced) }); len(rest) != 1 || rest[0] != nil {
		t.Fatalf("those not raced: %v", rest)
	}
	if left := must(tb.dir.List(ctx, "manifest")); len(left) != 3 {
		t.Errorf("the losers left manifests: %v", left)
	}
}

func TestCommitOnAnExpiredID(t *testing.T) {
	for _, start := range []int{0, 2} {
		tb := newTable(blob.Mem())
		tb.churn(start)
		stale, c := tb.head, tb.change(Append, nil, tb.file(1, 0, 0, 9))
		paused := interrupted(tb.dir, "create", "snapshot/", func() error {
			tb.churn(3)
			return errorOf(tb.Expire(ctx, tb.head.ID, false))
		})
		wantError(t, errorOf(paused.Commit(ctx, stale, c)), ErrRaced, "")
		wantError(t, errorOf(tb.Commit(ctx, stale, c)), ErrRaced, "")
		if ids := must(tb.listIDs(ctx, "snapshot")); len(ids) != 1 || must(tb.Latest(ctx, stale)).ID != tb.head.ID {
			t.Errorf("snapshots %v, want only %d", ids, tb.head.ID)
		}
		_, _, err := tb.Next(ctx, stale)
		wantError(t, err, errs.Expired, "expired")
	}
}

func TestCommitWhoseParentExpiresAtOnce(t *testing.T) {
	for _, later := range []int{0, 2} {
		tb := newTable(blob.Mem())
		tb.churn(2)
		paused := interrupted(tb.dir, "created", "snapshot/", func() error {
			tb.head = must(tb.reopen())
			tb.churn(later)
			return errorOf(tb.Expire(ctx, 3, false))
		})
		if _, err := paused.Commit(ctx, tb.head, tb.change(Append, nil, tb.file(1, 0, 0, 9))); err != nil {
			t.Errorf("with %d later commits: %v", later, err)
		}
	}
}

func TestLostReplyIsSettled(t *testing.T) {
	tb := newTable(blob.Mem())
	lossy := interrupted(tb.dir, "created", "snapshot/", func() error { return blob.ErrUnclear })
	if v := must(lossy.Commit(ctx, tb.head, tb.change(Append, nil, tb.file(0, 0, 0, 9)))); v.ID != must(tb.reopen()).ID {
		t.Errorf("committed %s", describe(v))
	}
}

func TestUnclearCommitDeletesNothing(t *testing.T) {
	tb := newTable(blob.Mem())
	lossy := Open(hooked{tb.dir, func(op, name string) error {
		if op == "created" && strings.HasPrefix(name, "snapshot/") {
			return blob.ErrUnclear
		}
		return nil
	}})
	wantError(t, errorOf(lossy.Commit(ctx, tb.head, tb.change(Append, nil, tb.file(0, 0, 0, 9)))), blob.ErrUnclear, "")
	if v := must(tb.reopen()); v.TotalRows != 10 {
		t.Errorf("got %s", describe(v))
	}
}

func TestCostDoesNotGrowWithHistory(t *testing.T) {
	for name, step := range map[string]func(*table, int){
		"growing": func(tb *table, i int) { tb.commit(Append, nil, tb.file(i, 0, 0, 9)) },
		"steady":  func(tb *table, _ int) { tb.churn(1) },
	} {
		const commits = 1500
		tb := newTable(blob.Mem())
		for i := range commits {
			step(tb, i)
		}
		written := blob.Requests(tb.dir)
		v := must(tb.reopen())
		read := blob.Requests(tb.dir)
		if written.Puts > 8*commits || written.BytesWritten > 10_000*commits || written.Lists > 10 {
			t.Errorf("%s: %d commits took %+v", name, commits, written)
		}
		if read.Total()-written.Total() > 25 || read.Lists > written.Lists || v.ID != commits {
			t.Errorf("%s: opening went from %+v to %+v", name, written, read)
		}
	}
}

func TestDeltaLargerThanAManifest(t *testing.T) {
	tb := newTable(blob.Mem())
	var files, moved []*File
	for i := range fullManifestEntries/2 + 100 {
		files = append(files, tb.file(i%50, 1, i, i))
		moved = append(moved, files[i].AtLevel(2))
	}
	tb.commit(Overwrite, nil, files...)
	tb.commit(Compact, files, moved...)
	var kinds []int32
	for _, r := range must(tb.readLists(ctx, listRef{name: tb.head.stored.DeltaList})) {
		for _, e := range must(readContainer[entryRecord](ctx, tb.Store, r.Name, r.Size, entryFields)) {
			kinds = append(kinds, e.Kind)
		}
	}
	if len(kinds) != 2*len(files) || !slices.Equal(slices.Compact(kinds), []int32{kindDelete, kindAdd}) {
		t.Error("the DELETE entries do not all precede the ADD entries")
	}
	if tb.commit(Append, nil); len(tb.head.manifests) != 1 || describe(must(tb.reopen())) != describe(tb.head) {
		t.Errorf("the dead entries were not merged away: %d manifests", len(tb.head.manifests))
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, partitions := range []int{1, 5000, 100_000} {
		b.Run(fmt.Sprint(partitions, " partitions"), func(b *testing.B) {
			tb := newTable(blob.Mem())
			var files []*File
			for p := range partitions {
				files = append(files, tb.file(p, 1, 0, 9))
			}
			tb.commit(Overwrite, nil, files...)
			for i := 0; b.Loop(); i++ {
				p := i % partitions
				old := files[p]
				files[p] = tb.file(p, 1, 0, 9)
				tb.commit(Compact, []*File{old}, files[p])
			}
		})
	}
}
