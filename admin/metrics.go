package admin

import (
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

// Metrics counts what this process has done with a table since opening it.
type Metrics struct {
	RowsLogged, BytesLogged, LogAppends int64
	Transactions                        int64
	Flushes, BytesFlushed               int64
	Compactions, BytesCompacted         int64
	// Throttled is the time that writes were held back for flushes and compactions.
	Throttled time.Duration
	// UnflushedRows and UnflushedBytes are in the log and in memory, but in no snapshot yet.
	UnflushedRows, UnflushedBytes int64
}

// MetricsOf returns the current counts.
func MetricsOf(t *tablestore.Table) Metrics {
	c, tail := &bridge.Table(t).Counters, bridge.Table(t).Last().Tail
	return Metrics{
		RowsLogged: c.RowsLogged.Load(), BytesLogged: c.BytesLogged.Load(), LogAppends: c.LogAppends.Load(),
		Transactions: c.Transactions.Load(),
		Flushes:      c.Flushes.Load(), BytesFlushed: c.BytesFlushed.Load(),
		Compactions: c.Compactions.Load(), BytesCompacted: c.BytesCompacted.Load(),
		Throttled:     time.Duration(c.ThrottledNanos.Load()),
		UnflushedRows: int64(tail.Rows()), UnflushedBytes: tail.Size(),
	}
}
