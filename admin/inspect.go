package admin

import (
	"context"
	"iter"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/survey"
)

// InspectOptions configures [Inspect].
type InspectOptions struct {
	// Where, if set, is a condition on partition columns. It narrows all but
	// the log, the sources and the consumers.
	Where string
	// Buckets is how many buckets to describe one by one; 0 means 12.
	Buckets int
}

// Inspect reports the table's shape, lag and recent history, with advice. It
// needs only read access, and reads no data file.
func Inspect(ctx context.Context, t *tablestore.Table, options InspectOptions) (*inspect.Report, error) {
	return survey.Report(ctx, bridge.Table(t).Table, options.Where, options.Buckets)
}

// FilesOptions configures [Files].
type FilesOptions struct {
	// Where, if set, is a condition on partition columns.
	Where string
}

// Files yields the data files of the newest snapshot.
func Files(ctx context.Context, t *tablestore.Table, options FilesOptions) iter.Seq2[inspect.File, error] {
	return survey.Files(ctx, bridge.Table(t).Table, options.Where)
}

// LogOptions configures [Log].
type LogOptions struct {
	// Unflushed leaves out the frames that a snapshot holds.
	Unflushed bool
}

// Log yields the frames of the log that is kept.
func Log(ctx context.Context, t *tablestore.Table, options LogOptions) iter.Seq2[inspect.Frame, error] {
	return survey.Log(ctx, bridge.Table(t).Table, options.Unflushed)
}

// VerifyOptions configures [Verify].
type VerifyOptions struct {
	// Progress, if set, is told the bytes of data files done, one call at a time.
	Progress func(done, total int64)
}

// Verify reads all that a table keeps, even one that is too damaged to open.
// Damage is not an error but a finding.
func Verify(ctx context.Context, w *tablestore.Warehouse, table string, options VerifyOptions) (*inspect.Verification, error) {
	dir, err := bridge.Catalog(w).Locate(ctx, table)
	if err != nil {
		return nil, err
	}
	return survey.Verify(ctx, dir, options.Progress)
}
