package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tablestore/tablestore/internal/limits"
)

// validateFields checks what holds for any schema, whoever wrote it.
func validateFields(fields []Field, depth int) error {
	if len(fields) == 0 {
		return invalid("a table or ROW needs at least one column")
	}
	if len(fields) > limits.Columns {
		return invalid("%d columns are more than the limit of %d", len(fields), limits.Columns)
	}
	seen := make(map[string]bool, len(fields))
	for i, f := range fields {
		switch {
		case strings.TrimSpace(f.Name) == "":
			return invalid("column %d has no name", i+1)
		case !utf8.ValidString(f.Name):
			return invalid("the column name %q is not valid UTF-8", f.Name)
		case !utf8.ValidString(f.Description) || f.Default != nil && !utf8.ValidString(*f.Default):
			return invalid("the comment or default of column %q is not valid UTF-8", f.Name)
		case seen[f.Name]:
			return invalid("duplicate column %q", f.Name)
		}
		seen[f.Name] = true
		if err := f.Type.validate(depth); errors.Is(err, errTooDeep) && depth > 0 {
			return err
		} else if err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return nil
}

// validateList checks that names are distinct columns.
func (s *Schema) validateList(role string, names []string) error {
	for i, name := range names {
		if indexOf(s.Fields, name) < 0 {
			return invalid("%s column %q is not among %s", role, name, listNames(s.Fields))
		}
		if slices.Contains(names[:i], name) {
			return invalid("%s column %q is listed twice", role, name)
		}
	}
	return nil
}

// validateStored checks a schema that any engine may have written.
func (s *Schema) validateStored() error {
	if err := validateFields(s.Fields, 0); err != nil {
		return err
	}
	if err := s.validateList("primary-key", s.PrimaryKey); err != nil {
		return err
	}
	if err := s.validateList("partition", s.PartitionBy); err != nil {
		return err
	}
	for _, name := range slices.Concat(s.PrimaryKey, s.PartitionBy) {
		if t := s.typeOf(name); t.Kind.nested() {
			return invalid("column %q has the nested type %s, which cannot be in a key", name, t.Kind)
		}
	}
	return s.validateList("bucket-key", s.BucketKey())
}

func (s *Schema) typeOf(name string) Type { return s.Fields[indexOf(s.Fields, name)].Type }

// validateNew adds the rules for tables that are created here.
func (s *Schema) validateNew() error {
	if len(s.PrimaryKey) == 0 {
		return invalid("a table needs a primary key")
	}
	if err := s.validateStored(); err != nil {
		return err
	}
	if !utf8.ValidString(s.Comment) {
		return invalid("the table's comment is not valid UTF-8")
	}
	for key, text := range s.Options {
		if !utf8.ValidString(key) || !utf8.ValidString(text) {
			return invalid("the option %q is not valid UTF-8", key)
		}
	}
	for _, f := range s.Fields {
		if err := f.validateColumn(); err != nil {
			return err
		}
	}
	if err := s.validatePartitions(); err != nil {
		return err
	}
	key := s.Key()
	if len(key) == 0 {
		return invalid("the primary key needs a column that is not a partition column")
	}
	for _, name := range key {
		if t := s.typeOf(name); t.Kind.floating() {
			return invalid("primary-key column %q is a %s, whose equality is unreliable: use DECIMAL or an integer", name, t.Kind)
		}
	}
	for _, name := range s.BucketKey() {
		if !slices.Contains(key, name) {
			return invalid("bucket-key column %q must be in the primary key and not a partition column", name)
		}
	}
	return nil
}

func (s *Schema) validatePartitions() error {
	for _, name := range s.PartitionBy {
		if t := s.typeOf(name); t.Kind.floating() || t.Kind.binary() {
			return invalid("partition column %q cannot have type %s", name, t.bare())
		}
		if !slices.Contains(s.PrimaryKey, name) {
			return invalid("partition column %q must be part of the primary key", name)
		}
	}
	return nil
}

var reservedNames = []string{KindColumn, "_SEQUENCE_NUMBER", "_VALUE_KIND", "_LEVEL", "rowkind", "_ROW_ID"}

func (f Field) validateColumn() error {
	if slices.Contains(reservedNames, f.Name) || strings.HasPrefix(f.Name, "_KEY_") {
		return invalid("the column name %q is reserved", f.Name)
	}
	_, err := f.defaultValue()
	return err
}
