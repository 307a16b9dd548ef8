package broker

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/semaphore"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/schema"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tableAndRow returns an empty table, and a batch that fits it.
func tableAndRow(t *testing.T, location string) (*tablestore.Table, arrow.RecordBatch) {
	warehouse, err := tablestore.Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { check(t, warehouse.Close()) })
	columns, err := schema.ParseColumns("id INT")
	check(t, err)
	table, err := warehouse.CreateTable(t.Context(), "t", schema.Definition{Columns: columns, PrimaryKey: []string{"id"}})
	check(t, err)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, table.Schema().Arrow(), strings.NewReader(`[{"id":1}]`))
	check(t, err)
	t.Cleanup(batch.Release)
	return table, batch
}

func TestResumeReadsOnlyItsOwnConsumer(t *testing.T) {
	dir := t.TempDir()
	table, batch := tableAndRow(t, dir)
	writer, err := table.Writer(t.Context())
	check(t, err)
	position, err := writer.Write(t.Context(), batch)
	check(t, err)
	check(t, admin.SaveConsumer(t.Context(), table, "saved", position))
	check(t, os.WriteFile(filepath.Join(dir, "default.db", "t", "consumer", "consumer-other"), []byte("damaged"), 0o666))

	for name, want := range map[string]bool{"saved": true, "new": false} {
		s := &sink[string]{table: table}
		s.Consumer = name
		s.Claim = func(_ context.Context, resume bool) (tablestore.Position, error) {
			if resume != want {
				t.Errorf("consumer %s: resume is %t", name, resume)
			}
			return "", nil
		}
		_, err := s.resume(t.Context())
		check(t, err)
	}
}

func TestKeyIsNamedAsOfItsBatch(t *testing.T) {
	table, batch := tableAndRow(t, "mem://")
	var key string
	s := &sink[string]{table: table, queue: make(chan parcel[string], 1), room: semaphore.NewWeighted(QueueBytes)}
	s.Codec = debezium.Codec(debezium.Options{})
	s.Record = func(m format.Message) (string, int, error) {
		key = string(m.Key)
		return key, len(key), nil
	}
	earlier := tablestore.Changes{Batch: batch, Schema: table.Schema()}
	check(t, table.Alter(t.Context(), schema.RenameColumn("id", "number")))
	check(t, s.encode(t.Context(), earlier))
	if key != `{"id":1}` {
		t.Errorf("the key is %s", key)
	}
}
