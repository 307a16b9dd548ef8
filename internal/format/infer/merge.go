package infer

import "github.com/tablestore/tablestore/internal/limits"

// Merge adds the evidence of later values.
func (c *Column) Merge(later *Column) {
	c.seen |= later.seen
	c.whole, c.scale = max(c.whole, later.whole), max(c.scale, later.scale)
	c.wide, c.inexact = c.wide || later.wide, c.inexact || later.inexact
	c.nanos, c.distant = c.nanos || later.nanos, c.distant || later.distant
	if c.IsText() {
		return
	}
	if c.element == nil {
		c.element = later.element
	} else if later.element != nil {
		c.element.Merge(later.element)
	}
	if !c.fields.merge(&later.fields, maxFields) {
		c.MarkText()
	}
}

// Merge adds the evidence of later rows, unless that makes too many columns.
func (t *Table) Merge(later *Table) bool { return t.merge(later, limits.Columns) }

func (t *Table) merge(later *Table, limit int) bool {
	for _, name := range later.names {
		c := t.column([]byte(name), limit)
		if c == nil {
			return false
		}
		c.Merge(later.columns[name])
	}
	return true
}
