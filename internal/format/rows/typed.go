package rows

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/schema"
)

const millisPerDay = 24 * 60 * 60 * 1000

// Bool appends to a BOOLEAN column.
func (c *Column) Bool(v bool) {
	if v {
		c.put(1)
	} else {
		c.put(0)
	}
}

// Int appends v if the column is of integers or dates and holds it. If it
// returns false, the value is left to Number.
func (c *Column) Int(v int64) bool {
	if k := c.Type.Kind; k > schema.BigInt && k != schema.Date {
		return false
	}
	if spare := uint(64-8*c.width) % 64; v<<spare>>spare != v {
		return false
	}
	c.put(uint64(v))
	return true
}

// Number is Text for the digits of a whole number, which it does not keep.
func (c *Column) Number(digits []byte) error {
	c.scratch = append(c.scratch[:0], digits...)
	if c.Type.Kind == schema.Date {
		return fmt.Errorf("%s days are out of range for DATE", c.scratch)
	}
	return c.Text(c.scratch)
}

// Float appends to a FLOAT or DOUBLE column.
func (c *Column) Float(v float64) error {
	switch narrow := float32(v); {
	case c.width == 8:
		c.put(math.Float64bits(v))
	case float64(narrow) == v || math.IsNaN(v):
		c.put(uint64(math.Float32bits(narrow)))
	default:
		return fmt.Errorf("%v has more digits than FLOAT holds", v)
	}
	return nil
}

// ScaledTicks appends a time or timestamp, counted in 10^-digits seconds.
func (c *Column) ScaledTicks(v int64, digits int) error {
	ticks := v
	switch shift := 3*int(c.Unit()) - digits; {
	case shift > 0:
		if ticks *= plain.PowersOfTen[shift]; ticks/plain.PowersOfTen[shift] != v {
			return fmt.Errorf("the time %de-%d s is out of range for %s", v, digits, c.Type)
		}
	case shift < 0:
		if ticks /= plain.PowersOfTen[-shift]; ticks*plain.PowersOfTen[-shift] != v {
			return fmt.Errorf("the time %de-%d s has more digits after the seconds than %s holds", v, digits, c.Type)
		}
	}
	if c.Type.Kind == schema.Time && (ticks < 0 || ticks >= millisPerDay) {
		return fmt.Errorf("%d ms after midnight is not a time of day", ticks)
	}
	return c.Ticks(ticks)
}

// maxUnscaled bounds the bytes of a decimal that may yet fit 38 digits once its
// trailing zeros are dropped.
const maxUnscaled = 64

// Unscaled appends a decimal, given as big-endian two's complement.
func (c *Column) Unscaled(data []byte, scale int) error {
	negative := len(data) > 0 && data[0] >= 0x80
	if shift := c.Type.Scale - scale; c.Type.Kind == schema.Decimal && len(data) <= 16 && shift >= 0 && shift <= c.Type.Precision {
		var wide [16]byte
		for i := 0; negative && i < len(wide); i++ {
			wide[i] = 0xff
		}
		copy(wide[16-len(data):], data)
		n := decimal128.New(int64(binary.BigEndian.Uint64(wide[:])), binary.BigEndian.Uint64(wide[8:]))
		if bound := decimal128.GetScaleMultiplier(c.Type.Precision - shift); n.Less(bound) && n.Greater(bound.Negate()) {
			c.putDecimal(n.Mul(decimal128.GetScaleMultiplier(shift)))
			return nil
		}
	}
	if len(data) > maxUnscaled {
		return fmt.Errorf("a decimal of %d bytes is out of range for %s", len(data), c.Type)
	}
	n := new(big.Int).SetBytes(data)
	if negative {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return c.Text(fmt.Appendf(nil, "%se-%d", n, scale))
}

func (c *Column) putDecimal(n decimal128.Num) {
	c.data = binary.LittleEndian.AppendUint64(c.data, n.LowBits())
	c.data = binary.LittleEndian.AppendUint64(c.data, uint64(n.HighBits()))
	c.length++
}
