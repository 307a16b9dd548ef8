package tablestore_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

// turns is a table that sums, and so shows a row that is applied twice. Its
// methods edit the files as Paimon's Java library would.
type turns struct{ *fixture }

func newTurns(t *testing.T, log string) turns {
	return turns{newFixture(t, "id INT, v BIGINT", keyedByID(map[string]string{
		"merge-engine": "aggregation", "fields.v.aggregate-function": "sum",
		"write-only": "true", "tablestore.flush-interval": "1h", "tablestore.log": log,
	}))}
}

func onBothLogs(t *testing.T, test func(turns)) {
	for _, log := range []string{"segments", "objects"} {
		t.Run(log, func(t *testing.T) { test(newTurns(t, log)) })
	}
}

// flush logs each amount for key 1, and flushes it in a snapshot of its own.
func (f turns) flush(amounts ...int) {
	for _, amount := range amounts {
		w := must(f.table.Writer(f.ctx))
		f.write(w, numberedRow(1, amount))
		check(w.Close(f.ctx))
	}
}

func (f turns) path(format string, args ...any) string {
	return filepath.Join(f.location, "default.db/t", fmt.Sprintf(format, args...))
}

func (f turns) snapshotFile(id int) (file map[string]json.RawMessage) {
	check(json.Unmarshal(must(os.ReadFile(f.path("snapshot/snapshot-%d", id))), &file))
	return file
}

// foreignCommit writes a snapshot with its parent's files, over any that is there.
func (f turns) foreignCommit(id int) {
	file := f.snapshotFile(id - 1)
	delete(file, "properties")
	delete(file, "writerVersion")
	delete(file, "tablestore.format-version")
	delete(file, "tablestore.checksum")
	file["id"], file["commitUser"] = must(json.Marshal(id)), json.RawMessage(`"spark"`)
	check(os.WriteFile(f.path("snapshot/snapshot-%d", id), must(json.Marshal(file)), 0o666))
	check(os.WriteFile(f.path("snapshot/LATEST"), fmt.Append(nil, id), 0o666))
}

func (f turns) foreignRollback(from, to int) {
	for id := from; id > to; id-- {
		check(os.Remove(f.path("snapshot/snapshot-%d", id)))
	}
	check(os.WriteFile(f.path("snapshot/LATEST"), fmt.Append(nil, to), 0o666))
}

func (f turns) wantError(err, kind error, parts ...string) {
	f.t.Helper()
	if !errors.Is(err, kind) {
		f.t.Fatalf("got error %v, want %v", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.t.Fatalf("no %q in: %v", part, err)
		}
	}
}

