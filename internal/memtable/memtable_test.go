package memtable

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/value"
)

var (
	int64Type  = []arrow.DataType{arrow.PrimitiveTypes.Int64}
	testSchema = arrow.NewSchema([]arrow.Field{
		{Name: "partition", Type: int64Type[0]}, {Name: "key", Type: int64Type[0]}, {Name: "arrival", Type: int64Type[0]},
	}, nil)
	testLayout = keys.Layout{Partition: []int{0}, Key: []int{1}, BucketKey: []int{1}}
)

type change struct{ partition, key, arrival int64 }

func one(v int64) []value.Value { return []value.Value{{Valid: true, Int: v}} }

func (c change) partitionKey() string { return string(binrow.Encode(nil, int64Type, one(c.partition))) }
func (c change) keyBytes() []byte     { return keys.Append(nil, int64Type, one(c.key)) }

func changeAt(r columns.Row) change {
	at := func(c int) int64 { return r.Batch.Column(c).(*array.Int64).Value(r.Index) }
	return change{at(0), at(1), at(2)}
}

// history makes random batches. A batch's end offset is the number of changes so far.
type history struct {
	rng              *rand.Rand
	partitions, keys int64
	changes          []change
}

func newHistory(partitions, keys int64) *history {
	return &history{rng: rand.New(rand.NewPCG(1, 0)), partitions: partitions, keys: keys}
}

func (h *history) append(m Memtable, rows int) Memtable {
	b := array.NewRecordBuilder(memory.DefaultAllocator, testSchema)
	for range rows {
		c := change{h.rng.Int64N(h.partitions), h.rng.Int64N(h.keys) - h.keys/2, int64(len(h.changes))}
		h.changes = append(h.changes, c)
		for i, v := range []int64{c.partition, c.key, c.arrival} {
			b.Field(i).(*array.Int64Builder).Append(v)
		}
	}
	return m.Append(b.NewRecordBatch(), int64(len(h.changes)))
}

// checkFind compares m with the changes that it should hold, on the keys of probes.
func checkFind(t *testing.T, m Memtable, held, probes []change) {
	t.Helper()
	if m.Rows() != len(held) {
		t.Errorf("%d rows, want %d", m.Rows(), len(held))
	}
	for _, p := range probes {
		want := slices.DeleteFunc(slices.Clone(held), func(c change) bool { return c.partition != p.partition || c.key != p.key })
		var got []change
		var last columns.Row
		for _, last = range m.Find(p.partitionKey(), p.keyBytes(), nil) {
			got = append(got, changeAt(last))
		}
		if !slices.Equal(got, want) || m.Newest(p.partitionKey(), p.keyBytes()) != last {
			t.Errorf("found %v, want %v with the last as the newest", got, want)
			return
		}
	}
}

func TestWindowsStayTheSameWhileAWriterAppends(t *testing.T) {
	h, m := newHistory(3, 60), New(testLayout)
	var readers sync.WaitGroup
	for range 80 {
		m = h.append(m, h.rng.IntN(20))
		window, held := m, h.changes
		readers.Go(func() {
			for range 3 {
				checkFind(t, window, held, append([]change{{9, 1, 0}, {0, 1, 0}}, held[max(len(held)-10, 0):]...))
			}
		})
	}
	readers.Wait()
	cut := m.Ends()[40]
	before, after := m.Until(cut), m.After(cut)
	checkFind(t, before, h.changes[:cut], h.changes)
	checkFind(t, after, h.changes[cut:], h.changes)
	if before.Size()+after.Size() != m.Size() || m.After(1<<40).Size() != 0 {
		t.Errorf("sizes %d and %d do not add up to %d", before.Size(), after.Size(), m.Size())
	}
}

func TestAppendingToAnOldWindowLeavesNewerOnesAlone(t *testing.T) {
	h := newHistory(2, 5)
	old := h.append(h.append(h.append(New(testLayout), 4), 3), 3)
	newer := h.append(old, 10)
	checkFind(t, newer, h.changes, h.changes)
	fork := h.append(old, 10)
	checkFind(t, newer, h.changes[:20], h.changes)
	checkFind(t, fork, slices.Concat(h.changes[:10], h.changes[20:]), h.changes)
}

func TestFindDoesNotAllocate(t *testing.T) {
	h := newHistory(2, 5)
	m := h.append(New(testLayout), 50)
	partition, key, dst := h.changes[0].partitionKey(), h.changes[0].keyBytes(), make([]columns.Row, 0, 50)
	if n := testing.AllocsPerRun(10, func() { dst = m.Find(partition, key, dst[:0]) }); n != 0 || len(dst) == 0 {
		t.Fatalf("%v allocations to find %d rows", n, len(dst))
	}
}

func TestSortGroupsByBucketThenKeyThenArrival(t *testing.T) {
	h, m := newHistory(4, 300), New(testLayout)
	for range 60 {
		m = h.append(m, []int{0, 1, 100}[h.rng.IntN(3)])
	}
	totals := map[string]int{}
	for partition, total := range []int{0, 1, 7, 3 * maxTabledBuckets} {
		totals[change{partition: int64(partition)}.partitionKey()] = total
	}
	bucket := func(c change) int { return binrow.Bucket(binrow.Hash(int64Type, one(c.key)), totals[c.partitionKey()]) }
	want := slices.DeleteFunc(slices.Clone(h.changes), func(c change) bool { return c.partition == 0 })
	slices.SortStableFunc(want, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(bucket(a), bucket(b)), cmp.Compare(a.key, b.key))
	})
	var got []change
	for _, r := range m.Sort(func(partition string) int { return totals[partition] }) {
		r.Order()
		r.Order()
		for i, ref := range r.Refs {
			c := changeAt(columns.Row{Batch: r.Batches[ref.Batch], Index: int(ref.Row)})
			if r.Partition != c.partitionKey() || r.Bucket != bucket(c) || r.TotalBuckets != totals[r.Partition] {
				t.Fatalf("%v is in bucket %d of %d of %x", c, r.Bucket, r.TotalBuckets, r.Partition)
			}
			if i > 0 && slices.Contains(r.Ends, int32(i)) == (c.key == got[len(got)-1].key) {
				t.Fatalf("ends %v are wrong at %d", r.Ends, i)
			}
			got = append(got, c)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestUnpartitionedRowsHaveTheEmptyRowAsTheirPartition(t *testing.T) {
	h, empty := newHistory(1, 1), string(binrow.Encode(nil, nil, nil))
	m := h.append(New(keys.Layout{Key: []int{1}, BucketKey: []int{1}}), 3)
	runs := m.Sort(func(string) int { return 1 })
	if found := m.Find(empty, h.changes[0].keyBytes(), nil); len(found) != 3 || runs[0].Partition != empty || runs[0].Rows() != 3 {
		t.Fatalf("found %d rows; sorted %d into %x", len(found), runs[0].Rows(), runs[0].Partition)
	}
}

func BenchmarkSort(b *testing.B) {
	for _, c := range []struct{ partitions, buckets int }{{1, 1}, {1, 4}, {1, 256}, {5000, 1}} {
		layout := testLayout
		if c.partitions == 1 {
			layout.Partition = nil
		}
		h, m := newHistory(int64(c.partitions), 2_000_000), New(layout)
		for range 1000 {
			m = h.append(m, 1000)
		}
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for _, r := range m.Sort(func(string) int { return c.buckets }) {
					r.Order()
				}
			}
			b.ReportMetric(float64(b.N*m.Rows())/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
