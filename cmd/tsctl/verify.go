package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newVerify) }

func newVerify(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "verify TABLE",
		Short: "Read all of a table and name every missing or damaged file",
		Long: `Read every schema, snapshot, tag, manifest, data file, log frame and consumer that a table
keeps. List what is missing, damaged or out of order, and exit with 1 if there is any.
It writes nothing, is safe beside writers and expiry, and works on a table that does not open.`,
		Example:           "  tsctl verify orders",
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.verify(cmd.Context(), args[0]) },
	}
}

func (a *app) verify(ctx context.Context, table string) error {
	warehouse, err := a.warehouse(ctx)
	if err != nil {
		return err
	}
	if opened, err := warehouse.Table(ctx, table); err == nil {
		table = opened.Name() // with its database
	}
	var done atomic.Int64
	var sized sync.Once
	stop := a.progress(work{label: "reading metadata and log", done: done.Load})
	result, err := admin.Verify(ctx, warehouse, table, admin.VerifyOptions{Progress: func(bytes, total int64) {
		sized.Do(func() {
			stop()
			stop = a.progress(work{label: "verifying", total: total, done: done.Load})
		})
		done.Store(bytes)
	}})
	stop()
	if err != nil {
		return err
	}
	for _, hint := range result.Hints {
		a.note("tsctl: warning: %s, which reads do without: %s", hint.File, hint.Problem)
	}
	if len(result.Findings) == 0 {
		a.note("%s is sound: %s, %s, %s, %s", table, plural(result.Snapshots, "snapshot"), plural(result.Tags, "tag"),
			plural(result.Files, "data file"), plural(result.Frames, "log frame"))
		return nil
	}
	rows := make([][]any, len(result.Findings))
	for i, f := range result.Findings {
		rows[i] = []any{f.File, f.Problem}
	}
	// A closed pipe must not turn damage into success.
	if err := a.printList("file STRING, problem STRING", rows); err != nil && !a.stdout.closed {
		a.note("tsctl: warning: %v", err)
	}
	first := result.Findings[0]
	return fmt.Errorf("%s has %s, starting with %s: %s", table, plural(len(rows), "fault"), first.File, first.Problem)
}
