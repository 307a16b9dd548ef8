package record

import (
	"slices"
	"strings"

	"github.com/tablestore/tablestore/schema"
)

// ForTable returns a copy of n, a ROW, for writing a table's columns. Batches
// carry only names, so each field gets that of the column with its id as an alias.
// Names still come first, since the ids may be those of an unrelated schema.
func (n *Node) ForTable(columns []schema.Field) *Node {
	return n.forType(&schema.Type{Kind: schema.Row, Fields: columns})
}

func (n *Node) forType(t *schema.Type) *Node {
	if n == nil || t == nil || n.Type.Kind != t.Kind {
		return n
	}
	fitted := *n
	fitted.Key, fitted.Elem, fitted.Fields = n.Key.forType(t.Key), n.Elem.forType(t.Elem), nil
	for _, f := range n.Fields {
		field := *f
		column := slices.IndexFunc(t.Fields, func(c schema.Field) bool { return c.Name == f.Name })
		if column >= 0 && n.formerlyNamed(f, &t.Fields[column]) {
			field.Name, column = "", -1
		}
		if column < 0 {
			column = slices.IndexFunc(t.Fields, func(c schema.Field) bool {
				return sameID(f, &c) && (slices.Contains(c.Aliases, f.Name) || !n.hasNamesake(&c, f))
			})
		}
		if column >= 0 {
			field.Aliases = append(slices.Clip(f.Aliases), t.Fields[column].Name)
			field.Node = f.Node.forType(&t.Fields[column].Type)
		}
		fitted.Fields = append(fitted.Fields, &field)
	}
	return &fitted
}

// formerlyNamed reports whether c, though now named as namesake is, has the id
// and once had the name of another field of n.
func (n *Node) formerlyNamed(namesake *Field, c *schema.Field) bool {
	return slices.ContainsFunc(n.Fields, func(f *Field) bool {
		return f.Name != namesake.Name && sameID(f, c) && slices.Contains(c.Aliases, f.Name)
	})
}

func (n *Node) hasNamesake(c *schema.Field, except *Field) bool {
	return slices.ContainsFunc(n.Fields, func(f *Field) bool { return f.Name != except.Name && strings.EqualFold(f.Name, c.Name) })
}

func sameID(f *Field, c *schema.Field) bool {
	return f.ID != nil && c.WireID != nil && *f.ID == *c.WireID
}
