//go:build cgo

package sql

import (
	"fmt"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/internal/value/sqltext"
)

func TestGeneratedQueriesQuoteAllText(t *testing.T) {
	const text = testutil.AwkwardText
	c, part, note := createAwkward(t)
	do := func(statement string) { c.do(fmt.Sprintf(statement, part, note, sqltext.Quote(text))) }
	do("INSERT INTO t (%[1]s, id, r) SELECT %[3]s, range, {%[2]s: 7} FROM range(3)")
	do("UPDATE t SET %[2]s = %[2]s || '!' WHERE id = 1 AND %[1]s = %[3]s")
	do("DELETE FROM t WHERE id + 1 = 3 AND %[2]s = %[3]s")
	c.want(fmt.Sprintf("SELECT %s, r.%[1]s FROM t WHERE %s = ? ORDER BY id", note, part), text+",7 "+text+"!,7", text)
}
