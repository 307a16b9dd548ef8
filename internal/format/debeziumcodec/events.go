package debeziumcodec

import (
	"bytes"

	"github.com/tablestore/tablestore/schema"
)

// event is one change with its parts encoded. A missing part is empty.
type event struct {
	op                 byte
	key, before, after []byte
}

// pairing turns changelog rows into events, whose bytes emit borrows.
type pairing struct {
	waiting event // a -U, whose +U may be in the next batch
}

func (p *pairing) add(kind schema.RowKind, key, row []byte, emit func(event) error) error {
	if kind != schema.UpdateAfter || !bytes.Equal(key, p.waiting.key) {
		if err := p.flush(emit); err != nil {
			return err
		}
	}
	switch kind {
	case schema.Insert:
		return emit(event{op: 'c', key: key, after: row})
	case schema.Delete:
		return emit(event{op: 'd', key: key, before: row})
	case schema.UpdateBefore:
		p.waiting = event{op: 'd', key: append(p.waiting.key[:0], key...), before: append(p.waiting.before, row...)}
		return nil
	}
	before := p.waiting.before
	p.waiting.before = before[:0]
	return emit(event{op: 'u', key: key, before: before, after: row})
}

// flush emits a -U that no +U followed, as the delete that it amounts to.
func (p *pairing) flush(emit func(event) error) error {
	lone := p.waiting
	if p.waiting.before = lone.before[:0]; len(lone.before) == 0 {
		return nil
	}
	return emit(lone)
}

// collapser keeps the net change of each key, in order of first appearance.
type collapser struct {
	index  map[string]int
	events []event
	arena  []byte
}

func (c *collapser) keep(data []byte) []byte {
	c.arena = append(c.arena, data...)
	return c.arena[len(c.arena)-len(data):]
}

func (c *collapser) add(e event) error {
	i, seen := c.index[string(e.key)]
	if !seen {
		c.index[string(e.key)] = len(c.events)
		c.events = append(c.events, event{e.op, c.keep(e.key), c.keep(e.before), c.keep(e.after)})
		return nil
	}
	net := &c.events[i]
	switch net.after = c.keep(e.after); {
	case net.op == 'c' || net.op == 'r':
	case e.op != 'd':
		net.op = 'u'
	case len(net.before) == 0:
		net.op, net.before = 'd', c.keep(e.before)
	default:
		net.op = 'd'
	}
	return nil
}

func (c *collapser) drain(emit func(event) error) error {
	events := c.events
	clear(c.index)
	c.events, c.arena = c.events[:0], c.arena[:0]
	for _, e := range events {
		if len(e.before)+len(e.after) == 0 {
			continue // inserted and deleted again
		}
		if err := emit(e); err != nil {
			return err
		}
	}
	return nil
}
