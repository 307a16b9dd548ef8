package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

// Writers compete for one source, and transactions for another.
const loggedSource, committedSource = "feed", "files"

// newWrite chooses what a write adds to.
func (a *actor) newWrite(kind writeKind, s *schema.Schema) *write {
	x := &write{kind: kind, by: a.process, began: never, placed: never, acknowledged: never}
	x.touches = oneOf(a.rand, [regions]bool{true, false}, [regions]bool{false, true}, [regions]bool{true, true})
	for region, touched := range x.touches {
		if !touched {
			continue
		}
		first := witness(region)
		if kind == overwrite {
			first = mark(region)
		}
		x.keys = append(x.keys, first, key{int64(region), 0, 1 + a.rand.Int64N(keysPerRegion-1)})
	}
	if added := addedColumns(s.Changes()); len(added) > 0 {
		x.column = oneOf(a.rand, added...)
	}
	return x
}

// enter gives a write its id. What it adds to is then settled.
func (a *actor) enter(x *write) (rows []keyedRow) {
	a.update(func() {
		a.writes = append(a.writes, x)
		x.id = len(a.writes)
	})
	for _, k := range x.keys {
		rows = append(rows, keyedRow{k, x.row()})
	}
	return rows
}

// advance makes a write move a source on from where it is now.
func (a *actor) advance(x *write, source string) []tablestore.WriteOption {
	from, err := a.table.SourcePosition(a.ctx, source)
	if !a.ok("source position", err) {
		return nil
	}
	x.source, x.from = source, from
	return []tablestore.WriteOption{tablestore.Advance(source, from, x.name())}
}

// attempt makes the call that decides a write. Its error is a refusal if certain says so.
func (a *actor) attempt(x *write, call func() error, certain func(error) bool, races ...error) bool {
	a.note(a.process.name, "%v begins: %v", x, x.keys)
	began := a.now()
	err := call()
	ended := a.now()
	a.update(func() {
		x.began = min(x.began, began)
		if x.refused = err != nil && certain(err); err == nil {
			x.placed, x.acknowledged = min(x.placed, ended), ended
		}
	})
	if err == nil {
		a.count(string(x.kind))
		a.note(a.process.name, "%v is acknowledged", x)
	}
	return a.ok(x.String(), err, races...)
}

// ownLog takes the log, writes from a few goroutines, and closes or dies.
func (a *actor) ownLog() {
	options := []tablestore.WriterOption{tablestore.WriterName(a.name)}
	races := []error{tablestore.ErrConflict}
	if a.calm || !a.chance(4) {
		options = append(options, tablestore.Takeover())
	}
	if a.calm {
		races = nil
	}
	own := &tenure{asked: a.now()}
	w, err := a.table.Writer(a.ctx, options...)
	if !a.ok("take the log", err, races...) {
		return
	}
	own.granted = a.now()
	a.update(func() { a.owners = append(a.owners, own) })
	a.note(a.process.name, "owns the log")
	if a.calm {
		a.log(w, own)
	} else {
		a.share(w, own)
		if a.chance(4) {
			a.kill()
		}
	}
	a.ok("close the writer", w.Close(a.ctx), tablestore.ErrUnclear)
}

// share uses a writer and its table from several goroutines.
func (a *actor) share(w *tablestore.Writer, own *tenure) {
	var lanes sync.WaitGroup
	for range 1 + a.rand.IntN(2) {
		lane := *a
		lane.rand = rand.New(rand.NewPCG(a.rand.Uint64(), 0))
		lanes.Go(func() {
			for n, usable := 2+lane.rand.IntN(3), true; n > 0 && usable; n-- {
				lane.impatiently(func(a *actor) { usable = a.log(w, own) })
				switch lane.ctx = lane.life; lane.rand.IntN(12) {
				case 0, 1:
					lane.read()
				case 2:
					lane.commitRows(false)
				}
				lane.rest(a.plan.pace)
			}
		})
	}
	lanes.Wait()
}

// log makes one logged write, and reports whether to go on with this writer.
func (a *actor) log(w *tablestore.Writer, own *tenure) bool {
	s := a.table.Schema()
	x := a.newWrite(logged, s)
	batch := newBatch(s, a.enter(x), a.chance(12))
	var options []tablestore.WriteOption
	if a.chance(3) {
		options = a.advance(x, loggedSource)
	}
	refusals := []error{tablestore.ErrConflict, tablestore.ErrFenced, tablestore.ErrInvalid}
	if a.calm {
		refusals = nil
	}
	acknowledged := a.attempt(x, func() error {
		_, err := w.Write(a.ctx, batch, options...)
		if errors.Is(err, tablestore.ErrFenced) {
			a.count("fenced")
		}
		return err
	}, func(err error) bool {
		return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
	}, append(refusals, tablestore.ErrUnclear)...)
	if acknowledged {
		a.checkOwner(x, own)
	}
	return acknowledged || !a.dead() && a.chance(2)
}

