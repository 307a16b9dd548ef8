package debeziumcodec

import (
	"fmt"
	"io"
	"slices"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

// Infer reads all of r and returns the columns that its schema wrappers
// declare. Columns that none declares are inferred from their values, which
// leaves times as integers and decimals as the strings that were sent.
func Infer(r io.Reader, d Options, name string) ([]schema.Field, error) {
	c, err := newConfig(d, format.Options{})
	if err != nil {
		return nil, err
	}
	var o observer
	source, layout := stream.NewSource(r, name, false), layout{keyed: d.Keys}
	split, err := layout.Start(source)
	if err != nil {
		return nil, err
	}
	if err := source.Each(split, layout.parser(o.event, o.message)); err != nil {
		return nil, err
	}
	return o.fields(c, name)
}

type observer struct {
	envelope     envelope
	value, image jsontext.Scanner
	declared     []schema.Field
	values       infer.Table
}

func (o *observer) fields(c *config, input string) ([]schema.Field, error) {
	for _, f := range o.values.List() {
		if o.find(f.Name) < 0 {
			o.declared = append(o.declared, f)
		}
	}
	fields, err := infer.Checked(o.declared, input)
	if err != nil {
		return nil, err
	}
	for _, m := range c.metadata {
		fields = append(fields, m.Field)
	}
	return fields, nil
}

func (o *observer) event(s *jsontext.Scanner) error {
	if err := o.envelope.read(s); err != nil {
		return err
	}
	return o.observe()
}

func (o *observer) message(m *format.Message) error {
	if err := o.envelope.readValue(&o.value, m.Value); err != nil {
		return err
	}
	return o.observe()
}

func (o *observer) observe() error {
	e := &o.envelope
	if e.columns != nil {
		return o.declare()
	}
	for _, image := range [...][]byte{e.after, e.before} {
		if o.image.Reset(image); image != nil {
			if err := o.values.Object(&o.image); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *observer) find(name string) int {
	return slices.IndexFunc(o.declared, func(f schema.Field) bool { return f.Name == name })
}

func (o *observer) declare() error {
	if !o.envelope.changed {
		return nil
	}
	o.envelope.changed = false
	fields, err := fieldsOf(o.envelope.columns)
	if err != nil {
		return stream.Stop(err)
	}
	for _, f := range fields {
		i := o.find(f.Name)
		if i < 0 {
			o.declared = append(o.declared, f)
			continue
		}
		both, ok := union(o.declared[i].Type, f.Type)
		if !ok {
			return stream.Stop(rows.In(f.Name, fmt.Errorf("its type changes from %s to %s", o.declared[i].Type, f.Type)))
		}
		o.declared[i].Type = both
	}
	return nil
}

// union returns the narrowest type of a's family that holds every value of a and b.
func union(a, b schema.Type) (_ schema.Type, ok bool) {
	isFloat := func(k schema.Kind) bool { return k == schema.Float || k == schema.Double }
	switch {
	case isInteger(a.Kind) && isInteger(b.Kind), isFloat(a.Kind) && isFloat(b.Kind):
		a.Kind = max(a.Kind, b.Kind)
	case a.Kind != b.Kind:
		return a, false
	case a.Kind == schema.Decimal:
		scale := max(a.Scale, b.Scale)
		a.Precision, a.Scale = max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale
		return a, a.Precision <= maxDecimalDigits
	case a.Kind == schema.Array:
		element, ok := union(*a.Elem, *b.Elem)
		a.Elem = &element
		return a, ok
	case a.Kind > schema.Array:
		return a, a.String() == b.String()
	default:
		a.Precision, a.Length = max(a.Precision, b.Precision), max(a.Length, b.Length)
	}
	return a, true
}
