package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

func TestNamesThatWouldEscapeAreRefused(t *testing.T) {
	c := newConsole(t, t.TempDir())
	for _, name := range testutil.EscapingNames {
		for _, statement := range []string{
			"CREATE DATABASE %s", "DROP DATABASE %s CASCADE", "CREATE TABLE %s (id INT PRIMARY KEY NOT ENFORCED)",
			"CREATE TABLE %s.t (id INT PRIMARY KEY NOT ENFORCED)", "DROP TABLE %s", "DROP TABLE %s.t",
		} {
			c.refuse(fmt.Sprintf(statement, backquoted(name)), "")
		}
	}
	c.want("SHOW DATABASES", "default")
	c.want("SHOW TABLES", "")
}

// createAwkward names and describes all that it can with text that needs quoting.
func createAwkward(t *testing.T) (c console, part, note string) {
	part, note = backquoted(testutil.AwkwardText+"p"), backquoted(testutil.AwkwardText)
	return newConsole(t, "mem://", fmt.Sprintf(`CREATE TABLE t (%[1]s STRING, id INT, %[2]s STRING DEFAULT %[3]s COMMENT %[3]s, r ROW<%[2]s INT>,
		PRIMARY KEY (%[1]s, id) NOT ENFORCED) COMMENT %[3]s PARTITIONED BY (%[1]s) WITH ('partition.default-name' = %[3]s)`,
		part, note, sqltext.Quote(testutil.AwkwardText))), part, note
}

func TestShowCreateQuotesAllText(t *testing.T) {
	c, _, _ := createAwkward(t)
	described, err := c.try("DESCRIBE t")
	c.check(err)
	ddl, err := c.try("SHOW CREATE TABLE t")
	c.check(err)
	c.do("DROP TABLE t", ddl)
	c.want("SHOW CREATE TABLE t", ddl)
	c.want("DESCRIBE t", described)
}

func TestRefusalsRepeatNoSecret(t *testing.T) {
	c := newConsole(t, "mem://")
	const table = "CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED) WITH "
	for _, statement := range []string{
		"CREATE CATALOG c WITH ('warehouse' = 'mem://', 's3.secret-key' = 'hunter2')",
		"CREATE CATALOG c WITH ('warehouse' = 's3://key:hunter2/x@lake')",
		table + "('tablestore.log' = 'kafka://me:hunter2@127.0.0.1:1')",
		table + "('tablestore.log' = 'me:hunter2@127.0.0.1:1')",
		table + "('kafka.sasl.jaas.config' = 'hunter2')",
	} {
		if _, err := c.try(statement); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", statement, err)
		}
	}
	c.want("SHOW TABLES", "")
}
