package filter

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/value"
)

// The model keeps rows as text. Its numbers are all exact as doubles.
var (
	model = table("i TINYINT, l BIGINT, d DECIMAL(4,1), f DOUBLE, s STRING")
	cells = [][]string{
		{"-128", "0", "1", "2", "127"}, {"-3", "0", "1", "300"}, {"-999.5", "0", "1.5", "2"},
		{"NaN", "-0", "0", "1.5", "-Inf", "300"}, {"", "a", "ab", "aéb", "ba"},
	}
	numbers = []string{"NULL", "-1e30", "-128", "-0.25", "0", "1", "1.25", "1.5", "2", "127", "300", "1e30", "i", "l", "d", "f"}
)

// With FALSE as -1, AND is min, OR is max and NOT is negation.
const unknown, yes = 0, 1

type naive func(row map[string]string) int

func pick(rng *rand.Rand, from ...string) string { return from[rng.IntN(len(from))] }

func naiveCompare(left, operator, right string) naive {
	return func(row map[string]string) int {
		x, errX := strconv.ParseFloat(cmp.Or(row[left], left), 64)
		y, errY := strconv.ParseFloat(cmp.Or(row[right], right), 64)
		if errX != nil || errY != nil {
			return unknown
		}
		if math.IsNaN(x) || math.IsNaN(y) {
			x, y = float64(bit(math.IsNaN(x))), float64(bit(math.IsNaN(y)))
		}
		return 2*bit(map[string]bool{"=": x == y, "<>": x != y, "<": x < y, "<=": x <= y, ">": x > y, ">=": x >= y}[operator]) - 1
	}
}

func randomCondition(rng *rand.Rand, depth int) (string, naive) {
	column, a, b := pick(rng, "i", "l", "d", "f"), pick(rng, numbers...), pick(rng, numbers...)
	switch choice := rng.IntN(6 + 3*depth); choice {
	case 0, 1:
		operator := pick(rng, "=", "<>", "<", "<=", ">", ">=")
		if choice == 1 {
			column = b
		}
		return column + operator + a, naiveCompare(column, operator, a)
	case 2:
		x, y := naiveCompare(column, "=", a), naiveCompare(column, "=", b)
		return fmt.Sprintf("%s IN (%s, %s)", column, a, b), func(r map[string]string) int { return max(x(r), y(r)) }
	case 3:
		x, y := naiveCompare(column, ">=", a), naiveCompare(column, "<=", b)
		return fmt.Sprintf("%s BETWEEN %s AND %s", column, a, b), func(r map[string]string) int { return min(x(r), y(r)) }
	case 4:
		return column + " IS NULL", func(r map[string]string) int { return 2*bit(r[column] == "") - 1 }
	case 5:
		like := pick(rng, "", "a", "%", "_") + pick(rng, "", "b", "%", "_") + pick(rng, "", "b", "%", "a%")
		return "s LIKE '" + like + "'", func(r map[string]string) int {
			s, present := r["s"]
			return bit(present) * (2*bit(must(path.Match(strings.NewReplacer("%", "*", "_", "?").Replace(like), s))) - 1)
		}
	}
	left, x := randomCondition(rng, depth-1)
	right, y := randomCondition(rng, depth-1)
	switch rng.IntN(3) {
	case 0:
		return "NOT (" + left + ")", func(r map[string]string) int { return -x(r) }
	case 1:
		return "(" + left + ") AND (" + right + ")", func(r map[string]string) int { return min(x(r), y(r)) }
	}
	return left + " OR " + right, func(r map[string]string) int { return max(x(r), y(r)) }
}

// randomColumn fills one column of rows. Its bounds leave out NaN, as Parquet's do.
func randomColumn(rng *rand.Rand, c int, rows []map[string]string) (arrow.Array, value.Stats) {
	field, stats := model.Arrow().Field(c), value.Stats{Rows: int64(len(rows))}
	b := array.NewBuilder(memory.DefaultAllocator, field.Type)
	b.AppendNull()
	for _, row := range rows {
		if rng.IntN(4) == 0 {
			b.AppendNull()
			stats.Nulls++
			continue
		}
		row[field.Name] = pick(rng, cells[c]...)
		v := must(value.Parse(field.Type, row[field.Name]))
		if value.Append(b, v); math.IsNaN(v.Float) {
			continue
		}
		if !stats.Min.Valid || value.Compare(field.Type, v, stats.Min) < 0 {
			stats.Min = v
		}
		if value.Compare(field.Type, v, stats.Max) > 0 {
			stats.Max = v
		}
	}
	return array.NewSlice(b.NewArray(), 1, stats.Rows+1), stats
}

func TestAgainstNaiveEvaluation(t *testing.T) {
	for seed := range uint64(20000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rows := []map[string]string{{}, {}, {}, {}}[:1+rng.IntN(4)]
		columns, stats := make([]arrow.Array, len(cells)), make([]value.Stats, len(cells))
		for c := range cells {
			columns[c], stats[c] = randomColumn(rng, c, rows)
		}
		text, truth := randomCondition(rng, rng.IntN(4))
		var want []int32
		for i, row := range rows {
			if truth(row) == yes {
				want = append(want, int32(i))
			}
		}
		f := must(must(Parse(must(Parse(text)).String())).Bind(model))
		if got := f.Select(func(c int) arrow.Array { return columns[c] }, len(rows), nil); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s over %v: got %v, want %v", seed, text, rows, got, want)
		}
		if len(want) > 0 && !f.MayMatch(func(c int) (value.Stats, bool) { return stats[c], true }) {
			t.Fatalf("seed %d: %s prunes %v", seed, text, rows)
		}
		points, pinned := f.Points(0)
		if pinned && slices.ContainsFunc(want, func(row int32) bool { return !slices.Contains(points, value.At(columns[0], int(row))) }) {
			t.Fatalf("seed %d: %s over %v pins i to %v", seed, text, rows, points)
		}
	}
}

func BenchmarkSelect(b *testing.B) {
	const rows = 1 << 16
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	rng := rand.New(rand.NewPCG(1, 1))
	for range rows {
		builder.Append(rng.Int64N(100))
	}
	column, f := builder.NewArray(), must(must(Parse("l < 50")).Bind(model))
	var selected []int32
	for b.Loop() {
		selected = f.Select(func(int) arrow.Array { return column }, rows, selected[:0])
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
}
