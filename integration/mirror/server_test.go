package mirror

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/postgres"
	"github.com/tablestore/tablestore/integration/internal/harness"
)

func TestSettingsChangeNoValue(t *testing.T) {
	f := setUp(t, "CREATE TABLE t (id int PRIMARY KEY, d date, b bytea, x float8, i interval, z timestamptz[])")
	f.sql(`DO $$ DECLARE setting text; BEGIN FOREACH setting IN ARRAY ARRAY['bytea_output = escape', 'extra_float_digits = -5',
		'IntervalStyle = sql_standard', 'quote_all_identifiers = on', 'idle_in_transaction_session_timeout = 1']
		LOOP EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting); END LOOP; END $$`)
	f.url += "&datestyle=German&TimeZone=Asia/Shanghai"
	var want []string
	for id := range 2 { // by the copy, and then by the stream
		f.sql(fmt.Sprintf(`INSERT INTO t VALUES (%d, '2024-02-03', 'abc', 0.1::float8 + 0.2, '1 day', '{2024-02-03 04:05+00}')`, id))
		f.once()
		want = append(want, fmt.Sprintf(`id=%d d=2024-02-03 b=YWJj x=0.30000000000000004 i=P1D z={"2024-02-03 04:05:00+00"} `, id))
		f.wantRows(f.ours("t"), want)
	}
}

func TestNamesAreQuoted(t *testing.T) {
	const table = `"My Schema"."select from"`
	f := setUp(t, `CREATE SCHEMA "My Schema"; CREATE TABLE `+table+` ("k""; --" int PRIMARY KEY, "it's \ %s" numeric, "$1" point)`)
	f.options.Tables = []string{"My Schema.select from"}
	for id := range 2 {
		f.sql(fmt.Sprintf("INSERT INTO %s VALUES (%d, 1, '(1,2)')", table, id))
		f.once()
	}
	ours, err := f.warehouse.Table(t.Context(), f.options.Tables[0])
	harness.Check(t, err)
	if rows, err := ours.Count(t.Context()); err != nil || rows != 2 || ours.Schema().PrimaryKey[0] != `k"; --` {
		t.Errorf("%d rows (%v) under the key %q", rows, err, ours.Schema().PrimaryKey)
	}
	harness.Check(t, postgres.TeardownMirror(t.Context(), f.warehouse, f.url, f.options))
}

func TestPublicationThatLeavesSomethingOutIsRefused(t *testing.T) {
	f := setUp(t, simple)
	f.options.Slot = harness.Unique()
	alter := "ALTER PUBLICATION " + f.options.Slot
	f.sql("CREATE PUBLICATION " + f.options.Slot + " WITH (publish_via_partition_root)")
	for _, part := range []string{"t WHERE (id > 5)", "t (id, n)"} {
		f.sql(alter + " SET TABLE " + part)
		f.wantError(f.tryOnce(), "public.t is published only in part")
	}
	f.sql(alter + " SET TABLE t")
	// After the checks at the start, only the look at the catalog can notice.
	f.options.Progress = func(string, int64, func() int64) func() {
		return func() { f.sql(alter + " SET (publish = 'insert')") }
	}
	f.wantError(f.tryOnce(), "published only in part", "--recopy")
}

func TestPartitionsThatWouldMissChangesAreRefused(t *testing.T) {
	f := setUp(t, `CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL) PARTITION BY RANGE (id);
		CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'a'), (2, 'b')`)
	f.options.Tables = []string{"t", "part"}
	f.wantError(f.tryOnce(), "public.part is a partition of public.t")

	f.options.Tables = []string{"t"}
	f.sql("CREATE UNIQUE INDEX coded ON t (id, code); ALTER TABLE t REPLICA IDENTITY USING INDEX coded")
	f.wantError(f.tryOnce(), "ALTER TABLE part REPLICA IDENTITY FULL")
	f.sql("ALTER TABLE part REPLICA IDENTITY FULL")
	f.once()
	f.sql("UPDATE t SET code = 'c' WHERE id = 1; DELETE FROM t WHERE id = 2")
	f.once()
	f.wantEqual("t")
}

func TestServerThatWentBackInTimeIsRefused(t *testing.T) {
	f := setUp(t, simple)
	f.once()
	target, err := cdc.OpenTarget(t.Context(), f.table("t"), cdc.TargetOptions{Source: "postgres", Logged: true})
	harness.Check(t, err)
	harness.Check(t, target.Commit(t.Context(), regexp.MustCompile(`"lsn":\d+`).ReplaceAllString(target.Position(), `"lsn":1000000000000000`)))
	harness.Check(t, target.Close(t.Context()))
	f.sql("DELETE FROM t WHERE id < 5")
	f.wantError(f.tryOnce(), "the server's log ends at", "--recopy")
	f.once("t")
	f.wantEqual("t")
}
