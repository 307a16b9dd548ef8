package tablestore

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/lsm"
)

// ScanOption configures [Table.Scan].
type ScanOption interface{ applyScan(*scanConfig) }

type scanConfig struct {
	query  view.Query
	sorted bool
	reuse  bool
	point  view.Point
	err    error
}

type scanOption func(*scanConfig)

func (o scanOption) applyScan(c *scanConfig) { o(c) }

// ReadOption is both a [ScanOption] and a [StreamOption].
type ReadOption struct{ apply func(*view.Query) error }

func (o ReadOption) applyScan(c *scanConfig) { c.err = errors.Join(c.err, o.apply(&c.query)) }

// Columns reads only the named columns, in this order.
func Columns(names ...string) ReadOption {
	return ReadOption{func(q *view.Query) error {
		q.Columns = append([]string{}, names...)
		return nil
	}}
}

// Where reads only the rows for which a SQL condition is true, such as
// "total > ? AND status IN ('new', 'paid')". Each ? takes one of args. Given
// several times, all must hold. In a stream, a row that stops matching arrives
// as a delete.
func Where(condition string, args ...any) ReadOption {
	return ReadOption{func(q *view.Query) error {
		where, err := filter.Parse(condition, args...)
		if err != nil {
			return err
		}
		q.And(where)
		return nil
	}}
}

// Sorted returns rows in primary-key order. Otherwise the order is unspecified.
func Sorted() ScanOption { return scanOption(func(c *scanConfig) { c.sorted = true }) }

// ReuseMemory makes a scan faster by filling later batches into the memory of
// released ones. The strings and slices that Arrow's arrays return point into
// that memory, so copy those that you keep, or retain their batch.
func ReuseMemory() ScanOption { return scanOption(func(c *scanConfig) { c.reuse = true }) }

// Rows is the result of a scan: an Arrow record reader. Check Err when Next
// returns false, and call Release.
type Rows struct {
	array.RecordReader
	stats *lsm.ScanStats
}

// Next advances to the next batch. After an error it stays false.
func (r *Rows) Next() bool { return r.Err() == nil && r.RecordReader.Next() }

// ScanStats is what a scan has cost.
type ScanStats struct {
	// FilesRead counts the data files read for their rows, and FilesSkipped those
	// ruled out by statistics or bloom filters in the buckets that can match.
	FilesRead, FilesSkipped int64
	BytesRead               int64
}

// Stats tells what the scan has read and skipped so far.
func (r *Rows) Stats() ScanStats {
	c := r.stats.Snapshot()
	return ScanStats{FilesRead: c.FilesRead, FilesSkipped: c.FilesSkippedByKey + c.FilesSkippedByBloom + c.FilesSkippedByValue, BytesRead: c.BytesRead}
}

// Scan reads the table as it is at the time of the call, in parallel and
// within the table's memory budget.
func (t *Table) Scan(ctx context.Context, options ...ScanOption) (*Rows, error) {
	return scan(ctx, t.engine.At, options)
}

// Count returns the number of rows that Scan would.
func (t *Table) Count(ctx context.Context, options ...ScanOption) (int64, error) {
	rows, err := t.Scan(ctx, append(options[:len(options):len(options)], Columns(), ReuseMemory())...)
	if err != nil {
		return 0, err
	}
	defer rows.Release()
	var count int64
	for rows.Next() {
		count += rows.RecordBatch().NumRows()
	}
	return count, rows.Err()
}

func scan(ctx context.Context, at func(context.Context, view.Point) (*view.View, error), options []ScanOption) (*Rows, error) {
	var config scanConfig
	for _, option := range options {
		option.applyScan(&config)
	}
	if config.err != nil {
		return nil, config.err
	}
	v, err := at(ctx, config.point)
	if err != nil {
		return nil, err
	}
	selection, err := v.Bind(config.query)
	if err != nil {
		return nil, err
	}
	selection.Reuse = config.reuse
	stats := new(lsm.ScanStats)
	return &Rows{v.Reader(ctx, selection, config.sorted, stats), stats}, nil
}
