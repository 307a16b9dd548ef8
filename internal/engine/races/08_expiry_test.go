package races

import (
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/faults"
)

var deleteSnapshot = faults.On("/snapshot/snapshot-", faults.Delete)

func TestExpirySparesARunningOverwrite(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		log := w.process().writer()
		log.write("a1=1 a2=1")
		x := w.process().overwrite("a1=10")
		for range 3 {
			log.write("a1=100")
			w.cleanUp()
		}
		w.wantIn(x, "a1=1 a2=1")
		w.ok(x.commit())
		w.cleanUp()
		last := w.latest().ID
		w.wantSnapshots(last, last)
		w.want("a1=310")
	})
}

func TestBaseExpiresBeforeAnOverwritePinsIt(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p := w.process()
		p.commit("a1=1")
		var x *tablestore.Txn
		begin := w.hold(p.faults.Pause(putConsumer), func() (err error) {
			x, err = p.table.Overwrite(w.ctx)
			return err
		})
		w.process().commit("a2=2")
		w.cleanUp()
		w.ok(begin.resume())
		w.wantIn(x, "a1=1 a2=2")
		w.ok(p.fill(x, "a3=3").commit())
		w.want("a3=3")
	})
}

func TestExpirySparesAConsumerAndItsLog(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log, p, r := w.process().writer(), w.process(), newReplica()
		p.commit("a1=1")
		w.ok(r.catchUp(p, tablestore.Consumer("c")))
		for _, rows := range []string{"a1=2", "a2=3", "-a1=0"} {
			log.write(rows)
			w.cleanUp()
		}
		w.ok(r.catchUp(w.process(), tablestore.Consumer("c")))
		w.equal("the stream", r.look(), "a1=1 a1=2 a2=3 -a1")
	})
}

func TestConsumerArrivesDuringExpiry(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p, r := w.process(), newReplica()
		p.commit("a1=1", "a1=2", "a1=3")
		expiry := w.hold(p.faults.Pause(deleteSnapshot), p.expiry())
		// Its snapshot is still there, but nothing can save it now.
		w.fails(r.catchUp(w.process(), tablestore.Consumer("c"), tablestore.FromSnapshot(1)), tablestore.ErrExpired)
		w.ok(expiry.resume())
		w.wantSnapshots(3, 3)
	})
}

func TestInterruptedExpiryLeavesNoHole(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p, r := w.process(), newReplica()
		p.commit("a1=1", "a1=2", "a1=3", "a1=4")
		p.faults.Fail(faults.On("/snapshot/snapshot-2", faults.Delete), faults.ErrInjected)
		w.fails(p.expiry()(), faults.ErrInjected)
		w.ok(r.catchUp(w.process(), tablestore.FromEarliest()))
		w.equal("the stream", r.look(), "a1=4")
	})
}

func TestSlowReaderWithinTheGracePeriod(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p, other := w.process(), w.process()
		other.commit("a1=1", "a2=2")
		var rows string
		read := w.hold(p.faults.Pause(openData), func() (err error) {
			rows, err = w.scan(p.table)
			return err
		})
		w.ok(other.overwrite("a3=3").commit())
		_, err := upkeep.Expire(w.ctx, other.engine().Table, upkeep.Retention{Min: 1, Age: time.Hour}, false)
		w.ok(err)
		w.ok(read.resume())
		w.equal("the scan", rows, "a1=1 a2=2")
	})
}

func TestSlowReaderPastTheGracePeriodKeepsItsError(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p, other := w.process(), w.process()
		other.commit("a1=1 b1=1")
		var rows *tablestore.Rows
		read := w.hold(p.faults.Pause(openData), func() (err error) {
			if rows, err = p.table.Scan(w.ctx); err != nil {
				return err
			}
			for rows.Next() {
			}
			return rows.Err()
		})
		w.ok(other.overwrite("a2=2 b2=2").commit())
		w.cleanUp()
		w.fails(read.resume(), tablestore.ErrExpired)
		defer rows.Release()
		if rows.Next() {
			w.Error("the scan went on after its error")
		}
		w.fails(rows.Err(), tablestore.ErrExpired)
	})
}

func TestCompactionWhoseInputsExpire(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		p := w.process()
		p.commit("a1=1", "a1=10")
		compaction := w.hold(p.faults.Pause(openData), p.compact)
		w.cleanUp()
		w.ok(compaction.resume())
		w.wantNoStrayData()
		w.want("a1=11")
	})
}

