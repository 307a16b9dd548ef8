package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/evolve"
	"github.com/tablestore/tablestore/schema"
)

// evolveAhead is --evolve for the formats that do not announce their columns as
// they go. It returns the schema to read them with.
func (in *input) evolveAhead(s *schema.Schema) (*schema.Schema, error) {
	if !in.flags.evolve || in.Announces() || in.inferred {
		return s, nil
	}
	columns, err := in.Infer()
	if bad := new(format.Error); errors.As(err, &bad) && bad.Line == 0 {
		return s, nil // it may just be empty; if not, the reader will say so
	} else if err != nil {
		return nil, err
	}
	var needed, wider []schema.Field
	for _, f := range columns {
		i := findLoosely(s, f.Name)
		if i < 0 {
			needed = append(needed, f)
			continue
		}
		// A type that cannot replace the column's may still be only a guess at it.
		f.Name = s.Fields[i].Name
		if changes, err := evolve.Changes(s, []schema.Field{f}); err == nil && len(changes) > 0 {
			wider = append(wider, f)
		}
	}
	in.added = slices.Clone(needed)
	in.Guessed = slices.DeleteFunc(in.Guessed, func(name string) bool { return findLoosely(s, name) >= 0 })
	if rereadable := in.Size() > 0; !rereadable {
		return in.onEvolve(append(needed, wider...))
	}
	// An inferred type is generous, so a column widens only if a value needs it.
	for len(wider) > 0 {
		faulty, err := in.faultyColumns(s, needed)
		if err != nil {
			return nil, err
		}
		before := len(needed)
		wider = slices.DeleteFunc(wider, func(f schema.Field) bool {
			if faulty[f.Name] {
				needed = append(needed, f)
			}
			return faulty[f.Name]
		})
		if len(needed) == before {
			break
		}
	}
	return in.onEvolve(needed)
}

// findLoosely matches a name as a CSV header does, or returns -1.
func findLoosely(s *schema.Schema, name string) int {
	trimmed := strings.TrimSpace(name)
	for _, spelling := range []string{name, trimmed, strings.Join(strings.Fields(name), "_"), strings.ReplaceAll(trimmed, "_", " ")} {
		if i, err := s.Find(spelling); err == nil {
			return i
		}
	}
	return -1
}

// faultyColumns reads the input as if s had evolved, and returns the columns
// that some record is refused for.
func (in *input) faultyColumns(s *schema.Schema, columns []schema.Field) (map[string]bool, error) {
	s, err := evolved(s, columns)
	if err != nil {
		return nil, err
	}
	faulty, usual := map[string]bool{}, in.onReject
	defer func() { in.onReject = usual }()
	in.onReject = func(bad *format.Error) error {
		faulty[bad.Column] = true
		return nil
	}
	_, err = in.each(s, func(arrow.RecordBatch) error { return nil }, nil)
	if bad := new(format.Error); errors.As(err, &bad) {
		return faulty, in.onReject(bad) // the real read reports it, unless widening helps
	}
	return faulty, err
}

// evolved returns s as it would be with columns, and alters no table.
func evolved(s *schema.Schema, columns []schema.Field) (*schema.Schema, error) {
	changes, err := evolve.Changes(s, columns)
	if err != nil || len(changes) == 0 {
		return s, err
	}
	return s.Apply(changes...)
}
