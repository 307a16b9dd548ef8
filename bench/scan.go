package main

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/peers"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

func init() {
	harness.Register(harness.Suite{
		Name: "scan", About: "a full scan of 5 overlapping runs, 20% of whose rows are superseded", Run: runScan,
	})
	harness.Register(harness.Suite{
		Name: "filter", About: "2 columns of the same runs, with a filter on a non-key column that keeps 1%", Run: runFilter,
	})
}

const (
	overlappingRuns = 5

	// The filter suite reads the key and this column, a DOUBLE that is uniform
	// below 10,000, where it is below filterLimit.
	filterColumn = 5
	filterLimit  = 100
)

func runScan(ctx context.Context, r *harness.Run) error {
	data, want, err := r.Prepare(ctx, scanPrepare)
	if err != nil {
		return err
	}
	compacted, _, err := r.Prepare(ctx, compactedPrepare)
	if err != nil {
		return err
	}
	r.Printf("\n%d live rows, %.0f superseded.\n", want.Checksum.Rows, want.Figures["superseded"])
	all, err := peers.Scan(r, peerRuns, flatPath(data)).Compare(ctx, r.Rows, want.Checksum,
		harness.Contender{Name: "tablestore, 5 runs", Job: data, Step: scanTable, Inspect: harness.InspectTable},
		harness.Contender{Name: "tablestore, compacted", Job: compacted, Step: scanCompacted, Inspect: harness.InspectTable},
		harness.Contender{Name: "tablestore, 5 runs, one core", Job: data, Step: harness.OneCore(scanOneCore), Inspect: harness.InspectTable},
		harness.Contender{Name: "pqarrow, one flat file", Job: data, Step: scanFlat, Inspect: inspectFlat})
	if err != nil {
		return err
	}
	ours, merged, oneCore, peer := all[0], all[1], all[2], all[3]
	r.Ratios(
		harness.Ratio{Name: "Time, to that after full compaction", Value: ours.Seconds() / merged.Seconds(), AtMost: 1.3},
		harness.Ratio{Name: "Speed, to that on one core", Value: oneCore.Seconds() / ours.Seconds(), AtLeast: 1.7},
		harness.Ratio{Name: "Time, to pqarrow's", Value: ours.Seconds() / peer.Seconds(), AtMost: 2},
		harness.Ratio{Name: "CPU time, to pqarrow's", Value: ours.CPUSeconds() / peer.CPUSeconds()})
	return nil
}

func runFilter(ctx context.Context, r *harness.Run) error {
	data, want, err := r.Prepare(ctx, filterPrepare)
	if err != nil {
		return err
	}
	r.Printf("\n%d of %d live rows match.\n", want.Checksum.Rows, r.Rows)
	data.Args["matches"] = fmt.Sprint(want.Checksum.Rows)
	_, err = peers.Filter(r, peerRuns, filterColumn, filterLimit).Compare(ctx, r.Rows, want.Checksum,
		harness.Contender{Name: "tablestore, 5 runs", Job: data, Step: filterTable, Inspect: inspectFiltered})
	return err
}

// runsOf tells which run holds a key's live row, and which older one a dead
// row, or -1. Of the keys that are live above the oldest run, 5 in 16 have a
// dead row: a quarter of all keys, and so a fifth of all rows.
func runsOf(key int) (live, dead int) {
	bits := workload.Mix(uint64(key))
	live = int(bits >> 32 % overlappingRuns)
	if live == 0 || bits&15 >= 5 {
		return live, -1
	}
	return live, int(bits>>4&0xffff) % live
}

func rowsOfRun(run, keys int) iter.Seq[workload.Row] {
	return func(yield func(workload.Row) bool) {
		for key := range keys {
			if live, dead := runsOf(key); (run == live || run == dead) && !yield(workload.Row{Key: uint32(key), Version: uint32(run)}) {
				return
			}
		}
	}
}

var peerRuns = peers.Export("scan-peer-runs", overlappingRuns, rowsOfRun)

func liveRows(keys int) iter.Seq[workload.Row] {
	return func(yield func(workload.Row) bool) {
		for key := range keys {
			if live, _ := runsOf(key); !yield(workload.Row{Key: uint32(key), Version: uint32(live)}) {
				return
			}
		}
	}
}

