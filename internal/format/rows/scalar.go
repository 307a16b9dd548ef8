package rows

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

var errNoKind = errors.New("a row kind cannot be null: use +I, -U, +U or -D")

// IsText reports whether k is CHAR or VARCHAR.
func IsText(k schema.Kind) bool { return k == schema.VarChar || k == schema.Char }

// IsBytes reports whether k is BINARY or VARBINARY.
func IsBytes(k schema.Kind) bool { return k == schema.VarBinary || k == schema.Binary }

// IsNumber reports whether k is an integer, a float or a decimal.
func IsNumber(k schema.Kind) bool { return k >= schema.TinyInt && k <= schema.Decimal }

// IsTimestamp reports whether k is a timestamp, zoned or not.
func IsTimestamp(k schema.Kind) bool { return k == schema.Timestamp || k == schema.TimestampLTZ }

// ParseKind reads a value of the "_op" column.
func ParseKind(text []byte) (schema.RowKind, error) {
	switch string(text) {
	case "+I":
		return schema.Insert, nil
	case "":
		return 0, In(schema.KindColumn, errNoKind)
	}
	if len(text) == 1 && text[0]-'0' <= byte(schema.Delete) {
		return schema.RowKind(text[0] - '0'), nil
	}
	kind, err := schema.ParseRowKind(string(text))
	if err != nil {
		return 0, In(schema.KindColumn, err)
	}
	return kind, nil
}

// Text appends the value that text spells. After an error the column is as it was.
func (c *Column) Text(text []byte) error {
	if c.Guessed && IsNumber(c.Type.Kind) && isCode(text) {
		return fmt.Errorf("%.40q would lose its first character as a number", text)
	}
	switch c.Type.Kind {
	case schema.VarChar, schema.Char:
		return c.characters(text)
	case schema.BigInt, schema.Int, schema.SmallInt, schema.TinyInt:
		return c.putParsed(value.ParseInt(text, 8*c.width))
	case schema.Double:
		f, err := value.ParseFloat(text, 64)
		return c.putParsed(int64(math.Float64bits(f)), err)
	case schema.Float:
		f, err := value.ParseFloat(text, 32)
		return c.putParsed(int64(math.Float32bits(float32(f))), err)
	case schema.Decimal:
		return c.decimal(text)
	case schema.Boolean:
		b, err := value.ParseBool(text)
		return c.putParsed(value.Bool(b).Int, err)
	case schema.Date:
		return c.putParsed(value.ParseDate(text))
	case schema.Time:
		return c.putTicks(value.ParseTime(text))
	case schema.Timestamp, schema.TimestampLTZ:
		return c.putTicks(value.ParseTimestamp(text, c.Unit()))
	case schema.VarBinary, schema.Binary:
		return c.base64(text)
	}
	return fmt.Errorf("%.40q does not fit %s", text, c.Type)
}

// isCode is true of 007 and +1555, which inference keeps as text.
func isCode(text []byte) bool {
	text = bytes.TrimSpace(text)
	return len(text) > 1 && (text[0] == '0' || text[0] == '+') && text[1]-'0' < 10
}

func (c *Column) putParsed(n int64, err error) error {
	if err == nil {
		c.put(uint64(n))
	}
	return err
}

func (c *Column) putTicks(ticks int64, err error) error {
	if err != nil {
		return err
	}
	return c.Ticks(ticks)
}

// Unit is the unit of a time or timestamp column.
func (c *Column) Unit() arrow.TimeUnit {
	if t, ok := c.arrow.(*arrow.TimestampType); ok {
		return t.Unit
	}
	return arrow.Millisecond
}

// Ticks appends a time or timestamp, counted in the column's Unit.
func (c *Column) Ticks(ticks int64) error {
	if spare := 3*int(c.Unit()) - c.Type.Precision; spare > 0 && ticks%plain.PowersOfTen[spare] != 0 {
		return fmt.Errorf("%s has more digits after the seconds than %s holds", value.AppendText(nil, c.arrow, value.Int(ticks)), c.Type)
	}
	c.put(uint64(ticks))
	return nil
}

func (c *Column) characters(text []byte) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%.40q is not valid UTF-8: save the input as UTF-8", text)
	}
	if limit := c.Type.Length; limit > 0 && len(text) > limit && utf8.RuneCount(text) > limit {
		return fmt.Errorf("%d characters are too long for %s", utf8.RuneCount(text), c.Type)
	}
	c.data = append(c.data, text...)
	c.endBytes()
	return nil
}

func (c *Column) base64(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(c.data, text)
	if err != nil {
		return fmt.Errorf("%.40q is not base64", text)
	}
	return c.Bytes(data[len(c.data):])
}

// Bytes appends to a binary column.
func (c *Column) Bytes(data []byte) error {
	if limit := c.Type.Length; limit > 0 && len(data) > limit {
		return fmt.Errorf("%d bytes are too long for %s", len(data), c.Type)
	}
	c.data = append(c.data, data...)
	c.endBytes()
	return nil
}

func (c *Column) decimal(text []byte) error {
	n, err := value.ParseDecimal(text, int32(c.Type.Precision), int32(c.Type.Scale))
	if err != nil {
		return err
	}
	c.putDecimal(n)
	return nil
}

// defaultText returns the text of a column's default, or nil if it has none.
func defaultText(f schema.Field) []byte {
	if f.Default == nil || strings.EqualFold(*f.Default, "NULL") && !IsText(f.Type.Kind) {
		return nil
	}
	text := *f.Default
	if len(text) >= 2 && text[0] == '\'' && text[len(text)-1] == '\'' {
		text = text[1 : len(text)-1]
	}
	return append([]byte{}, text...)
}

func (c *Column) appendDefault(text []byte) error {
	if IsBytes(c.Type.Kind) {
		return c.Bytes(text)
	}
	return c.Text(text)
}
