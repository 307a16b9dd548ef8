package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/identity"
	"github.com/tablestore/tablestore/schema"
)

var errNoKeyField = errors.New("the record's schema has no field for this column of the primary key")

// names returns what identifies the fields of n.
func (n *Node) names() []schema.Field {
	names := make([]schema.Field, len(n.Fields))
	for i, f := range n.Fields {
		names[i] = schema.Field{Name: f.Name, WireID: f.ID, Aliases: f.Aliases}
	}
	return names
}

// bindRoot returns the plan that fills b from records of type n, and kind from their "_op".
func bindRoot(n *Node, b *rows.Builder, kind *schema.RowKind, spent *int) (*Plan, error) {
	s := b.Schema()
	column := func(n *Node, i int) (*Plan, error) {
		p, err := bind(n, b.Columns[i], s.Fields[i].Name, spent)
		if err == nil {
			p.builder, p.index = b, i
		}
		return p, err
	}
	if n.Type.Kind != schema.Row {
		if len(s.PrimaryKey) != 1 {
			return nil, fmt.Errorf("a key that is one %s cannot fill a primary key of %d columns", n.Type.Kind, len(s.PrimaryKey))
		}
		return column(n, s.Index(s.PrimaryKey[0]))
	}
	root := &Plan{Node: n}
	found, err := root.bindFields("", s.Fields, column)
	if err != nil {
		return nil, err
	}
	for i, f := range s.Fields {
		if b.IsKey(i) && b.Required(i) && !slices.Contains(found, i) {
			return nil, rows.In(f.Name, errNoKeyField)
		}
	}
	for i, f := range n.Fields {
		if f.Name != schema.KindColumn {
			continue
		}
		if !rows.IsText(f.Node.Type.Kind) {
			return nil, rows.In(f.Name, errors.New("a row kind must be a string"))
		}
		if root.Fields[i] = (&Plan{Node: f.Node, path: f.Name, kind: kind, spent: spent}); f.Default != nil {
			root.absent = append(root.absent, i)
		}
	}
	return root, nil
}

// bindFields binds each field that is among stored, and returns their positions there.
func (p *Plan) bindFields(prefix string, stored []schema.Field, bind func(*Node, int) (*Plan, error)) ([]int, error) {
	found, err := identity.Match(prefix, stored, p.Node.names())
	if err != nil {
		return nil, err
	}
	p.Fields = make([]*Plan, len(found))
	for i, f := range p.Node.Fields {
		if found[i] < 0 {
			continue
		}
		if p.Fields[i], err = bind(f.Node, found[i]); err != nil {
			return nil, err
		}
		if f.Default != nil {
			p.absent = append(p.absent, i)
		}
	}
	return found, nil
}

func bind(n *Node, c *rows.Column, path string, spent *int) (p *Plan, err error) {
	if !suits(n, c.Type.Kind) {
		return nil, mismatch(path, n, c.Type)
	}
	p = &Plan{Node: n, column: c, path: path, spent: spent}
	element := func(n *Node, c *rows.Column) (*Plan, error) {
		e, err := bind(n, c, path, spent)
		if err == nil {
			e.slot = c.SlotBytes()
		}
		return e, err
	}
	switch n.Type.Kind {
	case schema.Row:
		_, err = p.bindFields(path+".", c.Type.Fields, func(n *Node, i int) (*Plan, error) {
			member, err := bind(n, c.Children[i], path+"."+c.Children[i].Name, spent)
			if err == nil {
				member.parent = c
			}
			return member, err
		})
	case schema.Array:
		p.Elem, err = element(n.Elem, c.Children[0])
	case schema.Map:
		if p.Key, err = element(n.Key, c.Children[0]); err == nil {
			p.Elem, err = element(n.Elem, c.Children[1])
		}
	}
	return p, err
}

// suits reports whether a column of kind k can hold values of n. Whether it
// holds a given one is judged as that comes.
func suits(n *Node, k schema.Kind) bool {
	switch from := n.Type.Kind; {
	case n.empty():
		return k == schema.Boolean || k == schema.Row
	case from >= schema.TinyInt && from <= schema.BigInt:
		return rows.IsNumber(k)
	case from == schema.Float, from == schema.Double:
		return k == schema.Float || k == schema.Double
	case from == schema.Decimal:
		return k == schema.Decimal || k >= schema.TinyInt && k <= schema.BigInt
	case rows.IsText(from), rows.IsBytes(from):
		return rows.IsText(k) || rows.IsBytes(k)
	case rows.IsTimestamp(from):
		return rows.IsTimestamp(k)
	default:
		return k == from || from == schema.Map && k == schema.Multiset
	}
}

// Fit returns s as it is for a table with these columns. That differs from s in
// a format that lacks some of our types, and has a method of this name.
func Fit(s Schema, columns []schema.Field) Schema {
	if f, ok := s.(interface{ Fit([]schema.Field) Schema }); ok {
		return f.Fit(columns)
	}
	return s
}
