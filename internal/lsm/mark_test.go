package lsm_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

func TestLiveRowsForEveryKindOfKey(t *testing.T) {
	const ids = 20_000
	text := func(id int64) value.Value {
		return value.Value{Valid: true, Bytes: fmt.Sprint("customer-", id, strings.Repeat("x", int(id%70)))}
	}
	for name, c := range map[string]struct {
		keyType string
		key     func(id int64) value.Value
		oneIn   int // of the keys is in each newer run
	}{
		"dense":           {"BIGINT", func(id int64) value.Value { return value.Int(id - ids/2) }, 3},
		"dense, narrow":   {"INT", func(id int64) value.Value { return value.Int(3*id - ids) }, 3},
		"sparse":          {"BIGINT", func(id int64) value.Value { return value.Int((id - ids/2) << 49) }, 3},
		"text":            {"STRING", text, 3},
		"text, few newer": {"STRING", text, 50},
	} {
		t.Run(name, func(t *testing.T) {
			tb := openTable(t, config{}, schema.Definition{
				Columns: must(schema.ParseColumns("k " + c.keyType + ", id BIGINT, run BIGINT")), PrimaryKey: []string{"k"},
			})
			rng, want, got := rand.New(rand.NewPCG(1, 0)), map[int64]int64{}, map[int64]int64{}
			for run := range int64(4) {
				b := array.NewRecordBuilder(memory.NewGoAllocator(), tb.schema.Changes())
				for id := range int64(ids) {
					if rng.IntN(c.oneIn) == 0 || run == 0 && id%5 > 0 {
						want[id] = run
						for i, v := range []value.Value{c.key(id), value.Int(id), value.Int(run), value.Int(0)} {
							value.Append(b.Field(i), v)
						}
					}
				}
				tb.flushBatch(b.NewRecordBatch())
			}
			rows := 0
			err := each(tb.tree.Scan(t.Context(), []lsm.Bucket{tb.bucket}, lsm.ScanOptions{Columns: []int{0, 1, 2}}), func(b arrow.RecordBatch) {
				for i, id := range b.Column(1).(*array.Int64).Values() {
					got[id] = value.At(b.Column(2), i).Int
					rows++
					if key := value.At(b.Column(0), i); key != c.key(id) {
						t.Fatalf("row %d has the key %v", id, key)
					}
				}
			})
			if err != nil || rows != len(want) || !maps.Equal(got, want) {
				t.Errorf("wrong rows: %d, want %d; %v", rows, len(want), err)
			}
		})
	}
}
