package auto

import (
	"context"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Keep returns those of a schema's columns that Fields names, or err if it is set.
func (r Records) Keep(columns []schema.Field, err error) ([]schema.Field, error) {
	if err != nil || r.Fields == nil {
		return columns, err
	}
	for _, path := range r.Fields {
		if keep(columns, []string{path}) == nil {
			return nil, errs.Newf(errs.Invalid, "--fields: the schema has no field %q", path)
		}
	}
	return keep(columns, r.Fields), nil
}

func keep(fields []schema.Field, paths []string) (kept []schema.Field) {
	for _, f := range fields {
		var inner []string
		for _, path := range paths {
			if rest, ok := strings.CutPrefix(path, f.Name+"."); ok {
				inner = append(inner, rest)
			}
		}
		if slices.Contains(paths, f.Name) || keepWithin(&f.Type, inner) {
			kept = append(kept, f)
		}
	}
	return kept
}

// keepWithin narrows the ROW that t is or holds, and tells whether any of it is left.
func keepWithin(t *schema.Type, paths []string) bool {
	if t.Elem != nil {
		t.Elem = new(*t.Elem)
		return keepWithin(t.Elem, paths)
	}
	t.Fields = keep(t.Fields, paths)
	return t.Fields != nil
}

// narrowed hides from o.Evolve the fields that are not wanted. An older schema may
// lack some that are.
func (r Records) narrowed(o format.Options) format.Options {
	if evolve := o.Evolve; evolve != nil && r.Fields != nil {
		o.Evolve = func(columns []schema.Field) (*schema.Schema, error) { return evolve(keep(columns, r.Fields)) }
	}
	return o
}

// Narrow returns c, but inferring and adding only the columns that Fields names.
func (r Records) Narrow(c format.Codec) format.Codec {
	if r.Fields == nil {
		return c
	}
	return narrowCodec{c, r}
}

type narrowCodec struct {
	format.Codec
	records Records
}

func (c narrowCodec) Infer(ctx context.Context, messages []format.Message) ([]schema.Field, error) {
	return c.records.Keep(c.Codec.Infer(ctx, messages))
}

func (c narrowCodec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	return c.Codec.NewDecoder(s, c.records.narrowed(o))
}
