package mirror

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
	"github.com/tablestore/tablestore/integration/internal/harness"
)

func (f *fixture) tryCompare() (tables []postgres.Comparison, keys []string, err error) {
	tables, err = postgres.CompareMirror(f.Context(), f.warehouse, f.url, f.options, func(d postgres.Difference) error {
		keys = append(keys, d.Key+" "+d.Kind)
		return nil
	})
	slices.Sort(keys)
	return tables, keys, err
}

func (f *fixture) wantDifferences(want ...string) postgres.Comparison {
	f.Helper()
	tables, keys, err := f.tryCompare()
	harness.Check(f, err)
	f.wantRows(keys, want)
	return tables[0]
}

func TestCompareListsTheKeysThatDiffer(t *testing.T) {
	f := setUp(t, simple, "ALTER TABLE t ADD d date, ADD secret text")
	f.options.ExcludeColumns = []string{"t.secret"}
	if _, _, err := f.tryCompare(); !errors.Is(err, tablestore.ErrNotFound) {
		t.Errorf("before the copy: %v", err)
	}
	f.once()
	f.wantDifferences()

	f.sql(`DELETE FROM t WHERE id < 3; UPDATE t SET v = NULL WHERE id = 5; UPDATE t SET secret = 'x';
		INSERT INTO t (id, d) VALUES (30, NULL), (31, 'infinity'), (32, NULL)`)
	got := f.wantDifferences("id=1 extra", "id=2 extra", "id=30 missing", "id=31 unfit", "id=32 missing", "id=5 changed")
	if got.SourceRows != 21 || got.Rows != 20 || got.Differences != 6 || got.InFlight != 0 || got.LagBytes == 0 {
		t.Errorf("%+v", got)
	}
	out, err := harness.Tsctl(t, f.dir, "mirror", f.url, "--tables", "t", "--compare").CombinedOutput()
	if err == nil {
		t.Error("tsctl succeeded")
	}
	f.wantError(errors.New(string(out)), `{"table":"public.t","key":"id=5","difference":"changed"}`, "6 differences", "let it catch up")

	f.sql("ALTER TABLE t DROP n")
	_, _, err = f.tryCompare()
	f.wantError(err, "columns have changed")
	f.once("t")
	f.wantDifferences()
}

func TestComparePassesOverChangesInFlight(t *testing.T) {
	f := setUp(t, simple)
	f.once()
	mirror := f.options
	mirror.Once = true
	f.options.Progress = func(string, int64, func() int64) func() {
		f.sql("UPDATE t SET n = 0 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (30)")
		return func() {
			f.sql("UPDATE t SET n = -1 WHERE id = 1")
			harness.Check(t, postgres.Mirror(t.Context(), f.warehouse, f.url, mirror))
		}
	}
	if got := f.wantDifferences(); got.InFlight != 3 {
		t.Errorf("%+v", got)
	}
}

func TestDropWarnsOfTheSlot(t *testing.T) {
	f := setUp(t, simple)
	f.once()
	slot := f.status().Slot
	out, err := harness.Tsctl(t, f.dir, "drop", "public.t", "--yes").CombinedOutput()
	harness.Check(t, err)
	_, cure, _ := strings.Cut(string(out), "mirror URL ")
	cure, _, _ = strings.Cut(cure, "'")
	out, _ = harness.Tsctl(t, f.dir, append([]string{"mirror", f.url}, strings.Fields(cure)...)...).CombinedOutput()
	f.wantError(errors.New(string(out)), "dropped slot "+slot)
}