func writeRuns(ctx context.Context, j *harness.Job) error {
	// A transaction that outgrew its buffer would make several runs.
	buffer := max(256<<20, j.Rows*j.Data().RowBytes()*9/8)
	if err := j.CreateTable(ctx, map[string]string{"write-only": "true", "write-buffer-size": fmt.Sprint(buffer)}); err != nil {
		return err
	}
	for run := range overlappingRuns {
		if err := j.Transact(ctx, j.Data().Batches(rowsOfRun(run, j.Rows), 8192)); err != nil {
			return err
		}
	}
	return nil
}

var compactedPrepare = harness.Task("scan-prepare-compacted", func(ctx context.Context, j *harness.Job, _ *harness.Result) error {
	if err := writeRuns(ctx, j); err != nil {
		return err
	}
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		return admin.Compact(ctx, table, admin.CompactOptions{Full: true})
	})
})

var filterPrepare = harness.Task("filter-prepare", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	if err := writeRuns(ctx, j); err != nil {
		return err
	}
	return j.Data().Batches(liveRows(j.Rows), 8192)(func(batch arrow.RecordBatch) error {
		pair := columns.Project(batch, []int{0, filterColumn})
		for row, amount := range pair.Column(1).(*array.Float64).Values() {
			if amount < filterLimit {
				r.Checksum.Add(pair.NewSlice(int64(row), int64(row+1)))
			}
		}
		return nil
	})
})

var scanPrepare = harness.Task("scan-prepare", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	if err := writeRuns(ctx, j); err != nil {
		return err
	}
	r.Checksum = j.Data().Checksum(liveRows(j.Rows))
	if err := writeFlat(j, j.Data().Batches(liveRows(j.Rows), flatGroupRows)); err != nil {
		return err
	}
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		rows, err := table.Scan(ctx, tablestore.Columns())
		if err != nil {
			return err
		}
		defer rows.Release()
		for rows.Next() {
		}
		r.Figures = map[string]float64{"superseded": float64(bridge.ScanCounts(rows).RowsSuperseded)}
		return rows.Err()
	})
})

// timeRead times a reader from opening to closing, after one pass to warm up.
// It only counts rows, since a checksum would take longer than the reading.
func timeRead(r *harness.Result, want int, read func(visit func(arrow.RecordBatch)) error) error {
	pass := func() error {
		var rows atomic.Int64
		err := read(func(batch arrow.RecordBatch) { rows.Add(batch.NumRows()) })
		if err == nil && rows.Load() != int64(want) {
			err = fmt.Errorf("read %d rows of %d", rows.Load(), want)
		}
		return err
	}
	if err := pass(); err != nil {
		return err
	}
	return r.Time(pass)
}

// One task under three names, so that each has a profile of its own.
var (
	scanTable     = harness.Task("scan-tablestore", timeScan)
	scanCompacted = harness.Task("scan-compacted", timeScan)
	scanOneCore   = harness.Task("scan-one-core", timeScan)
)

func timeScan(ctx context.Context, j *harness.Job, r *harness.Result) error {
	return timeRead(r, j.Rows, func(visit func(arrow.RecordBatch)) error { return j.Scan(ctx, visit) })
}

func scanFiltered(ctx context.Context, j *harness.Job, visit func(arrow.RecordBatch)) error {
	key, amount := j.Data().Schema.Field(0).Name, j.Data().Schema.Field(filterColumn).Name
	return j.Scan(ctx, visit, tablestore.Columns(key, amount), tablestore.Where(amount+" < ?", filterLimit))
}

var filterTable = harness.Task("filter-tablestore", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	matches, err := strconv.Atoi(j.Args["matches"])
	if err != nil {
		return err
	}
	return timeRead(r, matches, func(visit func(arrow.RecordBatch)) error { return scanFiltered(ctx, j, visit) })
})

var inspectFiltered = harness.Task("inspect-filtered", func(ctx context.Context, j *harness.Job, r *harness.Result) (err error) {
	if r.StoredBytes, err = j.TableBytes(ctx); err != nil {
		return err
	}
	return scanFiltered(ctx, j, r.Checksum.Add)
})

var scanFlat = harness.Task("scan-pqarrow", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	return timeRead(r, j.Rows, func(visit func(arrow.RecordBatch)) error { return readFlat(ctx, j, visit) })
})
