package tablestore

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/engine/write"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/schema"
)

// Txn is a write of any size that becomes visible all at once, or not at all.
// Any number may run, from any process, beside the Writer. A Txn is for one
// goroutine, and must end with Commit or Abort.
type Txn struct{ engine *write.Txn }

// Begin starts a transaction of upserts and deletes. It takes effect after
// every write that was acknowledged before Commit was called.
func (t *Table) Begin(ctx context.Context) (*Txn, error) { return wrapTxn(t.engine.Begin(ctx)) }

// OverwriteOption configures [Table.Overwrite].
type OverwriteOption interface{ apply(*write.Target) }

// Partition limits an overwrite to the partitions where column has this value,
// and replaces them even if they get no rows. Give it once per column. Text is
// parsed as the column's type.
func Partition(column string, value any) OverwriteOption {
	return option[write.Target](func(t *write.Target) { t.Where = append(t.Where, write.Equals{Column: column, Value: value}) })
}

// AllPartitions makes an overwrite replace the whole table.
func AllPartitions() OverwriteOption {
	return option[write.Target](func(t *write.Target) { t.All = true })
}

// FailIfChanged makes Commit fail with [ErrConflict] if the Writer has written
// to the replaced partitions since the overwrite began.
func FailIfChanged() OverwriteOption {
	return option[write.Target](func(t *write.Target) { t.FailIfChanged = true })
}

// Overwrite starts a transaction that replaces what partitions hold now: by
// default those that it writes to, or the whole table if it has no partitions.
// What the Writer acknowledges from now on survives on top of the new rows.
// Another transaction on the same partitions makes Commit fail with [ErrConflict].
func (t *Table) Overwrite(ctx context.Context, options ...OverwriteOption) (*Txn, error) {
	return wrapTxn(t.engine.Overwrite(ctx, configure[write.Target](options)))
}

// Delete removes the rows that match a condition (see [Where]) and returns
// their number. It is an overwrite of the partitions that hold them.
func (t *Table) Delete(ctx context.Context, condition string, args ...any) (int64, error) {
	where, err := filter.Parse(condition, args...)
	if err != nil {
		return 0, err
	}
	return t.engine.Delete(ctx, where)
}

func wrapTxn(engine *write.Txn, err error) (*Txn, error) {
	if err != nil {
		return nil, err
	}
	return &Txn{engine}, nil
}

// Schema returns the schema that the transaction's rows must fit.
func (x *Txn) Schema() *schema.Schema { return x.engine.Schema() }

// Write adds a batch; later rows win over earlier ones. The batch may be
// retained until the transaction ends. After [ErrInvalid] the transaction goes
// on without that batch.
func (x *Txn) Write(ctx context.Context, batch arrow.RecordBatch) error {
	return x.engine.Write(ctx, batch)
}

// Scan reads the table without the transaction's own rows. In an overwrite it
// reads exactly what is being replaced: the table as it was at the start.
func (x *Txn) Scan(ctx context.Context, options ...ScanOption) (*Rows, error) {
	return scan(ctx, x.engine.Base, options)
}

// Rewrite settles, before any Write, what an overwrite replaces: the partitions
// that hold a row for which a condition (see [Where]) is true, even if they get
// no rows. It is for writing those partitions back with some rows changed or
// left out, so it keeps the markers by which a sequence field remembers deletes.
func (x *Txn) Rewrite(ctx context.Context, condition string, args ...any) error {
	where, err := filter.Parse(condition, args...)
	if err != nil {
		return err
	}
	return x.engine.Rewrite(ctx, where)
}

// Written is [Table.Lookup] in the transaction's own rows: it returns the last
// row written for each key, and tells which keys were deleted after that. The
// row of a deleted key may no longer be found.
func (x *Txn) Written(ctx context.Context, keys arrow.RecordBatch) (rows arrow.RecordBatch, found, deleted []bool, err error) {
	return x.engine.Written(ctx, keys)
}

// Alter is [Table.Alter], after which the transaction takes rows of the new
// schema. The table stays altered even if the transaction is aborted.
func (x *Txn) Alter(ctx context.Context, changes ...schema.Change) error {
	return x.engine.Alter(ctx, changes...)
}

// Commit makes the rows durable and visible, and ends the transaction whatever
// it returns.
func (x *Txn) Commit(ctx context.Context, options ...WriteOption) error {
	return x.engine.Commit(ctx, advances(options))
}

// Abort discards the transaction. After Commit it does nothing, so defer it.
func (x *Txn) Abort() { x.engine.Abort() }
