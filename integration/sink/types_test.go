package sink_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const declaredTypes = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0"

func TestEveryTypeArrivesUnchanged(t *testing.T) {
	f := setUp(t)
	// Each is our type, a value in JSON, PostgreSQL's type and the same value in SQL.
	cases := [][4]string{
		{"BOOLEAN", "true", "boolean", "'t'"},
		{"TINYINT", "-128", "smallint", "'-128'"},
		{"SMALLINT", "32767", "smallint", "'32767'"},
		{"INT", "-2147483648", "integer", "'-2147483648'"},
		{"BIGINT", "9223372036854775807", "bigint", "'9223372036854775807'"},
		{"FLOAT", "175.26562", "real", "'175.26562'"},
		{"FLOAT", `"NaN"`, "real", "'NaN'"},
		{"DOUBLE", "5e-324", "double precision", "'5e-324'"},
		{"DOUBLE", "-0.0", "double precision", "'-0'"},
		{"DOUBLE", `"-Infinity"`, "double precision", "'-Infinity'"},
		{"DECIMAL(38,10)", `"-9999999999999999999999999999.0000000001"`, "numeric(38,10)", "'-9999999999999999999999999999.0000000001'"},
		{"CHAR(5)", `"a "`, "text", "'a '"},
		{"STRING", `""`, "text", "''"},
		{"STRING", `"é'\"\\\n{NULL}"`, "text", `E'é''"\\\n{NULL}'`},
		{"BYTES", `"AP9c"`, "bytea", `'\x00ff5c'`},
		{"BINARY(2)", `"AAE="`, "bytea", `'\x0001'`},
		{"DATE", `"2024-02-29"`, "date", "'2024-02-29'"},
		{"DATE", `"0000-02-29"`, "date", "'0001-02-29 BC'"},
		{"TIME(3)", `"23:59:59.999"`, "time without time zone", "'23:59:59.999'"},
		{"TIMESTAMP(3)", `"0000-12-31T01:02:03.004"`, "timestamp without time zone", "'0001-12-31 01:02:03.004 BC'"},
		{"TIMESTAMP(6)", `"9999-12-31T23:59:59.999999"`, "timestamp without time zone", "'9999-12-31 23:59:59.999999'"},
		{"TIMESTAMP(9)", `"1969-12-31T23:59:59.999999"`, "timestamp without time zone", "'1969-12-31 23:59:59.999999'"},
		{"TIMESTAMP_LTZ(6)", `"2023-03-23T22:00:10.123456+08:00"`, "timestamp with time zone", "'2023-03-23 14:00:10.123456Z'"},
		{"ARRAY<STRING>", `["", null, "NULL", "a,\"\\}"]`, "text[]", `ARRAY['', NULL, 'NULL', 'a,"\}']`},
		{"ARRAY<BYTES>", `["AP8="]`, "bytea[]", `ARRAY['\x00ff']`},
		{"ARRAY<DECIMAL(4,2)>", `[]`, "numeric(4,2)[]", `'{}'`},
		{"ARRAY<ARRAY<BIGINT>>", `[[9007199254740993], [], null]`, "jsonb", `'[[9007199254740993], [], null]'`},
		{"MAP<STRING, INT>", `{"a\n": 1, "\\u0000": null}`, "jsonb", `'{"a\n": 1, "\\u0000": null}'`},
		{"MULTISET<STRING>", `{"x": 2}`, "jsonb", `'{"x": 2}'`},
		{"ROW<d DATE, n DECIMAL(3,1)>", `{"d": "2024-03-01", "n": "1.5"}`, "jsonb", `'{"d": "2024-03-01", "n": "1.5"}'`},
	}
	columns, row := "id INT", `{"id": 1`
	for i, c := range cases {
		columns += fmt.Sprintf(", c%d %s", i, c[0])
		row += fmt.Sprintf(`, "c%d": %s`, i, c[1])
	}
	f.create(columns)
	f.write(row + "}\n" + `{"id": 2}`)
	f.exec("ALTER DATABASE " + f.conn.Config().Database + " SET timezone = 'Asia/Shanghai'")
	f.exec("ALTER DATABASE " + f.conn.Config().Database + " SET array_nulls = off")
	f.exec("ALTER DATABASE " + f.conn.Config().Database + " SET quote_all_identifiers = on")
	f.once("").ends(0, "sent 2 changes to public.t")
	for i, c := range cases {
		f.expect(fmt.Sprintf("SELECT c%d FROM t", i), f.query(fmt.Sprintf("VALUES (%s::%s), (NULL)", c[3], c[2])))
		f.expect(fmt.Sprintf("%s AND attname = 'c%d'", declaredTypes, i), f.query(fmt.Sprintf("SELECT 'c%d', '%s'", i, c[2])))
	}
}

