package idl

import (
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore/internal/limits"
)

// typeSyntax is a type whose names are not yet looked up.
type typeSyntax struct {
	name      token
	key, elem *typeSyntax
	resolved  *Type
}

// valueSyntax is a scalar, or the "[" or "{" that opens items.
type valueSyntax struct {
	token
	items []*valueSyntax
}

type constant struct {
	of    *typeSyntax
	value *valueSyntax
}

type fieldSyntax struct {
	field *Field
	constant
}

type parser struct {
	lexer
	next    token
	defined *File
	loader  *loader
}

func (p *parser) advance() token {
	t := p.next
	p.next = p.scan()
	return t
}

func (p *parser) accept(text string) bool {
	if p.next.class == quoted || p.next.text != text {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		fail(p.next, "expected %q, found %s", text, p.next)
	}
}

func (p *parser) need(c class, what string) token {
	if p.next.class != c {
		fail(p.next, "expected %s, found %s", what, p.next)
	}
	return p.advance()
}

func (p *parser) separator() { _ = p.accept(",") || p.accept(";") }

func (p *parser) document() {
	for p.advance(); p.next.class != end; p.separator() {
		switch keyword := p.need(word, "a definition"); keyword.text {
		case "include":
			name := p.need(quoted, "a file's name in quotes")
			p.defined.includes[strings.TrimSuffix(filepath.Base(name.text), filepath.Ext(name.text))] = p.loader.include(name)
		case "cpp_include":
			p.need(quoted, "a file's name in quotes")
		case "namespace":
			p.advance()
			p.advance()
		case "typedef":
			target, name := p.typeSyntax(0), p.newTypeName()
			p.defined.typedefs[name.text], p.defined.order = target, append(p.defined.order, name)
		case "const":
			p.constant()
		case "enum":
			p.enum()
		case "struct", "exception", "union":
			p.structure(keyword.text == "union")
		case "service":
			p.service()
		default:
			fail(keyword, "expected a definition, found %s", keyword)
		}
		p.annotations()
	}
}

func (p *parser) newTypeName() token {
	name := p.need(word, "a name")
	if p.defined.types[name.text] != nil || p.defined.typedefs[name.text] != nil {
		fail(name, "%s is defined twice", name)
	}
	return name
}

func (p *parser) annotations() {
	if !p.accept("(") {
		return
	}
	for ; !p.accept(")"); p.separator() {
		p.need(word, `an annotation or ")"`)
		if p.accept("=") {
			p.advance()
		}
	}
}

func (p *parser) service() {
	p.need(word, "a name")
	if p.accept("extends") {
		p.need(word, "a name")
	}
	start := p.next
	p.expect("{")
	for open := 1; open > 0; {
		switch {
		case p.accept("{"):
			open++
		case p.accept("}"):
			open--
		case p.advance().class == end:
			fail(start, "this service is never closed")
		}
	}
}

func (p *parser) constant() {
	of, name := p.typeSyntax(0), p.need(word, "a name")
	if p.defined.constants[name.text] != nil {
		fail(name, "%s is defined twice", name)
	}
	p.expect("=")
	p.defined.constants[name.text], p.defined.order = &constant{of, p.value(0)}, append(p.defined.order, name)
}

func (p *parser) enum() {
	t := &Type{Kind: Enum, Name: p.newTypeName().text, Labels: map[int32]string{}, Numbers: map[string]int32{}}
	p.defined.types[t.Name] = t
	p.expect("{")
	for n := int64(0); !p.accept("}"); n++ {
		label := p.need(word, `a label or "}"`)
		if p.accept("=") {
			n = integer(p.advance(), 32)
		}
		if _, taken := t.Numbers[label.text]; taken {
			fail(label, "%s is defined twice", label)
		}
		if n > math.MaxInt32 {
			fail(label, "the number of %s does not fit 32 bits", label)
		}
		t.Numbers[label.text] = int32(n)
		if t.Labels[int32(n)] == "" {
			t.Labels[int32(n)] = label.text
		}
		p.annotations()
		p.separator()
	}
}

func (p *parser) structure(union bool) {
	t := &Type{Kind: Struct, Name: p.newTypeName().text, Union: union}
	p.defined.types[t.Name], p.defined.Structs = t, append(p.defined.Structs, t)
	p.accept("xsd_all")
	p.expect("{")
	ids, names, implicit := map[int16]bool{}, map[string]bool{}, int16(0)
	for !p.accept("}") {
		f, start := &Field{}, p.next
		if start.class == number {
			f.ID = int16(integer(p.advance(), 16))
			p.expect(":")
		} else {
			implicit--
			f.ID = implicit
		}
		name := p.field(f)
		if ids[f.ID] {
			fail(start, "%s has two fields with the id %d", t.Name, f.ID)
		}
		if names[f.Name] {
			fail(name, "%s has two fields called %s", t.Name, name)
		}
		f.Required = f.Required && !union
		ids[f.ID], names[f.Name], t.Fields = true, true, append(t.Fields, f)
	}
}

// field reads what follows a field's id, and returns its name.
func (p *parser) field(f *Field) token {
	if f.Required = p.accept("required"); !f.Required {
		p.accept("optional")
	}
	syntax := fieldSyntax{f, constant{of: p.typeSyntax(0)}}
	p.accept("&")
	name := p.need(word, "a field's name")
	f.Name = name.text
	if p.accept("=") {
		syntax.value = p.value(0)
	}
	p.accept("xsd_optional")
	p.accept("xsd_nillable")
	p.annotations()
	p.separator()
	p.defined.fields = append(p.defined.fields, syntax)
	return name
}

func (p *parser) typeSyntax(depth int) *typeSyntax {
	t := &typeSyntax{name: p.need(word, "a type")}
	if depth > limits.SchemaDepth {
		fail(t.name, "types nest more than %d deep", limits.SchemaDepth)
	}
	if name := t.name.text; name == "list" || name == "set" || name == "map" {
		p.cppType()
		p.expect("<")
		if name == "map" {
			t.key = p.typeSyntax(depth + 1)
			p.expect(",")
		}
		t.elem = p.typeSyntax(depth + 1)
		p.expect(">")
		p.cppType()
	}
	p.annotations()
	return t
}

func (p *parser) cppType() {
	if p.accept("cpp_type") {
		p.need(quoted, "a type in quotes")
	}
}

func (p *parser) value(depth int) *valueSyntax {
	v := &valueSyntax{token: p.next}
	if depth > limits.SchemaDepth {
		fail(v.token, "values nest more than %d deep", limits.SchemaDepth)
	}
	switch {
	case p.accept("["):
		for ; !p.accept("]"); p.separator() {
			v.items = append(v.items, p.value(depth+1))
		}
	case p.accept("{"):
		for ; !p.accept("}"); p.separator() {
			key := p.value(depth + 1)
			p.expect(":")
			v.items = append(v.items, key, p.value(depth+1))
		}
	case v.class == mark || v.class == end:
		fail(v.token, "expected a value, found %s", v.token)
	default:
		p.advance()
	}
	return v
}

func integer(t token, bits int) int64 {
	base := 10 // a leading zero does not mean octal
	if strings.ContainsAny(t.text, "xb") {
		base = 0
	}
	n, err := strconv.ParseInt(t.text, base, bits)
	if err != nil || t.class != number {
		fail(t, "expected an integer of %d bits, found %s", bits, t)
	}
	return n
}
