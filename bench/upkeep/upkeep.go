// Package upkeep holds the suites that follow a table through its life: what
// compaction costs and saves, and what grows with history and partitions.
//
// Each figure is a count, or a ratio between two measurements of one run.
package upkeep

import (
	"context"
	"errors"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/schema"
)

func init() {
	harness.Register(harness.Suite{
		Name: "amplification", About: "write, read and space amplification of each profile and of copy-on-write", OnRequest: true, Run: runAmplification,
	})
	harness.Register(harness.Suite{
		Name: "history", About: "the cost of a commit and an open, after 10,000 commits and with 5,000 partitions", OnRequest: true, Run: runHistory,
	})
	harness.Register(harness.Suite{
		Name: "planning", About: "time and memory to open a table and plan scans over half as many files as -rows", OnRequest: true, Run: runPlanning,
	})
	harness.Register(harness.Suite{
		Name: "memory-shapes", About: "memory and open files with 5,000 partitions, and with rows of 10 MB", OnRequest: true, Run: runShapes,
	})
}

// create makes the job's table with the columns that payloads writes.
func create(ctx context.Context, j *harness.Job, definition schema.Definition) (err error) {
	if definition.Columns, err = schema.FromArrow(payloadSchema); err != nil {
		return err
	}
	definition.PrimaryKey = []string{"p", "id"}
	w, err := tablestore.Open(ctx, j.Warehouse)
	if err != nil {
		return err
	}
	_, err = w.CreateTable(ctx, j.Table(), definition)
	return errors.Join(err, w.Close())
}
