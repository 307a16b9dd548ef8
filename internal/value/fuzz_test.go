package value

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/tablestore/tablestore/internal/errs"
)

// A value reads back from its text, and is what the standard library makes of the same spelling.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"2024-03-01T10:00:00.5+01:00", "Mar 1, 2024", "31.12.1969 23:59:59,999", "20240229", "-012.50e+1", "9223372036854775807", "10:00 PM", "AP8=", "NaN", "yes",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed := map[string]Value{}
		for name, dt := range types {
			v, err := Parse(dt, text)
			if errors.Is(err, errs.Invalid) {
				continue
			}
			printed := string(AppendText(nil, dt, v))
			if again, errAgain := Parse(dt, printed); err != nil || errAgain != nil || again != v && !math.IsNaN(v.Float) {
				t.Fatalf("%s: %v (%v) prints as %q, which gives %v (%v)", name, v, err, printed, again, errAgain)
			}
			parsed[name] = v
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && parsed["i64"] != Int(n) {
			t.Fatalf("the integer is %v, want %d", parsed["i64"], n)
		}
		if v := parsed["wide"]; v.Valid && v.Decimal.Sign() != 0 {
			if want, ok := new(big.Rat).SetString(text); ok && new(big.Rat).SetFrac(v.Decimal.BigInt(), big.NewInt(1e10)).Cmp(want) != 0 {
				t.Fatalf("the decimal is %v, want %v", v, want)
			}
		}
		if at, err := time.Parse(time.RFC3339Nano, text); err == nil && parsed["ns"].Valid && parsed["ns"].Int != at.UnixNano() {
			t.Fatalf("the timestamp is %v, want %v", parsed["ns"], at)
		}
	})
}
