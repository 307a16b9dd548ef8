package binrow

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/twmb/murmur3"

	"github.com/tablestore/tablestore/internal/errs"
)

// What decodes has one encoding, which decodes alike and gives the row's hash.
func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 0))
	var kinds []byte
	var row values
	for i, t := range allTypes {
		kinds, row = append(kinds, byte(i)), append(row, randomValue(rng, t))
		f.Add([]byte{byte(i)}, Encode(nil, types{t}, row[i:]))
	}
	f.Add(kinds, Encode(nil, allTypes, row))
	f.Add(kinds, Encode(nil, allTypes, make(values, len(row))))
	f.Fuzz(func(t *testing.T, kinds, data []byte) {
		var ts types
		for _, kind := range kinds {
			ts = append(ts, allTypes[int(kind)%len(allTypes)])
		}
		row, err := Decode(data, ts)
		if err != nil {
			if !errors.Is(err, errs.Corrupt) {
				t.Fatal(err)
			}
			return
		}
		encoded := Encode(nil, ts, row)
		again, err := Decode(encoded, ts)
		if err != nil || !bytes.Equal(Encode(nil, ts, again), encoded) {
			t.Fatalf("%v: %v came back as %v, %v", ts, row, again, err)
		}
		for i := range row {
			if a, b := row[i], again[i]; a.Valid != b.Valid || a.Int != b.Int || a.Bytes != b.Bytes || a.Decimal != b.Decimal {
				t.Fatalf("%s: %v came back as %v", ts[i], a, b)
			}
		}
		if got, want := Hash(ts, row), int32(murmur3.SeedSum32(42, encoded[prefixBytes:])); got != want {
			t.Fatalf("%v %v: hash %d, want %d", ts, row, got, want)
		}
	})
}