func (a *actor) transact() { a.commitRows(a.chance(2)) }

func (a *actor) commitRows(advancing bool) {
	txn, err := a.table.Begin(a.ctx)
	if !a.ok("begin", err) {
		return
	}
	defer txn.Abort()
	x := a.newWrite(transaction, txn.Schema())
	a.finish(txn, x, a.enter(x), advancing)
}

// finish writes rows in two batches, of which the first may spill, and commits.
func (a *actor) finish(txn *tablestore.Txn, x *write, rows []keyedRow, advancing bool) {
	a.update(func() { x.refused = true })
	half := (len(rows) + 1) / 2
	if !a.ok("write", txn.Write(a.ctx, newBatch(txn.Schema(), rows[:half], a.chance(4))), tablestore.ErrExpired) {
		return
	}
	var options []tablestore.WriteOption
	if advancing {
		options = a.advance(x, committedSource)
	}
	a.rest(a.plan.pace / 2)
	if !a.ok("write", txn.Write(a.ctx, newBatch(txn.Schema(), rows[half:], false))) || a.chance(16) {
		return
	}
	races := []error{tablestore.ErrUnclear}
	if advancing || x.kind == overwrite {
		races = append(races, tablestore.ErrConflict)
	}
	a.attempt(x, func() error { return txn.Commit(a.ctx, options...) },
		func(err error) bool { return !errors.Is(err, tablestore.ErrUnclear) }, races...)
}

// overwrite replaces regions with some of their old rows and a new one.
func (a *actor) overwrite() {
	x := a.newWrite(overwrite, a.table.Schema())
	for region, touched := range x.touches {
		for k := int64(1); touched && k < keysPerRegion; k++ {
			if a.chance(2) {
				x.kept = append(x.kept, key{int64(region), 0, k})
			}
		}
	}
	a.replace(x, a.chance(2))
}

// truncate leaves nothing of regions but their marks.
func (a *actor) truncate() {
	x := a.newWrite(overwrite, a.table.Schema())
	x.keys = slices.DeleteFunc(x.keys, func(k key) bool { return k.side == 0 })
	a.replace(x, true)
}

// replace runs an overwrite, whose partitions are either named or those that it writes to.
func (a *actor) replace(x *write, named bool) {
	var options []tablestore.OverwriteOption
	if named && !slices.Contains(x.touches[:], false) {
		options = append(options, tablestore.AllPartitions())
	} else if named {
		options = append(options, tablestore.Partition("region", x.keys[0].region))
	}
	x.began = a.now()
	txn, err := a.table.Overwrite(a.ctx, options...)
	if !a.ok("begin an overwrite", err, tablestore.ErrUnclear) {
		return
	}
	defer txn.Abort()
	x.placed = a.now()
	a.rest(a.plan.pace / 2)
	base, err := a.scan(txn)
	if !a.ok("scan an overwrite's base", err) {
		return
	}
	x.base = a.check("overwrite's base", base, acknowledgedBefore(x.began))
	if !slices.Contains(base.columns, x.column) {
		x.column = ""
	}
	var rows []keyedRow
	for _, k := range x.kept {
		if r, ok := base.rows[k]; ok {
			rows = append(rows, keyedRow{k, row{total: r.total, trail: r.trail}})
		}
	}
	a.finish(txn, x, append(rows, a.enter(x)...), a.chance(6))
}

// alter adds, renames or drops a column, or changes the number of buckets.
func (a *actor) alter() {
	added := a.table.Schema().Fields[firstAddedColumn:]
	races := []error{tablestore.ErrUnclear, tablestore.ErrInvalid, tablestore.ErrNotFound}
	switch choice := a.rand.IntN(4); {
	case choice == 0:
		if a.ok("rescale", admin.Rescale(a.ctx, a.table, 1+a.rand.IntN(3)), tablestore.ErrUnclear, tablestore.ErrConflict) {
			a.count("rescale")
		}
	case choice == 1 && len(added) > 0:
		a.update(func() {
			a.columns = slices.DeleteFunc(a.columns, func(id string) bool { return id == columnID(added[0].Name) })
		})
		a.ok("drop a column", a.table.Alter(a.ctx, schema.DropColumn(added[0].Name)), races...)
	case choice == 2 && len(added) > 0:
		a.ok("rename a column", a.table.Alter(a.ctx, schema.RenameColumn(added[0].Name, added[0].Name+"_renamed")), races...)
	default:
		name := fmt.Sprintf("c%d", a.rand.Uint32())
		if a.ok("add a column", a.table.Alter(a.ctx, schema.AddColumn(name, a.table.Schema().Fields[totalColumn].Type)), tablestore.ErrUnclear) {
			a.count("added column")
			a.update(func() { a.columns = append(a.columns, name) })
		}
	}
}
