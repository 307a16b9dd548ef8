package testutil

import (
	"runtime/metrics"
	"testing"
)

// AllocatesAtMost fails the test if the process allocates more than limit bytes,
// freed or not, while work runs.
func AllocatesAtMost(t testing.TB, limit int, work func()) {
	t.Helper()
	total := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(total)
	before := total[0].Value.Uint64()
	work()
	if metrics.Read(total); total[0].Value.Uint64()-before > uint64(limit) {
		t.Fatalf("allocated %d bytes, over %d", total[0].Value.Uint64()-before, limit)
	}
}
