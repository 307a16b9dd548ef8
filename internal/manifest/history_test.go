package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

func TestHintsMayBeWrong(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(20)
	must(tb.Expire(ctx, 4, false))
	for _, hint := range []string{"", "junk", "-1", "0", "1", "3", "5", "19\n", "21", "9223372036854775807"} {
		check(tb.dir.Put(ctx, latestHint, []byte(hint)))
		check(tb.dir.Put(ctx, earliestHint, []byte(hint)))
		earliest, latest, err := tb.Range(ctx)
		if earliest != 4 || latest != 20 || err != nil || must(tb.reopen()).ID != 20 || must(tb.Latest(ctx, tb.head)) != tb.head {
			t.Errorf("hint %q: range %d to %d, %v", hint, earliest, latest, err)
		}
		if next, _, err := tb.Next(ctx, tb.head); next != nil || err != nil {
			t.Errorf("hint %q: next %v, %v", hint, next, err)
		}
	}
	wantError(t, errorOf(tb.At(ctx, 3)), errs.Expired, "oldest kept is 4")
	wantError(t, errorOf(tb.At(ctx, 21)), errs.NotFound, "newest is 20")
}

func TestMissingSnapshotIsAnError(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(5)
	before := must(tb.At(ctx, 2))
	tb.deleteSnapshots(3, 3)
	_, _, err := tb.Next(ctx, before)
	wantError(t, err, errs.Corrupt, "snapshot-3")
	wantError(t, errorOf(tb.At(ctx, 3)), errs.Corrupt, "snapshot-3")
	wantError(t, errorOf(tb.Expire(ctx, 5, false)), errs.Corrupt, "snapshot-3")
	tb.writeHint(ctx, latestHint, 2)
	wantError(t, errorOf(tb.reopen()), errs.Corrupt, "snapshot-3")
}

func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.commit(Append, nil)
	tb.churn(1)
	check(tb.Checkpoint(ctx, &tb.head.Snapshot))
	want := describe(tb.head)
	for name, stride := range map[string]int{
		snapshotPath(2): 1, checkpointPath: 1, manifestPath(tb.head.stored.DeltaList): 3, manifestPath(tb.head.manifests[0].record.Name): 3,
	} {
		good := must(tb.dir.Get(ctx, name))
		for i := 0; i < len(good); i += stride {
			bad := bytes.Clone(good)
			bad[i] ^= 1 << (i % 3)
			check(tb.dir.Put(ctx, name, bad))
			v, err := tb.reopen()
			if err == nil && describe(v) != want || err != nil && !errors.Is(err, errs.Corrupt) {
				t.Fatalf("%s, byte %d: %v\n%s", name, i, err, bad)
			}
		}
		check(tb.dir.Put(ctx, name, good[:len(good)/2]))
		wantError(t, errorOf(tb.reopen()), errs.Corrupt, name)
		check(tb.dir.Put(ctx, name, good))
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(1)
	j := tb.head.stored
	j.Properties[propertyFormat] = "2"
	j.Properties[propertyChecksum] = propertiesChecksum(j.Properties)
	check(tb.dir.Put(ctx, snapshotPath(1), must(json.Marshal(j))))
	wantError(t, errorOf(tb.reopen()), errors.ErrUnsupported, "tablestore.format-version is 2")
}

func wantPosition(t *testing.T, v *Version, offset int64) {
	t.Helper()
	if v.LogOffset != offset || v.Sources["orders"] != fmt.Sprint(offset) || v.Operation != "" {
		t.Fatalf("offset %d, sources %v, operation %q; want a foreign snapshot at %d", v.LogOffset, v.Sources, v.Operation, offset)
	}
}

func TestOffsetPassesThroughForeignCommits(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.foreignCommit(nil)
	tb.churn(1)
	older := tb.head.stored.Properties
	tb.churn(1)
	ours := tb.head
	tb.foreignCommit(func(j *snapshotJSON) { j.Kind, j.Properties = Compact, ours.stored.Properties })
	wantPosition(t, must(tb.reopen()), 20)
	tb.foreignCommit(func(j *snapshotJSON) { j.Kind, j.Properties = Overwrite, older })
	for range 2 * maxBlindWalk {
		tb.foreignCommit(func(j *snapshotJSON) { j.Watermark, j.NextRowID = new(int64(7)), new(int64(0)) })
	}
	wantPosition(t, must(tb.reopen()), 20)
	if v := must(tb.At(ctx, 1)); v.LogOffset != 0 {
		t.Errorf("offset %d before our first commit", v.LogOffset)
	}
	if pin := must(tb.readConsumer(ctx, pinName)); pin.Snapshot > ours.ID || len(must(tb.Consumers(ctx))) > 0 {
		t.Errorf("the pin is at %d, or is not hidden", pin.Snapshot)
	}
	if j := tb.commit(Append, nil).stored; *j.Watermark != 7 || j.NextRowID == nil {
		t.Errorf("not carried forward: %+v", j)
	}
}

