package tablestore_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/manifest"
)

func (f *fixture) storedVersion() *manifest.Version {
	return must(bridge.Table(f.table).Refresh(f.ctx)).Version
}

func (f *fixture) storedRuns() []manifest.Run {
	return f.storedVersion().Partitions()[0].Buckets[0].Runs
}

func (f *fixture) storedFiles(pattern string) []string {
	return must(filepath.Glob(filepath.Join(f.location, "default.db/t", pattern)))
}

func (f *fixture) waitUntil(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// overlapping returns rows whose key range covers that of every other step.
func overlapping(step int) [][]string {
	return spelled("0 "+strconv.Itoa(step)+" +I", "9 "+strconv.Itoa(step)+" +I")
}

func TestMaintainBesideAWriteOnlyWriter(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{
		"write-only": "true", "tablestore.log": "objects", "num-sorted-run.compaction-trigger": "2", "snapshot.num-retained.max": "1",
	}))
	w := must(f.table.Writer(f.ctx))
	flush := func(from, to int) {
		for step := from; step < to; step++ {
			f.write(w, overlapping(step)...)
			check(f.table.Flush(f.ctx))
		}
	}
	flush(0, 10)
	if runs, snapshots := len(f.storedRuns()), len(f.snapshots()); runs != 10 || snapshots != 10 {
		t.Fatalf("the writer left %d runs and %d snapshots, want 10 of each", runs, snapshots)
	}
	logged := len(f.storedFiles("log/*/*"))

	ctx, stop := context.WithCancel(f.ctx)
	defer stop()
	other, done := must(f.elsewhere().Table(f.ctx, "t")), make(chan error, 1)
	go func() { done <- admin.Maintain(ctx, other) }()
	tidy := func() bool {
		return len(f.storedFiles("bucket-0/*.parquet")) <= 2 && len(f.storedFiles("snapshot/snapshot-*")) == 1 && len(f.storedFiles("log/*/*")) < logged
	}
	f.waitUntil("the backlog is gone", tidy)
	flush(10, 20)
	f.waitUntil("the later commits are tidied", tidy)
	stop()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("Maintain ended with %v", err)
	}
	f.equalSets("scan", f.scan(), spelled("0 19", "9 19"))
}

func TestCopyOnWriteLeavesOneRun(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"full-compaction.delta-commits": "1"}))
	for step := range 4 {
		f.commit(overlapping(step)...)
		if runs := len(f.storedRuns()); runs != 1 {
			t.Fatalf("%d runs after commit %d", runs, step)
		}
	}
	f.equalSets("scan", f.scan(), spelled("0 3", "9 3"))
}

func TestDisjointFilesMoveWithoutARewrite(t *testing.T) {
	f := newFixture(t, "id INT", keyedByID(map[string]string{"write-only": "true", "target-file-size": "100b"}))
	for id := range 4 {
		f.commit([]string{strconv.Itoa(id), "+I"})
	}
	before := f.storedFiles("bucket-0/*")
	check(admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
	if runs, after := f.storedRuns(), f.storedFiles("bucket-0/*"); len(runs) != 1 || runs[0].Level == 0 || !slices.Equal(before, after) {
		t.Errorf("%d runs, and the files %q have become %q", len(runs), before, after)
	}
	f.expireAll(false)
	f.equalSets("scan", f.scan(), spelled("0", "1", "2", "3"))
}

func TestManifestsAreMerged(t *testing.T) {
	const commits = 60
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"write-only": "true"}))
	for step := range commits {
		f.commit(overlapping(step)...)
	}
	f.expireAll(false)
	if files := len(f.storedFiles("manifest/*")); files == 0 || files > commits/2 {
		t.Errorf("%d commits left %d manifests", commits, files)
	}
	f.reopen()
	f.equalSets("scan", f.scan(), spelled("0 59", "9 59"))
}

func TestCommitsWaitForCompaction(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"num-sorted-run.compaction-trigger": "2", "num-sorted-run.stop-trigger": "2"}))
	for step := range 20 {
		f.commit(overlapping(step)...)
		if runs := len(f.storedRuns()); runs > 2 {
			t.Fatalf("commit %d returned with %d runs", step, runs)
		}
	}
}

func TestOrphansGoOnRequestOnceOld(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(nil))
	f.commit(overlapping(0)...)
	live := f.storedFiles("bucket-0/*")[0]
	old, young := filepath.Join(filepath.Dir(live), "data-old-0.parquet"), filepath.Join(filepath.Dir(live), "data-young-0.parquet")
	long := time.Now().Add(-48 * time.Hour)
	check(errors.Join(os.WriteFile(old, []byte("x"), 0o644), os.WriteFile(young, []byte("x"), 0o644), os.Chtimes(old, long, long), os.Chtimes(live, long, long)))
	for _, dryRun := range []bool{true, false} {
		removed := must(admin.Expire(f.ctx, f.table, admin.ExpireOptions{Orphans: true, DryRun: dryRun}))
		if !slices.Equal(removed.Files, []string{"bucket-0/data-old-0.parquet"}) {
			t.Errorf("dry run %t: removed %q", dryRun, removed.Files)
		}
	}
	if left := f.storedFiles("bucket-0/*"); !slices.Equal(left, []string{live, young}) {
		t.Errorf("left %q", left)
	}
}

func TestStoppedConsumersExpireByOption(t *testing.T) {
	for lifetime, expired := range map[string]int{"": 0, "1h": 0, "1ms": 2} {
		options := map[string]string{}
		if lifetime != "" {
			options["consumer.expiration-time"] = lifetime
		}
		f := newFixture(t, "id INT, v INT", keyedByID(options))
		f.commit(overlapping(0)...)
		for _, err := range f.table.Stream(f.ctx, tablestore.Consumer("billing"), tablestore.UntilCaughtUp()) {
			check(err)
		}
		time.Sleep(3 * time.Millisecond)
		f.commit(overlapping(1)...)
		f.commit(overlapping(2)...)
		for _, dryRun := range []bool{true, false} {
			got, kept := f.expireAll(dryRun).Snapshots, len(must(admin.Consumers(f.ctx, f.table))) == 1
			if got != expired || kept != (dryRun || expired == 0) {
				t.Errorf("lifetime %q, dry run %t: %d snapshots expired, consumer kept: %t", lifetime, dryRun, got, kept)
			}
		}
	}
}

func TestIdleConsumerKeepsItselfAlive(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"consumer.expiration-time": "2s"}))
	ctx, stop := context.WithCancel(f.ctx)
	done := make(chan struct{})
	defer func() { stop(); <-done }()
	go func() {
		defer close(done)
		for range f.table.Stream(ctx, tablestore.Consumer("billing")) {
			continue
		}
	}()
	var saves []time.Time
	f.waitUntil("the consumer is saved again", func() bool {
		for _, c := range must(admin.Consumers(f.ctx, f.table)) {
			saves = slices.CompactFunc(append(saves, c.Saved), time.Time.Equal)
		}
		return len(saves) > 1
	})
}
