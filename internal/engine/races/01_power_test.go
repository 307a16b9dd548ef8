package races

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/faults"
	"github.com/tablestore/tablestore/internal/vfs"
	"github.com/tablestore/tablestore/schema"
)

var cutSeeds = flag.Uint64("cut-seeds", 1, "outcomes to try for each power cut")

const noTable = "no table"

// life is a process on a simulated disk that may die at any moment.
type life struct {
	process
	warehouse *tablestore.Warehouse
	log       writer
	position  tablestore.Position
}

func (w *world) life(fsys vfs.FS) *life {
	warehouse, err := tablestore.Open(w.ctx, "mem://", using(blob.OnDisk(fsys, w.dir)), tablestore.WithLogger(slog.New(slog.DiscardHandler)))
	w.ok(err)
	return &life{process: process{world: w}, warehouse: warehouse}
}

func (l *life) end() { _ = l.warehouse.Close() } // it has lost its disk, or soon will

func (l *life) create() (err error) {
	l.table, err = l.warehouse.CreateTable(l.ctx, "t", l.definition(summing))
	return err
}

func (l *life) write(rows string) (err error) {
	if l.log.Writer == nil {
		if l.log.Writer, err = l.table.Writer(l.ctx); err != nil {
			return err
		}
	}
	l.position, err = l.log.Write(l.ctx, l.batch(rows))
	return err
}

func (l *life) commit() error {
	x, err := l.table.Begin(l.ctx)
	return l.finish(x, err, "b1=5")
}

func (l *life) overwrite() error {
	x, err := l.table.Overwrite(l.ctx)
	return l.finish(x, err, "b2=6")
}

func (l *life) finish(x *tablestore.Txn, err error, rows string) error {
	if err != nil {
		return err
	}
	defer x.Abort()
	if err := x.Write(l.ctx, l.batch(rows)); err != nil {
		return err
	}
	return x.Commit(l.ctx)
}

func (l *life) tag() error {
	_, err := l.table.CreateTag(l.ctx, "g", tablestore.Point{})
	return err
}

func (l *life) save() error { return admin.SaveConsumer(l.ctx, l.table, "c", l.position) }

func (l *life) expire() error {
	_, err := admin.Expire(l.ctx, l.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
	return err
}

// history is a table's life, with the state after each step that changes it.
var history = []struct {
	name  string
	do    func(*life) error
	state string
}{
	{"create", (*life).create, "v:"},
	{"first write", func(l *life) error { return l.write("a1=1") }, "v: a1=1"},
	{"flush", (*life).flush, ""},
	{"tag", (*life).tag, "v: a1=1, tag g a1=1"},
	{"write", func(l *life) error { return l.write("a1=10") }, "v: a1=11, tag g a1=1"},
	{"new consumer", (*life).save, "v: a1=11, tag g a1=1, consumer c"},
	{"commit", (*life).commit, "v: a1=11 b1=5, tag g a1=1, consumer c"},
	{"alter", func(l *life) error { return l.table.Alter(l.ctx, schema.RenameColumn("v", "w")) }, "w: a1=11 b1=5, tag g a1=1, consumer c"},
	{"compact", (*life).compact, ""},
	{"later write", func(l *life) error { return l.write("a1=100") }, "w: a1=111 b1=5, tag g a1=1, consumer c"},
	{"moved consumer", (*life).save, ""},
	{"delete tag", func(l *life) error { return l.table.DeleteTag(l.ctx, "g") }, "w: a1=111 b1=5, consumer c"},
	{"expire", (*life).expire, ""},
	{"delete consumer", func(l *life) error { return admin.DeleteConsumer(l.ctx, l.table, "c") }, "w: a1=111 b1=5"},
	{"close", func(l *life) error { return l.log.Close(l.ctx) }, ""},
	{"overwrite", (*life).overwrite, "w: a1=111 b2=6"},
	{"last tag", (*life).tag, "w: a1=111 b2=6, tag g a1=111 b2=6"},
	{"drop", func(l *life) error { return l.warehouse.DropTable(l.ctx, "t") }, noTable},
}

// state opens the table and spells all that it holds.
func (l *life) state() string {
	l.Helper()
	var err error
	if l.table, err = l.warehouse.Table(l.ctx, "t"); errors.Is(err, tablestore.ErrNotFound) {
		return noTable
	}
	l.ok(err)
	rows, err := l.scan(l.table)
	l.ok(err)
	parts := []string{strings.TrimSpace(l.table.Schema().Fields[2].Name + ": " + rows)}
	tags, err := l.table.Tags(l.ctx)
	l.ok(err)
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		rows, err := l.scan(l.table, tablestore.AtTag(name))
		l.ok(err)
		parts = append(parts, "tag "+name+" "+rows)
	}
	consumers, err := admin.Consumers(l.ctx, l.table)
	l.ok(err)
	for _, c := range consumers {
		if !strings.HasPrefix(c.Name, "tablestore-") {
			parts = append(parts, "consumer "+c.Name)
		}
	}
	return strings.Join(parts, ", ")
}

