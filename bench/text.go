package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/peers"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/internal/format/auto"
)

func init() {
	harness.Register(harness.Suite{
		Name: "text", About: "tsctl write from CSV and from JSON lines with shuffled keys, from start to exit", Run: runText,
	})
}

// textFormats are both names of formats and extensions.
var textFormats = []string{"csv", "jsonl"}

func textPath(j *harness.Job, format string) string { return filepath.Join(j.Dir, "rows."+format) }

func runText(ctx context.Context, r *harness.Run) error {
	tsctl, err := r.Tsctl(ctx)
	if err != nil {
		return err
	}
	files, want, err := r.Prepare(ctx, textFiles)
	if err != nil {
		return err
	}
	for _, format := range textFormats {
		path := textPath(files, format)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		r.Printf("\n%d rows in %d MB of %s.\n", r.Rows, info.Size()/1e6, format)
		all, err := peers.Text(r, path, format).Compare(ctx, r.Rows, want.Checksum,
			harness.Contender{Name: "tsctl, declared columns", Step: writeText(tsctl, path, true), Inspect: harness.InspectTable},
			harness.Contender{Name: "tsctl, inferred columns", Step: writeText(tsctl, path, false), Inspect: inspectInferred})
		if err != nil {
			return err
		}
		r.Ratios(harness.Ratio{Name: "Speed with inference, to that without", Value: all[0].Seconds() / all[1].Seconds()})
	}
	return nil
}

var textFiles = harness.Task("text-files", func(_ context.Context, j *harness.Job, r *harness.Result) (err error) {
	r.Checksum = j.Data().Checksum(workload.Distinct(j.Rows))
	for _, format := range textFormats {
		err = errors.Join(err, printRows(j, format))
	}
	return err
})

func printRows(j *harness.Job, format string) (err error) {
	file, err := os.Create(textPath(j, format))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w, err := auto.NewWriter(file, format, j.Data().Schema, auto.WriterOptions{})
	if err != nil {
		return err
	}
	// Syncing now keeps the file's write-back out of the first contender's time.
	return errors.Join(j.Data().Batches(workload.Distinct(j.Rows), 4096)(w.Write), w.Close(), file.Sync())
}

var createTextTable = harness.Task("text-create", func(ctx context.Context, j *harness.Job, _ *harness.Result) error {
	return j.CreateTable(ctx, nil)
})

func writeText(tsctl, path string, declared bool) harness.Step {
	return func(ctx context.Context, j *harness.Job) (harness.Result, error) {
		if declared {
			if result, err := createTextTable(ctx, j); err != nil {
				return result, err
			}
		}
		key := j.Data().Schema.Field(0).Name
		return harness.Command(exec.CommandContext(ctx, tsctl, "--warehouse", j.Warehouse, "write", j.Table(), path, "--primary-key", key))
	}
}

// inspectInferred allows for inference's making every integer a BIGINT.
var inspectInferred = harness.Task("inspect-inferred", func(ctx context.Context, j *harness.Job, r *harness.Result) (err error) {
	if err := j.Scan(ctx, func(batch arrow.RecordBatch) { r.Checksum.Add(narrow(batch, j.Data().Schema)) }); err != nil {
		return err
	}
	r.StoredBytes, err = j.TableBytes(ctx)
	return err
})

// narrow gives batch the 32-bit integers of s. A value that does not fit
// becomes null, which spoils the checksum.
func narrow(batch arrow.RecordBatch, s *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = column
		if wide, ok := column.(*array.Int64); ok && s.Field(i).Type.ID() == arrow.INT32 {
			b := array.NewInt32Builder(memory.DefaultAllocator)
			for row, n := range wide.Int64Values() {
				if wide.IsValid(row) && int64(int32(n)) == n {
					b.Append(int32(n))
				} else {
					b.AppendNull()
				}
			}
			columns[i] = b.NewArray()
		}
	}
	return array.NewRecordBatch(s, columns, batch.NumRows())
}
