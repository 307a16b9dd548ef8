package manifest

import (
	"errors"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

func TestLeftoverIsNoHistory(t *testing.T) {
	for _, id := range []int64{1, 2, 3} { // the last adjoins the history
		tb := newTable(blob.Mem())
		tb.churn(int(id) - 1)
		parent := tb.head
		stale := must(tb.draftOn(parent))
		tb.churn(7 - int(id))
		must(tb.Expire(ctx, 4, false))
		check(tb.dir.PutIfAbsent(ctx, snapshotPath(id), stale.data))
		// Hints may arrive as late as snapshots.
		tb.writeHint(ctx, latestHint, id)
		tb.writeHint(ctx, earliestHint, 1)

		s := Open(tb.dir)
		if latest := must(s.Latest(ctx, nil)); latest.ID != 6 {
			t.Errorf("with a leftover at %d, the newest is %d", id, latest.ID)
		}
		if earliest := checkWhole(t, tb.dir); earliest != 4 {
			t.Errorf("with a leftover at %d, the oldest is %d", id, earliest)
		}
		wantError(t, errorOf(s.At(ctx, id)), errs.Expired, "oldest kept is 4")
		if _, _, err := s.Next(ctx, parent); !errors.Is(err, errs.Expired) {
			t.Errorf("a follower got the leftover at %d, with error %v", id, err)
		}
		wantError(t, s.CreateTag(ctx, "t", &stale.Snapshot), errs.Expired, "oldest kept is 4")
		must(s.Expire(ctx, 5, false))
		must(s.Orphans(ctx, soon(), false))
		if ids := must(s.listIDs(ctx, "snapshot")); len(ids) != 2 {
			t.Errorf("the snapshots left are %v", ids)
		}
	}
}

// draftOn stages a commit, all but its snapshot.
func (t *table) draftOn(parent *Version) (*Version, error) {
	d, change := newDraft(), t.change(Append, nil, t.file(1, 0, 0, 9))
	next, err := d.prepare(parent, &change)
	if err != nil {
		return nil, err
	}
	return next, t.stage(ctx, &parent.Snapshot, d.objects, false)
}

func TestCommitOnAParentThatCameBack(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(2)
	parent := tb.head
	change := tb.change(Append, nil, tb.file(1, 0, 0, 9))
	slow := interrupted(tb.dir, "create", snapshotPath(3), func() error {
		tb.churn(3)
		must(tb.Expire(ctx, 5, false))
		return tb.dir.PutIfAbsent(ctx, snapshotPath(parent.ID), parent.data)
	})
	wantError(t, errorOf(slow.Commit(ctx, parent, change)), ErrRaced, "")
}

func TestRecoverTakesNoLeftoverForTheNewest(t *testing.T) {
	tb := newTable(blob.Mem())
	stale := must(tb.draftOn(tb.head))
	tb.churn(6)
	must(tb.Expire(ctx, 4, false))
	check(tb.dir.PutIfAbsent(ctx, snapshotPath(1), stale.data))
	tb.writeHint(ctx, latestHint, 1)

	if r, err := Open(tb.dir).Recover(ctx, false); err != nil || r != (Recovery{}) {
		t.Errorf("on a sound table: %+v, %v", r, err)
	}
	if latest := must(tb.reopen()); latest.ID != 6 {
		t.Errorf("the newest is %d", latest.ID)
	}
}

// No commit is ours, so nothing asks for Recover.
func TestFloorDoesNotOutliveAForeignRollback(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(1)
	tb.foreignCommit(func(*snapshotJSON) {})
	tagged := tb.head
	check(tb.CreateTag(ctx, "t", &tagged.Snapshot))
	for range 4 {
		tb.foreignCommit(func(*snapshotJSON) {})
	}
	tb.deleteSnapshots(1, 1)
	check(errors.Join(tb.ForgetCommits(ctx), tb.dir.Delete(ctx, consumerPath(pinName))))
	tb.Store = Open(tb.dir)
	if removed := must(tb.Expire(ctx, 5, false)); removed.Snapshots != 3 {
		t.Fatalf("expired %d snapshots", removed.Snapshots)
	}
	tb.deleteSnapshots(5, 6)
	check(tb.dir.Put(ctx, snapshotPath(2), tagged.data))
	tb.writeHint(ctx, latestHint, 2)
	tb.writeHint(ctx, earliestHint, 2)

	tb.head = must(tb.reopen())
	tb.churn(4)
	if earliest := checkWhole(t, tb.dir); earliest != 2 {
		t.Errorf("the oldest is %d", earliest)
	}
}

func TestCommitWithdrawsOnlyItsOwnSnapshot(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(1)
	parent := tb.head
	replaced := must(tb.draftOn(parent))
	tb.foreignCommit(func(*snapshotJSON) {})
	tb.churn(1)
	wantError(t, tb.confirm(ctx, &parent.Snapshot, &replaced.Snapshot), ErrRaced, "")
	if ids := must(tb.listIDs(ctx, "snapshot")); len(ids) != 3 {
		t.Errorf("the snapshots left are %v", ids)
	}
}
