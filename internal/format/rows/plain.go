package rows

import (
	"math"

	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/schema"
)

// Plain appends the number or timestamp at the start of text and returns its
// length. If it returns 0, the value is left to Text, which words every error.
func (c *Column) Plain(text []byte, ends *plain.Ends) int {
	switch c.Type.Kind {
	case schema.BigInt, schema.Int, schema.SmallInt, schema.TinyInt:
		n, _, scale, length := plain.Number(text, ends)
		if spare := uint(64-8*c.width) % 64; length > 0 && scale == 0 && n<<spare>>spare == n {
			c.put(uint64(n))
			return length
		}
	case schema.Double:
		// Both are exact in a double, so their quotient is correctly rounded.
		if n, _, scale, length := plain.Number(text, ends); length > 0 {
			c.put(math.Float64bits(float64(n) / float64(plain.PowersOfTen[scale])))
			return length
		}
	case schema.Timestamp, schema.TimestampLTZ:
		if micros, length := plain.Timestamp(text, ends); length > 0 && c.putMicros(micros) {
			return length
		}
	}
	return 0
}

func (c *Column) putMicros(micros int64) bool {
	switch precision := c.Type.Precision; {
	case precision < 6 && micros%plain.PowersOfTen[6-precision] != 0:
		return false
	case precision != 6:
		micros = micros * 1000 / int64(c.Unit().Multiplier())
	}
	c.put(uint64(micros))
	return true
}
