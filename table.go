package tablestore

import (
	"context"

	"github.com/tablestore/tablestore/internal/engine/catalog"
	"github.com/tablestore/tablestore/schema"
)

// Table is a handle on one table. It is valid until its Warehouse is closed.
type Table struct{ engine *catalog.Table }

func wrapTable(engine *catalog.Table, err error) (*Table, error) {
	if err != nil {
		return nil, err
	}
	return &Table{engine}, nil
}

// Name returns "database.name".
func (t *Table) Name() string { return t.engine.Name }

// Schema returns the newest schema that this handle has seen. Do not modify it.
func (t *Table) Schema() *schema.Schema { return t.engine.Last().Schema }

// Alter makes the changes to the schema and options, all or none, and rewrites
// no data. Writers and streams go on. A change that could lose or alter stored
// rows is refused with the reason.
func (t *Table) Alter(ctx context.Context, changes ...schema.Change) error {
	return t.engine.Alter(ctx, changes...)
}

// Flush moves every acknowledged write from the log into a snapshot, where
// other engines see it. A Writer does this by itself every few seconds.
func (t *Table) Flush(ctx context.Context) error { return t.engine.Flush(ctx) }

// SourcePosition returns how far the named source has been applied (see
// [Advance]), or "" if it never was.
func (t *Table) SourcePosition(ctx context.Context, source string) (string, error) {
	v, err := t.engine.Refresh(ctx)
	if err != nil {
		return "", err
	}
	return v.Source(source), nil
}
