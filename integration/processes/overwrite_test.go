package processes_test

import (
	"maps"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

func TestOverwriteTakesOnePlaceInTheLog(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t, summed)
		other, writer := f.at(f.location), f.writer()
		f.write(writer, rows{{"P", 1}: 1, {"P", 2}: 1, {"Q", 1}: 1})
		txn := other.overwrite(rows{{"P", 2}: 10}, tablestore.Partition("p", "P"))
		f.write(writer, rows{{"P", 666}: 1, {"Q", 1}: 1})
		harness.Check(t, admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
		f.write(writer, rows{{"P", 2}: 100})
		harness.Check(t, txn.Commit(f.ctx))
		f.write(writer, rows{{"P", 666}: 1})

		want := rows{{"P", 2}: 110, {"P", 666}: 2, {"Q", 1}: 2}
		same(t, "the writer's view", f.scan(), want)
		same(t, "a replay of the log", f.at(f.location).scan(), want)
		same(t, "a follower", other.catchUp(rows{}, tablestore.FromEarliest()), want)

		txn = other.overwrite(rows{{"P", 3}: 1}, tablestore.Partition("p", "P"), tablestore.FailIfChanged())
		f.write(writer, rows{{"P", 4}: 1})
		wantError(t, "an overwrite of what has changed", txn.Commit(f.ctx), tablestore.ErrConflict)
		txn = other.overwrite(rows{{"Q", 3}: 1}, tablestore.Partition("p", "Q"), tablestore.FailIfChanged())
		f.write(writer, rows{{"P", 4}: 1})
		harness.Check(t, txn.Commit(f.ctx))
		harness.Check(t, writer.Close(f.ctx))
		same(t, "the flushed table", f.at(f.location).scan(), rows{{"P", 2}: 110, {"P", 666}: 2, {"P", 4}: 2, {"Q", 3}: 1})
	})
}

func TestFollowerSeesAnOverwriteAsADifference(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t)
		live, model := f.follower("")
		writer := f.writer()
		f.write(writer, rows{{"P", 'A'}: 1, {"P", 'B'}: 1, {"P", 'C'}: 1})
		before, err := writer.Write(f.ctx, rows{{"P", 'C'}: 1}.batchOf(schema.Delete))
		harness.Check(t, err)
		replica, replacement := f.scan(), rows{{"P", 'A'}: 2, {"P", 'D'}: 1}
		harness.Check(t, f.at(f.location).overwrite(replacement).Commit(f.ctx))
		maps.Copy(model, replacement)
		same(t, "a resumed follower", f.catchUp(replica, tablestore.FromPosition(before)), model)
		f.converge(live, model)
	})
}

func TestPartitionValuesThatAreAwkwardAsPaths(t *testing.T) {
	directories := map[string]string{
		"a/b": "a%2Fb", "/x/": "%2Fx%2F", "a b": "a b", "50%": "50%25", "%2F": "%252F",
		"k=v": "k%3Dv", "12:30": "12%3A30", "ID$": "ID$", "é": "é", "..": "..",
	}
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t)
		model := rows{}
		for value := range directories {
			model[key{value, 1}] = 1
		}
		f.write(f.writer(), model)
		harness.Check(t, f.table.Flush(f.ctx))
		other := f.at(f.location)
		for value, directory := range directories {
			if len(f.list("p="+directory+"/bucket-0")) == 0 {
				t.Errorf("partition %q has no file under p=%s", value, directory)
			}
			replacement := rows{{value, 2}: 2}
			harness.Check(t, f.overwrite(replacement, tablestore.Partition("p", value)).Commit(f.ctx))
			delete(model, key{value, 1})
			maps.Copy(model, replacement)
			same(t, "the table after overwriting "+value, other.scan(), model)
		}
		same(t, "one partition", other.scan(tablestore.Where("p = ?", "%2F")), rows{{"%2F", 2}: 2})
	})
}
