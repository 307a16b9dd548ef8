// Package idl reads Thrift's interface definition language.
//
// Every type and default of a File is resolved and checked, so that no typedef
// or constant is left. Structs may refer to themselves. Services are passed over.
package idl

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// Kind is a family of types.
type Kind uint8

// The kinds. Unions and exceptions are structs.
const (
	Bool Kind = iota
	I8
	I16
	I32
	I64
	Double
	String
	Binary
	UUID
	Enum
	Struct
	List
	Set
	Map
)

var kindNames = []string{"bool", "i8", "i16", "i32", "i64", "double", "string", "binary", "uuid", "enum", "struct", "list", "set", "map"}

func (k Kind) String() string { return kindNames[k] }

// Type is a resolved type.
type Type struct {
	Kind      Kind
	Name      string // of a struct or an enum
	Key, Elem *Type
	Fields    []*Field
	Union     bool
	Labels    map[int32]string // the first that each number has
	Numbers   map[string]int32
}

// Field is a member of a struct.
type Field struct {
	ID       int16
	Name     string
	Type     *Type
	Required bool
	Default  *Value
}

// Value is a constant of a known type.
type Value struct {
	Int   int64 // of a bool, an integer or an enum
	Float float64
	Bytes string // of a string, binary or uuid
	// Items are the elements of a list or set, a map's keys and values in turn,
	// or one for each field of a struct, nil if it is not set.
	Items []*Value
}

// File is what one file defines.
type File struct {
	// Structs are in the order of their definitions.
	Structs []*Type

	includes  map[string]*File
	types     map[string]*Type
	typedefs  map[string]*typeSyntax
	constants map[string]*constant
	fields    []fieldSyntax
	order     []token // the names of typedefs and constants
	values    int
}

// Struct returns a struct by name, which is "file.Name" for one in an included file.
func (f *File) Struct(name string) *Type {
	owner, name := f.owner(name)
	if t := owner.types[name]; t != nil && t.Kind == Struct {
		return t
	}
	return nil
}

// owner returns the file that a name points into, and the name within it.
func (f *File) owner(name string) (*File, string) {
	for dot := len(name) - 1; dot > 0; dot-- {
		if name[dot] == '.' && f.includes[name[:dot]] != nil {
			return f.includes[name[:dot]], name[dot+1:]
		}
	}
	return f, name
}

// syntaxError unwinds the parser and the resolver.
type syntaxError struct {
	at   token
	text string
}

func (e *syntaxError) Error() string {
	return fmt.Sprintf("%s: line %d, column %d: %s", e.at.file, e.at.line, e.at.column, e.text)
}

func (e *syntaxError) Unwrap() error { return errs.Invalid }

func fail(at token, format string, args ...any) {
	panic(&syntaxError{at, fmt.Sprintf(format, args...)})
}

// Parse reads text that includes nothing.
func Parse(name, text string) (*File, error) { return parse(name, text, nil) }

// Load reads a file. Its includes are sought beside the file that names them,
// then in dirs.
func Load(path string, dirs ...string) (*File, error) {
	return (&loader{dirs: dirs, loaded: map[string]*File{}}).load(filepath.Clean(path))
}

func parse(name, text string, l *loader) (f *File, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *syntaxError:
			f, err = nil, failure
		default:
			panic(failure)
		}
	}()
	if len(text) > limits.SchemaBytes {
		return nil, fmt.Errorf("%s: %w: past the limit of %d MiB", name, errs.Invalid, limits.SchemaBytes>>20)
	}
	f = &File{includes: map[string]*File{}, types: map[string]*Type{}, typedefs: map[string]*typeSyntax{}, constants: map[string]*constant{}}
	p := parser{lexer: lexer{file: name, text: strings.TrimPrefix(text, "\ufeff"), line: 1}, defined: f, loader: l}
	p.document()
	f.resolve()
	return f, nil
}

type loader struct {
	dirs   []string
	loaded map[string]*File
	open   []string
}

func (l *loader) load(path string) (*File, error) {
	if f := l.loaded[path]; f != nil {
		return f, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limits.SchemaBytes+1))
	if err != nil {
		return nil, err
	}
	l.open = append(l.open, path)
	l.loaded[path], err = parse(path, string(text), l)
	l.open = l.open[:len(l.open)-1]
	return l.loaded[path], err
}

func (l *loader) include(name token) *File {
	if l == nil {
		fail(name, "cannot include %q: only an IDL that is loaded from a file can", name.text)
	}
	for _, dir := range append([]string{filepath.Dir(name.file)}, l.dirs...) {
		path := filepath.Join(dir, name.text)
		if filepath.IsAbs(name.text) {
			path = filepath.Clean(name.text)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if slices.Contains(l.open, path) || len(l.open) >= limits.SchemaDepth {
			fail(name, "includes form a circle, or are more than %d deep, at %q", limits.SchemaDepth, name.text)
		}
		f, err := l.load(path)
		if err != nil {
			fail(name, "%v", err)
		}
		return f
	}
	fail(name, "cannot find the included file %q", name.text)
	return nil
}