func TestForeignExpiryPastThePin(t *testing.T) {
	for _, checkpointed := range []int64{1, 2} {
		tb := newTable(blob.Mem())
		tb.churn(2)
		check(tb.Checkpoint(ctx, must(tb.Snapshot(ctx, checkpointed))))
		tb.foreignCommit(nil)
		tb.deleteSnapshots(1, 2)
		if v, err := tb.reopen(); checkpointed == 2 {
			wantPosition(t, must(v, err), 20)
		} else {
			wantError(t, err, errs.Corrupt, "log offset is unknown")
		}
	}
}

func TestForeignRollbackAndReplacement(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(3)
	ours := tb.head
	tb.head = must(tb.At(ctx, 2))
	tb.putForeign(nil) // lands on top of our snapshot 3
	wantError(t, errorOf(tb.Latest(ctx, ours)), ErrDiverged, "replaced our snapshot 3")
	wantError(t, tb.Checkpoint(ctx, &ours.Snapshot), errs.Conflict, "replaced")
	wantError(t, errorOf(tb.Commit(ctx, ours, Change{Kind: Append, Schema: tb.sch, LogOffset: 30})), ErrRaced, "")
	_, _, err := tb.Next(ctx, ours)
	wantError(t, err, errs.Expired, "replaced")

	must(tb.Recover(ctx, false))
	if tb.head = must(tb.reopen()); tb.head.ID != 4 || tb.head.LogOffset != 20 {
		t.Fatalf("recovered to %s", describe(tb.head))
	}
	tb.churn(1)
	check(tb.Checkpoint(ctx, &tb.head.Snapshot))
	tb.deleteSnapshots(5, 5)
	wantError(t, errorOf(tb.reopen()), errs.Corrupt, "rolled back")
	wantError(t, errorOf(tb.Latest(ctx, tb.head)), errs.Corrupt, "rolled back")
}

func TestSchemas(t *testing.T) {
	wantError(t, errorOf(Open(blob.Mem()).LatestSchema(ctx, nil)), errs.NotFound, "no table")
	tb := newTable(blob.Mem())
	if must(tb.LatestSchema(ctx, tb.sch)) != tb.sch {
		t.Error("the known schema was not returned")
	}
	next := must(Open(tb.dir).Schema(ctx, 0))
	next.Comment = "changed"
	wantError(t, tb.PublishSchema(ctx, next), errs.Exists, "schema-0")
	next.ID = 1
	check(Open(tb.dir).PublishSchema(ctx, next))
	if got := must(tb.LatestSchema(ctx, tb.sch)); got.ID != 1 || got.Comment != "changed" {
		t.Errorf("got %+v", got)
	}
}

func TestTagsAndConsumers(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(2)
	for _, name := range []string{"", "../x", "a/b", "a\n", " a", strings.Repeat("x", 300)} {
		wantError(t, tb.CreateTag(ctx, name, &tb.head.Snapshot), errs.Invalid, "tag name")
		wantError(t, tb.SaveConsumer(ctx, Consumer{Name: name}), errs.Invalid, "consumer name")
	}
	wantError(t, tb.DeleteConsumer(ctx, pinName), errs.Invalid, "reserved")
	check(tb.CreateTag(ctx, "v1", &tb.head.Snapshot))
	wantError(t, tb.CreateTag(ctx, "v1", &tb.head.Snapshot), errs.Exists, "v1")

	var rewritten map[string]json.RawMessage
	check(json.Unmarshal(tb.head.data, &rewritten))
	rewritten["tagCreateTime"] = json.RawMessage("[2026,1,2,3,4]")
	for _, dropped := range []string{"uuid", sealVersion, sealChecksum} {
		delete(rewritten, dropped)
	}
	check(tb.dir.Put(ctx, tagPath("java"), must(json.Marshal(rewritten))))
	if got := must(tb.Tag(ctx, "java")); describe(got) != describe(tb.head) || len(must(tb.Tags(ctx))) != 2 {
		t.Errorf("a rewritten tag reads as %s", describe(got))
	}
	check(tb.DeleteTag(ctx, "v1"))
	wantError(t, errorOf(tb.Tag(ctx, "v1")), errs.NotFound, "v1")

	check(tb.SaveConsumer(ctx, Consumer{Name: "billing", Snapshot: 2, Position: "2:20"}))
	if c := must(tb.Consumer(ctx, "billing")); c.Snapshot != 2 || c.Position != "2:20" || c.Updated.IsZero() {
		t.Errorf("got %+v", c)
	}
	check(tb.DeleteConsumer(ctx, "billing"))
	wantError(t, errorOf(tb.Consumer(ctx, "billing")), errs.NotFound, "billing")
}
