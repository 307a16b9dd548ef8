package debeziumcodec

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// newRow returns a decoder of images whose wrapper declares columns, if any.
func newRow(b *rows.Builder, columns []wireType, o Options) *jsontext.Row {
	row := jsontext.NewRow(b)
	declared := make([]*wireType, len(row.Columns))
	for i, w := range columns {
		if at := row.Find(w.Field); at >= 0 {
			declared[at] = &columns[i]
		}
	}
	for i, d := range row.Columns {
		adapt(d, declared[i], o)
	}
	return row
}

// adapt teaches d the spellings of wire type w, which is nil if unknown.
func adapt(d *jsontext.Decoder, w *wireType, o Options) {
	c := &converter{column: d.Column, options: o}
	switch {
	case d.Column.Nested():
		for i, child := range d.Children {
			adapt(child, w.child(d.Column, i), o)
		}
	case w == nil:
		d.Convert = c.undeclared()
	default:
		d.Convert = c.declared(w)
	}
}

// child returns the wire type of c.Children[i], or nil.
func (w *wireType) child(c *rows.Column, i int) *wireType {
	switch {
	case w == nil:
		return nil
	case c.Type.Kind == schema.Array:
		return w.Items
	case c.Type.Kind != schema.Row:
		return []*wireType{w.Keys, w.Values}[i]
	}
	names := rows.NewNames(c.Children)
	if at := slices.IndexFunc(w.Fields, func(f wireType) bool { return names.Find([]byte(f.Field)) == i }); at >= 0 {
		return &w.Fields[at]
	}
	return nil
}

// converter reads Debezium's spellings into one column.
type converter struct {
	column      *rows.Column
	options     Options
	bytes, text []byte // scratch
}

type convert = func(*jsontext.Scanner) error

// undeclared returns nil where plain JSON decoding is right.
func (c *converter) undeclared() convert {
	switch kind := c.column.Type.Kind; {
	case kind == schema.Decimal:
		return c.guessDecimal
	case kind == schema.Date:
		return c.temporal(c.date)
	case kind == schema.Time || rows.IsTimestamp(kind):
		return c.temporal(c.guessTicks)
	case rows.IsBytes(kind) && c.options.Binary != "bytes" && c.options.Binary != "base64":
		return c.binary
	case kind == schema.Double || kind == schema.Float:
		return c.float
	}
	return nil
}

func (c *converter) declared(w *wireType) convert {
	name, kind := w.semantic(), c.column.Type.Kind
	switch {
	case name == "Decimal":
		scale := w.parameter("scale", 0)
		return func(s *jsontext.Scanner) error { return c.decimal(s, scale) }
	case name == "VariableScaleDecimal":
		return c.variableDecimal
	case name == "Bits" && rows.IsBytes(kind):
		return c.bits
	case w.Type == "string" && (kind == schema.Boolean || isInteger(kind)):
		return func(*jsontext.Scanner) error {
			return fmt.Errorf("the source's type is now a string, which %s cannot follow", c.column.Type)
		}
	case rows.IsNumber(kind), w.Type == "bytes":
		return nil // a count of days or ticks stays a number, and a string is its digits
	case strings.HasPrefix(name, "Structured"):
		return c.structured
	case name == "Date":
		return c.temporal(c.date)
	}
	if unit, ok := timeUnits[name]; ok {
		return c.temporal(func(n int64) error { return c.clock(n, unit) })
	}
	if unit, ok := timestampUnits[name]; ok {
		return c.temporal(func(n int64) error { return c.timestamp(n, unit) })
	}
	return c.undeclared()
}

func (c *converter) decode(text []byte) (err error) {
	if c.bytes, err = base64.StdEncoding.AppendDecode(c.bytes[:0], text); err != nil {
		return fmt.Errorf("%.40q is not base64", text)
	}
	return nil
}

func isInteger(k schema.Kind) bool { return k >= schema.TinyInt && k <= schema.BigInt }

func (c *converter) float(s *jsontext.Scanner) error {
	if s.Peek() == '{' {
		return c.variableDecimal(s)
	}
	return jsontext.Scalar(s, c.column)
}

// binary reads bytes that are sent as hex or as either kind of base64.
func (c *converter) binary(s *jsontext.Scanner) error {
	if s.Peek() != '"' {
		return jsontext.Scalar(s, c.column)
	}
	text, err := s.Text()
	if err != nil {
		return err
	}
	mode := c.options.Binary
	mayBeHex := mode == "" && len(text) > 0 && len(bytes.TrimLeft(text, "0123456789abcdef")) == 0
	switch {
	case mayBeHex && len(text)%4 == 0:
		return fmt.Errorf("%.40q could be hex or base64: say which with --binary hex or --binary base64 (Options.Binary)", text)
	case mayBeHex || mode == "hex":
		c.bytes, err = hex.AppendDecode(c.bytes[:0], text)
	case mode == "base64-url-safe" || bytes.ContainsAny(text, "-_"):
		c.bytes, err = base64.RawURLEncoding.AppendDecode(c.bytes[:0], bytes.TrimRight(text, "="))
	default:
		return c.column.Text(text)
	}
	if err != nil {
		return fmt.Errorf("%.40q is not %s", text, cmp.Or(mode, "base64"))
	}
	return c.column.Bytes(c.bytes)
}

// bits stores a bit string with its most significant byte first.
func (c *converter) bits(s *jsontext.Scanner) error {
	text, _, err := s.Scalar()
	if err != nil {
		return err
	}
	if err := c.decode(text); err != nil {
		return err
	}
	slices.Reverse(c.bytes)
	return c.column.Bytes(c.bytes)
}

// temporal hands an integer to fromInteger, and reads an object by its fields
// and anything else as text.
func (c *converter) temporal(fromInteger func(int64) error) convert {
	return func(s *jsontext.Scanner) error {
		if s.Peek() == '{' {
			return c.structured(s)
		}
		text, quoted, err := s.Scalar()
		if err != nil {
			return err
		}
		if string(bytes.TrimPrefix(text, []byte("-"))) == "infinity" {
			return c.infinity(text[0] == '-')
		}
		if quoted {
			return c.column.Text(bytes.TrimSuffix(text, []byte("Z")))
		}
		n, err := value.ParseInt(text, 64)
		if err != nil {
			return err
		}
		return fromInteger(n)
	}
}
