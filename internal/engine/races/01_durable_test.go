package races

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/faults"
)

func TestFailedSyncPoisonsTheWriter(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		log.write("a1=1")
		p.faults.Fail(appendRecord, faults.ErrInjected)
		w.fails(log.try("a1=10"), faults.ErrInjected)
		w.fails(log.try("a1=100"), faults.ErrInjected)
		w.ok(log.Close(w.ctx))
		p.writer().write("a1=1000")
		if w.dir == "" {
			w.want("a1=1001")
		} else {
			w.want("a1=1011") // the next owner has synced the record whose sync failed
		}
	})
}

func TestNoSnapshotWithoutItsFilesSynced(t *testing.T) {
	for name, sync := range map[string]faults.Match{
		"data":               faults.On("/bucket-", faults.Sync),
		"data directory":     faults.On("/bucket-", faults.SyncDir),
		"manifest":           faults.On("/manifest/", faults.Sync),
		"manifest directory": faults.On("/manifest", faults.SyncDir),
		"snapshot":           faults.On("/snapshot/", faults.Sync),
	} {
		t.Run(name, func(t *testing.T) {
			onDisk(t, nil, func(w *world) {
				p := w.process()
				p.commit("a1=1")
				p.faults.Fail(sync, faults.ErrInjected)
				if p.begin("a1=2").commit() == nil {
					w.Fatal("the commit was acknowledged")
				}
				w.wantSnapshots(1, 1)
				w.want("a1=1")
			})
		})
	}
}

func TestUnsyncedRecordIsNeitherReadNorFlushed(t *testing.T) {
	onDisk(t, nil, func(w *world) {
		p, other := w.process(), w.process()
		log := p.writer()
		log.write("a1=1")
		write := w.hold(p.faults.Pause(syncSegment), func() error { return log.try("a2=2") })
		w.wantIn(p.table, "a1=1")
		// Another process may use the record only by syncing it itself.
		other.faults.Fail(syncSegment, faults.ErrInjected)
		_, err := w.scan(other.table)
		w.fails(err, faults.ErrInjected)
		other.faults.Fail(syncSegment, faults.ErrInjected)
		w.fails(other.flush(), faults.ErrInjected)
		w.ok(write.resume())
		w.want("a1=1 a2=2")
	})
}

func TestSyncFailsAfterAnotherProcessFlushedTheRecord(t *testing.T) {
	onDisk(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		first := log.write("a1=1")
		write := w.hold(p.faults.Pause(syncSegment), func() error { return log.try("a1=10") })
		w.ok(w.process().flush())
		write.fault.Fail(faults.ErrInjected)
		w.fails(write.wait(), faults.ErrInjected)
		w.ok(log.Close(w.ctx))
		w.process().writer().write("a1=100")
		w.want("a1=111")
		r := newReplica()
		w.ok(r.catchUp(w.process(), tablestore.FromPosition(first)))
		w.equal("the stream", r.look(), "a1=11 a1=111")
	})
}

func TestLostReplyOfAnAppendIsSafeToRetry(t *testing.T) {
	onObjects(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		p.faults.LoseReply(putRecord)
		w.fails(log.try("a1=1", advance("", "1")), tablestore.ErrUnclear)
		w.ok(log.Close(w.ctx))
		w.fails(p.writer().try("a1=1", advance("", "1")), tablestore.ErrConflict)
		w.want("a1=1")
	})
}

func TestCloseGivesUpOnAStalledAppend(t *testing.T) {
	onObjects(t, nil, func(w *world) {
		p := w.process()
		log := p.writer()
		log.write("a1=1")
		write := w.hold(p.faults.Pause(putRecord), func() error { return log.try("a2=2") })
		ended, cancel := context.WithCancel(w.ctx)
		cancel()
		w.fails(log.Close(ended), context.Canceled)
		w.fails(write.wait(), context.Canceled)
		w.process().writer().write("a3=3")
		w.want("a1=1 a3=3")
	})
}

func TestCloseGivesUpOnAStalledFlush(t *testing.T) {
	for name, interval := range map[string]string{"its own": "1h", "in the background": "1ms"} {
		t.Run(name, func(t *testing.T) {
			onObjects(t, options{"tablestore.flush-interval": interval}, func(w *world) {
				p := w.process()
				log, stall := p.writer(), p.faults.Pause(createData)
				log.write("a1=1")
				if interval == "1ms" {
					<-stall.Reached()
				}
				ctx, cancel := context.WithCancel(w.ctx)
				defer cancel()
				closing := start(func() error { return log.Close(ctx) })
				w.await(closing, stall)
				cancel()
				w.fails(closing.wait(), context.Canceled)
				w.process().writer().write("a2=2")
				w.want("a1=1 a2=2")
			})
		})
	}
}

func TestCloseGivesUpOnAStalledDisk(t *testing.T) {
	for name, stalled := range map[string]faults.Match{"append": syncSegment, "commit": putSnapshot, "release": faults.On(".log", faults.Truncate)} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, summing, func(w *world) {
				p := w.process()
				log := p.writer()
				log.write("a1=1")
				stall := p.faults.Pause(stalled)
				defer time.AfterFunc(time.Minute, stall.Resume).Stop()
				write := start(func() error { return log.try("a1=10") })
				synctest.Wait()
				ctx, cancel := context.WithTimeout(w.ctx, time.Second)
				defer cancel()
				began := time.Now()
				err := log.Close(ctx)
				if took := time.Since(began); took > 3*time.Second {
					w.Fatalf("Close took %s", took)
				}
				w.fails(err, context.DeadlineExceeded)
				stall.Resume()
				_, _ = write.wait(), log.Close(w.ctx) // either may have been cut short
				w.process().writer().write("a1=100")
				w.want("a1=111")
			})
		})
	}
}

func TestSecondFaultAfterAFailedSyncErasesNothing(t *testing.T) {
	onDisk(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		log.write("a1=1")
		write := w.hold(p.faults.Pause(syncSegment), func() error { return log.try("a1=10") })
		w.ok(w.process().flush())
		p.faults.Fail(faults.On(".log", faults.Write), faults.ErrInjected)
		write.fault.Fail(faults.ErrInjected)
		w.fails(write.wait(), faults.ErrInjected)
		w.ok(log.Close(w.ctx))
		w.process().writer().write("a1=100")
		w.want("a1=111")
	})
}

func TestRecordThatOnlyTheCacheHoldsIsNotUsed(t *testing.T) {
	for seed := range uint64(8) {
		onSimulatedDisk(t, seed, summing, func(w *world) {
			p := w.process()
			log := p.writer()
			log.write("a1=1")
			write := w.hold(p.faults.Pause(syncSegment), func() error { return log.try("a1=10") })
			rewrite := p.faults.Pause(faults.On(".log", faults.Write))
			write.fault.Fail(faults.ErrInjected)
			w.await(write, rewrite)
			other := w.process()
			seen, err := w.scan(other.table)
			w.ok(errors.Join(err, other.flush()))
			w.disk.PowerCut()
			w.fails(write.resume(), faults.ErrInjected)
			w.process().writer()
			w.want(seen)
		})
	}
}
