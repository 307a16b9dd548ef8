package cdc

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

func newDocs(t *testing.T) *fixture {
	return newFixture(t, "id INT, doc STRING", schema.Definition{PrimaryKey: []string{"id"}})
}

func insert(id, doc string) change { return change{schema.Insert, row{"id": id, "doc": doc}} }
func update(id, doc string) change { return change{schema.UpdateAfter, row{"id": id, "doc": doc}} }
func remove(id string) change      { return change{schema.Delete, row{"id": id}} }

func (f *fixture) commit(target *Target, changes ...change) {
	f.Helper()
	f.check(f.write(target, changes...))
	f.check(target.Commit(f.Context(), target.Position()+"."))
}

func TestSmallUnitsAreLogged(t *testing.T) {
	f := newDocs(t)
	target := f.open(TargetOptions{Source: "db", Logged: true})
	target.loggedBytes = 10 << 10
	f.commit(target, insert("1", "small"))
	f.commit(target)
	f.commit(target, insert("2", strings.Repeat("large", 10<<10)))
	if m := admin.MetricsOf(f.table); m.LogAppends != 2 || m.RowsLogged != 1 || m.Transactions != 1 {
		t.Errorf("want two appends with one row, and one transaction: %+v", m)
	}
	if got := must(f.table.SourcePosition(t.Context(), "db")); got != "..." {
		t.Errorf("the position is %q", got)
	}
}

func TestSecondCopyIsRefused(t *testing.T) {
	f := newDocs(t)
	first, second := f.open(TargetOptions{Source: "db"}), f.open(TargetOptions{Source: "db"})
	f.commit(first, insert("1", "first"))
	f.check(f.write(second, insert("1", "second")))
	if err := second.Commit(t.Context(), "."); !errors.Is(err, tablestore.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
	f.has(map[string]row{"1": insert("1", "first").row})
}

func TestOldKeyOutlivesRestartAndCompaction(t *testing.T) {
	f := newDocs(t)
	first := f.open(TargetOptions{Source: "db"})
	f.commit(first, insert("1", "older"))
	f.commit(first, update("1", "newer"))
	f.commit(first, remove("1"))
	for range 5 {
		f.commit(first, insert("3", "other"))
	}
	f.check(admin.Compact(t.Context(), f.table, admin.CompactOptions{Full: true}))
	f.commit(f.open(TargetOptions{Source: "db"}), remove("1"), insert("2", unchanged))
	f.has(map[string]row{"2": insert("2", "newer").row, "3": insert("3", "other").row})
}

func TestChangesDeliveredAgain(t *testing.T) {
	f := newDocs(t)
	target := f.open(TargetOptions{Logged: true})
	changes := []change{insert("1", "a"), update("1", unchanged), remove("1"), insert("2", unchanged), insert("1", "b"), insert("3", "c"), update("3", unchanged), remove("3")}
	for from := range changes {
		if changes[from].kind == schema.Insert && from > 0 && changes[from-1].kind == schema.Delete {
			continue
		}
		f.commit(target, changes[from:]...)
		f.has(map[string]row{"1": insert("1", "b").row, "2": insert("2", "a").row})
	}
}

func TestMissingValueIsNeverNull(t *testing.T) {
	f := newDocs(t)
	target := f.open(TargetOptions{})
	err := f.write(target, insert("1", "a"), update("2", unchanged))
	if !errors.Is(err, tablestore.ErrInvalid) || !strings.Contains(err.Error(), `column "doc": the change of id=2`) {
		t.Errorf("got %v", err)
	}
	if target.Commit(t.Context(), "") == nil {
		t.Error("a part of the unit was committed")
	}
	f.has(nil)

	var rejected []string
	target = f.open(TargetOptions{Reject: func(bad *format.Error) error {
		rejected = append(rejected, bad.Record)
		return nil
	}})
	f.commit(target, insert("1", "a"), update("2", unchanged), update("2", unchanged), update("1", unchanged))
	if len(rejected) != 2 || rejected[0] != `{"_op":"+U","id":"2"}` {
		t.Errorf("rejected %q", rejected)
	}
	f.has(map[string]row{"1": insert("1", "a").row})
}

func TestPaddedDelete(t *testing.T) {
	f := newFixture(t, "id INT, day INT", schema.Definition{PrimaryKey: []string{"day", "id"}, PartitionBy: []string{"day"}})
	target := f.open(TargetOptions{})
	zero, later := row{"id": "1", "day": "0"}, row{"id": "2", "day": "9"}
	f.commit(target, change{schema.Insert, zero}, change{schema.Insert, later})
	f.commit(target, change{schema.Delete, zero})
	f.commit(target, change{schema.Delete, zero})
	padded := change{schema.Delete, row{"id": "2", "day": "0"}}
	if err := f.write(target, padded); err == nil || !strings.Contains(err.Error(), "REPLICA IDENTITY") {
		t.Errorf("got %v", err)
	}
	f.commit(f.open(TargetOptions{ExactKeys: true}), padded)
	f.has(map[string]row{"2": later})
}

// Many small values make the step long, and then one large value is repeated throughout it.
func TestLargeUnchangedValueIsFilledInParts(t *testing.T) {
	f := newDocs(t)
	target, large := f.open(TargetOptions{Source: "db", Logged: true}), strings.Repeat("x", 1<<20)
	f.commit(target, insert("1", large))
	target.step, target.loggedBytes = largestStep, 1<<30
	changes := slices.Repeat([]change{update("1", unchanged)}, 10)
	f.check(f.write(target, slices.Concat(changes, []change{remove("1"), insert("2", unchanged)}, slices.Repeat([]change{update("2", unchanged)}, 10))...))
	if n := len(target.pending.batches); n != 2 {
		t.Errorf("the rows are in %d batches", n)
	}
	f.check(target.Commit(t.Context(), "end"))
	f.has(map[string]row{"2": insert("2", large).row})
}
