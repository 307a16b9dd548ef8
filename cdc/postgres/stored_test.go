package postgres

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

// Tables and targets hold these forms, so every later release must read them.

func TestStoredMirrorStateIsRead(t *testing.T) {
	got, err := parseMirrorState("t", `{"slot":"tablestore_1","lsn":4294967312,"committed":"2024-03-01T10:00:00.5Z","rejected":2,"oid":16390,"files":16395,`+
		`"columns":[{"a":1,"n":"id","t":20,"m":-1,"f":0},{"a":3,"n":"secret","t":1043,"m":24,"f":-1}]}`)
	want := mirrorState{
		Slot: "tablestore_1", LSN: 0x1_0000_0010, Committed: time.Date(2024, 3, 1, 10, 0, 0, 5e8, time.UTC), Rejected: 2, OID: 16390, Files: 16395,
		Columns: []mirroredColumn{{1, "id", sourceType{20, -1}, 0}, {3, "secret", sourceType{1043, 24}, excluded}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestStoredSinkLayoutIsRead(t *testing.T) {
	var got sinkLayout
	err := json.Unmarshal([]byte(`{"fields":[{"id":2,"name":"note","type":"text","dropped":true}],"next_id":3}`), &got)
	if want := (sinkLayout{Fields: []sinkField{{2, "note", "text", true}}, NextID: 3}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
