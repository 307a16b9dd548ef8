// Package evolve finds the changes that make a table fit a source's columns.
package evolve

import (
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/identity"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

const maxDecimalDigits = 38

// Changes returns the changes after which s holds every value of the given
// columns: it adds the new ones and widens the others, and renames those that a
// wire id or an alias finds under a new name. A narrower type changes nothing,
// and any other is refused, naming the column.
func Changes(s *schema.Schema, columns []schema.Field) ([]schema.Change, error) {
	var changes []schema.Change
	if _, err := unionFields(&changes, "", s.Fields, columns); err != nil || len(changes) == 0 {
		return nil, err
	}
	if _, err := s.Apply(changes...); err != nil {
		return nil, err
	}
	return changes, nil
}

// unionFields appends the changes to a table's columns, or to the members of the
// ROW at a path. It returns the fields as they are afterwards.
func unionFields(changes *[]schema.Change, path string, stored, given []schema.Field) ([]schema.Field, error) {
	stored = slices.Clone(stored)
	found, err := identity.Match(path, stored, given)
	if err != nil {
		return nil, err
	}
	for g, i := range found {
		if i >= 0 {
			stored[i].Name = identify(changes, path, stored[i], given[g])
		}
	}
	for g, f := range given {
		i := found[g]
		if i < 0 && f.WireID == nil {
			i = slices.IndexFunc(stored, func(s schema.Field) bool { return strings.EqualFold(s.Name, f.Name) })
		}
		if i < 0 {
			f.Type.NotNull = false
			stored = append(stored, f)
			f.Name = path + f.Name
			*changes = append(*changes, schema.AddField(f))
			continue
		}
		name := path + stored[i].Name
		united, widened, err := union(changes, name, stored[i].Type, f.Type)
		if err != nil {
			return nil, err
		}
		if stored[i].Type = united; widened {
			*changes = append(*changes, schema.WidenColumn(name, united))
		}
	}
	return stored, nil
}

// identify appends the changes that give a stored field the id and the name of
// the given one, and returns its name. A name that it had before does not come
// back, so that records of several versions can take turns.
func identify(changes *[]schema.Change, path string, stored, given schema.Field) string {
	if strings.EqualFold(stored.Name, given.Name) || slices.Contains(stored.Aliases, given.Name) {
		if stored.WireID == nil && given.WireID != nil {
			*changes = append(*changes, schemaops.IdentifyColumn(path+stored.Name, given.WireID))
		}
		return stored.Name
	}
	*changes = append(*changes,
		schemaops.IdentifyColumn(path+stored.Name, given.WireID, stored.Name),
		schema.RenameColumn(path+stored.Name, given.Name))
	return given.Name
}

// union returns a type that holds both, and whether the column at path has yet
// to be widened to it. The members of a ROW get changes of their own.
func union(changes *[]schema.Change, path string, stored, given schema.Type) (_ schema.Type, widened bool, err error) {
	switch same := stored.Kind == given.Kind; {
	case same && stored.Kind == schema.Row:
		stored.Fields, err = unionFields(changes, path+".", stored.Fields, given.Fields)
		return stored, false, err
	case same && stored.Elem != nil && given.Elem != nil && (stored.Key == nil || given.Key != nil && schemaops.Holds(*stored.Key, *given.Key)):
		elem, widened, err := union(changes, path, *stored.Elem, *given.Elem)
		stored.Elem = &elem
		return stored, widened, err
	case stored.Elem != nil:
	case schemaops.Holds(stored, given):
		return stored, false, nil
	case schemaops.Holds(given, stored):
		given.NotNull = stored.NotNull
		return given, true, nil
	case same && stored.Kind == schema.Decimal:
		both := stored
		both.Scale = max(stored.Scale, given.Scale)
		both.Precision = both.Scale + max(stored.Precision-stored.Scale, given.Precision-given.Scale)
		if both.Precision <= maxDecimalDigits {
			return both, true, nil
		}
	}
	stored.NotNull, given.NotNull = false, false
	return stored, false, errs.Newf(errs.Invalid, "column %q is %s in the table and cannot become %s: only a type that holds all of its values can replace it", path, stored, given)
}
