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

// Compact flushes, then merges sorted runs. It never changes what a read
// returns, and is safe beside any other work.
func Compact(ctx context.Context, t *tablestore.Table, options CompactOptions) error {
	request := upkeep.Request{Full: options.Full}
	if options.Where != "" {
		var err error
		if request.Partitions, err = filter.Parse(options.Where); err != nil {
			return err
		}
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
