package service

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
)

func (s *Server) scan(ctx context.Context, q Query, more ...tablestore.ScanOption) (*tablestore.Rows, error) {
	options, err := q.options()
	if err != nil {
		return nil, err
	}
	if err := s.checkMemory(); err != nil {
		return nil, err
	}
	table, err := s.table(ctx, q.Table)
	if err != nil {
		return nil, err
	}
	return table.Scan(ctx, append(options, more...)...)
}

// sendRows writes up to left rows, in borrowed batches.
func (s *Server) sendRows(rows *tablestore.Rows, left int64, write func(arrow.RecordBatch) error) error {
	for left > 0 && rows.Next() {
		n := min(left, rows.RecordBatch().NumRows())
		batch := rows.RecordBatch().NewSlice(0, n)
		err := write(batch)
		batch.Release()
		if err != nil {
			return err
		}
		left -= n
		s.counters.rowsScanned.Add(n)
	}
	return rows.Err()
}
