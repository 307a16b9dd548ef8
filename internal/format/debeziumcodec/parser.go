package debeziumcodec

import (
	"errors"
	"fmt"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
)

// parser gives changes the images of JSON events.
type parser struct {
	changes
	envelope  envelope
	current   *format.Message // nil for an event without a key
	row       *jsontext.Row   // for the envelope's current schema
	unfit     error           // what that schema asks of the table
	keys      [2]keyReader    // for imageKey and imageOldKey
	values    metadataValues
	scanner   jsontext.Scanner
	reading   image
	keyAsJSON func([]byte) ([]byte, error) // nil if keys are JSON already
}

type keyReader struct {
	wrapper
	row   *jsontext.Row
	image []byte
}

func newParser(c *config, b *rows.Builder) *parser {
	p := new(parser)
	p.changes = newChanges(c, b, p)
	return p
}

func (p *parser) event(s *jsontext.Scanner) error {
	if err := p.envelope.read(s); err != nil {
		return err
	}
	return p.take()
}

func (p *parser) message(m *format.Message) error {
	if err := p.envelope.readValue(&p.scanner, m.Value); err != nil {
		return err
	}
	p.current = m
	return p.take()
}

func (p *parser) take() (err error) {
	e := &p.envelope
	if e.changed || p.row == nil {
		p.row, e.changed = newRow(p.rows, e.columns, p.Options), false
		p.row.Intercept, p.row.Lenient = p.skipUnchanged, p.canEvolve
		p.unfit = p.evolveTo(e.columns)
	}
	if p.unfit != nil && e.op >= opTombstone {
		return p.unfit
	}
	if len(p.metadata) > 0 {
		if err := p.values.read(e, p.current); err != nil {
			return err
		}
	}
	if p.current == nil {
		err = p.apply(e.op)
	} else {
		err = p.applyMessage(e.op, p.current)
	}
	switch {
	case err == nil:
	case p.canEvolve && e.columns == nil:
		return p.evolveFor(err)
	case !p.canEvolve && errors.Is(err, rows.ErrUnknown):
		return withHint(err, "add it, or write with --evolve")
	}
	return err
}

func withHint(err error, hint string) error {
	var column *rows.Error
	if !errors.As(err, &column) {
		return err
	}
	return rows.In(column.Column, fmt.Errorf("%w: %s", column.Err, hint))
}

func (p *parser) has(which image) (_ bool, err error) {
	switch {
	case which == imageBefore:
		return p.envelope.before != nil, nil
	case which == imageAfter:
		return p.envelope.after != nil, nil
	case p.current == nil:
		return false, nil
	}
	key, data := &p.keys[which-imageKey], p.current.Key
	if which == imageOldKey {
		data = header(p.current, oldKeyHeader)
	} else if p.keyAsJSON != nil {
		if data, err = p.keyAsJSON(data); err != nil {
			return false, fmt.Errorf("the message's key: %w", err)
		}
	}
	key.image, err = key.readKey(&p.scanner, data)
	return key.image != nil && err == nil, err
}

func (p *parser) read(which image, keyOnly bool) error {
	row, text := p.row, p.envelope.after
	switch which {
	case imageBefore:
		text = p.envelope.before
	case imageKey, imageOldKey:
		key := &p.keys[which-imageKey]
		if key.changed || key.row == nil {
			key.row, key.changed = newRow(p.rows, key.columns, p.Options), false
		}
		row, text = key.row, key.image
		if key.columns == nil {
			row = p.row // a header often lacks the wrapper that the value has
		}
	}
	if err := p.values.fill(p.rows, p.row, p.metadata); err != nil {
		return err
	}
	p.reading = which
	if p.scanner.Reset(text); keyOnly {
		return row.ReadKey(&p.scanner)
	}
	_, err := row.Read(&p.scanner)
	return err
}

func (p *parser) skipUnchanged(column int, s *jsontext.Scanner) (bool, error) {
	if !p.unavailable.skip(s) {
		return false, nil
	}
	if p.reading != imageAfter {
		p.rows.Null(column)
		return true, nil
	}
	return true, p.rows.Keep(column)
}
