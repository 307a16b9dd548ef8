package idl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/limits"
)

// resolve follows the parse, since a name may be used before its definition.
func (f *File) resolve() {
	for _, syntax := range f.fields {
		syntax.field.Type = f.resolveType(syntax.of, 0)
	}
	for _, name := range f.order {
		if target := f.typedefs[name.text]; target != nil {
			f.resolveType(target, 0)
		}
		if c := f.constants[name.text]; c != nil {
			f.resolveValue(c.value, f.resolveType(c.of, 0), 0, &f.values)
		}
	}
	for _, syntax := range f.fields {
		if syntax.value != nil {
			syntax.field.Default = f.resolveValue(syntax.value, syntax.field.Type, 0, &f.values)
		}
	}
}

func (f *File) resolveType(s *typeSyntax, depth int) *Type {
	if s.resolved != nil {
		return s.resolved
	}
	if depth > limits.SchemaDepth {
		fail(s.name, "typedefs form a circle, or are more than %d deep, at %s", limits.SchemaDepth, s.name)
	}
	owner, name := f.owner(s.name.text)
	kind := slices.Index(kindNames, s.name.text)
	switch {
	case s.elem != nil:
		t := &Type{Kind: Kind(kind), Elem: f.resolveType(s.elem, depth+1)}
		if s.key != nil {
			t.Key = f.resolveType(s.key, depth+1)
		}
		s.resolved = t
	case owner.typedefs[name] != nil: // before the built-in types, since older files define uuid
		s.resolved = owner.resolveType(owner.typedefs[name], depth+1)
	case owner.types[name] != nil:
		s.resolved = owner.types[name]
	case s.name.text == "byte":
		s.resolved = &Type{Kind: I8}
	case kind >= 0 && Kind(kind) <= UUID:
		s.resolved = &Type{Kind: Kind(kind)}
	default:
		fail(s.name, "no type is called %s", s.name)
	}
	return s.resolved
}

func (f *File) resolveValue(s *valueSyntax, t *Type, depth int, count *int) *Value {
	if *count++; depth > limits.SchemaDepth || *count > limits.RecordItems {
		fail(s.token, "constants form a circle, are more than %d deep or hold more than %d values", limits.SchemaDepth, limits.RecordItems)
	}
	if s.class == word {
		return f.resolveName(s.token, t, depth, count)
	}
	v := &Value{}
	switch opens := s.class == mark; {
	case s.class == number && t.Kind == Bool:
		if integer(s.token, 64) != 0 {
			v.Int = 1
		}
	case s.class == number && t.Kind <= I64:
		v.Int = integer(s.token, 8<<(t.Kind-I8))
	case s.class == number && t.Kind == Enum:
		v.Int = integer(s.token, 32)
	case s.class == number && t.Kind == Double:
		var err error
		if v.Float, err = strconv.ParseFloat(s.text, 64); err != nil {
			v.Float = float64(integer(s.token, 64))
		}
	case s.class == quoted && (t.Kind == String || t.Kind == Binary):
		v.Bytes = s.text
	case s.class == quoted && t.Kind == UUID:
		id, err := uuid.Parse(s.text)
		if err != nil {
			fail(s.token, "%s is not a uuid", s.token)
		}
		v.Bytes = string(id[:])
	case opens && s.text == "{" && t.Kind == Struct:
		v.Items = f.resolveFields(s, t, depth, count)
	case opens && t.Kind >= List && (len(s.items) == 0 || (s.text == "{") == (t.Kind == Map)):
		for i, item := range s.items {
			of := t.Elem
			if t.Kind == Map && i%2 == 0 {
				of = t.Key
			}
			v.Items = append(v.Items, f.resolveValue(item, of, depth+1, count))
		}
	default:
		fail(s.token, "expected a value of type %s, found %s", t.Kind, s.token)
	}
	return v
}

func (f *File) resolveFields(s *valueSyntax, t *Type, depth int, count *int) []*Value {
	*count += len(t.Fields)
	values := make([]*Value, len(t.Fields))
	for pair := range slices.Chunk(s.items, 2) {
		i := slices.IndexFunc(t.Fields, func(field *Field) bool { return field.Name == pair[0].text })
		if i < 0 {
			fail(pair[0].token, "%s has no field %s", t.Name, pair[0].token)
		}
		values[i] = f.resolveValue(pair[1], t.Fields[i].Type, depth+1, count)
	}
	return values
}

// resolveName returns the value of true, false, a constant or an enum's label.
func (f *File) resolveName(t token, of *Type, depth int, count *int) *Value {
	numeric := func(n int32) *Value {
		t.class, t.text = number, strconv.Itoa(int(n))
		return f.resolveValue(&valueSyntax{token: t}, of, depth, count)
	}
	if n := slices.Index([]string{"false", "true"}, t.text); n >= 0 {
		return numeric(int32(n))
	}
	owner, name := f.owner(t.text)
	if c := owner.constants[name]; c != nil {
		return owner.resolveValue(c.value, of, depth+1, count)
	}
	enum := of
	if prefix, label, dotted := strings.Cut(name, "."); dotted {
		if name = label; owner.types[prefix] != nil {
			enum = owner.types[prefix]
		}
	}
	n, found := enum.Numbers[name]
	if !found {
		fail(t, "no constant is called %s", t)
	}
	return numeric(n)
}
