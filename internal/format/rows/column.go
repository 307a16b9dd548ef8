package rows

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/schema"
)

var errNull = errors.New("cannot be null")

// Column collects values of one type in Arrow's layout.
type Column struct {
	Name string
	Type schema.Type
	// Children are an array's element, a map's key and value, or a row's fields.
	Children []*Column
	// Guessed means that Type was inferred from earlier values only.
	Guessed bool

	arrow   arrow.DataType
	width   int // bytes per value; 0 for strings and nested types
	length  int
	data    []byte
	offsets []int32 // into data or Children; nil for fixed widths and rows
	nulls   []int32 // ascending positions
	scratch []byte
}

func newColumn(name string, t schema.Type, dt arrow.DataType) *Column {
	c := &Column{Name: name, Type: t, arrow: dt}
	switch dt := dt.(type) {
	case *arrow.StructType:
		for i, f := range t.Fields {
			c.Children = append(c.Children, newColumn(f.Name, f.Type, dt.Field(i).Type))
		}
	case *arrow.MapType:
		key, item := *t.Elem, schema.Type{Kind: schema.Int, NotNull: true}
		if t.Kind == schema.Map {
			key, item = *t.Key, *t.Elem
		}
		key.NotNull = true
		c.Children = []*Column{newColumn("key", key, dt.KeyType()), newColumn("value", item, dt.ItemType())}
		c.offsets = []int32{0}
	case *arrow.ListType:
		c.Children = []*Column{newColumn("element", *t.Elem, dt.Elem())}
		c.offsets = []int32{0}
	case arrow.FixedWidthDataType:
		c.width = max(1, dt.BitWidth()/8)
	default:
		c.offsets = []int32{0}
	}
	return c
}

// Len counts the values.
func (c *Column) Len() int { return c.length }

// Nested reports whether values are arrays, maps or rows.
func (c *Column) Nested() bool { return c.width == 0 && !IsText(c.Type.Kind) && !IsBytes(c.Type.Kind) }

// Null appends a null, if the type allows one.
func (c *Column) Null() error {
	if c.Type.NotNull {
		return errNull
	}
	c.nulls = append(c.nulls, int32(c.length))
	c.zero()
	return nil
}

// EndList appends the array or map of what the children gained since the last.
func (c *Column) EndList() {
	c.offsets = append(c.offsets, int32(c.Children[0].length))
	c.length++
}

// EndRow appends the row of the children's newest values; fields that have
// none are null.
func (c *Column) EndRow() error {
	for _, field := range c.Children {
		if field.length == c.length {
			if err := field.Null(); err != nil {
				return In(field.Name, errRequired)
			}
		}
	}
	c.length++
	return nil
}

func (c *Column) zero() {
	switch {
	case c.width > 0:
		var zeros [16]byte
		c.data = append(c.data, zeros[:c.width]...)
	case c.offsets != nil:
		c.offsets = append(c.offsets, c.offsets[c.length])
	default:
		for _, field := range c.Children {
			if field.Null() != nil {
				field.zero()
			}
		}
	}
	c.length++
}

// put appends the low bytes of v that the type holds.
func (c *Column) put(v uint64) {
	n := len(c.data)
	if cap(c.data)-n < 8 {
		c.data = slices.Grow(c.data, n+8)
	}
	binary.LittleEndian.PutUint64(c.data[n:n+8], v)
	c.data = c.data[:n+c.width]
	c.length++
}

func (c *Column) endBytes() {
	c.offsets = append(c.offsets, int32(len(c.data)))
	c.length++
}

// last returns the bytes of the newest value, which is not nested.
func (c *Column) last() []byte {
	if c.width == 0 {
		return c.data[c.offsets[c.length-1]:]
	}
	return c.data[len(c.data)-c.width:]
}

// Truncate drops all values after the first n.
func (c *Column) Truncate(n int) {
	c.length = n
	for len(c.nulls) > 0 && int(c.nulls[len(c.nulls)-1]) >= n {
		c.nulls = c.nulls[:len(c.nulls)-1]
	}
	inner := n
	if c.offsets != nil {
		c.offsets = c.offsets[:n+1]
		inner = int(c.offsets[n])
	}
	if !c.Nested() {
		c.data = c.data[:inner*max(c.width, 1)]
	}
	for _, child := range c.Children {
		child.Truncate(inner)
	}
}

// SlotBytes is the room that even a null takes.
func (c *Column) SlotBytes() int {
	if c.offsets != nil {
		return 4
	}
	n := c.width
	for _, field := range c.Children {
		n += field.SlotBytes()
	}
	return n
}

func (c *Column) array(mem memory.Allocator) arrow.Array {
	data := c.arrayData(mem)
	defer data.Release()
	return array.MakeFromData(data)
}

func (c *Column) arrayData(mem memory.Allocator) arrow.ArrayData {
	buffers := []*memory.Buffer{c.validity(mem)}
	if c.offsets != nil {
		buffers = append(buffers, copyOf(mem, arrow.Int32Traits.CastToBytes(c.offsets)))
	}
	switch {
	case c.Type.Kind == schema.Boolean:
		buffers = append(buffers, c.bits(mem))
	case !c.Nested():
		buffers = append(buffers, copyOf(mem, c.data))
	}
	var children []arrow.ArrayData
	for _, child := range c.Children {
		children = append(children, child.arrayData(mem))
	}
	if m, ok := c.arrow.(*arrow.MapType); ok {
		children = []arrow.ArrayData{adopt(m.Elem(), c.Children[0].length, []*memory.Buffer{nil}, children, 0)}
	}
	return adopt(c.arrow, c.length, buffers, children, len(c.nulls))
}

// adopt is array.NewData, taking over the caller's references.
func adopt(t arrow.DataType, length int, buffers []*memory.Buffer, children []arrow.ArrayData, nulls int) arrow.ArrayData {
	data := array.NewData(t, length, buffers, children, nulls, 0)
	for _, b := range buffers {
		if b != nil {
			b.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}

func (c *Column) validity(mem memory.Allocator) *memory.Buffer {
	if len(c.nulls) == 0 {
		return nil
	}
	b := allocate(mem, (c.length+7)/8)
	memory.Set(b.Bytes(), 0xff)
	for _, i := range c.nulls {
		bitutil.ClearBit(b.Bytes(), int(i))
	}
	return b
}

func (c *Column) bits(mem memory.Allocator) *memory.Buffer {
	b := allocate(mem, (c.length+7)/8)
	bits := b.Bytes()
	clear(bits)
	for i, v := range c.data {
		bits[i/8] |= v << (i % 8)
	}
	return b
}

func allocate(mem memory.Allocator, size int) *memory.Buffer {
	b := memory.NewResizableBuffer(mem)
	b.Resize(size)
	return b
}

func copyOf(mem memory.Allocator, data []byte) *memory.Buffer {
	b := allocate(mem, len(data))
	copy(b.Bytes(), data)
	return b
}
