// Package races tests the races that the invariants in docs/architecture.md
// name, one file per invariant.
//
// Each test holds one actor at one operation of the store while others go on,
// so none depends on timing. A fault that never strikes fails its test.
package races

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/catalog"
	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/faults"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/vfs"
	"github.com/tablestore/tablestore/schema"
)

// patience only turns a hang into a failure.
const patience = 30 * time.Second

var (
	putSnapshot = faults.On("/snapshot/snapshot-", faults.PutIfAbsent, faults.Link)
	putConsumer = faults.On("/consumer/consumer-", faults.Put, faults.Rename)
	createData  = faults.On("/bucket-", faults.Create)
	openData    = faults.On("/bucket-", faults.Open)
	putRecord   = faults.On(".rec", faults.PutIfAbsent)
	syncSegment = faults.On(".log", faults.Sync)
)

// appendRecord is the operation that makes a record durable, in either log.
func appendRecord(op faults.Op) bool { return putRecord(op) || syncSegment(op) }

type options = map[string]string

// summing shows a row that is applied twice, which an upsert would hide.
var summing = options{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}

// world is a store with one table, on which nothing happens in the background.
type world struct {
	*testing.T
	ctx   context.Context
	store blob.Store
	dir   string       // empty unless on a disk
	disk  *faults.Disk // nil unless that is simulated
}

func onObjects(t *testing.T, o options, test func(*world)) {
	test(newWorld(t, &world{store: blob.Mem()}, o))
}

func onDisk(t *testing.T, o options, test func(*world)) {
	test(newWorld(t, &world{dir: t.TempDir()}, o))
}

func onSimulatedDisk(t *testing.T, seed uint64, o options, test func(*world)) {
	test(newWorld(t, &world{dir: "/warehouse", disk: faults.NewDisk(seed)}, o))
}

var codecs sync.Once

// inBubble first uses the process's shared codecs, whose channels would
// otherwise belong to the first bubble.
func inBubble(t *testing.T, test func(*testing.T)) {
	codecs.Do(func() {
		onObjects(t, nil, func(w *world) {
			w.process().commit(bulk("a", 1), bulk("a", 2))
			w.want(bulk("a", 2))
		})
	})
	synctest.Test(t, test)
}

// onFakeClock lets a test sleep for days. A hang is a deadlock there, and needs no timeout.
func onFakeClock(t *testing.T, o options, test func(*world)) {
	inBubble(t, func(t *testing.T) {
		onSimulatedDisk(t, 1, o, func(w *world) {
			w.ctx = t.Context()
			test(w)
		})
	})
}

func onBoth(t *testing.T, o options, test func(*world)) {
	t.Run("objects", func(t *testing.T) { onObjects(t, o, test) })
	t.Run("disk", func(t *testing.T) { onDisk(t, o, test) })
}

func newWorld(t *testing.T, w *world, o options) *world {
	ctx, stop := context.WithTimeout(t.Context(), patience)
	t.Cleanup(stop)
	w.T, w.ctx = t, ctx
	warehouse, err := tablestore.Open(ctx, "mem://", w.through(new(faults.Script).Hook))
	w.ok(err)
	_, err = warehouse.CreateTable(ctx, "t", w.definition(o))
	w.ok(errors.Join(err, warehouse.Close()))
	return w
}

func (w *world) definition(o options) schema.Definition {
	all := options{"write-only": "true", "tablestore.flush-interval": "1h"}
	maps.Copy(all, o)
	columns, err := schema.ParseColumns("p STRING, k STRING, v BIGINT")
	w.ok(err)
	return schema.Definition{Columns: columns, PrimaryKey: []string{"p", "k"}, PartitionBy: []string{"p"}, Options: all}
}

func (w *world) through(hook faults.Hook) tablestore.Option {
	switch {
	case w.disk != nil:
		return using(blob.OnDisk(faults.FS(w.disk.Mount(), hook), w.dir))
	case w.dir != "":
		return using(blob.OnDisk(faults.FS(vfs.OS{}, hook), w.dir))
	}
	return using(faults.Store(w.store.Sub(""), hook))
}

