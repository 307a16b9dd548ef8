package simulation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// moment orders the starts and ends of calls.
type moment int64

const never moment = math.MaxInt64

// model knows what was asked of the table and what it answered, and nothing of
// its files. A read is right if it is what some order of the writes gives.
type model struct {
	clock  moment
	writes []*write // by id, from 1
	seen   []sighting
	owners []*tenure
	// columns are the added ones that must be there, by columnID.
	columns []string
	// lateSave means that a consumer's save has arrived late, and may have set it back.
	lateSave bool
}

type writeKind string

const (
	logged      writeKind = "logged write"
	transaction writeKind = "transaction"
	overwrite   writeKind = "overwrite"
)

// write is one atomic change. Unless it is acknowledged or refused, it may take
// effect once, at any time, or never.
type write struct {
	id   int
	kind writeKind
	by   *process
	// touches has the regions that it changes, and keys the rows that it adds to.
	touches [regions]bool
	keys    []key
	column  string // an added column that it sets, if any
	// It takes its place among the others between began and placed, which for an
	// overwrite is long before it is acknowledged.
	began, placed, acknowledged moment
	refused                     bool

	source, from string

	// An overwrite replaces what the writes in base left, and writes some of that back.
	base history
	kept []key
}

func (x *write) String() string { return fmt.Sprintf("%s %d", x.kind, x.id) }
func (x *write) name() string   { return strconv.Itoa(x.id) }

func (x *write) row() row {
	r := row{total: int64(1000 + x.id*x.id), trail: x.name()}
	if x.column != "" {
		r.added = map[string]int64{x.column: int64(x.id)}
	}
	return r
}

// history is the writes that each region has had, in order.
type history [regions][]*write

// sighting is a history that a read has shown.
type sighting struct {
	history
	by string
}

// tenure is one writer's time with the log.
type tenure struct{ asked, granted moment }

func (w *world) now() moment {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.clock++
	return w.clock
}

// update changes the model, or a write that it holds.
func (w *world) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// allWrites returns the writes so far.
func (w *world) allWrites() []*write {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writes
}

// rows returns what a history leaves in the table.
func (h history) rows() map[key]row {
	rows := map[key]row{}
	for region, writes := range h {
		for _, x := range writes {
			x.apply(rows, region)
		}
	}
	return rows
}

func (x *write) apply(rows map[key]row, region int) {
	if x.kind == overwrite {
		for k, r := range rows {
			if k.region != int64(region) {
				continue
			}
			if rows[k] = (row{total: r.total, trail: r.trail}); !slices.Contains(x.kept, k) {
				delete(rows, k)
			}
		}
	}
	for _, k := range x.keys {
		if k.region != int64(region) {
			continue
		}
		old, r := rows[k], x.row()
		added := map[string]int64{}
		maps.Copy(added, old.added)
		maps.Copy(added, r.added)
		rows[k] = row{old.total + r.total, strings.TrimPrefix(old.trail+","+r.trail, ","), added}
	}
}

// explain finds the history that rows claim: that of the marked overwrite's
// base, the overwrite, and then the witness's trail.
func explain(rows map[key]row, writes []*write) (h history, err error) {
	for region := range regions {
		for name := range strings.FieldsFuncSeq(rows[mark(region)].trail+","+rows[witness(region)].trail, func(r rune) bool { return r == ',' }) {
			id, err := strconv.Atoi(name)
			if err != nil || id < 1 || id > len(writes) || !writes[id-1].touches[region] {
				return h, fmt.Errorf("nobody wrote %q to region %d", name, region)
			}
			x := writes[id-1]
			if x.kind == overwrite && len(h[region]) == 0 {
				h[region] = slices.Clone(x.base[region])
			}
			h[region] = append(h[region], x)
		}
	}
	return h, nil
}

func (h history) has(x *write) bool {
	return slices.ContainsFunc(h[:], func(writes []*write) bool { return slices.Contains(writes, x) })
}
