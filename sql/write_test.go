//go:build cgo

package sql

import (
	"fmt"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

const allOrders = "SELECT dt, id, total::INT FROM orders ORDER BY id"

func TestInsert(t *testing.T) {
	c := newConsole(t, "mem://", createOrders)
	c.want(fillOrders, "4")
	c.want("INSERT INTO orders PARTITION (dt = 'd') VALUES ($2, 1.005, DEFAULT), ('6', 1e1, $1) -- end", "2", 7, 5)
	c.want("INSERT INTO orders (id, dt, note) (SELECT id + 6, dt, $$a;b$$ FROM orders WHERE id = ?)", "1", 1)
	c.want("SELECT id, total, note FROM orders WHERE id > 4 ORDER BY id", "5,1.01,none 6,10,7 7,(null),a;b")
	c.refuse("INSERT INTO orders (dt, id) VALUES ('x', 8), ('x', NULL)", "row 2, column id")
	c.refuse("INSERT INTO orders (dt, id) SELECT 'x', 8, 9", "3 columns for the 2")
	c.refuse("INSERT INTO orders (dt, id) SELECT 'x', if(range < 9000, range::TEXT, 'bad') FROM range(10000)", "bad")
	c.want("SELECT count(*) FROM orders", "7")
	c.want("SELECT count(*) FROM orders /*+ OPTIONS('scan.snapshot-id' = '1') */", "4")
	c.want("INSERT INTO orders (dt, id, total) SELECT 'a', 1, range FROM range(50000)", "50000")
	c.want("SELECT total FROM orders WHERE id = 1", "49999")
}

func TestEveryTypeIsInsertedAndSurvivesAnUpdate(t *testing.T) {
	for _, test := range [][3]string{
		{"BOOLEAN", "'true'", "true"}, {"BOOLEAN", "FALSE", "false"}, {"TINYINT", "-1", "-1"}, {"INT", "1 + 1", "2"}, {"INT", "1.6", "2"}, {"DOUBLE", "1.5", "1.5"}, {"FLOAT", "0.25", "0.25"},
		{"DECIMAL(30, 3)", "1.5", "1.500"}, {"CHAR(2)", "12", "12"}, {"BYTES", "'ab'", "ab"},
		{"DATE", "'2024-03-01'", "2024-03-01"}, {"TIME(3)", "TIME '10:00:00.123'", "10:00:00.123"},
		{"TIMESTAMP(0)", "DATE '2024-03-01'", "2024-03-01 00:00:00"},
		{"TIMESTAMP(3)", "TIMESTAMPTZ '2024-03-01 10:00:00.123456Z'", "2024-03-01 10:00:00.123"},
		{"TIMESTAMP(9)", "'2024-03-01 10:00:00.123456789'", "2024-03-01 10:00:00.123456789"},
		{"TIMESTAMP_LTZ(3)", "'2024-03-01 10:00:00.123456+02'", "2024-03-01 08:00:00.123+00"},
		{"TIMESTAMP_LTZ(9)", "'2024-03-01 10:00:00.123456789+02'", "2024-03-01 08:00:00.123456789+00"},
		{"ARRAY<DOUBLE>", "ARRAY[1.5, NULL]", "[1.5, NULL]"}, {"MAP<STRING, BIGINT>", "MAP {'a': 1}", "{a=1}"},
		{"MULTISET<INT>", "MAP {7: 2}", "{7=2}"}, {"ROW<a INT, b STRING>", "ROW(1, 'x')", "{'a': 1, 'b': x}"},
	} {
		t.Run(test[0], func(t *testing.T) {
			c := newConsole(t, "mem://", "CREATE TABLE t (id INT PRIMARY KEY, v "+test[0]+")",
				"INSERT INTO t VALUES (1, "+test[1]+"), (2, NULL), (3, NULL)", "UPDATE t SET v = "+test[1]+" WHERE id = 2", "DELETE FROM t WHERE id + 1 = 4")
			c.want("SELECT v::TEXT FROM t", test[2]+" "+test[2])
		})
	}
}

func TestUpdateFindsPartitionsOfEveryType(t *testing.T) {
	for kind, text := range map[string]string{"DATE": "2024-03-01", "DECIMAL(5, 2)": "1.5", "BOOLEAN": "true", "TIME(3)": "10:00:00.5",
		"TIMESTAMP(3)": "2024-03-01 10:00:00.5", "TIMESTAMP_LTZ(3)": "2024-03-01 10:00:00.5", "SMALLINT": "-3", "STRING": ""} {
		c := newConsole(t, "mem://", "CREATE TABLE t (p "+kind+", id INT, v INT, PRIMARY KEY (p, id)) PARTITIONED BY (p)", "INSERT INTO t VALUES ('"+text+"', 1, 1)")
		c.want("UPDATE t SET v = 2", "1")
		c.want("SELECT v FROM t", "2")
	}
}

func TestCreateTableAs(t *testing.T) {
	c := newConsole(t, "mem://", createOrders, fillOrders)
	c.want("CREATE TABLE sums (PRIMARY KEY (dt) NOT ENFORCED) AS SELECT dt, sum(id) AS n FROM orders GROUP BY dt", "3")
	c.want("CREATE TABLE IF NOT EXISTS sums WITH ('primary-key' = 'id') AS FROM orders", "0")
	c.want("FROM sums ORDER BY dt", "a,3 b,3 c,4")
	c.refuse("CREATE TABLE bad WITH ('primary-key' = 'total') AS FROM orders", "null")
	c.want("SHOW TABLES", "orders sums")
}

func TestInsertOverwrite(t *testing.T) {
	c := newConsole(t, "mem://", createOrders, fillOrders)
	c.want("INSERT OVERWRITE orders SELECT dt, id, total + 1, note FROM orders WHERE id = 1", "1")
	c.want(allOrders, "a,1,11 b,3,30 c,4,(null)")
	c.want("INSERT OVERWRITE orders PARTITION (dt = 'b') SELECT id, total, note FROM orders WHERE FALSE", "0")
	c.want(allOrders, "a,1,11 c,4,(null)")
	c.do("INSERT OVERWRITE orders /*+ OPTIONS('dynamic-partition-overwrite' = 'false') */ VALUES ('z', 9, 9, '')")
	c.want(allOrders, "z,9,9")
	c.do("TRUNCATE TABLE orders")
	c.want(allOrders, "")
}

func TestUpdateAndDelete(t *testing.T) {
	c := newConsole(t, "mem://", createOrders, fillOrders)
	c.want("UPDATE orders o SET total = o.total * ?, note = NULL WHERE total < (SELECT max(total) FROM orders) AND id <> ?", "1", 2, 2)
	c.want(allOrders, "a,1,20 a,2,20 b,3,30 c,4,(null)")
	c.want("UPDATE orders SET total = note WHERE note IS NULL AND id = 9", "0")
	c.refuse("UPDATE orders SET total = nothing WHERE FALSE", "nothing")
	c.refuse("UPDATE orders SET total = note", "none")
	c.want("DELETE FROM orders WHERE total % 3 = 0 OR id * 2 = 2", "2") // empties b, and keeps the null
	c.want(allOrders, "a,2,20 c,4,(null)")
	c.want("DELETE FROM orders WHERE total IS NULL -- plain", "1")
	c.want("DELETE FROM orders", "1")
	c.want(allOrders, "")
}

func TestDeleteRemovesTheRowsThatSelectGives(t *testing.T) {
	c := newConsole(t, "mem://", "CREATE TABLE t (id INT PRIMARY KEY, f FLOAT, m DECIMAL(5, 2), day DATE, ts TIMESTAMP(3))")
	for _, condition := range []string{
		"ts = '2024-01-01 02:00:00.001+02:00'", "ts = '2024-01-01 00:00:00.0012'", "day = '2024-01-01 10:00:00'",
		"f IN (0.1, 1e0)", "m <> '1.005'", "id = '1.2'", "id = 1 AND day < '2024-01-02'", "NOT m > 1",
	} {
		c.do("INSERT OVERWRITE t VALUES (1, 0.1, 1.01, '2024-01-01', '2024-01-01 00:00:00.001'), (2, NULL, NULL, NULL, NULL)")
		kept, err := c.try("SELECT id FROM t WHERE (" + condition + ") IS NOT TRUE ORDER BY id")
		c.check(err)
		c.do("DELETE FROM t WHERE " + condition)
		c.want("SELECT id FROM t ORDER BY id -- after "+condition, kept)
	}
	c.want("DELETE FROM t -- a carriage return ends this\rWHERE id = 3", "0")
	c.refuse("DELETE FROM t WHERE COLUMNS('^(id|m)$') > 1", "COLUMNS is not supported")
	c.refuse("UPDATE t SET f = 1 WHERE columns('^(id|m)$') > 1", "COLUMNS is not supported")
}

func TestPlainDeleteNeedsNoRewrite(t *testing.T) {
	c := newConsole(t, "mem://", createOrders)
	table, err := c.wh.Table(t.Context(), "orders")
	c.check(err)
	where := fragment{"dt = ? AND id IN (1, 2)", []any{"a"}}
	if (&call{session: c.session}).plainCondition(t.Context(), where, table.Schema()) == nil {
		t.Errorf("%s was left to a query", where.text)
	}
}

func TestConfinementCoversTimeTravelAndPlans(t *testing.T) {
	c := newConsole(t, "mem://", createOrders, fillOrders).with(Options{Confined: true})
	c.want("SELECT count(*) FROM orders AT (VERSION => (SELECT max(range) FROM range(2)))", "4")
	c.refuse("FROM orders AT (VERSION => (SELECT least(count(*), 1) FROM duckdb_settings()))", "not allowed")
	c.refuse("FROM orders AT (VERSION => (SELECT least(count(*), 1) FROM pg_settings))", "not allowed")
	c.refuse("FROM orders FOR SYSTEM_TIME AS OF (SELECT now() FROM query('SELECT 1'))", "not allowed")
	c.refuse("SELECT json_serialize_plan('FROM duckdb_settings()')", "not allowed")
}

func TestUpdateReplacesWhatAMergeEngineMade(t *testing.T) {
	for _, options := range []string{"'merge-engine' = 'aggregation', 'fields.v.aggregate-function' = 'sum'", "'merge-engine' = 'partial-update'",
		"'merge-engine' = 'partial-update', 'fields.s.sequence-group' = 'v'", "'sequence.field' = 's'", "'ignore-delete' = 'true'"} {
		c := newConsole(t, "mem://", "CREATE TABLE t (id INT PRIMARY KEY, s INT, v INT) WITH ("+options+")",
			"INSERT INTO t VALUES (1, 5, 10), (2, 5, 20), (3, 5, 30), (4, 5, 40)",
			"UPDATE t SET v = nullif(v + 1, 21), s = 1 WHERE id < 3", "DELETE FROM t WHERE id + 0 = 3")
		c.want("FROM t ORDER BY id", "1,1,11 2,1,(null) 4,5,40")
	}
}

func TestUpdateKeepsDeleteMarkers(t *testing.T) {
	c := newConsole(t, "mem://", "CREATE TABLE t (id INT PRIMARY KEY, s INT) WITH ('sequence.field' = 's')", "INSERT INTO t VALUES (1, 1), (2, 1)")
	type row struct{ ID, S int32 }
	table, err := c.wh.Table(t.Context(), "t")
	c.check(err)
	typed, err := tablestore.Typed[row](table)
	c.check(err)
	w, err := table.Writer(t.Context())
	c.check(err)
	_, err = typed.Apply(t.Context(), w, []tablestore.Change[row]{{Kind: schema.Delete, Row: row{1, 9}}})
	c.check(err)
	c.do("UPDATE t SET s = 2", "INSERT INTO t VALUES (1, 5)")
	c.want("FROM t", "2,2")
}

func TestRewritesLoseNoLoggedWrite(t *testing.T) {
	c := newConsole(t, t.TempDir(), createOrders)
	log := c.logTo()
	log(loggedOrder{"a", 0, "0"}, loggedOrder{"a", -1, ""})
	stop, last := make(chan struct{}), make(chan int64, 1)
	go func() {
		for n := int64(1); ; n++ {
			log(loggedOrder{"a", n, ""}, loggedOrder{"a", 0, fmt.Sprint(n)})
			select {
			case <-stop:
				last <- n
				return
			default:
			}
		}
	}()
	for _, statement := range []string{"UPDATE orders SET total = 1", "INSERT OVERWRITE orders FROM orders", "DELETE FROM orders WHERE id + 1 = 0"} {
		if _, err := c.try(statement); err != nil {
			t.Error(err)
		}
	}
	close(stop)
	n := <-last
	c.want("SELECT count(*), max(note) FROM orders", fmt.Sprint(n+1, ",", n))
}