func using(store blob.Store) tablestore.Option {
	return bridge.WrapStore(func(blob.Store) blob.Store { return store }).(tablestore.Option)
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

// process shares nothing with another but the store.
type process struct {
	*world
	table  *tablestore.Table
	faults *faults.Script
}

func (w *world) process() *process {
	w.Helper()
	return w.processThrough(nil)
}

// processThrough has a hook, if there is one, in place of the process's script.
func (w *world) processThrough(hook faults.Hook) *process {
	w.Helper()
	p := &process{world: w, faults: new(faults.Script)}
	if hook == nil {
		hook = p.faults.Hook
	}
	warehouse, err := tablestore.Open(w.ctx, "mem://", w.through(hook))
	w.ok(err)
	w.Cleanup(func() {
		if unused := p.faults.Clear(); unused > 0 && !w.Failed() {
			w.Errorf("%d faults never struck", unused)
		}
		if err := warehouse.Close(); err != nil && !errors.Is(err, faults.ErrKilled) {
			w.Errorf("close: %v", err)
		}
	})
	p.table, err = warehouse.Table(w.ctx, "t")
	w.ok(err)
	return p
}

// engine opens the table anew below the API, under the process's faults.
func (p *process) engine() *catalog.Table {
	p.Helper()
	w, err := tablestore.Open(p.ctx, "mem://", p.through(p.faults.Hook))
	p.ok(err)
	p.Cleanup(func() { p.ok(w.Close()) })
	table, err := bridge.Catalog(w).Table(p.ctx, "t")
	p.ok(err)
	return table
}

// actor is a call that runs beside the test.
type actor struct {
	fault *faults.Fault
	done  chan struct{}
	err   error
}

func start(call func() error) *actor {
	a := &actor{done: make(chan struct{})}
	go func() {
		defer close(a.done)
		a.err = call()
	}()
	return a
}

// hold starts a call and returns once it has met the fault.
func (w *world) hold(fault *faults.Fault, call func() error) *actor {
	w.Helper()
	a := start(call)
	w.await(a, fault)
	return a
}

// await lets an actor run on until it meets the next fault.
func (w *world) await(a *actor, fault *faults.Fault) {
	w.Helper()
	if a.fault != nil {
		a.fault.Resume()
	}
	select {
	case <-fault.Reached():
		a.fault = fault
	case <-a.done:
		w.Fatalf("the call ended before the fault, with error %v", a.err)
	}
}

func (a *actor) wait() error {
	<-a.done
	return a.err
}

func (a *actor) resume() error {
	a.fault.Resume()
	return a.wait()
}

func (p *process) flush() error { return p.table.Flush(p.ctx) }

func (p *process) compact() error {
	return admin.Compact(p.ctx, p.table, admin.CompactOptions{Full: true})
}

// expiry returns a call that keeps as little as it may.
func (p *process) expiry() func() error {
	table := p.engine().Table
	return func() error {
		_, err := upkeep.Expire(p.ctx, table, upkeep.Retention{Min: 1, Max: 1}, false)
		return err
	}
}

// cleanUp flushes, compacts and expires in a process of its own.
func (w *world) cleanUp() {
	w.Helper()
	p := w.process()
	w.ok(p.compact())
	w.ok(p.expiry()())
}

func (w *world) latest() *manifest.Version { return w.process().engine().Last().Version }

func (w *world) wantSnapshots(first, last int64) {
	w.Helper()
	earliest, latest, err := w.process().engine().Meta.Range(w.ctx)
	if w.ok(err); earliest != first || latest != last {
		w.Fatalf("the snapshots are %d to %d, want %d to %d", earliest, latest, first, last)
	}
}

// wantNoStrayData checks that the data files are those of the kept snapshots.
func (w *world) wantNoStrayData() {
	w.Helper()
	table, used := w.process().engine(), map[string]bool{}
	earliest, latest, err := table.Meta.Range(w.ctx)
	w.ok(err)
	for id := earliest; id <= latest; id++ {
		version, err := table.Meta.At(w.ctx, id)
		w.ok(err)
		for _, partition := range version.Partitions() {
			for _, file := range view.Files(partition) {
				used[file.Path] = true
			}
		}
	}
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := table.Dir.List(w.ctx, dir)
		w.ok(err)
		for _, entry := range entries {
			if name := path.Join(dir, entry.Name); entry.Dir {
				walk(name)
			} else if strings.Contains(name, "/bucket-") && !used[name] {
				w.Errorf("%s belongs to no snapshot", name)
			}
		}
	}
	walk("")
	for name := range used {
		if _, err := table.Dir.Stat(w.ctx, name); errors.Is(err, fs.ErrNotExist) {
			w.Errorf("%s is missing", name)
		}
	}
}
