package sst_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

func TestEveryTypeRoundTrips(t *testing.T) {
	s := table(everyType)
	for seed, compression := range []string{"", "snappy", "gzip", "none"} {
		for _, rows := range []int{0, 1, 130, 9000} {
			t.Run(fmt.Sprint(compression, rows), func(t *testing.T) {
				want := randomRows(s, rows, uint64(seed))
				data, summary := write(t, s, want, sst.WriterOptions{Compression: compression})
				if summary.Size != int64(len(data)) || summary.Rows != int64(rows) || summary.Retractions != int64(rows/2) {
					t.Errorf("summary %+v of %d bytes", summary, len(data))
				}
				r := open(data, s)
				check(t, compareAll(r, want, checked(t)))
				check(t, r.Verify(t.Context()))
			})
		}
	}
}

func TestSequenceNumbers(t *testing.T) {
	s := table(someFlat)
	data, summary := write(t, s, randomRows(s, 5000, 1), sst.WriterOptions{})
	c := open(data, s).Read(t.Context(), sst.ReadOptions{Columns: []int{len(s.Fields) + 1}, From: 4500, To: 4503})
	defer c.Close()
	if got := must(c.Next()).Column(0).String(); got != "[4500 4501 4502]" || summary.MinSequence != 0 || summary.MaxSequence != 4999 {
		t.Errorf("got %s, summary %+v", got, summary)
	}
}

