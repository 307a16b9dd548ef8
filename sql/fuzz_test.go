package sql

import (
	"errors"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// A refused statement changes no table and points into its own text. After any
// other, every table is made again by its SHOW CREATE TABLE.
func FuzzStatement(f *testing.F) {
	for _, statement := range []string{
		"CREATE TABLE IF NOT EXISTS `a b` ( -- c;\n id INT COMMENT 'it''s', /* d */ dt DATE, m MAP<STRING, ROW<a INT>>, n INT NOT NULL DEFAULT -1," +
			" CONSTRAINT pk PRIMARY KEY (id, dt) NOT ENFORCED) COMMENT 'all' PARTITIONED BY (dt) WITH ('bucket' = '2');",
		"CREATE TABLE t WITH ('primary-key' = 'a') AS SELECT $$;$$ AS a", "DROP TABLE IF EXISTS default.orders", "CREATE DATABASE shop",
		"ALTER TABLE orders ADD (a ROW<b INT> AFTER id, d INT FIRST)", "ALTER TABLE orders MODIFY total DECIMAL(12, 2) COMMENT 'x'",
		"ALTER TABLE orders RENAME note TO remark", "ALTER TABLE orders DROP (note)", "ALTER TABLE orders SET ('target-file-size' = '1mb')",
		"UPDATE orders o SET note = f(?, [E'\\'']) WHERE $1", "DELETE FROM orders WHERE id IN (1, 2)", "TRUNCATE TABLE orders",
		"INSERT OVERWRITE orders PARTITION (dt = 'a') (id) VALUES (1), (-2)", "SHOW TABLES FROM default NOT LIKE 'a%'", "DESC orders", "SET 'a' = 'b'",
	} {
		f.Add(statement)
	}
	f.Fuzz(func(t *testing.T, statement string) {
		if head, rest, found := sqltext.Cut(statement); len(sqltext.Mask(statement)) != len(statement) || found && head+";"+rest != statement {
			t.Fatal("masking or cutting moved the text")
		}
		c := newConsole(t, "mem://", createOrders)
		before := c.definitions()
		fuzzed := c.with(Options{Confined: true})
		fuzzed.session.engine.close() // queries are DuckDB's to parse
		result, err := fuzzed.session.Execute(t.Context(), statement)
		if err == nil && result.Rows != nil {
			result.Rows.Release()
		}
		after := c.definitions()
		if placed, ok := errors.AsType[*sqltext.PlacedError](err); ok && placed.Place.Lines > strings.Count(statement, "\n") {
			t.Fatalf("the place is outside the statement: %v", err)
		}
		if same := strings.Join(after, ";") == strings.Join(before, ";"); same {
			return
		} else if err != nil {
			t.Fatalf("%v, yet the tables are now %q", err, after)
		}
		if again := newConsole(t, "mem://", after...).definitions(); strings.Join(again, ";") != strings.Join(after, ";") {
			t.Fatalf("%q makes %q", after, again)
		}
	})
}

func (c console) definitions() (statements []string) {
	names, err := c.wh.Tables(c.Context())
	c.check(err)
	for _, name := range names {
		table, err := c.wh.Table(c.Context(), name)
		c.check(err)
		statements = append(statements, createStatement(table))
	}
	return statements
}
