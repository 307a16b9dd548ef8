package tablestore_test

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/faults"
	"github.com/tablestore/tablestore/internal/vfs"
	"github.com/tablestore/tablestore/schema"
)

var fullSize = flag.Bool("full-size", false, "run the longevity tests with 10,000 writes and 5,000 partitions")

func sized(quick, full int) int {
	if *fullSize {
		return full
	}
	return quick
}

var keepOneSnapshot = admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration(0))}

func numberedRow(id, v int) []string { return []string{strconv.Itoa(id), strconv.Itoa(v), "+I"} }

// through opens a store as another process would, with a cache of its own.
func (f *fixture) through(store blob.Store) *fixture {
	other := *f
	other.warehouse = must(tablestore.Open(f.ctx, "mem://", bridge.WrapStore(func(blob.Store) blob.Store { return store }).(tablestore.Option)))
	f.t.Cleanup(func() { check(other.warehouse.Close()) })
	table, err := other.warehouse.Table(f.ctx, "t")
	if errors.Is(err, tablestore.ErrNotFound) {
		s := f.table.Schema()
		table, err = other.warehouse.CreateTable(f.ctx, "t", schema.Definition{Columns: s.Fields, PrimaryKey: s.PrimaryKey, PartitionBy: s.PartitionBy})
	}
	other.table = must(table, err)
	return &other
}

func (f *fixture) secondProcess() *fixture { return f.through(blob.OnDisk(vfs.OS{}, f.location)) }

func objectsIn(ctx context.Context, store blob.Store, dir string) (names []string) {
	for _, entry := range must(store.List(ctx, dir)) {
		if name := path.Join(dir, entry.Name); entry.Dir {
			names = append(names, objectsIn(ctx, store, name)...)
		} else {
			names = append(names, name)
		}
	}
	return names
}

// ageWithOrphan adds an orphan, and makes every file old enough to pass for one.
func (f *fixture) ageWithOrphan() (orphan string) {
	orphan = filepath.Join(f.location, "default.db", "t", "bucket-0", "data-orphan.parquet")
	check(os.WriteFile(orphan, []byte{0}, 0o666))
	then := time.Now().Add(-48 * time.Hour)
	for _, name := range objectsIn(f.ctx, blob.OnDisk(vfs.OS{}, f.location), "") {
		if filepath.Ext(name) == ".tmp" {
			continue // a concurrent expiry is writing its hint
		}
		if err := os.Chtimes(filepath.Join(f.location, name), then, then); !errors.Is(err, fs.ErrNotExist) {
			check(err)
		}
	}
	return orphan
}

func TestDeleteOutlivesUpkeep(t *testing.T) {
	f := newFixture(t, "id INT, s INT", keyedByID(map[string]string{"sequence.field": "s"}))
	w := must(f.table.Writer(f.ctx))
	f.write(w, numberedRow(1, 2), numberedRow(2, 2))
	f.write(w, []string{"1", "9", "-D"})
	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"a flush", func() error { return f.table.Flush(f.ctx) }},
		{"a full compaction", func() error { return admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}) }},
		{"a rescale", func() error { return admin.Rescale(f.ctx, f.table, 3) }},
	} {
		check(step.do())
		must(admin.Expire(f.ctx, f.table, keepOneSnapshot))
		follower := replica{keyColumns: 1}
		follower.catchUp(f)
		f.write(w, numberedRow(1, 1))
		f.equal("the scan after "+step.name, f.scan(), [][]string{{"2", "2"}})
		f.equal("the follower after "+step.name, follower.catchUp(f), [][]string{{"2", "2"}})
		if _, err := f.table.Get(f.ctx, 1); !errors.Is(err, tablestore.ErrNotFound) {
			t.Fatalf("after %s, a lookup of the deleted key gives error %v", step.name, err)
		}
	}
	f.write(w, numberedRow(1, 10))
	f.equalSets("the scan after a newer row", f.scan(), [][]string{{"1", "10"}, {"2", "2"}})
}