// checkSelections compares random ranges, bitmaps, filters and projections with a plain loop.
func checkSelections(t *testing.T, s *schema.Schema, data []byte, want arrow.RecordBatch, filters []string) {
	rng, rows, mem := rand.New(rand.NewPCG(7, 0)), int(want.NumRows()), checked(t)
	for round := range 40 {
		o := sst.ReadOptions{Allocator: mem, To: int64(rows)}
		for range rng.IntN(6) {
			o.Columns = append(o.Columns, rng.IntN(int(want.NumCols())))
		}
		if rng.IntN(2) == 0 {
			o.From = rng.Int64N(o.To)
			o.To -= rng.Int64N(o.To - o.From)
		}
		if share := []float64{0, 0, 0.0001, 0.5, 0.9999}[rng.IntN(5)]; share > 0 {
			o.Rows = roaring.New()
			for i := range rows {
				if rng.Float64() < share {
					o.Rows.AddInt(i)
				}
			}
		}
		expected := upTo(rows)
		if round%3 > 0 {
			o.Filter, expected = where(s, filters[round%len(filters)]), nil
			for _, i := range o.Filter.Select(want.Column, rows, nil) {
				expected = append(expected, int(i))
			}
		}
		expected = slices.DeleteFunc(expected, func(i int) bool {
			return int64(i) < o.From || int64(i) >= o.To || o.Rows != nil && !o.Rows.ContainsInt(i)
		})
		r := must((&memoryFile{data: data}).open(s, round%2 == 0))
		if err := compare(r, o, want, expected); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}

func TestSelections(t *testing.T) {
	s := table(everyType)
	want := randomRows(s, 20000, 5)
	data, _ := write(t, s, want, sst.WriterOptions{})
	checkSelections(t, s, data, want, []string{
		"id >= 30000 AND id < 30900", "n > 100", "s IS NULL", "d < -10 OR tiny = 0", "d19 > 1000", "id >= 0",
		"s > '5'", "flag = true", "ns < '1969-12-31 23:59:59'", "tags IS NOT NULL", "d9 < -3",
	})
}

func TestSkippedPagesAreNotRead(t *testing.T) {
	s := table(ordersColumns)
	want := orders(s, 200000)
	data, _ := write(t, s, want, sst.WriterOptions{})
	n := int64(len(s.Fields))
	for name, tc := range map[string]struct {
		options       sst.ReadOptions
		pages, groups int64
	}{
		"filter": {sst.ReadOptions{Filter: where(s, "id = 30000")}, n, int64(len(open(data, s).Describe().RowGroups) - 1)},
		"bitmap": {sst.ReadOptions{Rows: roaring.BitmapOf(10000)}, n, 0},
		"range":  {sst.ReadOptions{From: 10000, To: 10001}, n, 0},
	} {
		for _, remote := range []bool{false, true} {
			f, o := &memoryFile{data: data}, tc.options
			o.Columns, o.Counters = upTo(int(n)), new(sst.Counters)
			check(t, compare(must(f.open(s, remote)), o, want, []int{10000}))
			if c := o.Counters; c.Pages.Load() != tc.pages || c.RowGroupsSkipped.Load() != tc.groups || f.bytes.Load() > int64(len(data)/10) {
				t.Errorf("%s: read %d pages and %d of %d bytes, skipped %d row groups", name, c.Pages.Load(), f.bytes.Load(), len(data), c.RowGroupsSkipped.Load())
			}
		}
	}

	f := &memoryFile{data: data}
	r := must(f.open(s, true))
	check(t, compareAll(r, want, checked(t)))
	if limit := int64(len(data)>>20 + 2); f.requests.Load() > limit {
		t.Errorf("a remote scan made %d requests, want at most %d", f.requests.Load(), limit)
	}

	var parts sync.WaitGroup
	splits := r.Splits()
	if len(splits) < 3 || splits[0] != 0 || splits[len(splits)-1] != r.Rows() {
		t.Fatalf("splits %v", splits)
	}
	for i, to := range splits[1:] {
		o := sst.ReadOptions{Columns: []int{0, 7, 8}, From: splits[i], To: to, Filter: where(s, "id >= 0")}
		parts.Go(func() {
			if err := compare(r, o, want, upTo(int(to))[o.From:]); err != nil {
				t.Error(err)
			}
		})
	}
	parts.Wait()
}

func key(id int) []byte {
	return keys.Append(nil, []arrow.DataType{arrow.PrimitiveTypes.Int64}, []value.Value{{Valid: true, Int: int64(id)}})
}

func checkIndex(t *testing.T, r *sst.Reader) {
	x, wrong := must(r.Index(t.Context())), 0
	for row := range int(r.Rows()) {
		k := key(row * keySpacing)
		if from, to := x.Rows(x.Block(k)); !x.MayContain(k) || int64(row) < from || int64(row) >= to {
			t.Fatalf("row %d: block %d..%d, may contain %v", row, from, to, x.MayContain(k))
		}
		if x.MayContain(key(row*keySpacing + 1)) {
			wrong++
		}
	}
	if int64(wrong) > r.Rows()/60 || x.Block(key(-1)) != -1 || x.MayContain(key(-1)) {
		t.Errorf("%d false positives in %d; block %d before the first key", wrong, r.Rows(), x.Block(key(-1)))
	}
}

func TestIndex(t *testing.T) {
	s := table(someFlat)
	data, _ := write(t, s, randomRows(s, 30000, 2), sst.WriterOptions{})
	checkIndex(t, open(data, s))
}

func TestFatRows(t *testing.T) {
	s := table("id BIGINT, body BYTES")
	b := array.NewRecordBuilder(memory.DefaultAllocator, s.Changes())
	random := rand.NewChaCha8([32]byte{})
	for i, size := range []int{5, 10 << 20, 0, 400 << 10, 400 << 10, 400 << 10, 10 << 20, 7} {
		body := make([]byte, size)
		must(random.Read(body))
		b.Field(0).(*array.Int64Builder).Append(int64(i))
		b.Field(1).(*array.BinaryBuilder).Append(body)
		b.Field(2).(*array.Int8Builder).Append(0)
	}
	want := b.NewRecordBatch()
	data, _ := write(t, s, want, sst.WriterOptions{})
	r := must((&memoryFile{data: data}).open(s, true))
	check(t, compareAll(r, want, checked(t)))
	if d := r.Describe(); d.Blocks < 5 || len(d.RowGroups) != 3 || d.BloomSize == 0 {
		t.Errorf("%+v", d)
	}
}

func TestStorageErrorsAreNotCorruption(t *testing.T) {
	s := table(someFlat)
	want := randomRows(s, 5000, 1)
	ours, _ := write(t, s, want, sst.WriterOptions{})
	for _, data := range [][]byte{ours, writeForeign(t, want)} {
		f := &memoryFile{data: data}
		r := must(f.open(s, false))
		f.failure = errors.New("connection reset")
		_, indexErr := r.Index(t.Context())
		for _, err := range []error{compareAll(r, want, checked(t)), indexErr} {
			if !errors.Is(err, f.failure) || errors.Is(err, errs.Corrupt) || !strings.Contains(err.Error(), fileName) {
				t.Errorf("got %v", err)
			}
		}
		f.failure = nil
		checkIndex(t, r)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		c := r.Read(ctx, sst.ReadOptions{})
		if _, err := c.Next(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		c.Close()
	}
}