func TestNamesAreQuotedOrRefused(t *testing.T) {
	f := setUp(t)
	long := strings.Repeat("é", 32)
	f.tsctl("create", "t", "--schema", "`a\"; b` STRING, `select` INT, Id INT, xmin INT, `"+long+"` INT", "--primary-key", "select,Id")
	f.write(`{"a\"; b": "x", "select": 1, "Id": 2}` + "\n" + `{"select": 2, "Id": 1}`)
	f.once("").ends(1, `"xmin"`, "leave it out")
	f.once("", "--columns", "select,Id,"+long).ends(1, long, "63 bytes")
	f.once("", "--columns", "select").ends(1, `key column "Id"`)
	f.once("&table="+strings.Repeat("x", 64)).ends(1, "63 bytes")

	const odd, columns = "&table=New%20s.O%22%3Bt", `Id,"a""; b",select`
	f.once(odd, "--columns", columns).ends(0)
	f.write(`{"select": 2, "Id": 1, "_op": "-D"}`)
	f.once(odd, "--columns", columns).ends(0)
	f.expect(`SELECT "a""; b", "select", "Id" FROM "New s"."O"";t"`, "(x,1,2)")

	f.once("&table=keys", "--columns", "select,Id").ends(0)
	f.write(`{"select": 1, "Id": 2}`)
	f.once("&table=keys", "--columns", "select,Id").ends(0)
	f.expect("TABLE keys", "(1,2)")
}

func TestWideTablePassesTheLimitOnParameters(t *testing.T) {
	f := setUp(t)
	columns, rows := "id INT", ""
	for i := range 300 {
		columns += fmt.Sprintf(", c%d INT", i)
		rows += fmt.Sprintf(`{"id": %d, "c299": 2}`+"\n", i)
	}
	f.create(columns)
	f.write(rows)
	f.once("").ends(0)
	f.expect("SELECT sum(c299) FROM t", "(600)")
}

func TestColumnsAreFollowed(t *testing.T) {
	f := setUp(t)
	f.create("id INT, a INT, b STRING, c FLOAT")
	f.write(`{"id": 1, "a": 1, "b": "b", "c": 0.5}`)
	running := f.sink("")
	f.await("TABLE t", "(1,1,b,0.5)", running)
	f.tsctl("alter", "t", "add-column", "d DECIMAL(3,1)")
	f.tsctl("alter", "t", "widen-column", "a", "BIGINT")
	f.tsctl("alter", "t", "rename-column", "id", "k")
	f.write(`{"k": 2, "a": 5000000000, "d": "1.5"}`, "--stream")
	f.await("SELECT k, a, d FROM t", "(1,1,) (2,5000000000,1.5)", running)
	running.kill()

	for _, change := range []string{"rename-column a x", "rename-column b a", "rename-column x b", "drop-column c", "widen-column d DECIMAL(9,3)"} {
		f.tsctl(append([]string{"alter", "t"}, strings.Fields(change)...)...)
	}
	f.once("").ends(0)
	f.tsctl("alter", "t", "add-column", "c STRING")
	f.write(`{"k": 3, "a": "new", "c": "again", "d": "0.125"}`)
	f.once("").ends(0)
	f.expect("SELECT k, a, b, c, d, _dropped_3 FROM t", "(1,b,1,,,0.5) (2,,5000000000,,1.500,) (3,new,,again,0.125,)")

	f.once("", "--columns", "k,a").ends(0)
	f.once("").ends(1, `lacks the values of column "b"`)
}

