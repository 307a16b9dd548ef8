package filter

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/value"
)

// A condition prints as one that selects the same rows, no row passes both it and
// its negation, and a row's own statistics never rule it out.
func FuzzParse(f *testing.F) {
	s := table("i TINYINT, l BIGINT, d DECIMAL(4,1), f DOUBLE, s STRING, ok BOOLEAN, date DATE, at TIMESTAMP(3), t TIME, b BYTES")
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, s.Arrow(), strings.NewReader(`[{},
		{"i":-128,"l":300,"d":"1.5","f":1.5,"s":"aéb","ok":true,"date":"2024-03-01","at":"2024-03-01T00:00:00","t":"10:00:00","b":"AP8="},
		{"i":1,"l":1,"d":"-999.5","f":0,"s":"5%","ok":false,"date":"1969-12-31","at":"2024-03-02T10:00:00.001","t":"00:00:00","b":""}]`))
	if err != nil {
		f.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for i := range 12 {
		text, _ := randomCondition(rng, i%3)
		f.Add(text)
	}
	for _, text := range []string{
		"ok IS NOT TRUE OR s LIKE '_!%' ESCAPE '!'", "date = at AND `S` <> 'it''s'", "date NOT BETWEEN DATE '2024-03-01' AND '2025-01-01'",
		"at > TIMESTAMP '2024-03-02 10:00:00.0005+01:00'", "b IN (X'00ff', 'AP8=') OR t = TIME '10:00'", `NOT ("l" >= -1e3 OR 1 = 1.0)`,
	} {
		f.Add(text)
	}
	n := int(rows.NumRows())
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		var bound *Filter
		if err == nil {
			bound, err = e.Bind(s)
		}
		if err != nil {
			if !errors.Is(err, errs.Invalid) {
				t.Fatal(err)
			}
			return
		}
		selected := bound.Select(rows.Column, n, nil)
		printed, err := Parse(e.String())
		if err != nil && strings.Contains(err.Error(), "nest more than") { // IS NOT TRUE prints deeper than it is typed
			return
		}
		if err != nil || printed.String() != e.String() || !slices.Equal(must(printed.Bind(s)).Select(rows.Column, n, nil), selected) {
			t.Fatalf("%s reads back as %v, %v", e, printed, err)
		}
		opposite := must(negatedIf(true, e).Bind(s)).Select(rows.Column, n, nil)
		for _, row := range selected {
			if slices.Contains(opposite, row) || !bound.MayMatch(func(c int) (value.Stats, bool) { return statsOf(rows.Column(c), int(row)), true }) {
				t.Fatalf("%s selects row %d, and also negates or prunes it", e, row)
			}
		}
	})
}

func statsOf(a arrow.Array, row int) value.Stats {
	if a.IsNull(row) {
		return value.Stats{Rows: 1, Nulls: 1}
	}
	return value.Stats{Rows: 1, Min: value.At(a, row), Max: value.At(a, row)}
}
