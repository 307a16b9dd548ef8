package value

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
)

var types = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "i8": arrow.PrimitiveTypes.Int8, "i64": arrow.PrimitiveTypes.Int64,
	"f32": arrow.PrimitiveTypes.Float32, "f64": arrow.PrimitiveTypes.Float64,
	"dec": &arrow.Decimal128Type{Precision: 5, Scale: 2}, "wide": &arrow.Decimal128Type{Precision: 38, Scale: 10},
	"text": arrow.BinaryTypes.String, "bin": arrow.BinaryTypes.Binary,
	"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time32ms,
	"ms": &arrow.TimestampType{Unit: arrow.Millisecond}, "ns": arrow.FixedWidthTypes.Timestamp_ns,
}

// check takes want for the value's text or, after a !, for part of an error.
func check(t *testing.T, name string, input any, want string) {
	t.Helper()
	v, err := Of(types[name], input)
	if cause, refused := strings.CutPrefix(want, "!"); refused {
		if !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s %v: error %v, want %q", name, input, err, cause)
		}
	} else if got := string(AppendText(nil, types[name], v)); err != nil || got != want {
		t.Errorf("%s %v: got %s, %v, want %s", name, input, got, err, want)
	}
}

func TestSpellings(t *testing.T) {
	for line := range strings.Lines(`bool|YES|true
bool|f|false
bool|N|false
bool|2|!not a boolean
i8|-128|-128
i8|128|!out of range
i8| +12.0 |12
i8|12.5|!not a whole
i8||!not an integer
i8|1e|!not an integer
i64|1e3|1000
i64|1200e-2|12
i64|0e-9|0
i64|9223372036854775808|!out of range
i64|1e99999|!out of range
f32|1e39|!out of range
f64|-inf|-Infinity
f64|1_0|!not a number
dec|-.5|-0.50
dec|999.990|999.99
dec|1000|!out of range
dec|0.001|!digits after
date|2024/03/01|2024-03-01
date|20240301|2024-03-01
date|1 Mar 2024|2024-03-01
date|March 1, 2024|2024-03-01
date|01.03.2024|2024-03-01
date|25/12/2024|2024-12-25
date|12/25/2024|2024-12-25
date|01/02/2024|!ambiguous
date|2023-02-29|!calendar
date|2024-03-01 10:00|!time of day
time|12:05 am|00:05:00
time|24:00|!not a time
time|10:00:00.0001|!digits
ms|2024-03-01 10:00:00.120000+05:30|2024-03-01T04:30:00.12
ms|Mar 1, 2024 2:30 PM|2024-03-01T14:30:00
ms|2024-03-01T10:00:00.0001|!digits
ns|1969-12-31T23:59:59.999999999-01|1970-01-01T00:59:59.999999999Z
ns|2263-01-01|!out of range`) {
		parts := strings.Split(strings.TrimSuffix(line, "\n"), "|")
		check(t, parts[0], parts[1], parts[2])
	}
}

func TestGoValues(t *testing.T) {
	check(t, "i8", uint16(7), "7")
	check(t, "i8", 300, "!out of range")
	check(t, "i8", new(3.0), "3")
	check(t, "i64", uint64(math.MaxUint64), "!out of range")
	check(t, "f32", 0.1, "0.1")
	check(t, "f32", math.Pi, "!does not fit")
	check(t, "f64", 1<<53+1, "!does not fit")
	check(t, "dec", 0.1, "0.10")
	check(t, "dec", 7, "7.00")
	check(t, "text", 7, "!does not fit")
	check(t, "text", "\xff", "!UTF-8")
	check(t, "text", nil, "null")
	check(t, "date", time.Date(2024, 3, 1, 0, 0, 0, 0, time.FixedZone("", 7200)), "2024-03-01")
	check(t, "time", 25*time.Hour, "!does not fit")
}

func TestOfDoesNotAllocate(t *testing.T) {
	n, text := rand.Int64(), strings.Repeat("k", 9)
	allocations := testing.AllocsPerRun(10, func() {
		_, errInt := Of(types["i64"], n)
		_, errText := Of(types["text"], text)
		if errInt != nil || errText != nil {
			t.Fatal(errInt, errText)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestRoundTrips(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		n := int64(rng.Uint64()) >> rng.IntN(64)
		for name, v := range map[string]Value{
			"bool": Int(n & 1), "i64": Int(n), "date": Int(n >> 32), "ms": Int(n), "ns": Int(n), "time": Int(rng.Int64N(864e5)),
			"f64":  {Valid: true, Float: math.Float64frombits(rng.Uint64())},
			"wide": {Valid: true, Decimal: decimal128.New(n>>2, rng.Uint64())},
			"bin":  OfBytes([]byte{byte(n), 0}),
		} {
			dt := types[name]
			b := array.NewBuilder(memory.DefaultAllocator, dt)
			Append(b, v)
			text := string(AppendText(nil, dt, At(b.NewArray(), 0)))
			parsed, errText := Parse(dt, text)
			native, errGo := Of(dt, Go(dt, v))
			if Compare(dt, v, parsed) != 0 || Compare(dt, v, native) != 0 {
				t.Fatalf("%s %s: %v became %v (%v) and %v (%v)", name, text, v, parsed, errText, native, errGo)
			}
		}
	}
}

func TestFloatKeyOrder(t *testing.T) {
	var previous Value
	for _, f := range []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, math.Inf(1), math.NaN()} {
		v := Value{Valid: true, Float: f}
		if Compare(types["f64"], previous, v) >= 0 {
			t.Errorf("%v does not precede %v", previous, f)
		}
		previous = v
	}
}

func TestMangledTextIsRefusedOrStable(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	samples := []string{"2024-03-01 10:00:00.5+01:00", "Mar 1, 2024", "-012.50e+1", "10:00 PM", "AP8="}
	const noise = "09-+.:/eTZ ,\xff"
	for range 5000 {
		text := []byte(samples[rng.IntN(len(samples))])
		text[rng.IntN(len(text))] = noise[rng.IntN(len(noise))]
		text = text[:len(text)-rng.IntN(4)]
		for name, dt := range types {
			v, err := Parse(dt, string(text))
			if errors.Is(err, errs.Invalid) {
				continue
			}
			if again, errAgain := Parse(dt, string(AppendText(nil, dt, v))); err != nil || again != v {
				t.Fatalf("%s %q: %v (%v), then %v (%v)", name, text, v, err, again, errAgain)
			}
		}
	}
}