// live runs the history until strike ends it before the n-th sync, and returns
// the states that may be left. Between syncs, the disk's choices cover every moment.
func (w *world) live(n int, strike func(vfs.FS)) (moment string, states []string) {
	var mu sync.Mutex
	mount, syncs, step, state := w.disk.Mount(), 0, "", noTable
	l := w.life(faults.FS(mount, func(_ context.Context, op faults.Op, do func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == faults.Sync || op.Kind == faults.SyncDir {
			if syncs++; syncs == n {
				moment = fmt.Sprint(step, ", before ", op)
				strike(mount)
			}
		}
		return do()
	}))
	defer l.end()
	for _, s := range history {
		step = s.name
		err := s.do(l)
		states = []string{state}
		if s.state != "" {
			state = s.state
		}
		if err != nil && moment != "" {
			return moment, append(states, state)
		}
		if w.ok(err); moment != "" {
			return moment, []string{state}
		}
	}
	return "", nil
}

func atEverySync(t *testing.T, strike func(*faults.Disk, vfs.FS), check func(w *world, seed uint64, states []string)) {
	for seed := range *cutSeeds {
		for n, more := 1, true; more; n++ {
			more = false
			inBubble(t, func(t *testing.T) { // on its clock, retries do not wait
				w := &world{T: t, ctx: t.Context(), dir: "/warehouse", disk: faults.NewDisk(seed<<32 + uint64(n))}
				moment, states := w.live(n, func(fsys vfs.FS) { strike(w.disk, fsys) })
				defer func() {
					if t.Failed() {
						t.Logf("seed %d, sync %d: in %s", seed, n, moment)
					}
				}()
				if more = moment != ""; more {
					check(w, seed, states)
				} else if n <= len(history) {
					t.Fatalf("the history has only %d syncs", n-1)
				} else {
					t.Logf("seed %d: struck before each of %d syncs", seed, n-1)
				}
			})
		}
	}
}

// restart opens what a crash has left, which must be in one of some states.
func (w *world) restart(states ...string) (*life, string) {
	w.Helper()
	l := w.life(w.disk.Mount())
	w.Cleanup(l.end)
	state := l.state()
	if !slices.Contains(states, state) {
		w.Fatalf("the state is %q, want one of %q", state, states)
	}
	return l, state
}

// carryOn checks that the table is sound, and takes writes and upkeep.
func (l *life) carryOn() {
	l.Helper()
	if l.table == nil {
		err := l.create()
		if errors.Is(err, tablestore.ErrExists) { // a drop was cut short
			err = errors.Join(l.warehouse.DropTable(l.ctx, "t"), l.create())
		}
		l.ok(err)
		l.equal("the new table", l.state(), "v:")
	}
	report, err := admin.Verify(l.ctx, l.warehouse, "t", admin.VerifyOptions{})
	if l.ok(err); len(report.Findings) > 0 {
		l.Fatalf("verify finds %v", report.Findings)
	}
	before, err := l.scan(l.table)
	l.ok(errors.Join(err, l.write("z1=1"), l.flush(), l.expire()))
	l.wantIn(l.table, strings.TrimSpace(before+" z1=1"))
}

func TestPowerCutAtEveryStep(t *testing.T) {
	atEverySync(t, func(d *faults.Disk, _ vfs.FS) { d.PowerCut() }, func(w *world, _ uint64, states []string) {
		l, _ := w.restart(states...)
		l.carryOn()
	})
}

// A killed process leaves changes that others can see and that are not yet durable.
func TestPowerCutTakesNothingThatASurvivorHasUsed(t *testing.T) {
	atEverySync(t, (*faults.Disk).Kill, func(w *world, seed uint64, states []string) {
		survivor, state := w.restart(states...)
		if state == noTable {
			return
		}
		w.ok(survivor.write("y1=1"))
		if seed%2 == 1 { // not always, since its syncs would cover for those of others
			w.ok(survivor.expire())
		}
		state = survivor.state()
		w.disk.PowerCut()
		l, _ := w.restart(state)
		l.carryOn()
	})
}

func TestNewTableInheritsNothingFromADropCutShort(t *testing.T) {
	onSimulatedDisk(t, 1, nil, func(w *world) {
		l := w.life(w.disk.Mount())
		defer l.end()
		w.equal("the table", l.state(), "v:")
		w.ok(l.table.Alter(w.ctx, schema.RenameColumn("v", "w")))
		w.ok(w.disk.Mount().Remove(w.dir + "/default.db/t/schema/schema-0"))
		w.fails(l.create(), tablestore.ErrExists)
		w.ok(errors.Join(l.warehouse.DropTable(w.ctx, "t"), l.create()))
		w.equal("the new table", l.state(), "v:")
	})
}