func (f turns) expireAll() error {
	_, err := admin.Expire(f.ctx, f.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
	return err
}

// wantDiverged checks that the open handle and a new process both refuse the table.
func (f turns) wantDiverged(problem string) {
	f.t.Helper()
	_, opening := f.elsewhere().Table(f.ctx, "t")
	_, handing := admin.Handover(f.ctx, f.table, admin.HandoverOptions{})
	for _, err := range []error{opening, handing, f.table.Flush(f.ctx), f.expireAll()} {
		f.wantError(err, tablestore.ErrDiverged, problem, "tsctl recover")
	}
}

func (f turns) recover(discard bool, want admin.Recovery) {
	f.t.Helper()
	for _, want := range []admin.Recovery{want, {}} { // a second run finds nothing to do
		if got := must(admin.Recover(f.ctx, f.warehouse, "t", admin.RecoverOptions{Discard: discard})); got != want {
			f.t.Fatalf("recovery %+v, want %+v", got, want)
		}
	}
	f.table = must(f.warehouse.Table(f.ctx, "t"))
}

func sumOf(amount int) [][]string { return [][]string{{"1", fmt.Sprint(amount)}} }

// wantSum checks the table, and that it stays sound through more writes and expiry.
func (f turns) wantSum(sum int) {
	f.t.Helper()
	f.equal("scan", f.scan(), sumOf(sum))
	f.equal("the snapshot alone", f.scan(tablestore.AtSnapshot(must(admin.Handover(f.ctx, f.table, admin.HandoverOptions{})))), sumOf(sum))
	f.flush(1_000_000)
	check(f.expireAll())
	f.reopen()
	f.equal("scan after more writes", f.scan(), sumOf(sum+1_000_000))
	if findings := must(admin.Verify(f.ctx, f.warehouse, "t", admin.VerifyOptions{})).Findings; len(findings) > 0 {
		f.t.Errorf("verify: %v", findings)
	}
}

func TestHandoverWaitsForTheWriter(t *testing.T) {
	onBothLogs(t, func(f turns) {
		if s := must(admin.Handover(f.ctx, f.table, admin.HandoverOptions{})); s != 0 {
			f.t.Errorf("an empty table has snapshot %d", s)
		}
		w := must(f.table.Writer(f.ctx, tablestore.WriterName("ingest")))
		f.write(w, numberedRow(1, 1))
		other := must(f.elsewhere().Table(f.ctx, "t"))
		_, err := admin.Handover(f.ctx, other, admin.HandoverOptions{})
		f.wantError(err, tablestore.ErrConflict, "ingest")
		check(w.Close(f.ctx))
		f.foreignCommit(int(must(admin.Handover(f.ctx, other, admin.HandoverOptions{}))) + 1)
		f.flush(10)
		f.wantSum(11)
	})
}

func TestHandoverTakesOver(t *testing.T) {
	f := newTurns(t, "objects")
	w := must(f.table.Writer(f.ctx))
	f.write(w, numberedRow(1, 1))
	s := must(admin.Handover(f.ctx, must(f.elsewhere().Table(f.ctx, "t")), admin.HandoverOptions{Takeover: true}))
	f.equal("the snapshot", f.scan(tablestore.AtSnapshot(s)), sumOf(1))
	batch := f.batch(numberedRow(1, 10))
	defer batch.Release()
	_, err := w.Write(f.ctx, batch)
	f.wantError(err, tablestore.ErrFenced)
	f.wantSum(1)
}

func TestReplacedFlushIsRestoredFromTheLog(t *testing.T) {
	onBothLogs(t, func(f turns) {
		f.flush(1, 10)
		f.foreignCommit(2)
		f.foreignCommit(3)
		f.wantDiverged(`"spark") has replaced our snapshot 2`)
		f.recover(false, admin.Recovery{Snapshot: 4, Replayed: true})
		f.wantSum(11)
	})
}

func TestReplacedTransactionIsReported(t *testing.T) {
	f := newTurns(t, "segments")
	f.flush(1)
	f.commit(numberedRow(1, 10))
	f.foreignCommit(2)
	f.wantDiverged("replaced our snapshot 2")
	f.recover(false, admin.Recovery{Snapshot: 3})
	f.commit(numberedRow(1, 10))
	f.wantSum(11)
}

func TestForeignRollbackIsUndoneOrKept(t *testing.T) {
	for discard, sum := range map[bool]int{false: 1111, true: 1001} {
		onBothLogs(t, func(f turns) {
			f.flush(1)
			before := replica{keyColumns: 1, exact: true}
			before.catchUp(f.fixture)
			w := must(f.table.Writer(f.ctx))
			inside := f.write(w, numberedRow(1, 10))
			check(f.table.Flush(f.ctx))
			f.write(w, numberedRow(1, 100))
			check(f.table.Flush(f.ctx))
			f.write(w, numberedRow(1, 1000)) // acknowledged, and in no snapshot
			f.foreignRollback(3, 1)
			f.wantError(w.Close(f.ctx), tablestore.ErrDiverged)
			f.wantDiverged("snapshot 3 has been rolled back")
			f.recover(discard, admin.Recovery{Snapshot: 2, Replayed: !discard, Discarded: discard})
			f.equal("a stream from before the rollback", before.catchUp(f.fixture), sumOf(sum))
			var ended error
			for _, err := range f.table.Stream(f.ctx, tablestore.FromPosition(inside), tablestore.UntilCaughtUp()) {
				ended = err
			}
			if discard {
				f.wantError(ended, tablestore.ErrExpired, "discarded")
			} else {
				check(ended)
			}
			f.wantSum(sum)
		})
	}
}

func TestCommitDoesNotCoverUpARollback(t *testing.T) {
	f := newTurns(t, "segments")
	f.flush(1)
	other := *f.fixture
	other.table = must(f.elsewhere().Table(f.ctx, "t"))
	txn := must(other.table.Begin(f.ctx)) // its process never sees snapshot 2
	other.add(txn, numberedRow(1, 100))
	f.commit(numberedRow(1, 10))
	f.foreignRollback(2, 1)
	f.wantError(txn.Commit(f.ctx), tablestore.ErrDiverged, "snapshot 2")
	f.wantDiverged("snapshot 2 has been rolled back")
}

func TestRollbackToATagBeyondTheLog(t *testing.T) {
	onBothLogs(t, func(f turns) {
		f.flush(1)
		must(f.table.CreateTag(f.ctx, "good", tablestore.Point{}))
		f.flush(10, 100)
		check(f.expireAll())
		f.foreignRollback(3, 2)
		check(os.WriteFile(f.path("snapshot/snapshot-1"), must(os.ReadFile(f.path("tag/tag-good"))), 0o666))
		for _, hint := range []string{"LATEST", "EARLIEST"} {
			check(os.WriteFile(f.path("snapshot/%s", hint), []byte("1"), 0o666))
		}
		f.wantDiverged("--discard")
		_, err := admin.Recover(f.ctx, f.warehouse, "t", admin.RecoverOptions{})
		f.wantError(err, tablestore.ErrInvalid, "--discard")
		f.recover(true, admin.Recovery{Snapshot: 2, Discarded: true})
		f.wantSum(1)
	})
}

func TestReplacedParentIsReported(t *testing.T) {
	const problem = "replaced our snapshot 2 after snapshot 3 was built on it"
	f := newTurns(t, "segments")
	f.flush(1, 10, 100)
	f.foreignCommit(2)
	_, err := f.elsewhere().Table(f.ctx, "t")
	f.wantError(err, tablestore.ErrDiverged, problem)
	f.flush(1000) // an open handle has no reason to look back
	f.wantError(f.expireAll(), tablestore.ErrDiverged, problem)
	if findings := fmt.Sprint(must(admin.Verify(f.ctx, f.warehouse, "t", admin.VerifyOptions{})).Findings); !strings.Contains(findings, problem) {
		t.Errorf("verify: %s", findings)
	}
	f.recover(false, admin.Recovery{HistoryFrom: 3})
	f.wantSum(1111)
}

func TestForeignExpiryAfterThePinIsDeleted(t *testing.T) {
	onBothLogs(t, func(f turns) {
		f.flush(1, 10)
		must(admin.Handover(f.ctx, f.table, admin.HandoverOptions{}))
		for id := 3; id <= 5; id++ {
			f.foreignCommit(id)
		}
		for _, name := range []string{"consumer/consumer-tablestore-log", "snapshot/snapshot-1", "snapshot/snapshot-2", "snapshot/snapshot-3"} {
			check(os.Remove(f.path("%s", name)))
		}
		_, err := f.elsewhere().Table(f.ctx, "t") // an open handle may have followed, and so know the offset
		f.wantError(err, tablestore.ErrDiverged, "the log offset is unknown", "tsctl recover")
		f.recover(false, admin.Recovery{Snapshot: 6})
		f.wantSum(11)
	})
}

// Without the head, recovery from a foreign expiry would sum the last flush twice.
func TestHandoverNotesACommitThatACrashLeftOut(t *testing.T) {
	for _, newest := range []int{2, 3} { // ours, and another engine's
		f := newTurns(t, "segments")
		f.flush(1)
		lagging := must(os.ReadFile(f.path("log/head")))
		f.flush(10)
		check(os.WriteFile(f.path("log/head"), lagging, 0o666))
		for id := 2; id <= 5; id++ {
			if id > 2 {
				f.foreignCommit(id)
			}
			if id == newest {
				must(admin.Handover(f.ctx, f.table, admin.HandoverOptions{}))
			}
		}
		for _, name := range []string{"consumer/consumer-tablestore-log", "snapshot/snapshot-1", "snapshot/snapshot-2", "snapshot/snapshot-3"} {
			check(os.Remove(f.path("%s", name)))
		}
		f.recover(false, admin.Recovery{Snapshot: 6})
		f.wantSum(11)
	}
}

func TestRecreatedTableForgetsEarlierCommits(t *testing.T) {
	f := newTurns(t, "objects")
	f.flush(1, 10)
	check(f.expireAll())
	w := must(must(f.elsewhere().Table(f.ctx, "t")).Writer(f.ctx)) // an open writer makes the drop leave log/ behind
	batch := f.batch(numberedRow(1, 100))
	defer batch.Release()
	definition := keyedByID(nil)
	definition.Columns = f.table.Schema().Fields
	check(f.warehouse.DropTable(f.ctx, "t"))
	f.table = must(f.warehouse.CreateTable(f.ctx, "t", definition))
	_, err := w.Write(f.ctx, batch)
	f.wantError(err, tablestore.ErrFenced)
	f.equal("scan", f.scan(), nil)
}
