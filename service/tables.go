package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
)

// servedTable is what the server keeps for one table, until that is dropped.
type servedTable struct {
	*tablestore.Table

	mu         sync.Mutex
	writer     *tablestore.Writer // nil until the first write, and after a failure
	stopUpkeep context.CancelFunc
	retired    bool
}

func qualified(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return "default." + name
}

// table opens a table as it is now, whatever other processes have done to it.
func (s *Server) table(ctx context.Context, name string) (*tablestore.Table, error) {
	t, err := s.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.Table, nil
}

func (s *Server) resolve(ctx context.Context, name string) (*servedTable, error) {
	name = qualified(name)
	for {
		known := s.known(name)
		table, err := s.warehouse.Table(ctx, name)
		if err != nil && (known == nil || !errors.Is(err, tablestore.ErrNotFound)) {
			return nil, err
		}
		if err == nil && known != nil && *table == *known.Table {
			return known, nil
		}
		if err := s.replace(name, known, table); err != nil {
			return nil, err
		}
	}
}

// replace puts table, which may be nil, in the place of old, unless another request was first.
func (s *Server) replace(name string, old *servedTable, table *tablestore.Table) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tables == nil {
		return errDraining
	}
	if s.tables[name] != old {
		return nil
	}
	delete(s.tables, name)
	if table != nil {
		s.tables[name] = &servedTable{Table: table}
	}
	if old != nil {
		s.upkeep.Go(func() { _ = old.retire() }) // its table is gone, so there is nothing to save
	}
	return nil
}

func (s *Server) known(name string) *servedTable {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tables[name]
}

// served returns the tables that are open, in no order.
func (s *Server) served() []*servedTable {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.tables))
}

// withTable runs use on the open table, which costs no I/O. If that fails
// because the table was dropped, it runs again on the one that has the name now.
func (s *Server) withTable(ctx context.Context, name string, use func(*servedTable) error) error {
	known := s.known(qualified(name))
	var failure error
	if known != nil {
		if failure = use(known); failure == nil {
			return nil
		}
	}
	switch t, err := s.resolve(ctx, name); {
	case err == nil && t != known:
		return use(t)
	case failure == nil || errors.Is(err, tablestore.ErrNotFound):
		return err
	}
	return failure
}

// lookup is Table.Lookup. It sees every write that the server has acknowledged.
func (s *Server) lookup(ctx context.Context, name string, keys arrow.RecordBatch) (rows arrow.RecordBatch, found []bool, err error) {
	s.counters.keysLookedUp.Add(keys.NumRows())
	err = s.withTable(ctx, name, func(t *servedTable) (err error) {
		rows, found, err = t.Lookup(ctx, keys)
		return err
	})
	return rows, found, err
}

// write logs a batch through the table's writer: on return it is durable and visible.
func (s *Server) write(ctx context.Context, name string, batch arrow.RecordBatch, options ...tablestore.WriteOption) (position tablestore.Position, err error) {
	if err := s.checkWritable(); err != nil {
		return "", err
	}
	if err := s.makeRoom(ctx, batch); err != nil {
		return "", err
	}
	err = s.withTable(ctx, name, func(t *servedTable) error {
		writer, err := t.openWriter(ctx, s.options.Writer)
		if err != nil {
			return err
		}
		if position, err = writer.Write(ctx, batch, options...); err != nil && !writerSurvives(ctx, err) {
			t.discardWriter(writer)
		}
		return err
	})
	if err == nil && batch != nil {
		s.counters.rowsWritten.Add(batch.NumRows())
	}
	return position, err
}

// writerSurvives reports whether a write failed by its caller's doing.
func writerSurvives(ctx context.Context, err error) bool {
	return errors.Is(err, tablestore.ErrInvalid) || errors.Is(err, errors.ErrUnsupported) ||
		errors.Is(err, tablestore.ErrConflict) || ctx.Err() != nil && errors.Is(err, ctx.Err())
}

func (t *servedTable) openWriter(ctx context.Context, options []tablestore.WriterOption) (_ *tablestore.Writer, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.retired {
		return nil, errDraining
	}
	if t.writer == nil {
		t.writer, err = t.Writer(ctx, options...)
	}
	return t.writer, err
}

// discardWriter closes a writer that has failed, so that the next write opens another.
func (t *servedTable) discardWriter(failed *tablestore.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writer == failed {
		ctx, stop := context.WithTimeout(context.Background(), drainTimeout)
		defer stop()
		_ = failed.Close(ctx) // what it acknowledged is in the log
		t.writer = nil
	}
}

// retire ends the table's upkeep, flushes, and gives up its log.
func (t *servedTable) retire() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retired = true
	if t.stopUpkeep != nil {
		t.stopUpkeep()
	}
	if t.writer == nil {
		return nil
	}
	return t.writer.Close(context.Background())
}

func (s *Server) closeTables() (err error) {
	s.mu.Lock()
	tables := s.tables
	s.tables = nil
	s.mu.Unlock()
	for _, t := range tables {
		if failure := t.retire(); !errors.Is(failure, tablestore.ErrNotFound) {
			err = errors.Join(err, failure)
		}
	}
	s.upkeep.Wait()
	return err
}
