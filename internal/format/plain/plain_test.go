package plain_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

var ends = plain.Ends{',': true}

// spelling returns a number or a timestamp, damaged one time in three.
func spelling(rng *rand.Rand) []byte {
	var text []byte
	if rng.IntN(2) == 0 {
		text = strconv.AppendFloat(nil, rng.NormFloat64()*math.Pow10(rng.IntN(20)-2), 'f', rng.IntN(2)*rng.IntN(11), 64)
	} else {
		instant := time.Unix(rng.Int64N(8e9)-3e9, rng.Int64N(1e9)).Truncate(time.Duration(plain.PowersOfTen[rng.IntN(10)]))
		text = instant.UTC().AppendFormat(nil, time.RFC3339Nano)
		text = text[:len(text)-rng.IntN(2)]
	}
	if rng.IntN(3) == 0 {
		const hazards = "0123456789.-:/Z e\xb1\xff"
		text[rng.IntN(len(text))] = hazards[rng.IntN(len(hazards))]
	}
	return text
}

func followed(text []byte) []byte { return []byte(string(text) + strings.Repeat(",1", 16)) }

func TestPlainValuesAreThoseOfTheGeneralParsers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []string{"TINYINT", "INT", "BIGINT", "DOUBLE", "TIMESTAMP(0)", "TIMESTAMP(3)", "TIMESTAMP(4)", "TIMESTAMP(6)", "TIMESTAMP(9)"} {
		s := formattest.Schema(t, "id INT, v "+kind, "id")
		direct, general := rows.NewBuilder(s), rows.NewBuilder(s)
		for range 10_000 {
			text := spelling(rng)
			length := direct.Columns[1].Plain(followed(text), &ends)
			if length == 0 {
				continue
			}
			formattest.Equal(t, length, len(text))
			formattest.Must(t, general.Columns[1].Text(text))
			for _, b := range []*rows.Builder{direct, general} {
				formattest.Must(t, b.Columns[0].Text([]byte("1")))
				formattest.Must(t, b.End(schema.Insert))
			}
		}
		mem := formattest.Options(t).Allocator
		got, want := direct.Finish(mem), general.Finish(mem)
		if got.NumRows() < 100 {
			t.Errorf("%s: only %d values were plain", kind, got.NumRows())
		}
		if string(got.Column(1).Data().Buffers()[1].Bytes()) != string(want.Column(1).Data().Buffers()[1].Bytes()) {
			t.Errorf("%s: the values differ", kind)
		}
		got.Release()
		want.Release()
	}
}

func TestPlainValuesGiveTheSameEvidence(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		text := spelling(rng)
		var direct, general infer.Column
		if direct.PlainNumber(followed(text), &ends)+direct.PlainTimestamp(followed(text), &ends) == 0 {
			continue
		}
		if general.Text(text); fmt.Sprint(direct) != fmt.Sprint(general) {
			t.Fatalf("%s: got %v, want %v", text, direct, general)
		}
	}
}
