package debeziumcodec

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/value"
)

// Limits on what is expanded to text; PostgreSQL declares no more than 1,000 digits.
const (
	maxScale         = 1000
	maxUnscaledBytes = 1024
)

var errVariableDecimal = errors.New(`a decimal's object must have "scale" and "value"`)

// decimal reads a JSON number, or the unscaled value in base64.
func (c *converter) decimal(s *jsontext.Scanner, scale int) error {
	text, quoted, err := s.Scalar()
	if err != nil {
		return err
	}
	if !quoted {
		return c.column.Text(text)
	}
	if err := c.decode(text); err != nil {
		return err
	}
	return c.unscaled(scale)
}

func (c *converter) guessDecimal(s *jsontext.Scanner) error {
	switch next := s.Peek(); {
	case next == '{':
		return c.variableDecimal(s)
	case next != '"' || c.options.Decimals == "text":
		return jsontext.Scalar(s, c.column)
	case c.options.Decimals == "base64":
		return c.decimal(s, c.column.Type.Scale)
	}
	text, err := s.Text()
	if err != nil {
		return err
	}
	if len(text)%4 != 0 || slices.Contains(text, '.') || c.decode(text) != nil {
		return c.column.Text(text)
	}
	if !slices.Contains(text, '=') {
		if _, err := value.ParseFloat(text, 64); err == nil {
			return fmt.Errorf("%.40q could be digits or base64: say which with --decimals text or --decimals base64 (Options.Decimals)", text)
		}
	}
	return c.unscaled(c.column.Type.Scale)
}

func (c *converter) variableDecimal(s *jsontext.Scanner) error {
	if s.Peek() != '{' {
		return errVariableDecimal
	}
	var scale int64
	var hasScale, hasValue bool
	err := s.Members(func(name []byte) error {
		isScale, isValue := string(name) == "scale", string(name) == "value"
		text, _, err := s.Scalar()
		switch {
		case err != nil:
		case isScale:
			hasScale = true
			scale, err = value.ParseInt(text, 32)
		case isValue:
			hasValue, err = true, c.decode(text)
		}
		return err
	})
	if err != nil {
		return err
	}
	if !hasScale || !hasValue {
		return errVariableDecimal
	}
	return c.unscaled(int(scale))
}

// unscaled appends c.bytes, a big-endian two's complement, divided by 10^scale.
func (c *converter) unscaled(scale int) error {
	if len(c.bytes) == 0 || len(c.bytes) > maxUnscaledBytes || scale > maxScale || scale < -maxScale {
		return fmt.Errorf("a decimal of %d bytes with scale %d is out of range", len(c.bytes), scale)
	}
	c.text = appendSigned(c.text[:0], c.bytes)
	first := 0
	if c.text[0] == '-' {
		first = 1
	}
	for ; scale < 0; scale++ {
		c.text = append(c.text, '0')
	}
	for len(c.text)-first <= scale {
		c.text = slices.Insert(c.text, first, '0')
	}
	if scale > 0 {
		c.text = slices.Insert(c.text, len(c.text)-scale, '.')
	}
	return c.column.Text(c.text)
}

func appendSigned(dst, bigEndian []byte) []byte {
	if len(bigEndian) <= 8 {
		n := int64(int8(bigEndian[0]))
		for _, b := range bigEndian[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(bigEndian)
	if int8(bigEndian[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bigEndian))))
	}
	return n.Append(dst, 10)
}
