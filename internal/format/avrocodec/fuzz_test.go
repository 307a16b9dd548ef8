package avrocodec_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	library "github.com/twmb/avro"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/avrocodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/testutil"
)

func bare(t testing.TB, s *avrocodec.Schema, lines string) []byte {
	var out bytes.Buffer
	table := tableOf(t, s)
	w, err := s.NewWriter(&out, table.Changes())
	ft.Must(t, err)
	ft.Must(t, ft.Copy(w, rowsOf(t, table, lines)))
	return out.Bytes()
}

// Records that decode have the same keys when their other fields are skipped, and
// are written as records that both we and another library read.
func FuzzRecords(f *testing.F) {
	s := parse(f, everyField)
	whole, part := tableOf(f, s), ft.Schema(f, "id BIGINT", "id")
	other, err := library.Parse(s.String())
	ft.Must(f, err)
	for line := range strings.Lines(everyRow) {
		f.Add(bare(f, s, line))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, keysErr := ft.Lines(s.NewReader(bytes.NewReader(data), part, ft.Options(t)), part)
		rows, err := ft.Lines(s.NewReader(bytes.NewReader(data), whole, ft.Options(t)), whole)
		if err != nil {
			ft.Equal(t, errors.Is(err, errs.Invalid), true)
			return
		}
		ft.Must(t, keysErr)
		written := bare(t, s, rows)
		again, err := ft.Lines(s.NewReader(bytes.NewReader(written), whole, ft.Options(t)), whole)
		ft.Must(t, err)
		ft.Equal(t, again, rows)
		keysAgain, err := ft.Lines(s.NewReader(bytes.NewReader(written), part, ft.Options(t)), part)
		ft.Must(t, err)
		ft.Equal(t, keysAgain, keys)
		for range strings.Lines(rows) {
			written, err = other.Decode(written, new(any))
			ft.Must(t, err)
		}
		ft.Equal(t, len(written), 0)
	})
}

// A container, with whatever schema and codec, is read or refused within the limits on memory.
func FuzzContainer(f *testing.F) {
	s := parse(f, everyField)
	table := ft.Schema(f, "id BIGINT, s STRING, es ARRAY<STRING>", "id")
	for _, compression := range []string{"null", "deflate", "snappy", "zstandard"} {
		f.Add(contained(f, s, compression, everyRow))
	}
	f.Add(oneBlock(s, "xz", 2, packXZ(f, bare(f, s, everyRow))))
	f.Fuzz(func(t *testing.T, data []byte) {
		testutil.AllocatesAtMost(t, 2*(limits.AvroBlockBytes+limits.WindowBytes), func() {
			if _, err := read(t, data, table, format.Options{}); err != nil && !errors.Is(err, errs.Invalid) {
				t.Fatal(err)
			}
		})
	})
}
