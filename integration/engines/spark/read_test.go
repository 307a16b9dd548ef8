//go:build engines

package spark_test

import (
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/engines/internal/lake"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

func (s *spark) joinsTwoTables(t *testing.T) {
	orders, customers := lake.Orders(t, s.warehouse)
	harness.SameRows(t, s.sql(t, lake.JoinQuery), lake.Join(orders, customers))
	// Paimon skips partitions, buckets and files by these.
	for _, condition := range []string{"region = 'a/b=c'", "id IN (1, 2, 3, 4) AND region <> 'eu'", "total > 100"} {
		harness.SameRows(t, s.sql(t, "SELECT * FROM shop.orders WHERE "+condition), orders.Rows(tablestore.Where(condition)))
	}
}

func (s *spark) readsOurTypes(t *testing.T) {
	x := lake.Create(t, s.warehouse, lake.Shape{Name: "types", Columns: `id INT, b BOOLEAN, i8 TINYINT, i16 SMALLINT, i64 BIGINT NOT NULL,
		f32 FLOAT, f64 DOUBLE, d9 DECIMAL(9, 2), d18 DECIMAL(18, 4), d38 DECIMAL(38, 18), ch CHAR(3), vc VARCHAR(20), s STRING,
		bin BINARY(4), raw_bytes BYTES, dt DATE, t3 TIME(3), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), z3 TIMESTAMP_LTZ(3), z6 TIMESTAMP_LTZ(6),
		list ARRAY<INT>, dict MAP<STRING, DECIMAL(30, 2)>, nest ROW<a INT, l ARRAY<ROW<s STRING, d DATE>>>`}).Fill()
	harness.SameRows(t, s.sql(t, "SELECT * FROM types"), x.Rows())

	// Spark answers this from our manifests once nothing is left to merge.
	harness.Check(t, admin.Compact(t.Context(), x.Table, admin.CompactOptions{Full: true}))
	harness.SameRows(t, s.sql(t, "SELECT COUNT(*) FROM types"), []harness.Row{{text(len(x.Rows()))}})

	// And we read the files that it makes of the same rows.
	want := x.Rows()
	s.handOver(t, x)
	s.sql(t, "INSERT OVERWRITE types SELECT * FROM types")
	expectForeign(t, x, "OVERWRITE")
	harness.SameRows(t, x.Rows(), want)
}

func (s *spark) readsTagsAndEvolvedSchemas(t *testing.T) {
	x := lake.Create(t, s.warehouse, lake.Shape{Name: "evolved", Columns: "id INT, n INT, old STRING, gone DOUBLE"}).Fill()
	_, err := x.CreateTag(t.Context(), "march", tablestore.Point{})
	harness.Check(t, err)
	tagged := x.Rows()
	harness.Check(t, x.Alter(t.Context(), schema.WidenColumn("n", schema.Type{Kind: schema.BigInt}), schema.RenameColumn("old", "renamed"),
		schema.DropColumn("gone"), schema.AddColumn("added", schema.Type{Kind: schema.Date})))
	x.Commit(x.Changes(schema.Insert)[:20])
	harness.SameRows(t, s.sql(t, "SELECT * FROM evolved"), x.Rows())
	harness.SameRows(t, s.sql(t, "SELECT * FROM evolved VERSION AS OF 'march'"), tagged)
}
