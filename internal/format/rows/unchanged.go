package rows

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
)

var errUnchangedKey = errors.New("a key's value cannot be left out as unchanged")

// Keep marks column i of the open row as keeping its stored value.
func (b *Builder) Keep(i int) error {
	if b.isKey[i] {
		return errUnchangedKey
	}
	if len(b.kept) == 0 {
		b.kept = append(b.kept, make([]byte, (len(b.Columns)+7)/8)...)
	}
	b.kept[i/8] |= 1 << (i % 8)
	b.nulled[i] = true
	return nil
}

// Keeps reports whether the open row keeps any stored value.
func (b *Builder) Keeps() bool { return len(b.kept) > 0 }

func (b *Builder) keeps(i int) bool { return b.Keeps() && b.kept[i/8]>>(i%8)&1 == 1 }

// endKept stores the open row's bitmap. Rows without one cost nothing until then.
func (b *Builder) endKept() {
	b.padUnchanged()
	b.unchanged.data = append(b.unchanged.data, b.kept...)
	b.unchanged.endBytes()
	b.kept = b.kept[:0]
}

func (b *Builder) padUnchanged() {
	for c := b.unchanged; c.length < b.rows; c.zero() {
		c.nulls = append(c.nulls, int32(c.length))
	}
}

func withUnchanged(s *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(append(s.Fields(), arrow.Field{Name: format.UnchangedColumn, Type: arrow.BinaryTypes.Binary, Nullable: true}), nil)
}

// Blank reports whether column i of the open row is missing, null, zero or empty.
func (b *Builder) Blank(i int) bool {
	switch c := b.Columns[i]; {
	case c.length == b.rows:
		return true
	case c.Nested():
		return c.offsets != nil && c.offsets[c.length] == c.offsets[c.length-1]
	default:
		return !slices.ContainsFunc(c.last(), func(x byte) bool { return x != 0 })
	}
}
