package service

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tablestore/tablestore/admin"
)

const metricPrefix = "tablestore_"

func (s *Server) metricsRoute() route {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, count *atomic.Int64) {
		registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: metricPrefix + name + "_total", Help: help},
			func() float64 { return float64(count.Load()) }))
	}
	gauge := func(name, help string, taken slots) {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: metricPrefix + name, Help: help},
			func() float64 { return float64(len(taken)) }))
	}
	c := &s.counters
	counter("requests", "Requests over every protocol.", &c.requests)
	counter("requests_failed", "Requests that ended in an error.", &c.failed)
	counter("requests_refused", "Requests refused at a limit.", &c.refused)
	counter("requests_unauthenticated", "Requests without the right token.", &c.unauthenticated)
	counter("rows_written", "Rows acknowledged to clients.", &c.rowsWritten)
	counter("rows_scanned", "Rows sent by scans and queries.", &c.rowsScanned)
	counter("rows_streamed", "Changes sent to subscribers.", &c.rowsStreamed)
	counter("keys_looked_up", "Keys looked up, found or not.", &c.keysLookedUp)
	gauge("requests_active", "Requests under way, open streams included.", s.requests)
	gauge("streams_active", "Open-ended streams.", s.streams)
	registry.MustRegister(prometheus.CollectorFunc(s.collectTables))
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	return func(w http.ResponseWriter, r *http.Request) error {
		handler.ServeHTTP(w, r)
		return nil
	}
}

// collectTables reports the open tables from memory, so a scrape costs no I/O.
func (s *Server) collectTables(out chan<- prometheus.Metric) {
	for _, table := range s.served() {
		collectTable(out, table.Name(), admin.MetricsOf(table.Table))
	}
}

func collectTable(out chan<- prometheus.Metric, table string, m admin.Metrics) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	report := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(metricPrefix+"table_"+name, help, []string{"table"}, nil), kind, value, table)
	}
	report(counter, "logged_rows_total", "Rows written to the log.", float64(m.RowsLogged))
	report(counter, "logged_bytes_total", "Bytes written to the log.", float64(m.BytesLogged))
	report(counter, "log_appends_total", "Syncs of the log, each for a group of writes.", float64(m.LogAppends))
	report(counter, "transactions_total", "Transactions committed.", float64(m.Transactions))
	report(counter, "flushes_total", "Flushes of the log into data files.", float64(m.Flushes))
	report(counter, "flushed_bytes_total", "Bytes of data files written by flushes.", float64(m.BytesFlushed))
	report(counter, "compactions_total", "Compactions committed.", float64(m.Compactions))
	report(counter, "compacted_bytes_total", "Bytes of data files written by compactions.", float64(m.BytesCompacted))
	report(counter, "throttled_seconds_total", "Time that writes were held back for flushes and compactions.", m.Throttled.Seconds())
	report(gauge, "unflushed_rows", "Rows that are in the log and in no snapshot yet.", float64(m.UnflushedRows))
	report(gauge, "unflushed_bytes", "Memory that those rows hold.", float64(m.UnflushedBytes))
}
