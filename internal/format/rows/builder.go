// Package rows builds change batches from values that arrive row by row.
//
// A finished row has passed every check of schema.Conform, and an unfinished
// one can be rolled back without trace, so a reader can reject a record and
// carry on. Appending allocates nothing once the buffers have grown.
package rows

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// batchBytes bounds the fixed-width part of a batch. The rest is bounded by
// the input that it was parsed from.
const batchBytes = 4 << 20

// Causes that formats share.
var (
	ErrUnknown  = format.ErrUnknownColumn
	ErrRepeated = errors.New("given twice")
	errNullKey  = errors.New("the primary key cannot be null or missing")
	errLongKey  = fmt.Errorf("the primary key is past the limit of %d KiB", limits.KeyBytes>>10)
	errRequired = errors.New("a NOT NULL column cannot be null or missing")
)

// Error blames one column; a nested one has a dotted name.
type Error struct {
	Column string
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("column %q: %v", e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// In blames err on the named column, or on a field inside it.
func In(column string, err error) error {
	var inner *Error
	if errors.As(err, &inner) {
		return &Error{Column: column + "." + inner.Column, Err: inner.Err}
	}
	return &Error{Column: column, Err: err}
}

// Builder collects the rows of one table. Append at most one value to each of
// Columns, in any order, then call End or Rollback.
type Builder struct {
	Columns []*Column

	schema   *schema.Schema
	key      []int
	isKey    []bool
	nulled   []bool // the open row said null, so no default applies
	defaults [][]byte
	kinds    *Column
	rows     int
	maxRows  int

	kept      []byte // the open row's bitmap for format.UnchangedColumn, or empty
	unchanged *Column
}

// NewBuilder returns an empty builder.
func NewBuilder(s *schema.Schema) *Builder {
	b := &Builder{
		schema: s,
		key:    schemaops.Indexes(s, s.PrimaryKey),
		isKey:  make([]bool, len(s.Fields)),
		nulled: make([]bool, len(s.Fields)),
		kinds:  newColumn(schema.KindColumn, schema.Type{Kind: schema.TinyInt}, arrow.PrimitiveTypes.Int8),
	}
	b.unchanged = newColumn("", schema.Type{Kind: schema.VarBinary}, arrow.BinaryTypes.Binary)
	rowBytes := 1
	for i, f := range s.Fields {
		b.Columns = append(b.Columns, newColumn(f.Name, f.Type, s.Changes().Field(i).Type))
		b.defaults = append(b.defaults, defaultText(f))
		rowBytes += b.Columns[i].SlotBytes() + len(b.defaults[i])
	}
	for _, i := range b.key {
		b.isKey[i] = true
	}
	b.maxRows = max(1, batchBytes/rowBytes)
	return b
}

// Schema returns the table's schema.
func (b *Builder) Schema() *schema.Schema { return b.schema }

// Rows counts the finished rows.
func (b *Builder) Rows() int { return b.rows }

// Full reports that it is time to call Finish.
func (b *Builder) Full() bool { return b.rows >= b.maxRows }

// IsKey reports whether column i is in the primary key.
func (b *Builder) IsKey(i int) bool { return b.isKey[i] }

// Required reports whether an insert must give column i.
func (b *Builder) Required(i int) bool { return b.Columns[i].Type.NotNull && b.defaults[i] == nil }

// Has reports whether the open row has been given column i.
func (b *Builder) Has(i int) bool { return b.Columns[i].length > b.rows || b.nulled[i] }

// Null makes column i null in the open row. End judges it, because whether
// that is allowed depends on the row's kind.
func (b *Builder) Null(i int) { b.nulled[i] = true }

// Drop takes back what the open row has in column i.
func (b *Builder) Drop(i int) {
	b.Columns[i].Truncate(b.rows)
	b.nulled[i] = false
}

// End fills in the columns that have no value and finishes the row. After an
// error the caller rolls back.
func (b *Builder) End(kind schema.RowKind) error {
	for i, c := range b.Columns {
		if c.length == b.rows {
			if err := b.fill(i, kind); err != nil {
				return In(c.Name, err)
			}
		}
	}
	keyBytes := 0
	for _, i := range b.key {
		if c := b.Columns[i]; c.width == 0 {
			keyBytes += len(c.last())
		}
	}
	if keyBytes > limits.KeyBytes {
		return errLongKey
	}
	if b.Keeps() {
		b.endKept()
	}
	b.kinds.put(uint64(kind))
	b.rows++
	return nil
}

func (b *Builder) fill(i int, kind schema.RowKind) error {
	c, fallback := b.Columns[i], b.defaults[i]
	absent := !b.nulled[i]
	b.nulled[i] = false
	switch {
	case absent && fallback != nil && !kind.Retracts():
		return c.appendDefault(fallback)
	case b.isKey[i]:
		return errNullKey
	case !c.Type.NotNull:
		return c.Null()
	case kind.Retracts() || b.keeps(i):
		c.zero()
		return nil
	}
	return errRequired
}

// Rollback drops the open row and all rows after the first n.
func (b *Builder) Rollback(n int) {
	for _, c := range b.Columns {
		c.Truncate(n)
	}
	b.kinds.Truncate(n)
	b.unchanged.Truncate(min(n, b.unchanged.length))
	b.kept = b.kept[:0]
	clear(b.nulled)
	b.rows = n
}

// AppendKey appends bytes that identify the open row's primary key, and
// reports whether the row has all of it.
func (b *Builder) AppendKey(dst []byte) ([]byte, bool) {
	for _, i := range b.key {
		if b.Columns[i].length == b.rows {
			return dst, false
		}
		last := b.Columns[i].last()
		dst = append(binary.AppendUvarint(dst, uint64(len(last))), last...)
	}
	return dst, true
}

// Finish returns the finished rows and empties the builder.
func (b *Builder) Finish(mem memory.Allocator) arrow.RecordBatch {
	arrays := make([]arrow.Array, 0, len(b.Columns)+1)
	for _, c := range b.Columns {
		arrays = append(arrays, c.array(mem))
	}
	arrays = append(arrays, b.kinds.array(mem))
	columns := b.schema.Changes()
	if len(b.unchanged.data) > 0 {
		b.padUnchanged()
		columns, arrays = withUnchanged(columns), append(arrays, b.unchanged.array(mem))
	}
	batch := array.NewRecordBatch(columns, arrays, int64(b.rows))
	for _, a := range arrays {
		a.Release()
	}
	b.Rollback(0)
	return batch
}
