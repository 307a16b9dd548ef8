//go:build engines

package flink_test

import (
	"fmt"
	"strconv"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

func readsEveryType(f *fixture) {
	x := f.create(shape{name: "every_type", columns: everyType})
	x.commit(x.changes(100, inserts))
	log := x.logger()
	log(x.changes(30, anyKinds))
	x.flush()
	// Flink takes the count from our manifests where they say that nothing needs merging.
	counts := func() {
		harness.SameRows(f, f.batch("SELECT COUNT(*) FROM every_type"), []harness.Row{{strconv.Itoa(len(x.rows()))}})
	}
	x.agrees()
	counts()
	x.compact()
	counts()
	x.agreesWhere("id >= 7 AND (i32 > 0 OR s < 'b')")

	flushed := x.rows()
	log(x.changes(30, anyKinds))
	harness.SameRows(f, f.batch("SELECT * FROM every_type"), flushed)
}

func readsOddPartitions(f *fixture) {
	text := f.create(shape{name: "by_text", partitionBy: "p STRING", columns: "v STRING", cells: map[string][]any{"p": {
		"two words", "a+b", "żółć 😀", "..", "null", "", " ", "\t", "\u2003", "__DEFAULT_PARTITION__",
		"a/b", "k=v", "100%", "%2F", "\"#'*:?\\{}[]^", "line\nbreak\x7f", "<|>~&",
	}}})
	text.commit(text.changes(150, inserts))
	text.commit(text.changes(100, anyKinds))
	text.agrees()
	text.agreesWhere("p IN ('a/b', '100%', 'two words', '')")

	for _, legacy := range []bool{false, true} {
		x := f.create(shape{
			name: fmt.Sprint("by_values_", legacy), options: fmt.Sprint("partition.legacy-name=", legacy), columns: "v STRING",
			partitionBy: "n BIGINT, m DECIMAL(20, 2), b BOOLEAN, d DATE, t TIME(3), ts TIMESTAMP(6), z TIMESTAMP_LTZ(3)",
			cells: map[string][]any{
				"n": {"-9223372036854775808", "7"}, "m": {"12.30", "-0.05"}, "d": {"-719162", "19723", "2932896"}, "t": {"0", "45296120"},
				"ts": {"0", "-1000000", "1704067205000001000"}, "z": {"-1000000", "1704067260000000000"},
			},
		})
		x.commit(x.changes(30, inserts))
		x.agrees()
		x.agreesWhere("d = DATE '2024-01-01' AND m > 0")
	}
}

func mergesAsWeDo(f *fixture) {
	sequences := []any{nil, "1", "2", "3"}
	cells := map[string][]any{"s": sequences, "t": sequences, "n": {nil, "-3", "1", "5"}, "m": {nil, "-1.25", "700.00"}}
	for _, c := range []struct {
		shape
		kinds []schema.RowKind
	}{
		{shape{name: "by_sequence", columns: "s INT, a STRING", options: "sequence.field=s"}, anyKinds},
		{shape{name: "partly", columns: "a INT, b STRING, c ARRAY<INT>", options: "merge-engine=partial-update"}, inserts},
		{shape{name: "by_group", columns: "s INT, t INT, n INT, a STRING, b STRING", options: `merge-engine=partial-update
			fields.s.sequence-group=a,n fields.t.sequence-group=b fields.n.aggregate-function=sum`}, inserts},
		{shape{name: "summed", columns: "n INT, m DECIMAL(12, 2)", options: "merge-engine=aggregation fields.default-aggregate-function=sum"}, inserts},
		{shape{name: "aggregated", columns: "a DATE, b STRING, c BOOLEAN, d STRING, e INT, g INT", options: `merge-engine=aggregation
			fields.a.aggregate-function=min fields.b.aggregate-function=max fields.c.aggregate-function=bool_or
			fields.d.aggregate-function=listagg fields.e.aggregate-function=first_value`}, inserts},
	} {
		c.cells = cells
		x := f.create(c.shape)
		x.commit(x.changes(60, inserts))
		x.commit(x.changes(40, c.kinds))
		x.compact()
		x.commit(x.changes(40, c.kinds))
		x.commit(x.changes(40, c.kinds))
		x.agrees()
	}
}

func readsEvolvedSchemas(f *fixture) {
	of := func(text string) schema.Type { return f.columns("c " + text)[0].Type }
	x := f.create(shape{name: "evolved", columns: "a INT, b STRING, c BIGINT NOT NULL, d DECIMAL(9, 2), e FLOAT, g TIMESTAMP(0), r ROW<x INT, y STRING>"})
	x.commit(x.changes(60, inserts))
	harness.Check(f, x.Alter(f.Context(),
		schema.DropColumn("a"), schema.AddColumn("a", of("ARRAY<STRING>")), schema.RenameColumn("b", "renamed"),
		schema.AllowNull("c"), schema.MoveColumn("c", "e"), schema.RenameColumn("id", "number"),
		schema.WidenColumn("d", of("DECIMAL(30, 6)")), schema.WidenColumn("e", of("DOUBLE")), schema.WidenColumn("g", of("TIMESTAMP(6)")),
		schema.WidenColumn("r.x", of("BIGINT")), schema.RenameColumn("r.y", "w"), schema.AddColumn("r.n", of("DATE"))))
	x.agrees()
	x.commit(x.changes(20, anyKinds))
	x.agrees()
}

func readsTagsAndMetadata(f *fixture) {
	x := f.create(shape{name: "aged", columns: "v STRING"})
	x.commit(x.changes(60, inserts))
	x.logger()(x.changes(30, anyKinds))
	tag, err := x.CreateTag(f.Context(), "good", tablestore.Point{})
	harness.Check(f, err)
	tagged := x.rows()
	x.overwrite(x.changes(20, inserts))
	overwritten := x.rows()
	harness.Check(f, admin.Rescale(f.Context(), x.Table, 3))
	x.commit(x.changes(20, anyKinds))

	harness.SameRows(f, f.batch(fmt.Sprintf("SELECT * FROM aged /*+ OPTIONS('scan.snapshot-id' = '%d') */", tag.ID+1)), overwritten)
	var snapshots, files []harness.Row
	for s, err := range x.Snapshots(f.Context()) {
		harness.Check(f, err)
		snapshots = append(snapshots, harness.Row{fmt.Sprint(s.ID), s.Kind, fmt.Sprint(s.StoredRows)})
	}
	harness.SameRows(f, f.batch("SELECT snapshot_id, commit_kind, total_record_count FROM `aged$snapshots`"), snapshots)

	removed, err := admin.Expire(f.Context(), x.Table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
	if err != nil || removed.Snapshots < int(tag.ID) {
		f.Fatalf("expiry removed %+v: %v", removed, err)
	}
	harness.SameRows(f, f.batch("SELECT * FROM aged /*+ OPTIONS('scan.tag-name' = 'good') */"), tagged)
	harness.SameRows(f, f.batch("SELECT tag_name, snapshot_id FROM `aged$tags`"), []harness.Row{{"good", fmt.Sprint(tag.ID)}})
	for file, err := range admin.Files(f.Context(), x.Table, admin.FilesOptions{}) {
		harness.Check(f, err)
		files = append(files, harness.Row{fmt.Sprint(file.Bucket), fmt.Sprint(file.Level), fmt.Sprint(file.Rows), fmt.Sprint(file.Bytes)})
	}
	harness.SameRows(f, f.batch("SELECT `bucket`, `level`, record_count, file_size_in_bytes FROM `aged$files`"), files)
	x.agrees()
}
