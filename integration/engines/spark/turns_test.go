//go:build engines

package spark_test

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/engines/internal/lake"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/schema"
)

func (s *spark) takesTurnsWithUs(t *testing.T) {
	x := s.newLedger(t)
	x.log()
	x.log()

	t.Log("Spark trails the log until the table is handed over")
	flushed := x.want()
	stuck := x.openWriter()
	x.logWith(stuck)
	harness.SameRows(t, s.sql(t, "SELECT * FROM ledger"), flushed)
	s.handOver(t, x.Table, "--takeover")
	if err := stuck.Close(t.Context()); !errors.Is(err, tablestore.ErrFenced) {
		harness.Check(t, err)
	}

	t.Log("Spark overwrites a partition")
	s.sql(t, "INSERT OVERWRITE ledger PARTITION (region = 'a/b c') SELECT id, amount * 10, 'spark' FROM ledger WHERE region = 'a/b c' AND id % 3 <> 0")
	expectForeign(t, x.Table, "OVERWRITE")
	for at, was := range x.accounts {
		if at.region == "a/b c" {
			x.accounts[at] = balance{was.amount * 10, "spark"}
		}
	}
	maps.DeleteFunc(x.accounts, func(at account, _ balance) bool { return at.region == "a/b c" && at.id%3 == 0 })
	x.agree()
	x.log()
	x.agree()

	t.Log("Spark adds to the sums, and compacts")
	s.handOver(t, x.Table)
	x.addInSpark()
	s.sql(t, "CALL sys.compact(table => 'default.ledger')")
	expectForeign(t, x.Table, "COMPACT")
	x.agree()
	x.log()
	x.agree()

	t.Log("Spark overwrites the table, expires all the snapshots that it may, and removes orphans")
	s.handOver(t, x.Table)
	s.sql(t, "INSERT OVERWRITE ledger SELECT * FROM ledger WHERE id < 40")
	maps.DeleteFunc(x.accounts, func(at account, _ balance) bool { return at.id >= 40 })
	x.addInSpark()
	x.follow()
	x.expireInSpark()
	x.removeOrphansInSpark()
	x.agree()
	harness.Output(t, harness.Tsctl(t, s.warehouse, "verify", "ledger"))

	t.Log("We go on, and do the upkeep")
	x.log()
	x.agree()
	harness.Check(t, admin.Compact(t.Context(), x.Table.Table, admin.CompactOptions{Full: true}))
	x.follow()
	_, err := admin.Expire(t.Context(), x.Table.Table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), Orphans: true})
	harness.Check(t, err)
	x.log()
	x.agree()
	harness.Output(t, harness.Tsctl(t, s.warehouse, "verify", "ledger"))
}

func (s *spark) handOver(t *testing.T, x *lake.Table, flags ...string) {
	t.Helper()
	harness.Output(t, harness.Tsctl(t, s.warehouse, append([]string{"handover", x.Name()}, flags...)...))
}

func snapshots(t *testing.T, x *lake.Table) (all []tablestore.Snapshot) {
	t.Helper()
	for snapshot, err := range x.Snapshots(t.Context()) {
		harness.Check(t, err)
		all = append(all, snapshot)
	}
	return all
}

// expectForeign makes sure that Spark's last statement did commit.
func expectForeign(t *testing.T, x *lake.Table, kind string) {
	t.Helper()
	all := snapshots(t, x)
	if last := all[len(all)-1]; last.Kind != kind || last.Operation != "" {
		t.Fatalf("the newest snapshot is %+v, want Spark's %s", last, kind)
	}
}

func text(n int) string { return strconv.Itoa(n) }

func number(t *testing.T, cell any) int {
	t.Helper()
	n, err := strconv.Atoi(cell.(string))
	harness.Check(t, err)
	return n
}

type account struct {
	id     int
	region string
}

// In a balance, amount shows a row that was lost or doubled, and writer one that was merged out of order.
type balance struct {
	amount int
	writer string
}

// ledger is a table of sums, beside a map of what it must hold and a follower's copy of it.
type ledger struct {
	*lake.Table
	t        *testing.T
	spark    *spark
	accounts map[account]balance
	batches  int // logged so far, and so the position of the source "test"

	followed map[string]harness.Row
	position tablestore.Position
}

func (s *spark) newLedger(t *testing.T) *ledger {
	return &ledger{t: t, spark: s, accounts: map[account]balance{}, followed: map[string]harness.Row{}, Table: lake.Create(t, s.warehouse, lake.Shape{
		Name: "ledger", Columns: "id INT, region STRING, amount BIGINT, writer STRING", PartitionBy: "region",
		Options: map[string]string{"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum", "tablestore.flush-interval": "1h"},
		Cells:   map[string][]any{"region": {"eu", "a/b c"}, "amount": {"1", "20", "300", "4000"}},
	})}
}

// reopen returns the table as a new process finds it.
func (x *ledger) reopen() *tablestore.Table {
	x.t.Helper()
	table, err := harness.Open(x.t, x.spark.warehouse).Table(x.t.Context(), x.Name())
	harness.Check(x.t, err)
	return table
}

