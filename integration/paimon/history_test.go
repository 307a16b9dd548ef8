package paimon_test

import (
	"maps"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

func TestPeersReadOurHistory(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	readings := append(evolved(t, warehouse), aged(t, warehouse)...)
	eachPeer(t, func(t *testing.T, p peer) { p.check(t, readings) })
}

// present returns a reading of the rows that we see, for a table that changes no more.
func (x *table) present(state string) reading {
	return reading{x.name + "/" + state, x.shape, x.job(), harness.Scan(x.t, x.Table)}
}

type evolution struct {
	shape
	changes []schema.Change
}

func evolutions(t *testing.T) []evolution {
	of := func(text string) schema.Type {
		parsed, err := schema.ParseType(text)
		harness.Check(t, err)
		return parsed
	}
	evolve := func(name, columns string, changes ...schema.Change) evolution {
		return evolution{shape{name: name, columns: "id INT, " + columns, key: []string{"id"}, buckets: 2}, changes}
	}
	widen := func(path, to string) schema.Change { return schema.WidenColumn(path, of(to)) }
	const flat, row = "a INT, b STRING, c BIGINT NOT NULL", "ROW<x INT, y STRING, z INT>"
	members := func(name, columns string) evolution {
		return evolve(name, columns, schema.AddColumn("r.n", of("DATE")), schema.RenameColumn("r.y", "w"), widen("r.x", "BIGINT"),
			schema.DropColumn("r.z"), schema.AddColumn("r.z", of("INT")), schema.MoveColumn("r.w", ""))
	}
	return []evolution{
		evolve("added", flat, schema.AddColumn("d", of("DOUBLE")), schema.AddColumn("e", of("ARRAY<STRING>"))),
		evolve("dropped", flat, schema.DropColumn("a")),
		evolve("added_again", flat, schema.DropColumn("a"), schema.AddColumn("a", of("INT"))),
		evolve("swapped", flat, schema.RenameColumn("a", "t"), schema.RenameColumn("b", "a"), schema.RenameColumn("t", "b")),
		evolve("key_renamed", flat, schema.RenameColumn("id", "number")),
		evolve("moved", flat, schema.MoveColumn("c", ""), schema.MoveColumn("id", "b")),
		evolve("relaxed", flat, schema.AllowNull("c")),
		evolve("wider_integers", "a TINYINT, b INT, c INT, d SMALLINT, e INT",
			widen("a", "INT"), widen("b", "BIGINT"), widen("c", "DOUBLE"), widen("d", "FLOAT"), widen("e", "DECIMAL(12, 2)")),
		evolve("wider_fractions", "a FLOAT, b DECIMAL(9, 2), c DECIMAL(18, 4)", widen("a", "DOUBLE"), widen("b", "DECIMAL(12, 3)"), widen("c", "DECIMAL(30, 6)")),
		evolve("wider_strings", "a VARCHAR(5), b CHAR(3), c VARBINARY(5), d BINARY(4)", widen("a", "STRING"), widen("b", "VARCHAR(9)"), widen("c", "BYTES"), widen("d", "BYTES")),
		evolve("wider_times", "a TIMESTAMP(0), b TIMESTAMP_LTZ(3)", widen("a", "TIMESTAMP(6)"), widen("b", "TIMESTAMP_LTZ(6)")),
		evolve("wider_elements", "a ARRAY<INT>, b MAP<STRING, FLOAT>", widen("a", "ARRAY<BIGINT>"), widen("b", "MAP<STRING, DOUBLE>")),
		members("members", "r "+row),
		members("array_members", "r ARRAY<"+row+">"),
		members("map_members", "r MAP<STRING, "+row+">"),
	}
}

// evolved reads each table with only old files, with old and new runs to merge, and compacted.
func evolved(t *testing.T, warehouse string) (readings []reading) {
	for _, e := range evolutions(t) {
		for _, state := range []string{"old_files", "unmerged"} {
			s := e.shape
			s.name += "_" + state
			x := create(t, warehouse, s)
			x.commit(x.changes(20, schema.Insert))
			before, old := x.now("before"), x.Schema()
			harness.Check(t, x.Alter(t.Context(), e.changes...))
			if state == "old_files" {
				readings = append(readings, before, x.present("altered"))
				continue
			}
			x.key = x.Schema().PrimaryKey
			x.written = nil
			for _, row := range harness.Scan(t, x.Table) {
				x.written = append(x.written, harness.Change{Row: row})
			}
			if len(x.written) != len(x.live) || x.Schema().ID == old.ID {
				t.Fatalf("%s: %d of %d rows are left under schema %d", s.name, len(x.written), len(x.live), x.Schema().ID)
			}
			clear(x.live)
			x.expect(x.written)
			x.commit(x.mixed(15))
			readings = append(readings, x.now("merged"))
			x.compact()
			readings = append(readings, x.now("compacted"))
		}
	}
	return readings
}

// aged takes tables through tags, a rollback, two rescales and expiry.
func aged(t *testing.T, warehouse string) (readings []reading) {
	ctx := t.Context()
	for _, s := range []shape{holding("plain", "STRING"), partitionedBy("region", "STRING", "eu", "us")} {
		for _, expire := range []bool{false, true} {
			if expire {
				s.name += "_expired"
			}
			x := create(t, warehouse, s)
			x.commit(x.changes(40, schema.Insert))
			x.log(x.mixed(30))
			_, err := x.CreateTag(ctx, "good", tablestore.Point{})
			harness.Check(t, err)
			good, tagged := maps.Clone(x.live), x.present("tagged")
			tagged.job.Options = map[string]string{"scan.tag-name": "good"}

			x.log(x.mixed(30))
			x.compact()
			harness.Check(t, x.Rollback(ctx, tablestore.AtTag("good")))
			x.live = good
			past := []reading{x.now("rolled_back")}
			x.log(x.mixed(30))
			past = append(past, x.now("written_after_rollback"))
			harness.Check(t, admin.Rescale(ctx, x.Table, 5))
			x.log(x.mixed(30))
			past = append(past, x.now("more_buckets"))
			harness.Check(t, admin.Rescale(ctx, x.Table, 3))
			x.commit(x.mixed(30))
			if expire {
				removed, err := admin.Expire(ctx, x.Table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
				harness.Check(t, err)
				if removed.Snapshots == 0 || len(removed.Files) == 0 {
					t.Fatalf("%s: expiry removed %+v", s.name, removed)
				}
				past = nil
			}
			readings = append(append(readings, past...), tagged, x.now("fewer_buckets"), x.present("latest"))
			for _, lookup := range x.lookups(x.present("by_key"), 3) {
				lookup.shape.javaOnly = "only the Java peer takes conditions"
				readings = append(readings, lookup)
			}
		}
	}
	return readings
}
