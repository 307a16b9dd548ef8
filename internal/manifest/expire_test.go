package manifest

import (
	"errors"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

func soon() time.Time { return time.Now().Add(time.Hour) }

// checkWhole fails unless every snapshot and tag can be read with all its data files.
func checkWhole(t *testing.T, dir blob.Store) (earliest int64) {
	t.Helper()
	s := Open(dir)
	earliest, latest, err := s.Range(ctx)
	check(err)
	var versions []*Version
	for id := earliest; id <= latest; id++ {
		versions = append(versions, must(s.At(ctx, id)))
	}
	for _, tag := range must(s.Tags(ctx)) {
		versions = append(versions, must(s.Tag(ctx, tag.Name)))
	}
	for _, v := range versions {
		for f := range v.files {
			if !must(s.exists(ctx, f.Path)) {
				t.Fatalf("snapshot %d has lost %s", v.ID, f.Path)
			}
		}
	}
	return earliest
}

func TestExpireLeavesExactlyWhatIsUsed(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(5)
	check(tb.CreateTag(ctx, "five", &tb.head.Snapshot))
	tb.churn(expiryBatch + 10)
	file := slices.Collect(tb.head.files)
	tb.commit(Compact, file, file[0].AtLevel(4))
	tb.commit(Append, nil)
	ours := tb.head.ID
	tb.foreignCommit(nil)
	check(tb.SaveConsumer(ctx, Consumer{Name: "slow", Snapshot: ours - 4}))

	planned := must(tb.Expire(ctx, 1000, true))
	if done := must(tb.Expire(ctx, 1000, false)); !slices.Equal(planned.Files, done.Files) || planned.Bytes != done.Bytes || int64(done.Snapshots) != ours-5 {
		t.Errorf("planned %d snapshots and %d files, removed %d and %d", planned.Snapshots, len(planned.Files), done.Snapshots, len(done.Files))
	}
	if earliest := checkWhole(t, tb.dir); earliest != ours-4 {
		t.Errorf("kept from %d, but the consumer is at %d", earliest, ours-4)
	}
	check(tb.DeleteConsumer(ctx, "slow"))
	must(Open(tb.dir).Expire(ctx, 1000, false))
	if earliest := checkWhole(t, tb.dir); earliest != ours {
		t.Errorf("kept from %d, but the log offset is in %d", earliest, ours)
	}
	if left := must(tb.Orphans(ctx, soon(), true)); len(left.Files) > 0 {
		t.Errorf("expiry left %v", left.Files)
	}
	check(tb.DeleteTag(ctx, "five"))
	if left := must(tb.Orphans(ctx, soon(), false)); !slices.Contains(left.Files, "p=0/bucket-0/data-5.parquet") {
		t.Errorf("without the tag, the orphans are %v", left.Files)
	}
	checkWhole(t, tb.dir)
}

func TestExpireSurvivesACrashAnywhere(t *testing.T) {
	crash := errors.New("crash")
	for limit, crashed := int64(0), true; crashed; limit++ {
		tb := newTable(blob.Mem())
		tb.churn(4)
		var writes atomic.Int64
		_, err := Open(hooked{tb.dir, func(string, string) error {
			if writes.Add(1) > limit {
				return crash
			}
			return nil
		}}).Expire(ctx, 4, false)
		crashed = errors.Is(err, crash)
		checkWhole(t, tb.dir)
		tb.churn(1)
		must(tb.Expire(ctx, 5, false))
		must(tb.Orphans(ctx, soon(), false))
		if data := must(tb.dir.List(ctx, "p=0/bucket-0")); checkWhole(t, tb.dir) != 5 || len(data) != 1 || len(must(tb.intents(ctx))) > 0 {
			t.Fatalf("after a crash at write %d: data files %v", limit, data)
		}
	}
}

func TestConsumerOrTagDuringExpiry(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(6)
	early := interrupted(tb.dir, "put", intentDir, func() error { return tb.SaveConsumer(ctx, Consumer{Name: "early", Snapshot: 3}) })
	must(early.Expire(ctx, 6, false))
	if earliest := checkWhole(t, tb.dir); earliest != 3 {
		t.Errorf("kept from %d, but a consumer was saved at 3", earliest)
	}
	check(tb.SaveConsumer(ctx, Consumer{Name: "early", Snapshot: 6}))
	snap := must(tb.Snapshot(ctx, 4))
	tooLate := func() error {
		wantError(t, tb.SaveConsumer(ctx, Consumer{Name: "late", Snapshot: 4}), errs.Expired, "snapshot 4")
		wantError(t, tb.SaveConsumer(ctx, Consumer{Name: "early", Snapshot: 4}), errs.Expired, "snapshot 4")
		wantError(t, tb.CreateTag(ctx, "late", snap), errs.Expired, "snapshot 4")
		return nil
	}
	must(interrupted(tb.dir, "delete", "snapshot/", tooLate).Expire(ctx, 6, false))
	check(tooLate())
	if left := must(tb.Consumers(ctx)); len(left) != 1 || left[0].Snapshot != 6 || checkWhole(t, tb.dir) != 6 {
		t.Errorf("consumers %+v", left)
	}
}

func TestExpiryBesideCommitsAndReaders(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(5)
	var done atomic.Bool
	var wg sync.WaitGroup
	for _, lag := range []int64{2, 4} {
		wg.Go(func() {
			var v *Version
			for s := Open(tb.dir); !done.Load(); {
				next, err := s.Latest(ctx, v)
				if err == nil {
					v = next
					_, err = s.Expire(ctx, v.ID-lag, false)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	tb.churn(200)
	done.Store(true)
	wg.Wait()
	checkWhole(t, tb.dir)
}

func TestOrphans(t *testing.T) {
	tb := newTable(must(blob.Open(ctx, t.TempDir())))
	tb.churn(3)
	orphans := []string{"manifest/manifest-x", tb.file(7, 0, 0, 9).Path, "snapshot/.snapshot-4.tmp"}
	for _, name := range append([]string{"log/x/0", "notes.txt", "p=0/readme"}, orphans...) {
		check(tb.dir.Put(ctx, name, []byte{0}))
	}
	if young := must(tb.Orphans(ctx, time.Now().Add(-time.Hour), false)); len(young.Files) > 0 {
		t.Errorf("deleted new files: %v", young.Files)
	}
	for _, name := range []string{snapshotPath(2), snapshotPath(3), manifestPath(tb.head.manifests[0].record.Name)} {
		data := must(tb.dir.Get(ctx, name))
		check(tb.dir.Delete(ctx, name))
		wantError(t, errorOf(tb.Orphans(ctx, soon(), false)), errs.Corrupt, path.Base(name))
		check(tb.dir.Put(ctx, name, data))
	}
	if got := must(tb.Orphans(ctx, soon(), false)); !slices.Equal(got.Files, orphans) || got.Bytes != 3 || must(tb.exists(ctx, orphans[0])) {
		t.Errorf("removed %+v, want %v", got, orphans)
	}
	checkWhole(t, tb.dir)
	check(tb.dir.Put(ctx, "branch/branch-b/schema/schema-0", []byte("{}")))
	wantError(t, errorOf(tb.Orphans(ctx, soon(), false)), errors.ErrUnsupported, "branches")
	wantError(t, errorOf(tb.Expire(ctx, 3, false)), errors.ErrUnsupported, "branches")
}
