// Package record converts between nested records and Arrow, for the formats
// whose records follow a schema. A format describes its schema as a tree of
// [Node] and brings only wire code, which pours values into a [Plan] and draws
// them from a [Source].
//
// A record is an upsert, unless it has a text field "_op" that says otherwise.
// A tombstone deletes its key. Where the schema has no "_op", a delete is
// written as a tombstone, a file refuses it, and "-U" rows are left out.
package record

import (
	"errors"
	"fmt"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Errors of wire code.
var (
	// ErrShort means that the data ends inside the record. A reader of records
	// that lie back to back then tries again with more.
	ErrShort = errors.New("the record is cut short")
	ErrDeep  = fmt.Errorf("the record nests more than %d deep", limits.RecordDepth)
	ErrLong  = fmt.Errorf("the record is past the limit of %d MiB", limits.RowBytes>>20)
)

// Schema is one version of a record type in one format. It is a pointer, since
// plans are cached under it, and safe to share.
type Schema interface {
	// Root is a ROW. Only the schema of a message's key may be a leaf.
	Root() *Node
	// NewDecoder returns wire code that fills p. All of p.Fields may be nil.
	NewDecoder(p *Plan) (Decode, error)
	// NewEncoder returns wire code that reads s, which is pointed at each batch in turn.
	NewEncoder(s *Source) (Encode, error)
}

// Decode reads the record at the start of data, calls EndRow on the root plan
// and returns the record's length. After an error the caller rolls back.
type Decode func(data []byte) (int, error)

// Encode appends one row as a record.
type Encode func(dst []byte, row int) ([]byte, error)

// Node is a type within a record. Nodes may be shared. They may form cycles,
// which can be skipped but cannot become columns.
type Node struct {
	// Type is the whole type of a leaf. Of an ARRAY, MAP or ROW only Kind and
	// NotNull count.
	Type   schema.Type
	Key    *Node    // of a map
	Elem   *Node    // of an array, or the value of a map
	Fields []*Field // of a row
	// Wire is the format's own.
	Wire any
}

// Field is a member of a ROW.
type Field struct {
	Name    string
	ID      *int32 // nil in a format that goes by name
	Aliases []string
	Doc     string
	Node    *Node
	// Default, if set, gives p the value of a field that the record leaves out.
	Default func(p *Plan) error
	// Wire is the format's own.
	Wire any
}

func (n *Node) nested() bool { return n.Type.Kind >= schema.Array }

// Columns returns the columns of a table that holds records of type n. They
// allow null, since a later version of the record may drop any field. A ROW
// without fields, which no table can have, is a BOOLEAN that is true if present.
func (n *Node) Columns() ([]schema.Field, error) {
	if n.Type.Kind != schema.Row {
		return nil, errs.Newf(errs.Invalid, "the schema describes a %s, not a record", n.Type.Kind)
	}
	budget := limits.RecordFields
	columns, err := n.members(0, &budget)
	if err != nil {
		return nil, errs.Newf(errs.Invalid, "%v", err)
	}
	return columns, nil
}

var (
	errRecursive = fmt.Errorf("its type holds itself, or nests more than %d deep: create the table without it", limits.NestingDepth)
	errWide      = fmt.Errorf("the schema unfolds to more than %d fields", limits.RecordFields)
)

func (n *Node) members(depth int, budget *int) ([]schema.Field, error) {
	var fields []schema.Field
	for _, f := range n.Fields {
		if depth == 0 && f.Name == schema.KindColumn {
			continue
		}
		t, err := f.Node.columnType(depth, budget)
		if err != nil && depth == 0 {
			return nil, rows.In(f.Name, err)
		} else if err != nil {
			return nil, err
		}
		fields = append(fields, schema.Field{Name: f.Name, Type: t, Description: f.Doc, WireID: f.ID, Aliases: f.Aliases})
	}
	return fields, nil
}

func (n *Node) columnType(depth int, budget *int) (t schema.Type, err error) {
	t.Kind = n.Type.Kind
	switch *budget--; {
	case *budget < 0:
		return t, errWide
	case !n.nested():
		t = n.Type
		t.NotNull = false
		return t, nil
	case n.empty():
		return schema.Type{Kind: schema.Boolean}, nil
	case depth >= limits.NestingDepth:
		return t, errRecursive
	case t.Kind == schema.Row:
		t.Fields, err = n.members(depth+1, budget)
		return t, err
	case n.Key != nil:
		key, err := n.Key.columnType(depth+1, budget)
		if err != nil {
			return t, err
		}
		t.Key = &key
	}
	elem, err := n.Elem.columnType(depth+1, budget)
	t.Elem = &elem
	return t, err
}

func (n *Node) empty() bool { return n.Type.Kind == schema.Row && len(n.Fields) == 0 }