func TestLogIsTrimmedUnderARefresh(t *testing.T) {
	onObjects(t, summing, func(w *world) {
		log, p := w.process().writer(), w.process()
		log.write("a1=1")
		var rows string
		// The schema is the last thing that a refresh reads before the records.
		read := w.hold(p.faults.Pause(faults.On("/schema/schema-0", faults.Get)), func() (err error) {
			rows, err = w.scan(p.table)
			return err
		})
		log.write("a1=10")
		log.write("a1=100")
		w.cleanUp()
		w.ok(read.resume())
		if rows != "a1=1" {
			w.equal("the scan", rows, "a1=111")
		}
	})
}

func TestOrphanRemovalSparesACommitUnderWay(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		p := w.process()
		p.commit("a1=1")
		commit := w.hold(p.faults.Pause(putSnapshot), p.begin("a2=2").commit)
		_, err := w.process().engine().Meta.Orphans(w.ctx, time.Now().Add(-upkeep.OrphanAge), false)
		w.ok(err)
		w.ok(commit.resume())
		w.want("a1=1 a2=2")
	})
}

func TestFilesThatMayPassForOrphansAreNotCommitted(t *testing.T) {
	summed := options{"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", "write-buffer-size": "128kb", "tablestore.flush-interval": "100h"}
	for name, c := range map[string]struct {
		prepare func(*process) func() error
		err     error
		want    string
	}{
		"flush":       {func(p *process) func() error { p.writer().write("a1=100"); return p.flush }, nil, "a1=111"},
		"transaction": {func(p *process) func() error { return p.begin("a1=100").commit }, nil, "a1=111"},
		"overwrite":   {func(p *process) func() error { return p.overwrite("a1=100").commit }, tablestore.ErrConflict, "a1=11"},
		"compaction":  {func(p *process) func() error { return p.compact }, nil, "a1=11"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, summed, func(w *world) {
				p := w.process()
				p.commit("a1=1", "a1=10")
				stalled := w.hold(p.faults.PauseAfter(faults.On("/bucket-", faults.SyncDir)), c.prepare(p))
				time.Sleep(upkeep.OrphanAge + time.Minute)
				orphans, err := w.process().engine().Meta.Orphans(w.ctx, time.Now().Add(-upkeep.OrphanAge), false)
				if w.ok(err); len(orphans.Files) != 1 {
					w.Fatalf("the orphans are %v", orphans.Files)
				}
				w.fails(stalled.resume(), c.err)
				w.wantNoStrayData()
				w.want(c.want)
			})
		})
	}
}

func TestOldTransactionWritesItsFilesAgain(t *testing.T) {
	onFakeClock(t, options{"write-buffer-size": "128kb"}, func(w *world) {
		p := w.process()
		x := p.begin(bulk("a", 1), bulk("b", 1))
		time.Sleep(upkeep.OrphanAge/2 + time.Minute)
		w.ok(x.commit())
		table := p.engine()
		for _, file := range view.Files(table.Last().Version.Partitions()[0]) {
			entry, err := table.Dir.Stat(w.ctx, file.Path)
			if w.ok(err); time.Since(entry.Modified) > time.Hour {
				w.Errorf("%s is %s old", file.Path, time.Since(entry.Modified))
			}
		}
		w.wantNoStrayData()
		w.want(bulk("a", 1) + " " + bulk("b", 1))
	})
}

func TestTransactionThatLostItsFilesAsOrphansIsAConflict(t *testing.T) {
	onFakeClock(t, options{"write-buffer-size": "128kb"}, func(w *world) {
		p := w.process()
		p.commit("a1=1")
		x := p.begin(bulk("a", 2), bulk("b", 2))
		time.Sleep(upkeep.OrphanAge + time.Minute)
		_, err := w.process().engine().Meta.Orphans(w.ctx, time.Now().Add(-upkeep.OrphanAge), false)
		w.ok(err)
		w.fails(x.commit(), tablestore.ErrConflict)
		w.wantNoStrayData()
		w.want("a1=1")
	})
}

func TestPowerCutDuringExpiryLeavesNoHole(t *testing.T) {
	for seed := range uint64(12) {
		onSimulatedDisk(t, seed, nil, func(w *world) {
			p := w.process()
			p.commit("a1=1", "a1=2", "a1=3", "a1=4", "a1=5")
			expiry := w.hold(p.faults.PauseAfter(faults.On("/snapshot/snapshot-4", faults.Delete)), p.expiry())
			w.disk.PowerCut()
			w.fails(expiry.resume(), faults.ErrKilled)
			r := newReplica()
			w.ok(r.catchUp(w.process(), tablestore.FromEarliest()))
			w.equal("the stream", r.String(), "a1=5")
			w.ok(w.process().expiry()())
			w.wantSnapshots(5, 5)
		})
	}
}
