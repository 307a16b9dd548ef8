package simulation

import (
	"fmt"
	"time"

	"github.com/tablestore/tablestore"
)

func (a *actor) compact() {
	if a.chance(3) {
		a.ok("flush", a.table.Flush(a.ctx), tablestore.ErrUnclear)
	} else if a.ok("compact", a.table.Compact(a.ctx, tablestore.CompactOptions{Full: a.chance(2)}), tablestore.ErrUnclear) {
		a.count("compaction")
	}
}

// expire keeps as little as it may.
func (a *actor) expire() {
	a.rest(a.plan.pace)
	removed, err := a.table.Expire(a.ctx, tablestore.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), Orphans: a.chance(8)})
	if a.ok("expire", err, tablestore.ErrExpired) && removed.Snapshots > 0 {
		a.count("expiry")
		a.note(a.process.name, "expired %d snapshots", removed.Snapshots)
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
