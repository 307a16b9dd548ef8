package races

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/tablestore/tablestore"
)

func TestTransactionFollowsAcknowledgedWrites(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log := w.process().writer()
		x := w.process().begin("a1=2")
		log.write("a1=1 a2=1")
		w.ok(x.commit())
		w.want("a1=2 a2=1")
	})
}

func TestTransactionFixesItsPointOnce(t *testing.T) {
	onBoth(t, nil, func(w *world) {
		log, p := w.process().writer(), w.process()
		log.write("a1=1")
		commit := w.hold(p.faults.Pause(putSnapshot), p.begin("a1=2 a2=2").commit)
		w.ok(w.process().flush())
		log.write("a2=3")
		w.ok(commit.resume())
		w.wantSnapshots(1, 2) // the other's flush, and the transaction
		w.want("a1=2 a2=3")
	})
}

func TestSourceIsComparedAcrossBothPaths(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		log.write("a1=1", advance("", "1"))
		w.fails(log.try("a1=1", advance("", "1")), tablestore.ErrConflict)
		w.fails(w.process().begin("a1=1").advancing("", "1")(), tablestore.ErrConflict)
		w.fails(w.process().overwrite("a1=1").advancing("", "1")(), tablestore.ErrConflict)
		w.ok(p.begin("a1=10").advancing("1", "2")())
		w.fails(log.try("a1=10", advance("1", "2")), tablestore.ErrConflict)
		log.write("a1=100", advance("2", "3"))
		w.wantSource("3")
		w.want("a1=111")
		w.wantSource("3")
	})
}

func TestWriteWaitsForATransactionOnItsSource(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		commit := w.hold(p.faults.Pause(putSnapshot), p.begin("a1=1").advancing("", "1"))
		write := startUntilLocked(func() error { return log.try("a1=1", advance("", "1")) })
		w.ok(commit.resume())
		w.fails(write.wait(), tablestore.ErrConflict)
		w.want("a1=1")
	})
}

func TestTransactionWaitsForAWriteOnItsSource(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		p := w.process()
		log := p.writer()
		log.write("b1=1")
		write := w.hold(p.faults.Pause(appendRecord), func() error { return log.try("a1=1", advance("", "1")) })
		commit := startUntilLocked(p.begin("a1=1").advancing("", "1"))
		w.ok(write.resume())
		w.fails(commit.wait(), tablestore.ErrConflict)
		w.want("a1=1 b1=1")
	})
}

// startUntilLocked returns once a call has ended or waits for a read-write
// lock. The store sees nothing of that wait, so it asks the runtime.
func startUntilLocked(call func() error) *actor {
	a, stacks := start(call), make([]byte, 1<<20)
	for !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("[sync.RWMutex.")) {
		select {
		case <-a.done:
			return a
		default:
			runtime.Gosched()
		}
	}
	return a
}

// The log and the snapshots have no step in common that could decide between
// the two, so Advance documents this as a limit.
func TestWriterAndAnotherProcessMayBothAdvanceASource(t *testing.T) {
	onBoth(t, summing, func(w *world) {
		log, other := w.process().writer(), w.process()
		commit := w.hold(other.faults.Pause(putSnapshot), other.begin("a1=1").advancing("", "transaction"))
		log.write("a1=10", advance("", "writer"))
		w.ok(commit.resume())
		w.want("a1=11")
		w.wantSource("writer")
	})
}
