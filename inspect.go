package tablestore

import (
	"context"
	"iter"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/engine/survey"
)

// Inspect reports the table's shape, lag and recent history, with advice. It
// needs only read access, and reads no data file.
func (t *Table) Inspect(ctx context.Context, options inspect.Options) (*inspect.Report, error) {
	return survey.Report(ctx, t.engine.Table, options)
}

// Files yields the data files of the newest snapshot. where, if not empty, is a
// condition on partition columns.
func (t *Table) Files(ctx context.Context, where string) iter.Seq2[inspect.File, error] {
	return survey.Files(ctx, t.engine.Table, where)
}

// Log yields the frames of the log that is kept, or only those not flushed yet.
func (t *Table) Log(ctx context.Context, unflushed bool) iter.Seq2[inspect.Frame, error] {
	return survey.Log(ctx, t.engine.Table, unflushed)
}

// Verify reads all that the table keeps, and is safe beside any other work.
// Damage is not an error but a finding. progress, which may be nil, is told the
// bytes of data files done, one call at a time.
func (t *Table) Verify(ctx context.Context, progress func(done, total int64)) (*inspect.Verification, error) {
	if err := t.engine.CheckAlive(ctx); err != nil {
		return nil, err
	}
	return survey.Verify(ctx, t.engine.Dir, progress)
}

// Verify is [Table.Verify] for a table that may be too damaged to open.
func (w *Warehouse) Verify(ctx context.Context, name string, progress func(done, total int64)) (*inspect.Verification, error) {
	dir, err := w.catalog.Locate(ctx, name)
	if err != nil {
		return nil, err
	}
	return survey.Verify(ctx, dir, progress)
}
