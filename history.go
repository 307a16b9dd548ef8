package tablestore

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/tablestore/tablestore/internal/engine/stream"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/engine/write"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Point is a moment in a table's history; the zero Point is the present. As a
// [ScanOption] it reads the table as it was, with the schema of that time.
type Point struct{ find view.Point }

func (p Point) applyScan(c *scanConfig) { c.point = p.find }

// AtSnapshot is a snapshot, without what was only in the log at its time.
func AtSnapshot(id int64) Point { return Point{view.Snapshot(id)} }

// AtTag is a tagged snapshot.
func AtTag(name string) Point { return Point{view.Tag(name)} }

// AtTime is the table at a time, by its writers' clocks, logged writes included.
func AtTime(t time.Time) Point { return Point{view.Time(t)} }

// Snapshot describes one commit.
type Snapshot struct {
	ID, SchemaID int64
	Time         time.Time
	// Kind is Paimon's: APPEND, COMPACT, OVERWRITE or ANALYZE.
	Kind string
	// Operation is flush, transaction, overwrite, delete, rollback, rescale,
	// alter, recover, compaction or full-compaction, and empty for another engine's commit.
	Operation string
	// User is who committed: "tablestore", or another engine's job.
	User string
	// StoredRows counts superseded rows and delete markers too, and
	// StoredRowsAdded is how this commit changed it.
	StoredRows, StoredRowsAdded int64
}

func describeSnapshot(s *manifest.Snapshot) Snapshot {
	return Snapshot{
		ID: s.ID, SchemaID: s.SchemaID, Time: s.Time, Kind: s.Kind, Operation: s.Operation, User: s.User,
		StoredRows: s.TotalRows, StoredRowsAdded: s.DeltaRows,
	}
}

// Snapshots yields the snapshots that are kept, oldest first.
func (t *Table) Snapshots(ctx context.Context) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		earliest, latest, err := t.engine.Meta.Range(ctx)
		for id := max(earliest, 1); err == nil && id <= latest; id++ {
			var s *manifest.Snapshot
			if s, err = t.engine.Meta.Snapshot(ctx, id); errors.Is(err, errs.Expired) {
				err = nil
			} else if err == nil && !yield(describeSnapshot(s), nil) {
				return
			}
		}
		if err != nil {
			yield(Snapshot{}, err)
		}
	}
}

// CreateTag names a snapshot, whose files then outlive expiry, and returns it.
// At the present, it flushes first, so that the tag has every acknowledged row.
func (t *Table) CreateTag(ctx context.Context, name string, at Point) (Snapshot, error) {
	s, err := t.engine.Tag(ctx, name, at.find)
	if err != nil {
		return Snapshot{}, err
	}
	return describeSnapshot(s), nil
}

// Tags returns the tagged snapshots by name.
func (t *Table) Tags(ctx context.Context) (map[string]Snapshot, error) {
	tags, err := t.engine.Meta.Tags(ctx)
	if err != nil {
		return nil, err
	}
	snapshots := make(map[string]Snapshot, len(tags))
	for _, tag := range tags {
		snapshots[tag.Name] = describeSnapshot(tag.Snapshot)
	}
	return snapshots, nil
}

// DeleteTag removes a tag. Files that only it kept become orphans (see admin.Expire).
func (t *Table) DeleteTag(ctx context.Context, name string) error {
	return t.engine.Meta.DeleteTag(ctx, name)
}

// Diff yields the changes that turn the table at one point into the table at
// another, with before-images and under the newer schema. They have no Position.
func (t *Table) Diff(ctx context.Context, from, to Point, options ...ReadOption) iter.Seq2[Changes, error] {
	config := streamConfig{Config: stream.Config{BeforeImages: true}}
	for _, option := range options {
		option.applyStream(&config)
	}
	return changes(func(emit stream.Emit) error {
		if config.err != nil {
			return config.err
		}
		return stream.Difference(ctx, t.engine.Table, from.find, to.find, config.Config, emit)
	})
}

// Rollback restores the rows of an earlier point, as an overwrite: history,
// schema and source positions stay, followers get the difference, and writes
// acknowledged meanwhile survive. [Partition] narrows it.
func (t *Table) Rollback(ctx context.Context, to Point, options ...OverwriteOption) error {
	return t.engine.Rollback(ctx, to.find, configure[write.Target](options))
}