func TestTargetThatWouldChangeRowsIsRefusedWithItsCure(t *testing.T) {
	f := setUp(t)
	f.create("id STRING, n DECIMAL(10,2), at TIMESTAMP(6), x FLOAT")
	f.write(`{"id": "a", "n": "1.25", "x": 0.1}`)
	f.exec("CREATE EXTENSION citext; CREATE DOMAIN tenths AS numeric(10,1)")
	for i, c := range [][2]string{
		{"id text", "no unique index"},
		{"id text, other serial PRIMARY KEY, UNIQUE (id, other)", "no unique index"},
		{"id text UNIQUE DEFERRABLE", ""},
		{"id citext PRIMARY KEY", "confuse distinct keys"},
		{"id text PRIMARY KEY, n tenths", "cannot hold"},
		{"id text PRIMARY KEY, at timestamp(3)", "cannot hold"},
		{"id text PRIMARY KEY, x double precision, extra int NOT NULL", "needs a value"},
	} {
		name := fmt.Sprint("own", i)
		f.exec("CREATE TABLE " + name + " (" + c[0] + ")")
		refused := f.once("&table=" + name)
		refused.ends(1, c[1], "ALTER TABLE")
		if c[1] != "" {
			_, cure, _ := strings.Cut(refused.stderr.String(), " run ")
			f.exec(cure)
			f.once("&table=" + name).ends(0)
			f.expect("SELECT id, n, x = 0.1::real FROM "+name, "(a,1.25,t)")
		}
	}
}

func TestBadRowsStopTheSinkOrAreSetAside(t *testing.T) {
	f := setUp(t)
	f.create("id STRING, s STRING, at TIMESTAMP(9), doc MAP<STRING, STRING>, u STRING, short STRING, n BIGINT")
	f.exec("CREATE TABLE t (id text PRIMARY KEY, u uuid, short varchar(3), n int CONSTRAINT positive CHECK (n > 0))")
	var huge strings.Builder
	for range 200 {
		huge.WriteString(rand.Text())
	}
	f.write(`{"id": "good", "u": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "short": "ééé", "n": 1}
		{"id": "nul", "s": "a\u0000"}
		{"id": "nul\u0000"}
		{"id": "json", "doc": {"k": "\u0000"}}
		{"id": "nanos", "at": "1969-12-31T23:59:59.999999999"}
		{"id": "uuid", "u": "nope"}
		{"id": "long", "short": "abc "}
		{"id": "range", "n": 5000000000}
		{"id": "check", "n": -1}
		{"id": "` + huge.String() + `"}`)
	f.once("", "--where", "id IN ('good', 'uuid')").ends(1, `key id="uuid"`, `column "u"`, "invalid input syntax")
	f.once("", "--where", "id IN ('good', 'nul')").ends(1, `key id="nul"`, `column "s"`, "bad_text=replace")
	f.expect("TABLE t", "")

	file := filepath.Join(t.TempDir(), "bad.jsonl")
	f.once("", "--rejects", file).ends(0, "9 rows rejected")
	f.write(`{"id": "nul\u0000", "_op": "-D"}` + "\n" + `{"id": "good", "n": 0}`)
	f.once("", "--rejects", file).ends(0, "1 row rejected")
	f.expect("SELECT id, n FROM t", "(good,1)")
	rejects, err := os.ReadFile(file)
	if lines := strings.Count(string(rejects), "\n"); err != nil || lines != 10 {
		t.Errorf("%d rejects, want 10: %v", lines, err)
	}
	for _, want := range []string{`"s"`, `"id"`, `"doc"`, `"at"`, `"u"`, `"short"`, `"n"`} {
		if !strings.Contains(string(rejects), `"column":`+want) {
			t.Errorf("no reject blames column %s: %s", want, rejects)
		}
	}

	f.once("&table=lossy&bad_text=replace&nanoseconds=truncate", "--where", "id IN ('nul', 'json', 'nanos')").ends(0)
	f.expect("SELECT concat(s, at, doc ->> 'k') FROM lossy", "(\"1969-12-31 23:59:59.999999\") (a\uFFFD) (\uFFFD)")
}
