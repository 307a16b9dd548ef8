// Package protocodec is the implementation of package format/protobuf, with what
// a schema registry needs besides. It checks each length before it spends memory.
package protocodec

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/scanner"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
)

const textName = "schema.proto" // of a schema that has no file

// Load reads a .proto file or, under any other extension, a descriptor set.
// Imports are looked for in importPaths, then in the file's directory and those
// above it. message may lack its package, or be empty if the file has only one
// that no other uses.
func Load(path, message string, importPaths ...string) (*Schema, error) {
	data, err := stream.ReadSchema(path)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(path), ".proto") {
		s, err := ParseDescriptorSet(data, message)
		if err != nil {
			return nil, errs.Newf(errs.Invalid, "%s: %v", path, err)
		}
		return s, nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	dirs := slices.Clone(importPaths)
	for dir := absolute; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	file, err := compile(filepath.Base(path), string(data), &protocompile.SourceResolver{ImportPaths: dirs})
	if err != nil {
		return nil, err
	}
	return choose([]protoreflect.FileDescriptor{file}, message)
}

// Parse reads .proto text. imports has the text of each file that it needs, but
// the well-known ones, by name; no file is opened. An empty message means the first.
func Parse(text, message string, imports map[string]string) (*Schema, error) {
	file, err := compile(textName, text, &protocompile.SourceResolver{Accessor: func(name string) (io.ReadCloser, error) {
		if text, ok := imports[name]; ok {
			return io.NopCloser(strings.NewReader(text)), nil
		}
		return nil, errs.Newf(fs.ErrNotExist, "the import %q is missing", name)
	}})
	if err != nil {
		return nil, err
	}
	if message == "" && file.Messages().Len() > 0 {
		return newSchema(file.Messages().Get(0)), nil
	}
	return choose([]protoreflect.FileDescriptor{file}, message)
}

func compile(name, text string, imports protocompile.Resolver) (protoreflect.FileDescriptor, error) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(
		func(path string) (protocompile.SearchResult, error) {
			if path == name {
				return checkedSource(path, io.NopCloser(strings.NewReader(text)))
			}
			found, err := imports.FindFileByPath(path)
			if err != nil {
				return found, errs.Newf(fs.ErrNotExist, "cannot read the import %q", path)
			}
			return checkedSource(path, found.Source.(io.ReadCloser)) // as a SourceResolver gives
		}))}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%v", err)
	}
	return files[0], nil
}

// checkedSource reads one .proto file within the limit on its size.
func checkedSource(name string, source io.ReadCloser) (protocompile.SearchResult, error) {
	defer func() { _ = source.Close() }()
	text, err := io.ReadAll(io.LimitReader(source, limits.SchemaBytes+1))
	if err = cmp.Or(err, stream.CheckSchemaSize(len(text)), checkTokens(text)); err != nil {
		return protocompile.SearchResult{}, fmt.Errorf("%s: %w", name, err)
	}
	return protocompile.SearchResult{Source: bytes.NewReader(text)}, nil
}

// checkTokens bounds the syntax tree, which takes hundreds of bytes for each
// token and is built before the compiler looks at its depth.
func checkTokens(text []byte) error {
	var tokens scanner.Scanner // Go's comments and quotes are Protobuf's
	tokens.Init(bytes.NewReader(text))
	tokens.Mode, tokens.Error = scanner.GoTokens&^scanner.ScanRawStrings&^scanner.SkipComments, func(*scanner.Scanner, string) {}
	for count, depth := 0, 0; count <= limits.RecordItems; count++ {
		switch tokens.Scan() {
		case scanner.EOF:
			return nil
		case '{', '[', '<':
			if depth++; depth > limits.SchemaDepth {
				return fmt.Errorf("line %d: definitions nest more than %d deep", tokens.Line, limits.SchemaDepth)
			}
		case '}', ']', '>':
			depth = max(0, depth-1)
		}
	}
	return fmt.Errorf("the schema is past the limit of %d tokens", limits.RecordItems)
}

