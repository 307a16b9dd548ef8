package cdc

import (
	"context"

	"github.com/tablestore/tablestore/internal/evolve"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// Evolve alters the table to hold every value of the given columns, and returns
// the schema that later batches follow. It adds new columns, widens others, and
// renames those that a wire id or an alias finds under a new name. A narrower
// type changes nothing, and any other is refused, naming the column.
//
// The changes take effect at once, even if the unit is dropped. After a refusal
// the unit goes on as it was.
func (t *Target) Evolve(ctx context.Context, columns []schema.Field) (*schema.Schema, error) {
	if t.failure != nil {
		return nil, t.failure
	}
	changes, err := evolve.Changes(t.table.Schema(), columns)
	if err != nil {
		return nil, err
	}
	if err := t.guard(func() error { return t.alter(ctx, changes) }); err != nil {
		return nil, err
	}
	return t.layout.Schema, nil
}

func (t *Target) alter(ctx context.Context, changes []schema.Change) (err error) {
	switch {
	case t.txn != nil && (len(changes) > 0 || t.txn.Schema() != t.table.Schema()):
		err = t.txn.Alter(ctx, changes...)
	case len(changes) > 0:
		err = t.table.Alter(ctx, changes...)
	}
	old, next := t.layout.Schema, t.table.Schema()
	if err != nil || next == old {
		return err
	}
	t.layout = newLayout(next)
	batches := t.pending.take(0)
	defer release(batches)
	for _, batch := range batches {
		upgraded, err := schemaops.Upgrade(next, mem, batch, old)
		if err != nil {
			return err
		}
		t.pending.add(upgraded)
		upgraded.Release()
	}
	return nil
}
