package damage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

// patient is a damaged table. Its methods are the steps that the manual gives.
type patient struct {
	*testing.T
	image
	dir string
}

func (p patient) path(name string) string { return filepath.Join(tableDir(p.dir), name) }

func (p patient) damage(name string, at int) {
	p.Helper()
	data := slices.Clone(p.image[name])
	data[(at+len(data))%len(data)] ^= 1
	check(os.WriteFile(p.path(name), data, 0o666))
	if faults, hints := verify(p.dir); !strings.Contains(faults+hints, name) {
		p.Fatalf("verify says %q of %s", faults, name)
	}
}

func (p patient) remove(names ...string) {
	for _, name := range names {
		check(os.RemoveAll(p.path(name)))
	}
}

func (p patient) removeSnapshots(from, to int) {
	for id := from; id <= to; id++ {
		p.remove(fmt.Sprintf("snapshot/snapshot-%d", id))
	}
}

func (p patient) recover(options admin.RecoverOptions) (admin.Recovery, error) {
	w := open(p.dir)
	defer func() { check(w.Close()) }()
	return admin.Recover(ctx, w, "t", options)
}

func (p patient) do(step func(*tablestore.Table) error) {
	must(try(p.dir, func(table *tablestore.Table) ([]string, error) { return nil, step(table) }))
}

func (p patient) dropConsumer() {
	p.do(func(table *tablestore.Table) error { return admin.DeleteConsumer(ctx, table, "billing") })
}

func (p patient) expire() {
	p.do(func(table *tablestore.Table) error {
		_, err := admin.Expire(ctx, table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})
		return err
	})
}

// addedBy returns a data file of a partition that a snapshot added.
func (p patient) addedBy(id int64, region string) (name string) {
	store, meta := openMetadata(p.dir)
	defer func() { check(store.Close()) }()
	for _, f := range must(meta.Delta(ctx, must(meta.Snapshot(ctx, id)))).Added {
		if strings.Contains(f.Path, region) {
			name = f.Path
		}
	}
	return name
}

func (p patient) lastOfLog() string {
	return slices.Max(append(p.paths(".log"), p.paths(".rec")...))
}

// Each recovery returns the total that it leaves.
var recoveries = map[string]func(p patient) int64{
	"a recent snapshot": func(p patient) int64 {
		p.damage("snapshot/snapshot-6", 40)
		p.removeSnapshots(6, 8)
		must(p.recover(admin.RecoverOptions{}))
		return wholeTotal
	},
	"a recent data file": func(p patient) int64 {
		p.damage(p.addedBy(5, "us"), 40)
		p.removeSnapshots(5, 8)
		must(p.recover(admin.RecoverOptions{}))
		return wholeTotal
	},
	"an old snapshot": func(p patient) int64 {
		p.damage("snapshot/snapshot-4", 40)
		p.removeSnapshots(3, 4)
		p.dropConsumer()
		p.expire()
		return wholeTotal
	},
	"a data file of the history": func(p patient) int64 {
		p.damage(p.addedBy(5, "eu"), 40)
		p.dropConsumer()
		p.expire()
		return wholeTotal
	},
	"an old data file that is live": func(p patient) int64 {
		p.damage(p.addedBy(3, "us"), 40)
		p.do(func(table *tablestore.Table) error {
			txn := must(table.Overwrite(ctx, tablestore.Partition("region", "us")))
			defer txn.Abort()
			us := slices.DeleteFunc(rows(wholeTotal), func(r row) bool { return r.Region != "us" })
			return errors.Join(must(tablestore.Typed[row](table)).Upsert(ctx, txn, us...), txn.Commit(ctx))
		})
		p.dropConsumer()
		p.expire()
		return wholeTotal
	},
	"a schema": func(p patient) int64 {
		p.damage("schema/schema-2", -5)
		text := string(p.image["schema/schema-2"])
		check(os.WriteFile(p.path("schema/schema-2"), []byte(text[:strings.Index(text, ",\n  \"tablestore.format-version")]+"}"), 0o666))
		return wholeTotal
	},
	"the newest schema, lost": func(p patient) int64 {
		p.remove("schema/schema-2")
		p.removeSnapshots(8, 8)
		must(p.recover(admin.RecoverOptions{}))
		return wholeTotal
	},
	"a tag and a consumer": func(p patient) int64 {
		p.damage("tag/tag-old", 40)
		p.damage("consumer/consumer-billing", 40)
		p.do(func(table *tablestore.Table) error { return table.DeleteTag(ctx, "old") })
		p.dropConsumer()
		return wholeTotal
	},
	"the checkpoint and hints": func(p patient) int64 {
		names := []string{"log/head", "consumer/consumer-tablestore-log", "log/checkpoint"}
		for _, name := range names {
			p.damage(name, 10)
		}
		p.remove(append(append(names, p.paths("head/end")...), "snapshot/LATEST", "snapshot/EARLIEST")...)
		return wholeTotal
	},
	"the unflushed log": func(p patient) int64 {
		p.damage(p.lastOfLog(), -20)
		return p.discardLog(true)
	},
	"the whole log, lost": func(p patient) int64 {
		p.remove(filepath.Dir(p.lastOfLog()))
		return p.discardLog(true)
	},
	"the flushed log": func(p patient) int64 {
		if objects := p.paths(".rec"); len(objects) > 0 {
			p.damage(objects[len(objects)-6], -20)
		} else {
			p.damage(p.lastOfLog(), len(p.image[p.lastOfLog()])*9/16)
		}
		return p.discardLog(false)
	},
}

func (p patient) discardLog(loses bool) int64 {
	if r := must(p.recover(admin.RecoverOptions{DiscardLog: true})); r.Discarded != loses {
		p.Errorf("got %+v", r)
	}
	if lines, err := try(p.dir, stream(tablestore.Consumer("billing"))); !errors.Is(err, tablestore.ErrExpired) {
		p.Errorf("a consumer from before got %q and %v", lines, err)
	}
	p.dropConsumer()
	if loses {
		return flushedTotal
	}
	return wholeTotal
}

func TestRecovery(t *testing.T) {
	for _, log := range []string{"segments", "objects"} {
		files := crashedTable(t, log)
		for name, mend := range recoveries {
			if log == "objects" && *places == 0 && !strings.Contains(name, " log") {
				continue
			}
			t.Run(log+"/"+name, func(t *testing.T) {
				p := patient{t, files, t.TempDir()}
				files.restore(tableDir(p.dir))
				total := mend(p)
				wantSound(t, p.dir, total)
				must(try(p.dir, write))
				p.remove("consumer/consumer-billing")
				p.expire()
				wantSound(t, p.dir, total+1e9)
			})
		}
	}
}

func TestOnlyDamageToTheLogDiscardsRows(t *testing.T) {
	p := patient{t, crashedTable(t, "segments"), t.TempDir()}
	p.restore(tableDir(p.dir))
	p.damage("snapshot/snapshot-8", 40)
	if _, err := p.recover(admin.RecoverOptions{DiscardLog: true}); !errors.Is(err, tablestore.ErrCorrupt) {
		t.Errorf("with a damaged snapshot: %v", err)
	}
	check(os.WriteFile(p.path("snapshot/snapshot-8"), p.image["snapshot/snapshot-8"], 0o666))
	p.do(func(table *tablestore.Table) error {
		w := must(table.Writer(ctx))
		if _, err := p.recover(admin.RecoverOptions{DiscardLog: true}); !errors.Is(err, tablestore.ErrConflict) {
			t.Errorf("beside a writer: %v", err)
		}
		return w.Close(ctx)
	})
	wantSound(t, p.dir, p.discardLog(false))
}
