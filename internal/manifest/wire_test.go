package manifest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/value"
)

func TestEveryFieldOfARecordIsKept(t *testing.T) {
	tb := newTable(blob.Mem())
	plain, l := tb.file(0, 1, 3, 9), newLayout(tb.sch)
	r, want := must(plain.decode()), value.Stats{Min: number(3), Max: number(9), Nulls: 2, Rows: 10}
	r.ValueStats, r.StatsColumns = encodeStats(l.keyTypes, []value.Stats{want}), &[]string{"k"}
	r.ExtraFiles, r.EmbeddedIndex, r.FirstRowID = []string{"a.index", "b"}, &[]byte{0, 1}, new(int64(7))
	r.WriteColumns, r.WriteSequences, r.Created = &[]string{"k", "v"}, &[]int64{1, 300}, nil
	encoded := must(fileSchema().Encode(r))

	f := must(l.file(plain.place, 0, 4, must(viewOf(r))))
	if got := f.appendRecord(nil); !bytes.Equal(got, encoded) {
		t.Errorf("a DELETE would repeat %x, not %x", got, encoded)
	}
	if got, ok := f.Stats(tb.sch, 1); !ok || got != want {
		t.Errorf("statistics %+v, %v", got, ok)
	}
	if _, ok := f.Stats(tb.sch, 0); ok || !f.Created.IsZero() {
		t.Error("what the record leaves out is known")
	}
	for size := range len(encoded) {
		w := wire{rest: encoded[:size]}
		if w.file(); !w.bad {
			t.Errorf("the first %d bytes pass for a record", size)
		}
	}
}

func TestDamageNeverChangesAnEntry(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.commit(Append, nil, tb.file(0, 1, 0, 9), tb.file(1, 1, 0, 9))
	data := must(tb.dir.Get(ctx, manifestPath(tb.head.manifests[0].record.Name)))
	read := func() (entries []string, err error) {
		err = eachEntry(data, func(w *wire) error {
			start := w.rest
			w.entry()
			entries = append(entries, string(start[:len(start)-len(w.rest)]))
			return nil
		})
		return entries, err
	}
	want := must(read())
	if len(want) != 2 {
		t.Fatalf("read %d entries", len(want))
	}
	for i := len(data) - 1; i >= len(data)-300; i-- { // the block, and the end of the header
		data[i] ^= 1
		if got, err := read(); err == nil && !slices.Equal(got, want) {
			t.Errorf("damage to byte %d changed the entries", i)
		}
		data[i] ^= 1
	}
}
