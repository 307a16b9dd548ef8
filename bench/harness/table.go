package harness

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
)

// InspectTable gives the checksum and the size of the job's table.
var InspectTable = Task("inspect-table", func(ctx context.Context, j *Job, r *Result) (err error) {
	if err := j.Scan(ctx, r.Checksum.Add); err != nil {
		return err
	}
	r.StoredBytes, err = j.TableBytes(ctx)
	return err
})

// Scan opens the job's table and passes each batch of a scan to visit.
func (j *Job) Scan(ctx context.Context, visit func(arrow.RecordBatch), options ...tablestore.ScanOption) error {
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		rows, err := table.Scan(ctx, append(options, tablestore.ReuseMemory())...)
		if err != nil {
			return err
		}
		defer rows.Release()
		for rows.Next() {
			visit(rows.RecordBatch())
		}
		return rows.Err()
	})
}

// Batches is a source of rows, which passes each batch to write.
type Batches func(write func(arrow.RecordBatch) error) error

// Transact opens the job's table and writes batches in one transaction.
func (j *Job) Transact(ctx context.Context, batches Batches) error {
	return j.WithTable(ctx, func(table *tablestore.Table) error { return Commit(ctx, table, batches) })
}

// Commit writes batches in one transaction.
func Commit(ctx context.Context, table *tablestore.Table, batches Batches) error {
	txn, err := table.Begin(ctx)
	if err != nil {
		return err
	}
	defer txn.Abort()
	if err := batches(func(batch arrow.RecordBatch) error { return txn.Write(ctx, batch) }); err != nil {
		return err
	}
	return txn.Commit(ctx)
}

// Log opens the job's table and writes batches through the log, each durable
// before the next. It returns when they are flushed and no compaction is due.
func (j *Job) Log(ctx context.Context, batches Batches) error {
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		writer, err := table.Writer(ctx)
		if err != nil {
			return err
		}
		err = batches(func(batch arrow.RecordBatch) error {
			_, err := writer.Write(ctx, batch)
			return err
		})
		if err != nil {
			return err // closing the warehouse closes the writer
		}
		return writer.Close(ctx)
	})
}
