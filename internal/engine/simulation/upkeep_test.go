package simulation

import (
	"fmt"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/engine/upkeep"
)

func (a *actor) compact() {
	if a.chance(3) {
		a.ok("flush", a.table.Flush(a.ctx), tablestore.ErrUnclear)
	} else if a.ok("compact", admin.Compact(a.ctx, a.table, admin.CompactOptions{Full: a.chance(2)}), tablestore.ErrUnclear) {
		a.count("compaction")
	}
}

// expire keeps as little as it may.
func (a *actor) expire() {
	a.rest(a.plan.pace)
	removed, err := admin.Expire(a.ctx, a.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), Orphans: a.chance(8)})
	if a.ok("expire", err, tablestore.ErrExpired) && removed.Snapshots > 0 {
		a.count("expiry")
		a.note(a.process.name, "expired %d snapshots", removed.Snapshots)
	}
}

func (a *actor) removeOrphans() {
	if !a.open() {
		return
	}
	a.ok("compact", admin.Compact(a.ctx, a.table, admin.CompactOptions{Full: true}))
	_, err := admin.Expire(a.ctx, a.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), Orphans: true})
	a.ok("expire", err)
}

// oversleep leaves a transaction open until its spilled files pass for orphans,
// and commits it after the cleaning. It may then fail, but not harm the table (8).
func (w *world) oversleep(clean func()) {
	a := w.newActor("sleeper")
	a.calm = true
	defer a.leave()
	if !a.open() {
		return
	}
	txn, err := a.table.Begin(a.ctx)
	if !a.ok("begin", err) {
		return
	}
	defer txn.Abort()
	x, spills := a.newWrite(transaction, txn.Schema()), a.chance(2)
	a.ok("write", txn.Write(a.ctx, newBatch(txn.Schema(), a.enter(x), spills)))
	time.Sleep(upkeep.OrphanAge + time.Hour)
	clean()
	var races []error
	if spills {
		races = append(races, tablestore.ErrConflict)
	}
	if !a.attempt(x, func() error { return txn.Commit(a.ctx) }, func(error) bool { return true }, races...) {
		a.count("overslept")
	}
}

// tag must go on showing what was acknowledged before it was made.
type tag struct {
	name  string
	asked moment
}

func (a *actor) tag() {
	t := tag{fmt.Sprintf("t%d", a.rand.Uint32()), a.now()}
	_, err := a.table.CreateTag(a.ctx, t.name, tablestore.Point{})
	if a.ok("tag", err, tablestore.ErrUnclear, tablestore.ErrExpired, tablestore.ErrInvalid) {
		a.tags = append(a.tags, t)
	}
}

func (a *actor) readTags(tags []tag) {
	for _, t := range tags {
		if c, err := a.scan(a.table, tablestore.AtTag(t.name)); a.ok("scan a tag", err) {
			a.count("tag")
			a.check("scan of tag "+t.name, c, acknowledgedBefore(t.asked))
		}
	}
}
