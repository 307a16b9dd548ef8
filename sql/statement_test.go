package sql

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
)

// console runs statements on a warehouse of its own.
type console struct {
	*testing.T
	wh      *tablestore.Warehouse
	session *Session
}

func newConsole(t *testing.T, location string, statements ...string) console {
	t.Helper()
	wh, err := tablestore.Open(t.Context(), location)
	c := console{T: t, wh: wh}
	c.check(err)
	t.Cleanup(func() { c.check(wh.Close()) })
	c = c.with(Options{})
	c.do(statements...)
	return c
}

func (c console) with(o Options) console {
	var err error
	c.session, err = Open(c.Context(), c.wh, o)
	c.check(err)
	c.Cleanup(func() { c.check(c.session.Close()) })
	return c
}

func (c console) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func spellBatch(batch arrow.RecordBatch) (rows []string) {
	for row := range int(batch.NumRows()) {
		var cells []string
		for _, column := range batch.Columns() {
			cells = append(cells, column.ValueStr(row))
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return rows
}

// try returns a statement's rows, or else the number that it affected.
func (c console) try(statement string, args ...any) (string, error) {
	result, err := c.session.Execute(c.Context(), statement, args...)
	if err != nil {
		return "", err
	} else if result.Rows == nil {
		return fmt.Sprint(result.Affected), nil
	}
	defer result.Rows.Release()
	var rows []string
	for result.Rows.Next() {
		rows = append(rows, spellBatch(result.Rows.RecordBatch())...)
	}
	return strings.Join(rows, " "), result.Rows.Err()
}

func (c console) do(statements ...string) {
	c.Helper()
	for _, statement := range statements {
		if _, err := c.try(statement); err != nil {
			c.Fatalf("%s: %v", statement, err)
		}
	}
}

func (c console) want(statement, want string, args ...any) {
	c.Helper()
	if got, err := c.try(statement, args...); err != nil || got != want {
		c.Errorf("%s:\n got %q, %v\nwant %q", statement, got, err, want)
	}
}

func (c console) refuse(statement, reason string, args ...any) {
	c.Helper()
	if _, err := c.try(statement, args...); err == nil || !strings.Contains(err.Error(), reason) {
		c.Errorf("%s:\n got %v\nwant an error with %q", statement, err, reason)
	}
}

const createOrders = `CREATE TABLE orders (dt STRING, id BIGINT, total DECIMAL(10, 2), note STRING DEFAULT 'none',
	PRIMARY KEY (dt, id) NOT ENFORCED) PARTITIONED BY (dt)`

const fillOrders = `INSERT INTO orders (dt, id, total) VALUES ('a', 1, 10), ('a', 2, 20), ('b', 3, 30), ('c', 4, NULL)`

func TestCreateTableReadsBack(t *testing.T) {
	c := newConsole(t, "mem://", "CREATE TABLE IF NOT EXISTS shop.`my orders` ( -- a; comment\n"+
		"`select` INT COMMENT 'it''s', /* a /* nested */ one */ dt DATE, m MAP<STRING, ROW<a INT, b ARRAY<INT>>>, n INT NOT NULL DEFAULT -1,"+
		"CONSTRAINT pk PRIMARY KEY (`select`, dt) NOT ENFORCED) COMMENT 'all' PARTITIONED BY (dt) WITH ('bucket' = '2');")
	c.want("DESC SHOP.`My Orders`", "select,INT,false,PRI,(null),it's dt,DATE,false,PRI, PARTITION,(null),(null) "+
		"m,MAP<STRING, ROW<a INT, b ARRAY<INT>>>,true,(null),(null),(null) n,INT,false,(null),-1,(null)")
	ddl, err := c.try("SHOW CREATE TABLE shop.`my orders`")
	c.check(err)
	c.refuse(ddl, "already exists")
	c.do("DROP TABLE shop.`my orders`", "DROP TABLE IF EXISTS shop.`my orders`", ddl)
	c.want("SHOW CREATE TABLE shop.`my orders`", ddl)
	if !strings.Contains(ddl, "'bucket' = '2'") || !strings.Contains(ddl, "COMMENT 'all' PARTITIONED BY (`dt`)") {
		t.Error(ddl)
	}
}

func TestStatementsRefusedByName(t *testing.T) {
	c := newConsole(t, "mem://", createOrders)
	for statement, reason := range map[string]string{
		"CREATE TABLE t (id INT PRIMARY KEY,\n  é BIGNT)":                  "line 2, column 5: expected a type",
		"CREATE TABLE t (id INT PRIMARY KEY, WATERMARK FOR a AS a)":        "column 37: WATERMARK is not",
		"CREATE TABLE t (id INT PRIMARY KEY, p AS PROCTIME())":             "computed column p",
		"CREATE TABLE t (id INT PRIMARY KEY, p INT METADATA)":              "METADATA is not",
		"CREATE TABLE t (id INT PRIMARY KEY) WITH ('connector' = 'kafka')": "connector",
		"CREATE TABLE t (id INT)":                                          "needs a PRIMARY KEY",
		"CREATE TABLE t LIKE orders":                                       "LIKE is not",
		"CREATE TABLE ORDERS (id INT PRIMARY KEY)":                         "already exists",
		"CREATE VIEW v AS SELECT 1":                                        "CREATE VIEW is not",
		"ALTER TABLE orders ADD WATERMARK FOR a AS a":                      "WATERMARK is not",
		"ALTER TABLE orders RENAME TO x":                                   "RENAME TO is not",
		"ALTER TABLE orders MODIFY total INT":                              "does not hold",
		"SET 'parallelism.default' = '4'":                                  "parallelism.default",
		"SET 'execution.runtime-mode' = 'fast'":                            "batch or streaming",
		"DROP TABLE orders; DROP TABLE x":                                  "one statement at a time",
		"DROP TABLE orders please":                                         "expected the end",
		"DELETE FROM orders WHERE id = 1) OR (TRUE":                        "expected the end",
		"DELETE FROM orders WHERE":                                         "expected an expression",
		"DELETE FROM orders WHERE id = ?":                                  "more placeholders",
		"DELETE FROM orders /*+ OPTIONS('a' = 'b') */":                     `"a" is not`,
		"UPDATE orders SET id = 2":                                         "primary key",
		"INSERT INTO orders VALUES ('a', 1, 1, ''),\n ('a')":               "line 2, column 2: the row has 1 values",
		"COPY orders TO 'x'":                                               "COPY is not",
		"USE nowhere":                                                      "database not found",
		"":                                                                 "expected a statement",
	} {
		c.refuse(statement, reason)
	}
	c.want("SHOW TABLES", "orders")
}

func TestDeepStatementsAreRefused(t *testing.T) {
	c := newConsole(t, "mem://")
	for _, opener := range []string{"(", "[", "case when "} {
		c.refuse("SELECT "+strings.Repeat(opener, 1001), "nest more than 1000 deep")
	}
	quoted := strings.Repeat("(", 1001)
	c.do("CREATE TABLE t (id INT COMMENT '" + quoted + "', PRIMARY KEY (id) NOT ENFORCED) -- " + quoted)
}

func TestTruncatedStatementsDoNotPanic(t *testing.T) {
	c := newConsole(t, "mem://").with(Options{Confined: true})
	for _, statement := range []string{
		"CREATE TABLE a.b.c (é ROW<a INT> DEFAULT 'x' PRIMARY KEY, WATERMARK FOR a) WITH ('a' = 'b') AS SELECT $$;$$",
		"ALTER TABLE t ADD (a.b INT AFTER c, d INT FIRST)", "UPDATE t x SET a = f(?, [E'\\'']) /* c */ WHERE $1",
		"INSERT OVERWRITE t /*+ OPTIONS('a' = 1) */ PARTITION (a = -1) (b) VALUES (1, ?)", "SET a.b = 'c'",
	} {
		for end := range len(statement) + 1 {
			if _, err := c.try(statement[:end], 1); err == nil {
				t.Errorf("%q succeeded", statement[:end])
			}
		}
	}
}

func TestAlterTable(t *testing.T) {
	c := newConsole(t, "mem://", "CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, a INT NOT NULL, b STRING, r ROW<x INT>)",
		"ALTER TABLE t ADD (c DOUBLE COMMENT 'new' AFTER ID, R.y INT)", "ALTER TABLE t DROP COLUMN B",
		"ALTER TABLE t MODIFY a BIGINT FIRST", "ALTER TABLE t RENAME c TO d", "ALTER TABLE IF EXISTS absent DROP a",
		"ALTER TABLE t SET ('write-only' = 'true', 'target-file-size' = '1mb')", "ALTER TABLE t RESET ('write-only')")
	table, err := c.wh.Table(t.Context(), "t")
	c.check(err)
	s := table.Schema()
	if got := fmt.Sprint(s.Fields, s.Options["write-only"], s.Options["target-file-size"]); got != "[a BIGINT id INT NOT NULL d DOUBLE COMMENT 'new' r ROW<x INT, y INT>]1mb" {
		t.Error(got)
	}
}

func TestDatabasesAndCatalogs(t *testing.T) {
	for _, location := range []string{"mem://", t.TempDir()} {
		c := newConsole(t, location, "CREATE DATABASE shop", "CREATE DATABASE IF NOT EXISTS Shop", "USE shop", createOrders)
		c.refuse("CREATE DATABASE `../x`", "not a database name")
		c.want("SHOW DATABASES", "default shop")
		c.want("SHOW TABLES LIKE 'ord%'", "orders")
		c.do(fmt.Sprintf("CREATE CATALOG other WITH ('type' = 'paimon', 'warehouse' = '%s')", filepath.Join(t.TempDir(), "w")), "USE CATALOG other")
		c.want("SHOW TABLES", "")
		c.want("SHOW TABLES FROM tablestore.shop", "orders")
		c.want("SHOW CATALOGS", "other tablestore")
		c.refuse("DROP CATALOG other", "in use")
		c.do("USE tablestore.default", "DROP CATALOG other")
		c.refuse("DROP DATABASE shop", "CASCADE")
		c.do("DROP DATABASE shop CASCADE", "DROP DATABASE IF EXISTS shop")
		c.want("SHOW DATABASES", "default")
	}
}

func TestConfinedAndReadOnlySessions(t *testing.T) {
	c := newConsole(t, "mem://", createOrders)
	confined, readOnly := c.with(Options{Confined: true}), c.with(Options{ReadOnly: true})
	confined.refuse("CREATE CATALOG c WITH ('warehouse' = 'mem://')", "confined")
	confined.refuse("CREATE TABLE t (id INT PRIMARY KEY) WITH ('tablestore.log' = 'unlinked://log')", "confined")
	confined.refuse("ALTER TABLE orders SET ('tablestore.log' = 'unlinked://log')", "confined")
	for _, statement := range []string{fillOrders, "DROP TABLE orders", "CREATE DATABASE d", "ALTER TABLE orders DROP note",
		"UPDATE orders SET note = ''", "DELETE FROM orders", "TRUNCATE TABLE orders"} {
		readOnly.refuse(statement, "read-only")
	}
	readOnly.want("SHOW TABLES", "orders")
}

type loggedOrder struct {
	Dt   string
	ID   int64
	Note string
}

// logTo returns a function that writes to orders through the log.
func (c console) logTo() func(...loggedOrder) {
	table, err := c.wh.Table(c.Context(), "orders")
	c.check(err)
	typed, err := tablestore.Typed[loggedOrder](table)
	c.check(err)
	w, err := table.Writer(c.Context())
	c.check(err)
	return func(rows ...loggedOrder) {
		if err := typed.Upsert(context.Background(), w, rows...); err != nil {
			c.Error(err)
		}
	}
}

func TestStreamingSelect(t *testing.T) {
	c := newConsole(t, "mem://", createOrders, "SET 'execution.runtime-mode' = 'STREAMING'")
	log := c.logTo()
	log(loggedOrder{"a", 1, "x"}, loggedOrder{"b", 2, "y"})
	for i, hint := range []string{"", "/*+ OPTIONS('scan.mode' = 'latest') */"} {
		want := [][]string{{"1,x", "3,z"}, {"4,z"}}[i]
		ctx, cancel := context.WithCancel(t.Context())
		result, err := c.session.Execute(ctx, "SELECT id AS n, NOTE FROM orders "+hint+" WHERE dt = ?", "a")
		c.check(err)
		log(loggedOrder{"a", int64(3 + i), "z"})
		var got []string
		for len(got) < len(want) && result.Rows.Next() {
			for _, row := range spellBatch(result.Rows.RecordBatch()) {
				got = append(got, row[:3])
			}
		}
		cancel()
		if !slices.Equal(got, want) || !result.Streaming || result.Rows.Schema().Field(0).Name != "n" || result.Rows.Next() || !errors.Is(result.Rows.Err(), context.Canceled) {
			t.Errorf("%s: got %v, %v", hint, got, result.Rows.Err())
		}
		result.Rows.Release()
	}
	c.refuse("SELECT count(*) FROM orders", "aggregate cannot follow")
	c.refuse("SELECT * FROM orders JOIN t", "a join cannot follow")
	c.refuse("SELECT * FROM orders WHERE id > 1 ORDER BY id", "ORDER BY cannot follow")
	c.refuse("SELECT * FROM orders WHERE abs(id) > 1", "functions such as abs")
	c.refuse("SELECT nothing FROM orders", "nothing")
	c.do("RESET")
	c.want("SET", "execution.runtime-mode,batch table.dml-sync,true table.local-time-zone,UTC")
}
