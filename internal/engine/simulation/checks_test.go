package simulation

import "slices"

// The numbers in this file are those of the invariants in docs/architecture.md.

// due tells which writes a read has to show.
type due func(x *write) bool

func nothing(*write) bool { return false }

func acknowledgedBefore(m moment) due { return func(x *write) bool { return x.acknowledged < m } }

// check judges one read of the whole table, and returns the history that it shows.
func (a *actor) check(read string, c contents, isDue due) history {
	read = a.name + "'s " + read
	writes := a.allWrites()
	h, err := explain(c.rows, writes)
	if err != nil {
		a.violate("wrong rows", "%s: %v", read, err)
		return h
	}
	for region, applied := range h {
		for i, x := range applied {
			if slices.Contains(applied[:i], x) { // 2, 3, 6
				a.violate("applied twice", "%s has %v twice in region %d: %v", read, x, region, applied)
			}
		}
	}
	if want := h.rows(); !sameRows(c.rows, want, c.columns) { // 4, 9, 10
		a.violate("wrong rows", "%s gives\n\t%s, but its writes make\n\t%s", read, spell(c.rows, c.columns), spell(want, c.columns))
	}
	for _, x := range writes {
		var required bool
		a.update(func() { required = isDue(x) })
		shown := h.has(x)
		if required && !shown { // 1, 2, 6, 7
			a.violate("lost", "%s lacks the acknowledged %v: %v", read, x, h)
		}
		for region, applied := range h {
			if shown && x.touches[region] && !slices.Contains(applied, x) {
				a.violate("not atomic", "%s has %v, but not in region %d: %v", read, x, region, h)
			}
		}
	}
	a.update(func() { a.seen = append(a.seen, sighting{h, read}) })
	return h
}

// checkFinal reads the table once all else has ended, and judges the past by it.
func (a *actor) checkFinal() {
	c, err := a.scan(a.table)
	if !a.ok("scan", err) {
		return
	}
	final := a.check("scan", c, acknowledgedBefore(never))
	for _, applied := range final {
		for i, x := range applied {
			if x.refused { // 2, 7
				a.violate("refused but applied", "the table has %v", x)
			}
			if j := slices.IndexFunc(applied[:i], func(y *write) bool { return x.placed < y.began }); j >= 0 { // 4, 5, 6
				a.violate("out of order", "%v ended before %v began, but follows it: %v", x, applied[j], applied)
			}
		}
	}
	for _, s := range a.seen {
		for region := range regions {
			if !leadsTo(s.history[region], final[region]) { // 1, 9, 10
				a.violate("taken back", "%s showed %v in region %d, which ends with %v", s.by, s.history[region], region, final[region])
			}
		}
	}
	for _, column := range a.columns {
		if !slices.Contains(c.columns, column) {
			a.violate("lost", "the added column %s is gone", column)
		}
	}
	a.checkSource(loggedSource, final)
	a.checkSource(committedSource, final)
}

// leadsTo reports whether earlier is, in the same order, the first so many of
// later's logged writes and the first so many of its commits. It need not be a
// prefix, since a commit goes under the rows that are still only in the log.
func leadsTo(earlier, later []*write) bool {
	ended := map[bool]bool{}
	for _, x := range later {
		inLog := x.kind == logged
		if len(earlier) > 0 && earlier[0] == x && !ended[inLog] {
			earlier = earlier[1:]
		} else {
			ended[inLog] = true
		}
	}
	return len(earlier) == 0
}

// checkSource requires that the writes which advanced a source form one chain,
// and that it ends at the stored position.
func (a *actor) checkSource(source string, final history) {
	next := map[string]*write{}
	for _, x := range a.writes {
		if x.source != source || !final.has(x) {
			continue
		}
		if other := next[x.from]; other != nil {
			a.violate("source", "both %v and %v advanced %s from %q", other, x, source, x.from)
		}
		next[x.from] = x
	}
	end, steps := "", 0
	for ; next[end] != nil; steps++ {
		end = next[end].name()
	}
	if stored, err := a.table.SourcePosition(a.ctx, source); a.ok("source position", err) && (stored != end || steps != len(next)) {
		a.violate("source", "%s is at %q, but the table has the writes %v", source, stored, next)
	}
}

// checkOwner is for a write that has been acknowledged in a tenure (7).
func (a *actor) checkOwner(x *write, own *tenure) {
	var displaced bool
	a.update(func() {
		displaced = slices.ContainsFunc(a.owners, func(t *tenure) bool { return own.granted < t.asked && t.granted < x.began })
	})
	if displaced {
		a.violate("two owners", "%s had %v acknowledged after another writer took the log", a.name, x)
	}
}
