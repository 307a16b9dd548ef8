package simulation

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

// expiry is what a reader may meet that has no consumer, tag or grace period (8).
func (a *actor) expiry() []error {
	if a.plan.expires() {
		return []error{tablestore.ErrExpired}
	}
	return nil
}

// read scans the present or the past, or looks up every key.
func (a *actor) read() {
	began := a.now()
	switch a.rand.IntN(5) {
	case 0:
		c, err := a.scan(a.table, tablestore.AtTime(time.Now().Add(-upTo(a.rand, a.plan.pace))))
		if a.ok("scan the past", err, tablestore.ErrExpired) {
			a.check("scan of the past", c, nothing)
		}
	case 1, 2:
		if c, err := a.lookUp(); a.ok("look up", err, a.expiry()...) {
			a.count("lookup")
			a.check("lookup", c, func(x *write) bool {
				return x.acknowledged < a.opened || x.by == a.process && x.acknowledged < began
			})
		}
	default:
		if c, err := a.scan(a.table); a.ok("scan", err, a.expiry()...) {
			a.count("scan")
			a.check("scan", c, acknowledgedBefore(began))
		}
	}
}

// replica is the copy that a stream keeps up. It outlives the stream's process.
type replica struct {
	contents
	// A consumer's position is in the table, and what it has seen may come again.
	consumer string
	position tablestore.Position
	// A consumer holds back expiry once saved, unless its first save was cut short.
	saved, cutShort bool
	expired         bool
	beforeImages    bool
}

func (a *actor) follow()  { a.replicate("") }
func (a *actor) consume() { a.replicate(a.name) }

func (a *actor) replicate(consumer string) {
	if a.replica == nil {
		a.replica = &replica{contents: newContents(), consumer: consumer, beforeImages: a.chance(2)}
	}
	if a.replica.expired {
		return
	}
	ctx, stop := context.WithTimeout(a.ctx, untilTick(a.rand, upTo(a.rand, 4*a.plan.pace)))
	defer stop()
	a.stream(ctx, a.replica)
}

// stream applies changes until ctx ends, and reports whether it met no error.
func (a *actor) stream(ctx context.Context, r *replica, options ...tablestore.StreamOption) bool {
	if r.consumer != "" {
		options = append(options, tablestore.Consumer(r.consumer), tablestore.EveryPosition())
	} else if r.position != "" {
		options = append(options, tablestore.FromPosition(r.position))
	}
	if r.beforeImages {
		options = append(options, tablestore.BeforeImages())
	}
	// A change counts once it has a position, as in a sink that stores both.
	pending := contents{maps.Clone(r.rows), r.columns}
	for changes, err := range a.table.Stream(ctx, options...) {
		if err != nil {
			a.streamFailed(r, err)
			return false
		}
		a.applyChanges(&pending, changes, r.beforeImages && r.consumer == "")
		if r.saved = r.consumer != ""; changes.Position == "" {
			continue
		}
		a.count("streamed change")
		r.contents, r.position = contents{maps.Clone(pending.rows), pending.columns}, changes.Position
		if r.consumer == "" {
			a.check("stream at "+string(r.position), r.contents, nothing)
		}
	}
	return true
}

// streamFailed lets a replica start over if its position has expired, unless it had to be kept.
func (a *actor) streamFailed(r *replica, err error) {
	r.cutShort = r.cutShort || !r.saved
	var held bool
	a.update(func() { held = !r.cutShort && !a.lateSave })
	if held {
		a.ok("consume", err)
		return
	}
	if a.ok("stream", err, a.expiry()...); !errors.Is(err, tablestore.ErrExpired) {
		return
	}
	if r.consumer == "" {
		r.contents, r.position = newContents(), ""
	} else {
		r.expired = true
	}
}

func (a *actor) applyChanges(c *contents, changes tablestore.Changes, exact bool) {
	batch := changes.Batch
	c.columns = addedColumns(batch.Schema())
	for i, number := range batch.Column(int(batch.NumCols()) - 1).(*array.Int8).Int8Values() {
		k, r := rowAt(batch, i)
		old, present := c.rows[k]
		kind := schema.RowKind(number)
		if exact && (present != kind.Retracts() || present && !sameRow(old, r, c.columns)) {
			a.violate("before-image", "%s got %v %v for the key %v, which held %v", a.name, kind, r, k, old)
		}
		if c.rows[k] = r; kind.Retracts() {
			delete(c.rows, k)
		}
	}
}

// catchUp requires that a replica, if any, converges on the table.
func (a *actor) catchUp(r *replica) {
	if r == nil {
		return
	}
	caughtUp := !r.expired && a.stream(a.ctx, r, tablestore.UntilCaughtUp())
	if r.expired {
		a.ok("delete a consumer", admin.DeleteConsumer(a.ctx, a.table, r.consumer), tablestore.ErrNotFound)
		r.contents = newContents()
	}
	if !caughtUp && !a.stream(a.ctx, r, tablestore.UntilCaughtUp()) {
		a.violate("diverged", "a stream cannot catch up")
	} else if c, err := a.scan(a.table); a.ok("scan", err) && !sameRows(r.rows, c.rows, c.columns) {
		a.violate("diverged", "a stream (consumer %q) ends with\n\t%s, but a scan gives\n\t%s", r.consumer, spell(r.rows, c.columns), spell(c.rows, c.columns))
	}
}
