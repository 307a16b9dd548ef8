package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/identity"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

var errNoField = errors.New("the record's schema has no such field, so its values would be lost")

// heap holds converted columns, which are left to the garbage collector.
var heap = memory.NewGoAllocator()

// RowEncoder writes the rows of batches as records.
type RowEncoder struct {
	root   *Source
	encode Encode
	op     int     // the position of "_op" among the columns, or -1
	opText *Source // where the records carry it
	kinds  []int8
}

// NewRowEncoder binds each column to the field of its name or alias.
func NewRowEncoder(s Schema, columns *arrow.Schema) (*RowEncoder, error) {
	return newRowEncoder(s, columns, columns)
}

// newRowEncoder writes only the chosen ones of the columns.
func newRowEncoder(s Schema, columns, chosen *arrow.Schema) (*RowEncoder, error) {
	stored, err := schema.FromArrow(chosen)
	if err != nil {
		return nil, err
	}
	e := &RowEncoder{op: -1}
	if found := columns.FieldIndices(schema.KindColumn); len(found) > 0 && columns.Field(found[0]).Type.ID() == arrow.INT8 {
		e.op = found[0]
	}
	if err = e.bind(s.Root(), stored, columns); err == nil {
		e.encode, err = s.NewEncoder(e.root)
	}
	if err != nil {
		return nil, locate(&format.Error{}, nil, err)
	}
	return e, nil
}

func (e *RowEncoder) bind(n *Node, stored []schema.Field, columns *arrow.Schema) (err error) {
	if n.Type.Kind != schema.Row && len(stored) == 1 {
		if e.root, err = newSource(n, stored[0].Type, stored[0].Name); err == nil {
			e.root.member = columns.FieldIndices(stored[0].Name)[0]
		}
		return err
	}
	if e.root, err = newSource(n, schema.Type{Kind: schema.Row, Fields: stored}, ""); err != nil {
		return err
	}
	for i, f := range n.Fields {
		if source := e.root.Fields[i]; source != nil {
			source.member = columns.FieldIndices(stored[source.member].Name)[0]
		} else if f.Name == schema.KindColumn && rows.IsText(f.Node.Type.Kind) {
			e.opText = &Source{Node: f.Node, path: f.Name}
			e.root.Fields[i] = e.opText
		}
	}
	return nil
}

func newSource(n *Node, t schema.Type, path string) (s *Source, err error) {
	numbers := rows.IsNumber(n.Type.Kind) && rows.IsNumber(t.Kind)
	if !numbers && !suits(n, t.Kind) {
		return nil, mismatch(path, n, t)
	}
	s = &Source{Node: n, path: path, stored: t}
	switch t.Kind {
	case schema.Row:
		err = s.bindFields()
	case schema.Map:
		if s.Key, err = newSource(n.Key, *t.Key, path); err != nil {
			return nil, err
		}
		fallthrough
	case schema.Array:
		s.Elem, err = newSource(n.Elem, *t.Elem, path)
	}
	return s, err
}

func (s *Source) bindFields() error {
	prefix := s.path
	if prefix != "" {
		prefix += "."
	}
	stored := s.stored.Fields
	found, err := identity.Match(prefix, stored, s.Node.names())
	if err != nil {
		return err
	}
	s.Fields = make([]*Source, len(found))
	for member, f := range stored {
		i := slices.Index(found, member)
		if i < 0 {
			return rows.In(prefix+f.Name, errNoField)
		}
		if s.Fields[i], err = newSource(s.Node.Fields[i].Node, f.Type, prefix+f.Name); err != nil {
			return err
		}
		s.Fields[i].member = member
	}
	return nil
}

// Load points the encoder at a batch, which must outlast the calls to Encode.
func (e *RowEncoder) Load(batch arrow.RecordBatch) error {
	if e.op >= 0 {
		e.kinds = batch.Column(e.op).(*array.Int8).Values()
	}
	sources := e.root.Fields
	if e.root.Node.Type.Kind != schema.Row {
		sources = []*Source{e.root}
	}
	for _, s := range sources {
		if s == nil || s == e.opText {
			continue
		}
		if err := s.load(batch.Column(s.member)); err != nil {
			return locate(&format.Error{}, nil, err)
		}
	}
	if s := e.opText; s != nil {
		s.data, s.offsets = s.data[:0], append(s.offsets[:0], 0)
		for row := range int(batch.NumRows()) {
			s.data = append(s.data, e.kind(row).String()...)
			s.offsets = append(s.offsets, int32(len(s.data)))
		}
	}
	return nil
}

func (e *RowEncoder) kind(row int) schema.RowKind {
	if e.op < 0 {
		return schema.Insert
	}
	return schema.RowKind(e.kinds[row])
}

// Kind returns the row's kind, or Insert if its record carries that itself.
func (e *RowEncoder) Kind(row int) schema.RowKind {
	if e.opText != nil {
		return schema.Insert
	}
	return e.kind(row)
}

// Encode appends one row as a record.
func (e *RowEncoder) Encode(dst []byte, row int) ([]byte, error) {
	data, err := e.encode(dst, row)
	if err != nil {
		return dst, locate(&format.Error{}, nil, err)
	}
	return data, nil
}

func (s *Source) load(a arrow.Array) error {
	if !s.Node.nested() && !arrow.TypeEqual(a.DataType(), s.Node.Type.Arrow()) {
		converted, err := schemaops.Evolve(heap, a, s.stored, s.Node.Type)
		if err != nil {
			return s.Fail(err)
		}
		a = converted
	}
	buffer := func(i int) []byte {
		if b := a.Data().Buffers()[i]; b != nil {
			return b.Bytes()
		}
		return nil
	}
	if s.offset, s.valid = a.Data().Offset(), nil; a.NullN() > 0 {
		s.valid = buffer(0)
	}
	switch a := a.(type) {
	case *array.Struct:
		return s.loadFields(a)
	case *array.Map:
		s.offsets = arrow.Int32Traits.CastFromBytes(buffer(1))
		return errors.Join(s.Key.load(a.Keys()), s.Elem.load(a.Items()))
	case *array.List:
		s.offsets = arrow.Int32Traits.CastFromBytes(buffer(1))
		return s.Elem.load(a.ListValues())
	case *array.String, *array.Binary:
		s.offsets, s.data = arrow.Int32Traits.CastFromBytes(buffer(1)), buffer(2)
		return nil
	}
	fixed, ok := a.DataType().(arrow.FixedWidthDataType)
	if !ok || a.DataType().ID() == arrow.DICTIONARY {
		return s.Fail(fmt.Errorf("the Arrow type %s cannot be written as a record", a.DataType()))
	}
	if s.data, s.width = buffer(1), fixed.BitWidth()/8; s.Node.empty() {
		present := slices.Clone(s.data)
		for i := range min(len(present), len(s.valid)) {
			present[i] &= s.valid[i]
		}
		s.valid = present
	}
	return nil
}

func (s *Source) loadFields(a *array.Struct) error {
	for _, field := range s.Fields {
		if field == nil {
			continue
		}
		if err := field.load(a.Field(field.member)); err != nil {
			return err
		}
	}
	return nil
}
