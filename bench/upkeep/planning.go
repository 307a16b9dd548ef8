package upkeep

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// The simulated table has manifests and no data files, so a scan that plans to read one fails.
const (
	planBuckets, partitionFiles = 20, 1000
	filesPerCommit              = 65_536
	fileBytes, fileRows         = 100_000_000, 1_000_000
	// noFile lies outside every file's statistics, in all workloads.
	noFile = "version < 0"
)

func plannedFiles(c harness.Config) int { return max(c.Rows/2/partitionFiles, 1) * partitionFiles }

func runPlanning(ctx context.Context, r *harness.Run) error {
	j, _, err := r.Prepare(ctx, simulateFiles)
	if err != nil {
		return err
	}
	var series harness.Series
	for range r.Repeat {
		result, err := planScans(ctx, j)
		if err != nil {
			return err
		}
		series.Results = append(series.Results, result)
	}
	figure := func(name string) float64 {
		return series.Median(func(r harness.Result) float64 { return r.Figures[name] })
	}
	files := plannedFiles(r.Config)
	r.Printf("\n%d files of %d columns: %.0f bytes of heap each while open, and a peak of %.0f MB resident.\n",
		files, r.Data().Schema.NumFields()+2, figure("heap")/float64(files), series.PeakMB())
	table := [][]string{{"Step", "Seconds", "CPU seconds"}}
	for _, step := range []string{"Open", "Plan all partitions", "Plan one partition"} {
		table = append(table, []string{step, fmt.Sprintf("%.3f", figure(step)), fmt.Sprintf("%.3f", figure(step+", CPU"))})
	}
	r.Table(table...)
	r.Ratios(harness.Ratio{Name: "Planning one partition: speed, to all", Value: figure("Plan all partitions") / figure("Plan one partition")})
	return nil
}

var simulateFiles = harness.Task("planning-build", func(ctx context.Context, j *harness.Job, _ *harness.Result) (err error) {
	fields := append(j.Data().Schema.Fields(),
		arrow.Field{Name: "version", Type: arrow.PrimitiveTypes.Int32}, arrow.Field{Name: "p", Type: arrow.PrimitiveTypes.Int32})
	columns, err := schema.FromArrow(arrow.NewSchema(fields, nil))
	if err != nil {
		return err
	}
	s, err := schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"p", "id"}, PartitionBy: []string{"p"}, Buckets: planBuckets})
	if err != nil {
		return err
	}
	store, err := blob.Open(ctx, j.Warehouse)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	meta, head := manifest.Open(store.Sub(j.Database+".db/t")), &manifest.Version{}
	if err := meta.PublishSchema(ctx, s); err != nil {
		return err
	}
	for from, count := 0, plannedFiles(j.Config); from < count; from += filesPerCommit {
		change := manifest.Change{Kind: manifest.Append, Schema: s}
		if change.Added, err = describeFiles(meta, s, j.Data(), from, min(filesPerCommit, count-from)); err != nil {
			return err
		}
		if head, err = meta.Commit(ctx, head, change); err != nil {
			return err
		}
	}
	return nil
})

// describeFiles makes files whose bounds are those of two of the workload's rows. Each bucket gets one sorted run.
func describeFiles(meta *manifest.Store, s *schema.Schema, data *workload.Workload, from, count int) ([]*manifest.File, error) {
	rows, files := make([]workload.Row, 2*count), make([]*manifest.File, count)
	for i := range rows {
		rows[i].Key = uint32(2*from + i)
	}
	batch := data.Batch(rows)
	for i := range files {
		n, stats := int64(from+i), make([]value.Stats, 0, len(s.Fields))
		for _, column := range batch.Columns() {
			low, high := value.At(column, 2*i), value.At(column, 2*i+1)
			if value.Compare(column.DataType(), low, high) > 0 {
				low, high = high, low
			}
			stats = append(stats, value.Stats{Min: low, Max: high})
		}
		if stats[0].Min.Bytes != "" { // the workload's text keys are in no order
			stats[0].Min.Bytes, stats[0].Max.Bytes = fmt.Sprintf("user-%016d", 2*n), fmt.Sprintf("user-%016d", 2*n+1)
		}
		p := value.Int(n / partitionFiles)
		var err error
		files[i], err = meta.NewFile(s, manifest.FileInfo{
			Partition: string(binrow.Encode(nil, []arrow.DataType{arrow.PrimitiveTypes.Int32}, []value.Value{p})),
			Bucket:    int(n % planBuckets), TotalBuckets: planBuckets, Level: 5,
			Name: fmt.Sprintf("data-%018x%018x-%d.parquet", workload.Mix(uint64(n)), workload.Mix(^uint64(n)), i%100), Size: fileBytes, Rows: fileRows,
			MinKey: []value.Value{stats[0].Min}, MaxKey: []value.Value{stats[0].Max}, MinSequence: n + 1, MaxSequence: n + 1,
			Stats: append(stats, value.Stats{Min: value.Int(0), Max: value.Int(n)}, value.Stats{Min: p, Max: p}),
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

var planScans = harness.Task("planning", func(ctx context.Context, j *harness.Job, r *harness.Result) (err error) {
	r.Figures = map[string]float64{}
	timed := func(step string, work func() error) error {
		err := r.Time(work)
		r.Figures[step], r.Figures[step+", CPU"] = r.Seconds, r.CPUSeconds
		return err
	}
	w, err := tablestore.Open(ctx, j.Warehouse)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	var table *tablestore.Table
	before := liveHeap()
	if err := timed("Open", func() (err error) { table, err = w.Table(ctx, j.Table()); return err }); err != nil {
		return err
	}
	r.Figures["heap"] = liveHeap() - before
	return errors.Join(
		timed("Plan one partition", func() error { return plan(ctx, table, "p = 0 AND "+noFile, partitionFiles) }),
		timed("Plan all partitions", func() error { return plan(ctx, table, noFile, plannedFiles(j.Config)) }))
})

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// plan runs a scan that must test the statistics of so many files, and skip them all.
func plan(ctx context.Context, table *tablestore.Table, where string, files int) error {
	rows, err := table.Scan(ctx, tablestore.Where(where))
	if err != nil {
		return err
	}
	defer rows.Release()
	if rows.Next() || rows.Err() != nil {
		return errors.Join(fmt.Errorf("%s: the scan read a file", where), rows.Err())
	}
	if skipped := rows.Stats().FilesSkipped; skipped != int64(files) {
		return fmt.Errorf("%s: skipped %d files by their values, want %d", where, skipped, files)
	}
	return nil
}