func TestFollowerPausedAcrossExpiry(t *testing.T) {
	for name, options := range map[string][]tablestore.StreamOption{"named": {tablestore.Consumer("c")}, "unregistered": nil} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "id INT, v INT", keyedByID(nil))
			f.commit(numberedRow(0, 0))
			f.commit(numberedRow(1, 0))
			ctx, stop := context.WithTimeout(f.ctx, time.Minute)
			defer stop()
			pause := sync.OnceFunc(func() {
				for id := 2; id < 22; id++ {
					f.commit(numberedRow(id, 0))
				}
				must(admin.Expire(ctx, f.table, keepOneSnapshot))
			})
			follower := replica{keyColumns: 1, exact: true}
			for changes, err := range f.secondProcess().table.Stream(ctx, options...) {
				if options == nil && errors.Is(err, tablestore.ErrExpired) {
					return
				}
				check(err)
				if follower.apply(t, changes); follower.rows["21"] != nil {
					break
				}
				pause()
			}
			f.equalSets("the follower", slices.Collect(maps.Values(follower.rows)), f.scan())
		})
	}
}

func TestWriterExpiryAndOrphanRemovalTogether(t *testing.T) {
	// Only the loop below writes data, so none is under way when it ages them.
	f := newFixture(t, "id INT, v INT", keyedByID(map[string]string{"write-only": "true", "tablestore.flush-interval": "1h"}))
	var cleaners errgroup.Group
	var finished atomic.Bool
	defer finished.Store(true)
	for _, orphans := range []bool{false, true} {
		table, options := f.secondProcess().table, keepOneSnapshot
		options.Orphans = orphans
		cleaners.Go(func() error {
			for last := false; !last; time.Sleep(time.Millisecond) {
				last = finished.Load()
				// Orphan removal gives up when expiry keeps overtaking it.
				if _, err := admin.Expire(f.ctx, table, options); err != nil && !errors.Is(err, tablestore.ErrExpired) {
					return err
				}
			}
			return nil
		})
	}
	w := must(f.table.Writer(f.ctx))
	var want [][]string
	var orphan string
	for id := range sized(25, 500) {
		f.write(w, numberedRow(id, id))
		want = append(want, numberedRow(id, id)[:2])
		check(admin.Compact(f.ctx, f.table, admin.CompactOptions{}))
		orphan = f.ageWithOrphan()
	}
	finished.Store(true)
	check(cleaners.Wait())
	f.equalSets("the scan", f.secondProcess().scan(), want)
	if _, err := os.Stat(orphan); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the orphan was not removed: %v", err)
	}
}

