package admin

import (
	"context"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/upkeep"
	"github.com/tablestore/tablestore/internal/filter"
)

// CompactOptions configures [Compact].
type CompactOptions struct {
	// Full merges each bucket into one sorted run. Otherwise only what the
	// table's policy asks for is merged.
	Full bool
	// Where, if set, is a condition on partition columns that limits the work.
	Where string
}

func (o CompactOptions) request() (request upkeep.Request, err error) {
	if request.Full = o.Full; o.Where != "" {
		request.Partitions, err = filter.Parse(o.Where)
	}
	return request, err
}

// Merge is some sorted runs of one bucket that are due to become one.
type Merge struct {
	Partition   string
	Bucket      int
	Runs, Files int
	Bytes       int64
}

// PlanCompaction returns the merge with which [Compact] would begin in each
// bucket, leaving aside rows that are only in the log. It changes nothing.
func PlanCompaction(ctx context.Context, t *tablestore.Table, options CompactOptions) ([]Merge, error) {
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	v, err := bridge.Table(t).Refresh(ctx)
	if err != nil {
		return nil, err
	}
	planned, err := upkeep.Plan(v, request)
	merges := make([]Merge, len(planned))
	for i, m := range planned {
		merges[i] = Merge(m)
	}
	return merges, err
}

// Compact flushes, then merges sorted runs. It never changes what a read
// returns, and is safe beside any other work.
func Compact(ctx context.Context, t *tablestore.Table, options CompactOptions) error {
	request, err := options.request()
	if err != nil {
		return err
	}
	if _, err := bridge.Table(t).Writable(ctx); err != nil {
		return err
	}
	if err := t.Flush(ctx); err != nil {
		return err
	}
	return bridge.Table(t).Keeper.Compact(ctx, request)
}

// Maintain compacts and expires after each commit of any process, until ctx
// ends. It does for a table with write-only=true what its writers leave out.
// A round that fails is logged and tried again.
func Maintain(ctx context.Context, t *tablestore.Table) error {
	if _, err := bridge.Table(t).Writable(ctx); err != nil {
		return err
	}
	return bridge.Table(t).Keeper.Watch(ctx)
}

// ExpireOptions configures [Expire]. A snapshot goes only if it is both
// beyond Keep and older than OlderThan, and no consumer needs it.
type ExpireOptions struct {
	// Keep is how many of the newest snapshots stay; 0 means the table's option.
	Keep int
	// OlderThan is how long ago a snapshot must have been superseded; nil means
	// the table's option.
	OlderThan *time.Duration
	// Orphans also deletes files, a day old or more, that nothing refers to:
	// those of crashed writes and of deleted tags.
	Orphans bool
	DryRun  bool
}

// Removed is what [Expire] deleted, or in a dry run would delete.
type Removed struct {
	Snapshots int
	// Files are relative to the table's directory, and leave out the log.
	Files []string
	Bytes int64
}

// Expire deletes old snapshots, with the files and the log that only they
// reach. Writers do this by themselves, by the table's options.
func Expire(ctx context.Context, t *tablestore.Table, options ExpireOptions) (Removed, error) {
	removed, err := bridge.Table(t).Keeper.Clean(ctx, upkeep.Cleaning(options))
	return Removed(removed), err
}

// Rescale rewrites the table with another number of buckets per partition,
// while the Writer goes on. If it is cut short, the table is sound; run it again.
func Rescale(ctx context.Context, t *tablestore.Table, buckets int) error {
	return bridge.Table(t).Rescale(ctx, buckets)
}
