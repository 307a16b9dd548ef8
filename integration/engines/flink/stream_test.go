//go:build engines

package flink_test

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

const (
	promptly   = "'continuous.discovery-interval' = '100 ms'"
	asConsumer = promptly + ", 'consumer-id' = 'job', 'consumer.expiration-time' = '7 d'"
)

func hinted(table, options string) string { return table + " /*+ OPTIONS(" + options + ") */" }

func regional(name, options string) shape {
	return shape{name: name, partitionBy: "region STRING", columns: "n INT, v STRING", options: options, cells: map[string][]any{"region": {"eu", "k=v w"}}}
}

// history changes a table in each way that we commit, and calls check after every step.
func (x *table) history(check func()) {
	log := x.logger()
	for _, step := range []func(){
		func() {},
		func() { log(x.changes(40, anyKinds)); x.flush(); log(x.changes(40, anyKinds)); x.flush() },
		func() {
			_, err := x.CreateTag(x.f.Context(), "good", tablestore.Point{})
			harness.Check(x.f, err)
			txn, err := x.Overwrite(x.f.Context())
			harness.Check(x.f, err)
			log(x.changes(10, anyKinds))
			x.flush()
			x.finish(txn, x.changes(30, inserts))
		},
		func() { x.compact(); x.commit(x.changes(40, anyKinds)) },
		func() { x.delete("id < 10") },
		func() { harness.Check(x.f, x.Rollback(x.f.Context(), tablestore.AtTag("good"))) },
		func() { log(x.changes(40, anyKinds)); x.flush() },
	} {
		step()
		check()
	}
}

func followsOurCommits(f *fixture) {
	x := f.create(regional("orders", "streaming-read-overwrite=true"))
	x.commit(x.changes(60, inserts))
	plain := f.start(streamingMode, "SELECT * FROM "+hinted("orders", promptly))
	consumer := f.start(checkpointed, "SELECT * FROM "+hinted("orders", asConsumer+", 'consumer.mode' = 'at-least-once'"))
	x.history(func() {
		plain.reaches(2, x.rows())
		consumer.reaches(2, x.rows())
	})
	if !eventually(func() bool {
		consumers, err := admin.Consumers(f.Context(), x.Table)
		harness.Check(f, err)
		return slices.ContainsFunc(consumers, func(c inspect.Consumer) bool { return c.Name == "job" && c.Snapshot > 2 })
	}) {
		f.Error("we do not see Flink's consumer advance")
	}
}

// fallsShortAsTheManualSays pins the limits of Paimon's streaming reads and lookup joins.
func fallsShortAsTheManualSays(f *fixture) {
	insert := func(row ...any) []harness.Change { return []harness.Change{{Kind: schema.Insert, Row: row}} }

	x := f.create(shape{name: "late", columns: "s INT", options: "sequence.field=s"})
	x.commit(slices.Concat(insert("1", "9"), insert("2", "9")))
	drifting := f.start(streamingMode, "SELECT * FROM "+hinted("late", promptly))
	consumer := f.start(checkpointed, "SELECT * FROM "+hinted("late", asConsumer+", 'streaming-read-overwrite' = 'true'"))
	drifting.reaches(1, x.rows())
	consumer.reaches(1, x.rows())
	x.delete("id = 2")
	x.commit(insert("1", "5"))
	harness.SameRows(f, x.rows(), []harness.Row{{"1", "9"}})
	drifting.reaches(1, []harness.Row{{"1", "5"}, {"2", "9"}})
	consumer.fails("IncrementalSplit cannot be cast")

	for name, engine := range map[string]string{"partly": "partial-update", "summed": "aggregation"} {
		f.create(shape{name: name, columns: "n INT", options: "merge-engine=" + engine})
		f.start(streamingMode, "SELECT * FROM "+name).fails("streaming reading is not supported")
		f.start(streamingMode, "SELECT * FROM (SELECT *, PROCTIME() AS seen FROM late) l JOIN "+name+
			" FOR SYSTEM_TIME AS OF l.seen AS d ON l.id = d.id").fails("streaming reading is not supported")
	}

	// Paimon puts the partition's value, unescaped, in the name of a cache file.
	slashed := f.create(shape{name: "slashed", partitionBy: "p STRING", columns: "n INT"})
	slashed.commit(insert("1", "a/b", "7"))
	join := func(cache string) *script {
		return f.start(streamingMode, "SELECT d.* FROM (SELECT *, PROCTIME() AS seen FROM slashed) l JOIN "+
			hinted("slashed", "'lookup.cache' = '"+cache+"'")+" FOR SYSTEM_TIME AS OF l.seen AS d ON l.id = d.id AND l.p = d.p")
	}
	join("AUTO").fails("No such file or directory")
	join("FULL").reaches(2, slashed.rows())
}

// By default Paimon finds a key's bucket and searches our files level by level.
// With a full cache it follows the table instead.
func joinsByLookup(f *fixture) {
	x := f.create(regional("customers", ""))
	x.commit(x.changes(60, inserts))
	probes := f.create(shape{name: "probes", columns: "customer INT, region STRING"})
	var joins []*script
	for _, options := range []string{"'lookup.cache' = 'AUTO'", "'lookup.cache' = 'AUTO', 'streaming-read-overwrite' = 'true'", "'lookup.cache' = 'FULL'"} {
		joins = append(joins, f.start(streamingMode, fmt.Sprintf(`
			SELECT p.id, c.n, c.v FROM (SELECT *, PROCTIME() AS seen FROM %s) p
			LEFT JOIN %s FOR SYSTEM_TIME AS OF p.seen AS c ON p.customer = c.id AND p.region = c.region`,
			hinted("probes", promptly), hinted("customers", options+", 'continuous.discovery-interval' = '1 ms'"))))
	}

	var want []harness.Row
	asked := 0
	x.history(func() {
		held := map[[2]any]harness.Row{}
		for _, row := range x.rows() {
			held[[2]any{row[0], row[1]}] = row
		}
		var changes []harness.Change
		for _, region := range x.cells["region"] {
			for id := range ids {
				asked++
				probe := harness.Row{strconv.Itoa(asked), strconv.Itoa(id), region}
				changes = append(changes, harness.Change{Row: probe})
				row := held[[2]any{probe[1], region}]
				if row == nil {
					row = make(harness.Row, 4)
				}
				want = append(want, harness.Row{probe[0], row[2], row[3]})
			}
		}
		probes.commit(changes)
		for _, join := range joins {
			join.reaches(1, want)
		}
	})
}
