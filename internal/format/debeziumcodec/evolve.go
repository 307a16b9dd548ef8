package debeziumcodec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// evolveTo returns the change that the table needs to hold the metadata and a
// wrapper's columns, why it cannot have it, or nil.
func (p *parser) evolveTo(columns []wireType) error {
	var needed []schema.Field
	if p.canEvolve {
		sent, err := fieldsOf(columns)
		if err != nil {
			return err
		}
		for i, f := range sent {
			if at := p.row.Find(f.Name); at >= 0 {
				needed = append(needed, p.widened(at, f.Type)...)
			} else if err := p.checkRename(sent, i); err != nil {
				return err
			} else {
				needed = append(needed, f)
			}
		}
	}
	for _, m := range p.metadata {
		if p.row.Find(m.Name) >= 0 {
			continue
		}
		if !p.canEvolve {
			return stream.Stop(withHint(rows.In(m.Name, rows.ErrUnknown), fmt.Sprintf("add it as %s, or write with --evolve", m.Type)))
		}
		needed = append(needed, m.Field)
	}
	if needed == nil {
		return nil
	}
	return &stream.Change{Columns: needed}
}

// widened returns column i in a type that also holds sent, if the table could
// make that change. If not, each value is judged as it comes.
func (p *parser) widened(i int, sent schema.Type) []schema.Field {
	s := p.rows.Schema()
	f := s.Fields[i]
	both, ok := union(f.Type, sent)
	if !ok || both.String() == f.Type.String() {
		return nil
	}
	if _, err := s.Apply(schema.WidenColumn(f.Name, both)); err != nil {
		return nil
	}
	return []schema.Field{{Name: f.Name, Type: both}}
}

// checkRename refuses the new column sent[i] if it stands where the table has
// one that the event lacks. To add it could split one column's values in two.
func (p *parser) checkRename(sent []schema.Field, i int) error {
	at := 0
	if i > 0 {
		if at = p.row.Find(sent[i-1].Name) + 1; at == 0 {
			return nil
		}
	}
	fields := p.rows.Schema().Fields
	for at < len(fields) && p.isMetadata(fields[at].Name) {
		at++
	}
	if at == len(fields) || slices.ContainsFunc(sent, func(f schema.Field) bool { return p.row.Find(f.Name) == at }) {
		return nil
	}
	return rows.In(sent[i].Name, fmt.Errorf("it stands in place of %q, so it may be a new name: alter the table with rename-column or add-column", fields[at].Name))
}

// evolveFor returns the change that would cure an error in an event without a
// wrapper, going by its values, or else the error.
func (p *parser) evolveFor(cause error) error {
	var bad *rows.Error
	if !errors.As(cause, &bad) || p.reading > imageAfter {
		return cause
	}
	image := p.envelope.after
	if p.reading == imageBefore {
		image = p.envelope.before
	}
	sent, values, err := p.describe(image)
	i := slices.IndexFunc(sent, func(f schema.Field) bool { return f.Name == bad.Column })
	if err != nil || i < 0 {
		return cause
	}
	if at := p.row.Find(bad.Column); at >= 0 {
		if wider := p.widened(at, fitting(p.rows.Columns[at].Type, sent[i].Type, values[i])); wider != nil {
			return &stream.Change{Columns: wider}
		}
		return cause
	}
	if err := p.checkRename(sent, i); err != nil {
		return err
	}
	return &stream.Change{Columns: sent[i : i+1]}
}

// describe lists an image's columns and their values as written. One string is
// too little to go on, so it stays text even if it looks like a date.
func (p *parser) describe(image []byte) (sent []schema.Field, values [][]byte, err error) {
	var table infer.Table
	s := &jsontext.Scanner{Data: image}
	if err := table.Object(s); err != nil {
		return nil, nil, err
	}
	sent = table.List()
	s.Reset(image)
	err = s.Members(func([]byte) error {
		raw, err := s.Raw()
		values = append(values, raw)
		return err
	})
	if err != nil || len(values) != len(sent) {
		return nil, nil, errors.Join(err, rows.ErrRepeated)
	}
	for i, raw := range values {
		if raw[0] == '"' {
			sent[i].Type = infer.String
		}
	}
	return sent, values, nil
}

// fitting returns the type that a value calls for in a column of type t.
func fitting(t, inferred schema.Type, raw []byte) schema.Type {
	whole, fraction, _ := bytes.Cut(bytes.Trim(raw, `"-`), []byte("."))
	isDigits := len(bytes.Trim(whole, "0123456789"))+len(bytes.Trim(fraction, "0123456789")) == 0
	if t.Kind == schema.Decimal && isDigits && (raw[0] != '"' || len(fraction) > 0) {
		return decimalType(len(whole)+len(fraction), len(fraction))
	}
	return inferred
}
