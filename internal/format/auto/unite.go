package auto

import (
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/schema"
)

const maxDecimalDigits = 38

// inferred is the columns that one input would get on its own.
type inferred struct {
	*input
	fields []schema.Field
}

// unite merges the inputs' columns by name. Where their types alone do not
// settle a column, its values do: only they tell whether a double holds the
// integers of another file, or whether a text column is merely all null.
func unite(all []inferred) ([]schema.Field, error) {
	var united []schema.Field
	position, disputed := map[string]int{}, map[string]bool{}
	for _, one := range all {
		spellAs(united, one.fields)
		for _, f := range one.fields {
			f.Type.NotNull = f.Type.NotNull && len(all) == 1
			if i, seen := position[f.Name]; !seen {
				position[f.Name], united = len(united), append(united, f)
			} else if t, ok := wider(united[i].Type, f.Type); ok {
				united[i].Type = t
			} else {
				disputed[f.Name] = true
			}
		}
	}
	var values evidence
	for _, one := range all {
		if err := values.gather(one, disputed); err != nil {
			return nil, err
		}
	}
	for _, f := range values.table.List() {
		united[position[f.Name]].Type = f.Type
	}
	return united, nil
}

// spellAs gives fields the case that their names have in earlier inputs, where a
// reader would match the two.
func spellAs(earlier, fields []schema.Field) {
	known, own := &schema.Schema{Fields: earlier}, &schema.Schema{Fields: slices.Clone(fields)}
	for i, f := range fields {
		if j, err := known.Find(f.Name); err == nil {
			if back, err := own.Find(earlier[j].Name); err == nil && back == i {
				fields[i].Name = earlier[j].Name
			}
		}
	}
}

// wider returns a type that holds any value of two types of one family.
func wider(a, b schema.Type) (schema.Type, bool) {
	both := func(kinds ...schema.Kind) bool {
		return slices.Contains(kinds, a.Kind) && slices.Contains(kinds, b.Kind)
	}
	switch {
	case a.String() == b.String():
	case both(schema.TinyInt, schema.SmallInt, schema.Int, schema.BigInt), both(schema.Float, schema.Double):
		a.Kind = max(a.Kind, b.Kind)
	case both(schema.Time), both(schema.Timestamp), both(schema.TimestampLTZ):
		a.Precision = max(a.Precision, b.Precision)
	case both(schema.Decimal):
		scale := max(a.Scale, b.Scale)
		a.Precision, a.Scale = max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, scale
		a.Precision = min(a.Precision, maxDecimalDigits) // a reader refuses what then overflows
	default:
		return a, false
	}
	return a, true
}

// evidence infers columns from typed values, by way of their JSON.
type evidence struct {
	table   infer.Table
	scanner jsontext.Scanner
	text    []byte
}

// gather reads an input again, in its own types, if it has a wanted column.
func (e *evidence) gather(one inferred, wanted map[string]bool) (err error) {
	if !slices.ContainsFunc(one.fields, func(f schema.Field) bool { return wanted[f.Name] }) {
		return nil
	}
	reader := &chain{
		schema: &schema.Schema{Fields: one.fields}, rest: []*input{one.input},
		options: format.Options{Reject: func(*format.Error) error { return nil }}, // left for the real read to report
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = reader.Read(); err == io.EOF { //nolint:errorlint // A wrapped EOF is an input that was cut short.
			return nil
		} else if err != nil {
			return err
		}
		for i, f := range one.fields {
			if wanted[f.Name] && err == nil {
				err = e.observe(f.Name, batch.Column(i))
			}
		}
		batch.Release()
	}
	return err
}

func (e *evidence) observe(name string, values arrow.Array) error {
	encode := jsontext.NewEncoder(name, values)
	switch id := values.DataType().ID(); {
	case arrow.IsDecimal(id):
		encode = jsontext.NewTextEncoder(name, values) // in quotes it would count as text
	case arrow.IsFloating(id):
		// A double may print as an integer; -0 keeps the column from becoming one.
		if err := e.add(name, func(dst []byte, _ int) []byte { return append(dst, "-0"...) }, 0); err != nil {
			return err
		}
	}
	for i := range values.Len() {
		if jsontext.IsNull(values, i) {
			continue
		}
		if err := e.add(name, encode, i); err != nil {
			return err
		}
	}
	return nil
}

func (e *evidence) add(name string, encode jsontext.Encoder, row int) error {
	e.text = append(jsontext.AppendString(append(e.text[:0], '{'), name), ':')
	e.text = append(encode(e.text, row), '}')
	e.scanner.Reset(e.text)
	return e.table.Object(&e.scanner)
}