// ParseDescriptorSet reads what protoc --include_imports --descriptor_set_out writes.
func ParseDescriptorSet(data []byte, message string) (*Schema, error) {
	if err := stream.CheckSchemaSize(len(data)); err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil {
		return nil, errs.Newf(errs.Invalid, "not a Protobuf descriptor set: %v", err)
	}
	linked, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%v; was the descriptor set made with --include_imports?", err)
	}
	var files []protoreflect.FileDescriptor
	for file := range linked.RangeFiles {
		if file.Package() != "google.protobuf" {
			files = append(files, file)
		}
	}
	return choose(files, message)
}

// choose finds a message by its full name or by the end of it.
func choose(files []protoreflect.FileDescriptor, name string) (*Schema, error) {
	var all []protoreflect.MessageDescriptor
	for _, file := range files {
		all = appendMessages(all, file.Messages())
	}
	var found []protoreflect.MessageDescriptor
	held := heldMessages(all)
	for _, m := range all {
		switch full := string(m.FullName()); {
		case full == strings.TrimPrefix(name, "."):
			return newSchema(m), nil
		case name == "" && !held[m.FullName()], name != "" && strings.HasSuffix(full, "."+name):
			found = append(found, m)
		}
	}
	switch {
	case len(found) == 1:
		return newSchema(found[0]), nil
	case len(all) == 0:
		return nil, errs.Newf(errs.Invalid, "the Protobuf schema defines no message")
	case len(found) == 0 && name != "":
		return nil, errs.Newf(errs.Invalid, "the Protobuf schema has no message %q, only %s", name, listMessages(all))
	case len(found) == 0:
		found = all
	}
	return nil, errs.Newf(errs.Invalid, "name the Protobuf message with --message: %s", listMessages(found))
}

func appendMessages(all []protoreflect.MessageDescriptor, list protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range list.Len() {
		if m := list.Get(i); !m.IsMapEntry() {
			all = appendMessages(append(all, m), m.Messages())
		}
	}
	return all
}

// heldMessages returns those that are declared within another, or fill another's field.
func heldMessages(all []protoreflect.MessageDescriptor) map[protoreflect.FullName]bool {
	held := map[protoreflect.FullName]bool{}
	for _, m := range all {
		if _, nested := m.Parent().(protoreflect.MessageDescriptor); nested {
			held[m.FullName()] = true
		}
		for i := range m.Fields().Len() {
			f := m.Fields().Get(i)
			if f.IsMap() {
				f = f.MapValue()
			}
			if f.Message() != nil && f.Message().FullName() != m.FullName() {
				held[f.Message().FullName()] = true
			}
		}
	}
	return held
}

func listMessages(messages []protoreflect.MessageDescriptor) string {
	var names []string
	for _, m := range messages {
		names = append(names, string(m.FullName()))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// At returns another message of the same file. Each index counts the messages
// declared within the last, as in the header of Confluent's registry.
func (s *Schema) At(indexes []int) (*Schema, error) {
	m, list := s.wire.message, s.wire.message.ParentFile().Messages()
	for _, i := range indexes {
		if i < 0 || i >= list.Len() {
			return nil, errs.Newf(errs.Invalid, "the Protobuf schema has no message at %v", indexes)
		}
		m = list.Get(i)
		list = m.Messages()
	}
	return newSchema(m), nil
}

// Name returns the message's full name.
func (s *Schema) Name() string { return string(s.wire.message.FullName()) }

// DescriptorSet returns the message's file and all that it imports.
func (s *Schema) DescriptorSet() ([]byte, error) {
	var set descriptorpb.FileDescriptorSet
	seen := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if seen[file.Path()] {
			return
		}
		seen[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	}
	add(s.wire.message.ParentFile())
	return proto.MarshalOptions{Deterministic: true}.Marshal(&set)
}
