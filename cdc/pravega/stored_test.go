package pravega

import (
	"encoding/json"
	"reflect"
	"testing"
)

// Tables and journals hold these forms, so every later release must read them.

func TestStoredPositionIsRead(t *testing.T) {
	got, err := parsePosition(`{"cut":{"1":40,"4294967298":0},"waiting":{"4294967299":[1]}}`)
	want := position{Cut: map[int64]int64{1: 40, 1<<32 + 2: 0}, Waiting: map[int64][]int64{1<<32 + 3: {1}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStoredJournalEntryIsRead(t *testing.T) {
	var got entry
	err := json.Unmarshal([]byte(`{"settled":"a","txn":[1,-2],"after":"b"}`), &got)
	if want := (entry{Settled: "a", Txn: &txnID{1, -2}, After: "b"}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
