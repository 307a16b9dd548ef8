package record

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Plan takes the values of one Node into the column that is bound to it,
// converting exactly or failing. Its errors name the column already.
//
// Give a leaf one value through the method for its Node's kind. Give a nested
// node its contents, then call EndRow or EndList. Null suits any node.
type Plan struct {
	Node      *Node
	Key, Elem *Plan
	// Fields lie as Node.Fields do. A nil one is to be skipped.
	Fields []*Plan

	path    string
	column  *rows.Column // nil for the root, and for "_op"
	parent  *rows.Column // the ROW that column is a member of
	builder *rows.Builder
	index   int             // among the builder's columns, if builder is set
	kind    *schema.RowKind // where "_op" goes
	absent  []int           // the Fields that have a default
	spent   *int            // about the bytes that the open record takes in the batch
	slot    int             // what an element of an ARRAY or a MAP takes, even if null
}

var errNoKind = errors.New("a row kind cannot be null")

// Fail blames err, unless it is nil, on the plan's column.
func (p *Plan) Fail(err error) error {
	if err == nil || p.path == "" {
		return err
	}
	return &rows.Error{Column: p.path, Err: err}
}

// Spend counts n bytes towards the record's limit. Its length alone is no bound:
// nulls, labels and defaults take more room in a batch than on the wire.
func (p *Plan) Spend(n int) error {
	if *p.spent += n; *p.spent > limits.RowBytes {
		return p.Fail(ErrLong)
	}
	return nil
}

// Has reports whether a member of a ROW has its value in the open row.
func (p *Plan) Has() bool {
	switch {
	case p.kind != nil:
		return *p.kind != noKind
	case p.builder != nil:
		return p.builder.Has(p.index)
	}
	return p.column.Len() > p.parent.Len()
}

// Drop takes back the value that a member of a ROW has in the open row, if any.
func (p *Plan) Drop() {
	switch {
	case p.kind != nil:
		*p.kind = noKind
	case p.builder != nil:
		p.builder.Drop(p.index)
	default:
		p.column.Truncate(p.parent.Len())
	}
}

// Null gives a null.
func (p *Plan) Null() error {
	switch {
	case p.kind != nil:
		return p.Fail(errNoKind)
	case p.builder != nil:
		p.builder.Null(p.index)
		return nil
	}
	if err := p.Spend(p.slot); err != nil {
		return err
	}
	return p.Fail(p.column.Null())
}

// Bool gives a BOOLEAN.
func (p *Plan) Bool(v bool) error {
	p.column.Bool(v)
	return nil
}

// Int gives an integer, or a DATE in days.
func (p *Plan) Int(v int64) error {
	if p.column.Int(v) {
		return nil
	}
	var text [20]byte
	return p.Fail(p.column.Number(strconv.AppendInt(text[:0], v, 10)))
}

// Uint gives an integer that may lie above the range of BIGINT.
func (p *Plan) Uint(v uint64) error {
	if int64(v) >= 0 {
		return p.Int(int64(v))
	}
	var text [20]byte
	return p.Fail(p.column.Number(strconv.AppendUint(text[:0], v, 10)))
}

// Float gives a FLOAT or a DOUBLE.
func (p *Plan) Float(v float64) error { return p.Fail(p.column.Float(v)) }

// Ticks gives a TIME or a timestamp, counted in units of 10^-digits seconds.
func (p *Plan) Ticks(v int64, digits int) error { return p.Fail(p.column.ScaledTicks(v, digits)) }

// Decimal gives a DECIMAL, as the big-endian two's complement of its digits at
// the Node's scale.
func (p *Plan) Decimal(unscaled []byte) error {
	return p.Fail(p.column.Unscaled(unscaled, p.Node.Type.Scale))
}

// Bytes gives a string or binary value, which it copies.
func (p *Plan) Bytes(v []byte) error {
	if p.kind != nil || !rows.IsBytes(p.column.Type.Kind) {
		return p.Text(v)
	}
	if err := p.Spend(len(v)); err != nil {
		return err
	}
	return p.Fail(p.column.Bytes(v))
}

// Text gives any leaf the value that text spells, binary in base64.
func (p *Plan) Text(text []byte) (err error) {
	if p.kind != nil {
		*p.kind, err = rows.ParseKind(text)
		return err
	}
	if err := p.Spend(len(text)); err != nil {
		return err
	}
	return p.Fail(p.column.Text(text))
}

// EndList ends an ARRAY or a MAP.
func (p *Plan) EndList() error {
	p.column.EndList()
	return nil
}

// EndRow ends a ROW, the root too. Fields that got no value take their default, or null.
func (p *Plan) EndRow() error {
	for _, i := range p.absent {
		if field := p.Fields[i]; !field.Has() {
			if err := p.Node.Fields[i].Default(field); err != nil {
				return err
			}
		}
	}
	switch {
	case p.column == nil:
		return nil
	case p.column.Type.Kind == schema.Boolean:
		return p.Bool(true)
	}
	if err := p.column.EndRow(); err != nil {
		return rows.In(p.path, err)
	}
	return p.Spend(p.slot)
}

func mismatch(path string, n *Node, t schema.Type) error {
	given := n.Type.Kind.String()
	if !n.nested() {
		leaf := n.Type
		leaf.NotNull = false
		given = leaf.String()
	}
	t.NotNull = false
	return &rows.Error{Column: path, Err: fmt.Errorf("it is %s in the table but %s in the record's schema", t, given)}
}
