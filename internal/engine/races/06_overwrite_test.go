package races

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/engine/write"
	"github.com/tablestore/tablestore/internal/faults"
)

// meanwhile is what may become of logged writes while an overwrite runs.
var meanwhile = map[string]func(*process) error{
	"logged":    func(*process) error { return nil },
	"flushed":   (*process).flush,
	"compacted": (*process).compact,
}

func TestLoggedWritesSurviveAnOverwrite(t *testing.T) {
	for name, upkeep := range meanwhile {
		t.Run(name, func(t *testing.T) {
			onBoth(t, summing, func(w *world) {
				log, p, other := w.process().writer(), w.process(), w.process()
				log.write("a1=1 a2=1 b1=1")
				x := p.overwrite("a1=10")
				log.write("a1=100 a3=100 b1=100")
				w.ok(upkeep(other))
				w.wantIn(x, "a1=1 a2=1 b1=1")
				commit := w.hold(p.faults.Pause(putSnapshot), x.commit)
				log.write("a1=1000 b1=1000")
				w.ok(upkeep(other))
				w.ok(commit.resume())
				w.wantNoStrayData()
				w.want("a1=1110 a3=100 b1=1101")
			})
		})
	}
}

func TestLoggedDeleteSurvivesThoughCompactedAway(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log, p := w.process().writer(), w.process()
		log.write("a1=1 a2=1")
		x := p.overwrite("a1=2 a2=2 a3=2")
		commit := w.hold(p.faults.Pause(putSnapshot), x.commit)
		log.write("-a1=0 a2=3")
		w.ok(w.process().compact())
		w.ok(commit.resume())
		w.want("a2=3 a3=2")
	})
}

func TestOverwriteAgainstAnotherTransaction(t *testing.T) {
	for name, c := range map[string]struct {
		other func(*process) txn
		err   error
		want  string
	}{
		"same partition":    {func(p *process) txn { return p.begin("a2=3") }, tablestore.ErrConflict, "a1=1 a2=3"},
		"another overwrite": {func(p *process) txn { return p.overwrite("a2=3") }, tablestore.ErrConflict, "a2=3"},
		"other partition":   {func(p *process) txn { return p.begin("b1=3") }, nil, "a3=2 b1=3"},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, nil, func(w *world) {
				p := w.process()
				p.commit("a1=1")
				commit := w.hold(p.faults.Pause(putSnapshot), p.overwrite("a3=2").commit)
				w.ok(c.other(w.process()).commit())
				w.fails(commit.resume(), c.err)
				w.wantNoStrayData()
				w.want(c.want)
			})
		})
	}
}

func TestFailIfChanged(t *testing.T) {
	for name, upkeep := range meanwhile {
		t.Run(name, func(t *testing.T) {
			onBoth(t, nil, func(w *world) {
				log, p := w.process().writer(), w.process()
				log.write("a1=1 b1=1")
				changed, unchanged := p.overwrite("a1=2", tablestore.FailIfChanged()), p.overwrite("b2=2", tablestore.FailIfChanged())
				log.write("a2=3")
				w.ok(upkeep(w.process()))
				w.fails(changed.commit(), tablestore.ErrConflict)
				w.ok(unchanged.commit())
				w.want("a1=1 a2=3 b2=2")
			})
		})
	}
}

func TestFailIfChangedSeesAFlushThatWinsThePut(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log, p := w.process().writer(), w.process()
		commit := w.hold(p.faults.Pause(putSnapshot), p.overwrite("a1=1", tablestore.FailIfChanged()).commit)
		log.write("a2=2")
		w.ok(w.process().flush())
		w.fails(commit.resume(), tablestore.ErrConflict)
		w.want("a2=2")
	})
}

func TestDeleteSparesRowsLoggedMeanwhile(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log, p := w.process().writer(), w.process()
		p.commit("a1=1 a2=1 a3=5")
		deletion := w.hold(p.faults.Pause(putSnapshot), func() error {
			_, err := p.table.Delete(w.ctx, "v < 5")
			return err
		})
		log.write("a2=2")
		w.ok(w.process().compact())
		w.ok(deletion.resume())
		w.want("a2=2 a3=5")
	})
}

func TestRescaleKeepsRowsFlushedMeanwhile(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		log, p := w.process().writer(), w.process()
		p.commit("a1=1 a2=1 a3=1")
		table := p.engine()
		rescale := w.hold(p.faults.Pause(createData), func() error { return table.Rescale(w.ctx, 3) })
		log.write("a1=10 a2=10 a4=10")
		w.ok(w.process().compact())
		w.ok(rescale.resume())
		w.want("a1=11 a2=11 a3=1 a4=10")
	})
}

func TestRollbackKeepsHistoryOffsetAndSources(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		log, p := w.process().writer(), w.process()
		p.commit("a1=1")
		log.write("a1=10 a2=10", advance("", "1"))
		w.ok(p.flush())
		table := p.engine()
		rollback := w.hold(p.faults.Pause(putSnapshot), func() error { return table.Rollback(w.ctx, view.Snapshot(1), write.Target{}) })
		log.write("a1=100", advance("1", "2"))
		w.ok(w.process().flush())
		w.ok(rollback.resume())
		w.wantSnapshots(1, 4)
		w.wantSource("2")
		w.want("a1=101")
	})
}

func TestOverwriteGetsItsTurnBetweenFlushes(t *testing.T) {
	onFakeClock(t, options{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", "tablestore.flush-interval": "100ms"}, func(w *world) {
		log := w.process().writer()
		// Each attempt to commit takes as long as several flushes.
		slow := w.processThrough(func(_ context.Context, op faults.Op, do func() error) error {
			if putSnapshot(op) {
				time.Sleep(time.Second)
			}
			return do()
		})
		commit, writes := start(slow.overwrite("a1=1000000").commit), 0
		for ; !view.Ticked(commit.done); writes++ {
			if writes == 100 {
				w.Error("the overwrite is starving")
				break
			}
			log.write("a1=1")
			time.Sleep(100 * time.Millisecond)
		}
		w.ok(commit.wait())
		time.Sleep(time.Second)
		if v := w.process().engine().Last(); v.Tail.Rows() > 0 {
			w.Error("flushes have not resumed")
		}
		w.want(fmt.Sprint("a1=", 1000000+writes))
	})
}

func TestStalledOverwriteHoldsFlushesBackOnlyBriefly(t *testing.T) {
	onFakeClock(t, options{"tablestore.flush-interval": "100ms"}, func(w *world) {
		log, p := w.process().writer(), w.process()
		commit := w.hold(p.faults.Pause(putSnapshot), p.overwrite("a1=1").commit)
		for range 3 {
			log.write("a2=2")
			w.ok(log.p.flush())
			w.await(commit, p.faults.Pause(putSnapshot))
		}
		log.write("a3=3")
		time.Sleep(5 * time.Second)
		w.wantSnapshots(1, 3)
		time.Sleep(6 * time.Second)
		w.wantSnapshots(1, 4)
		w.ok(commit.resume())
		consumers, err := admin.Consumers(w.ctx, p.table)
		if w.ok(err); len(consumers) > 0 {
			w.Errorf("the overwrite has left %v behind", consumers)
		}
		w.want("a1=1 a2=2 a3=3")
	})
}