func TestNoOrphanIsRemovedAfterAnyFailedRead(t *testing.T) {
	f := newFixture(t, "id INT, v INT", keyedByID(nil))
	f.commit(numberedRow(1, 1))
	must(f.table.CreateTag(f.ctx, "first", tablestore.Point{}))
	f.commit(numberedRow(1, 2))
	check(admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
	must(admin.Expire(f.ctx, f.table, keepOneSnapshot))
	orphan := f.ageWithOrphan()
	var readsLeft atomic.Int64
	reads := faults.On("", faults.Get, faults.Open, faults.Stat, faults.List)
	cleaner := f.through(blob.OnDisk(faults.FS(vfs.OS{}, func(_ context.Context, op faults.Op, do func() error) error {
		if reads(op) && readsLeft.Add(-1) == 0 {
			return faults.ErrInjected
		}
		if op.Kind == faults.Delete && (op.Path != filepath.ToSlash(orphan) || readsLeft.Load() <= 0) {
			t.Errorf("%s was deleted", op.Path)
		}
		return do()
	}), f.location))
	for n := int64(1); ; n++ {
		readsLeft.Store(n)
		removed, err := admin.Expire(f.ctx, cleaner.table, admin.ExpireOptions{Orphans: true})
		if readsLeft.Swap(0) > 0 {
			if err != nil || len(removed.Files) != 1 || n == 1 {
				t.Fatalf("with all %d reads answered, removed %v with error %v", n-1, removed.Files, err)
			}
			return
		}
		if !errors.Is(err, faults.ErrInjected) {
			t.Fatalf("read %d failed, and the error is %v", n, err)
		}
	}
}

func TestObjectsFollowDataNotWrites(t *testing.T) {
	// An object store is the hard case: each write is an object of its own.
	store, writes := blob.Mem(), sized(1000, 10_000)
	f := newFixture(t, "id INT, v INT", keyedByID(nil)).through(store)
	w := must(f.table.Writer(f.ctx))
	var objects []int
	for id := 1; id <= writes; id++ {
		if f.write(w, numberedRow(id, id)); id%20 == 0 {
			check(f.table.Flush(f.ctx)) // stands for the flush interval
		}
		if id == 300 || id == writes {
			check(admin.Compact(f.ctx, f.table, admin.CompactOptions{}))
			must(admin.Expire(f.ctx, f.table, admin.ExpireOptions{OlderThan: new(time.Duration(0))}))
			objects = append(objects, len(objectsIn(f.ctx, store, "")))
		}
	}
	t.Logf("objects after 300 and %d writes: %v", writes, objects)
	if rows := must(f.table.Count(f.ctx)); rows != int64(writes) || objects[1] > objects[0]*3/2 {
		t.Errorf("%d writes left %d rows in %d objects; 300 left %d objects", writes, rows, objects[1], objects[0])
	}
}

func TestIdleWriterCreatesNothing(t *testing.T) {
	store := blob.Mem()
	f := newFixture(t, "id INT, v INT", keyedByID(nil)).through(store)
	check(f.table.Alter(f.ctx, schema.SetOption("tablestore.flush-interval", "10ms")))
	f.write(must(f.table.Writer(f.ctx)), numberedRow(1, 1))
	check(admin.Compact(f.ctx, f.table, admin.CompactOptions{}))
	before := blob.Requests(store).Puts
	time.Sleep(time.Duration(sized(200, 12_000)) * time.Millisecond)
	check(f.table.Flush(f.ctx))
	if puts := blob.Requests(store).Puts; puts != before || before == 0 {
		t.Errorf("the puts went from %d to %d", before, puts)
	}
}

func TestIdleTableStillExpires(t *testing.T) {
	store := blob.Mem()
	f := newFixture(t, "id INT, v INT", keyedByID(nil)).through(store)
	check(f.table.Alter(f.ctx, schema.SetOption("snapshot.time-retained", "300ms"), schema.SetOption("snapshot.num-retained.min", "1")))
	f.commit(numberedRow(1, 1))
	f.commit(numberedRow(1, 2))
	superseded := func() bool {
		names := objectsIn(f.ctx, store, "default.db/t/snapshot")
		return len(slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "/snapshot-") })) != 1
	}
	for began := time.Now(); superseded(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("superseded snapshots outlive the retention")
		}
	}
}

func TestLookupReadsOnlyItsPartition(t *testing.T) {
	store := blob.Mem()
	f := newFixture(t, "p INT, id INT", schema.Definition{PrimaryKey: []string{"p", "id"}, PartitionBy: []string{"p"}}).through(store)
	var rows [][]string
	for p := range sized(100, 5000) {
		rows = append(rows, numberedRow(p, 1))
	}
	f.commit(rows...)
	var own, foreign atomic.Int64
	reader := f.through(faults.Store(store.Sub(""), func(_ context.Context, op faults.Op, do func() error) error {
		if strings.Contains(op.Path, "/p=42/") {
			own.Add(1)
		} else if strings.Contains(op.Path, "/p=") {
			foreign.Add(1)
		}
		return do()
	}))
	must(reader.table.Get(f.ctx, 42, 1))
	reader.equal("the scan", reader.scan(tablestore.Where("p = 42")), [][]string{{"42", "1"}})
	if own.Load() == 0 || foreign.Load() > 0 {
		t.Errorf("%d requests went to the partition, and %d to others", own.Load(), foreign.Load())
	}
}
