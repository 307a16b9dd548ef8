package join

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// A keyColumn is one equality of the join.
type keyColumn struct {
	input int            // position in the input
	place int            // position in the primary key
	alone *schema.Schema // the table's column, nullable, as a table of its own
}

func bindKey(input *arrow.Schema, s *schema.Schema, on []Pair) ([]keyColumn, error) {
	if len(on) == 0 {
		for _, name := range s.PrimaryKey {
			on = append(on, Pair{name, name})
		}
	}
	names := new(schema.Schema)
	for _, f := range input.Fields() {
		names.Fields = append(names.Fields, schema.Field{Name: f.Name})
	}
	var bound []keyColumn
	given := map[string]bool{}
	for _, pair := range on {
		from, err := names.Find(pair.Input)
		if err != nil {
			return nil, fmt.Errorf("the input: %w", err)
		}
		to, err := s.Find(pair.Table)
		if err != nil {
			return nil, fmt.Errorf("the table: %w", err)
		}
		f := s.Fields[to]
		f.Type.NotNull = false
		c := keyColumn{from, slices.Index(s.PrimaryKey, f.Name), &schema.Schema{Fields: []schema.Field{f}}}
		switch {
		case c.place < 0:
			return nil, errs.Newf(errs.Invalid, "cannot join on %q: it is not in the primary key (%s)", f.Name, strings.Join(s.PrimaryKey, ", "))
		case given[f.Name]:
			return nil, errs.Newf(errs.Invalid, "the key column %q is joined on twice", f.Name)
		}
		if err := c.checkType(input.Field(from).Type); err != nil {
			return nil, errs.Newf(errs.Invalid, "cannot join the input's %q with %q: %w", pair.Input, f.Name, err)
		}
		bound, given[f.Name] = append(bound, c), true
	}
	for key, i := s.Key(), 1; i < len(key); i++ {
		if given[key[i]] && !given[key[i-1]] {
			return nil, errs.Newf(errs.Invalid, "cannot join on %q without %q, which comes before it in the primary key", key[i], key[i-1])
		}
	}
	slices.SortFunc(bound, func(a, b keyColumn) int { return a.place - b.place })
	return bound, nil
}

func (c keyColumn) checkType(t arrow.DataType) error {
	empty := array.MakeArrayOfNull(memory.DefaultAllocator, t, 0)
	defer empty.Release()
	converted, err := c.convert(memory.DefaultAllocator, empty)
	if err == nil {
		converted.Release()
	} else if refused := new(schema.RowError); errors.As(err, &refused) {
		return refused.Err
	}
	return err
}

// convert returns a in the key's type, with nulls for the values that this cannot hold.
func (c keyColumn) convert(mem memory.Allocator, a arrow.Array) (arrow.Array, error) {
	field := c.alone.Arrow().Field(0)
	if field.Type.ID() == arrow.STRING && (arrow.IsSignedInteger(a.DataType().ID()) || a.DataType().ID() == arrow.DATE32) {
		a = spell(mem, a)
		defer a.Release()
	}
	given := arrow.NewSchema([]arrow.Field{{Name: field.Name, Type: a.DataType(), Nullable: true}}, nil)
	batch := array.NewRecordBatch(given, []arrow.Array{a}, int64(a.Len()))
	defer batch.Release()
	conformed, err := schemaops.Conform(c.alone, mem, batch)
	if err == nil {
		defer conformed.Release()
		conformed.Column(0).Retain()
		return conformed.Column(0), nil
	}
	if refused := new(schema.RowError); !errors.As(err, &refused) || refused.Row < 0 {
		return nil, err
	}
	if a.Len() == 1 {
		return array.MakeArrayOfNull(mem, field.Type, 1), nil
	}
	// A conversion ends at its first bad value, so halve until those stand alone.
	var halves []arrow.Array
	for _, bounds := range [][2]int{{0, a.Len() / 2}, {a.Len() / 2, a.Len()}} {
		half := array.NewSlice(a, int64(bounds[0]), int64(bounds[1]))
		converted, err := c.convert(mem, half)
		if half.Release(); err != nil {
			return nil, err
		}
		defer converted.Release()
		halves = append(halves, converted)
	}
	return array.Concatenate(halves, mem)
}

// spell lets integers and dates, which have only one spelling, find text keys.
func spell(mem memory.Allocator, a arrow.Array) arrow.Array {
	b := array.NewStringBuilder(mem)
	defer b.Release()
	var text []byte
	for i := range a.Len() {
		if a.IsNull(i) {
			b.AppendNull()
			continue
		}
		text = value.AppendText(text[:0], a.DataType(), value.At(a, i))
		b.BinaryBuilder.Append(text)
	}
	return b.NewArray()
}

// A probe is the keys of some input rows, without those that can match nothing.
type probe struct {
	keys  arrow.RecordBatch
	keyOf []int32 // each input row's place in keys, or -1
}

func (j *Joiner) newProbe(input arrow.RecordBatch) (probe, error) {
	p := probe{keyOf: make([]int32, input.NumRows())}
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range j.on {
		a, err := c.convert(j.mem, input.Column(c.input))
		if err != nil {
			return probe{}, err
		}
		defer a.Release()
		fields, arrays = append(fields, c.alone.Arrow().Field(0)), append(arrays, a)
	}
	strikeOutImpossible(arrays, p.keyOf)
	kept := make([]int32, 0, len(p.keyOf))
	for row, key := range p.keyOf {
		if key >= 0 {
			p.keyOf[row], kept = int32(len(kept)), append(kept, int32(row))
		}
	}
	p.keys = array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, input.NumRows())
	if all := p.keys; len(kept) < len(p.keyOf) {
		defer all.Release()
		p.keys = columns.Take(j.mem, all, kept)
	}
	return p, nil
}

// strikeOutImpossible marks the keys that no table holds: those with a null, and those past the limit of size.
func strikeOutImpossible(key []arrow.Array, keyOf []int32) {
	sizes := make([]int, len(keyOf))
	for _, a := range key {
		texts, varies := a.(interface{ ValueLen(int) int })
		if !varies && a.NullN() == 0 {
			continue
		}
		for row := range keyOf {
			if varies {
				sizes[row] += texts.ValueLen(row)
			}
			if a.IsNull(row) || sizes[row] > limits.KeyBytes {
				keyOf[row] = -1
			}
		}
	}
}
