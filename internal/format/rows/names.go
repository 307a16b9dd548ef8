package rows

import "strings"

// Names finds columns as schema.Conform does: by exact name, or else by the
// one name that differs only in case.
type Names struct {
	exact, folded map[string]int
}

// NewNames indexes the columns' names.
func NewNames(columns []*Column) Names {
	n := Names{exact: map[string]int{}, folded: map[string]int{}}
	for i, c := range columns {
		n.exact[c.Name] = i
		lower := strings.ToLower(c.Name)
		if _, taken := n.folded[lower]; taken {
			i = -1
		}
		n.folded[lower] = i
	}
	return n
}

// Find returns the column's position, or -1.
func (n Names) Find(name []byte) int {
	if i, ok := n.exact[string(name)]; ok {
		return i
	}
	if i, ok := n.folded[strings.ToLower(string(name))]; ok {
		return i
	}
	return -1
}