func (x *ledger) openWriter() *tablestore.Writer {
	x.t.Helper()
	writer, err := x.Writer(x.t.Context())
	harness.Check(x.t, err)
	return writer
}

func (x *ledger) log() {
	x.t.Helper()
	writer := x.openWriter()
	x.logWith(writer)
	harness.Check(x.t, writer.Close(x.t.Context()))
	// Otherwise a compaction of ours might still run in Spark's turn.
	harness.Check(x.t, admin.Compact(x.t.Context(), x.Table.Table, admin.CompactOptions{}))
}

// logWith fails if the source's position has not survived Spark's turn.
func (x *ledger) logWith(writer *tablestore.Writer) {
	x.t.Helper()
	from := ""
	if x.batches > 0 {
		from = text(x.batches)
	}
	x.batches++
	changes := x.Changes(schema.Insert)
	for _, change := range changes {
		change.Row[3] = "batch " + text(x.batches)
		at := account{number(x.t, change.Row[0]), change.Row[1].(string)}
		x.accounts[at] = balance{x.accounts[at].amount + number(x.t, change.Row[2]), change.Row[3].(string)}
	}
	_, err := writer.Write(x.t.Context(), harness.Batch(x.t, x.Schema(), changes), tablestore.Advance("test", from, text(x.batches)))
	harness.Check(x.t, err)
}

func (x *ledger) addInSpark() {
	x.t.Helper()
	x.spark.sql(x.t, "INSERT INTO ledger SELECT id, region, 50000, 'added' FROM ledger WHERE id % 2 = 0")
	for at, was := range x.accounts {
		if at.id%2 == 0 {
			x.accounts[at] = balance{was.amount + 50000, "added"}
		}
	}
}

func (x *ledger) expireInSpark() {
	x.t.Helper()
	before := snapshots(x.t, x.Table)
	x.spark.sql(x.t, "CALL sys.expire_snapshots(table => 'default.ledger', retain_max => 1, retain_min => 1)")
	after := snapshots(x.t, x.Table)
	ours := func(s tablestore.Snapshot) bool { return s.Operation != "" }
	if len(after) >= len(before) || !ours(after[0]) || slices.ContainsFunc(after[1:], ours) {
		x.t.Fatalf("of %d snapshots Spark kept %+v, want our newest and its own", len(before), after)
	}
}

func (x *ledger) removeOrphansInSpark() {
	x.t.Helper()
	const orphan = "default.db/ledger/region=eu/bucket-0/data-orphan-0.parquet"
	store, err := blob.Open(x.t.Context(), x.spark.warehouse)
	harness.Check(x.t, err)
	defer func() { harness.Check(x.t, store.Close()) }()
	harness.Check(x.t, store.Put(x.t.Context(), orphan, []byte("left by a crash")))
	time.Sleep(time.Second) // the grain of S3's times
	x.spark.sql(x.t, "CALL sys.remove_orphan_files(table => 'default.ledger', older_than => '"+time.Now().UTC().Format(time.DateTime)+"')")
	if _, err := store.Stat(x.t.Context(), orphan); !errors.Is(err, fs.ErrNotExist) {
		x.t.Fatalf("Spark has not removed the orphan: %v", err)
	}
}

func (x *ledger) want() (rows []harness.Row) {
	for at, b := range x.accounts {
		rows = append(rows, harness.Row{text(at.id), at.region, text(b.amount), b.writer})
	}
	return rows
}

// follow resumes the one stream that runs through the whole test.
func (x *ledger) follow() {
	x.t.Helper()
	options := []tablestore.StreamOption{tablestore.UntilCaughtUp(), tablestore.EveryPosition()}
	if x.position != "" {
		options = append(options, tablestore.FromPosition(x.position))
	}
	for changes, err := range x.Stream(x.t.Context(), options...) {
		harness.Check(x.t, err)
		for _, row := range harness.Rows(changes.Batch) {
			key := row[:2].String()
			if x.followed[key] = row[:4]; schema.RowKind(number(x.t, row[4])).Retracts() {
				delete(x.followed, key)
			}
		}
		x.position = changes.Position
	}
}

// agree compares the map with Spark's read, our scans old and new, our lookups and the stream.
func (x *ledger) agree() {
	x.t.Helper()
	want, reopened := x.want(), x.reopen()
	harness.SameRows(x.t, x.spark.sql(x.t, "SELECT * FROM ledger"), want)
	harness.SameRows(x.t, x.Rows(), want)
	harness.SameRows(x.t, harness.Scan(x.t, reopened), want)

	var keys []harness.Change
	for _, row := range want {
		keys = append(keys, harness.Change{Row: row})
	}
	found, _, err := reopened.Lookup(x.t.Context(), harness.Batch(x.t, x.Schema(), keys))
	harness.Check(x.t, err)
	defer found.Release()
	harness.SameRows(x.t, harness.Rows(found), want)

	x.follow()
	harness.SameRows(x.t, slices.Collect(maps.Values(x.followed)), want)
	if x.t.Failed() {
		x.t.FailNow()
	}
}
