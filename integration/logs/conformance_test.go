// Package logs_test runs the log back ends on real servers.
package logs_test

import (
	"context"
	"testing"

	_ "github.com/tablestore/tablestore/driver/kafka"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/blob"
	_ "github.com/tablestore/tablestore/internal/blob/s3"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/logtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func kafkaURL(t testing.TB) string { return "kafka://" + harness.Server(t, "kafka") }

// newTopic creates a log in Kafka until the test ends.
func newTopic(t testing.TB) (topic string, open func() logstore.Log) {
	id := harness.Unique()
	open = func() logstore.Log {
		log := must(logstore.Open(t.Context(), kafkaURL(t), nil, id))
		t.Cleanup(func() { harness.Check(t, log.Close()) })
		return log
	}
	log := open()
	harness.Check(t, log.(interface{ Create(context.Context) error }).Create(t.Context()))
	t.Cleanup(func() { harness.Check(t, log.Drop(context.Background())) })
	return "tablestore-" + id, open
}

func inStore(t *testing.T, location, backend string) func() logstore.Log {
	store := must(blob.Open(t.Context(), location))
	t.Cleanup(func() {
		harness.Check(t, store.DeleteAll(context.Background(), "log"))
		harness.Check(t, store.Close())
	})
	return func() logstore.Log { return must(logstore.Open(t.Context(), backend, store.Sub("log"), "id")) }
}

func TestConformance(t *testing.T) {
	for name, backend := range map[string]logtest.Backend{
		"segments": {Locks: true, New: func(t *testing.T) func() logstore.Log { return inStore(t, t.TempDir(), "segments") }},
		"objects":  {New: func(t *testing.T) func() logstore.Log { return inStore(t, harness.S3Warehouse(t), "objects") }},
		"kafka": {Created: true, New: func(t *testing.T) func() logstore.Log {
			_, open := newTopic(t)
			return open
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			logtest.Run(t, backend)
		})
	}
}
