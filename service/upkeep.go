package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/columns"
)

// tendEvery is how soon upkeep finds a table that another process has created.
const tendEvery = 5 * time.Second

// tend keeps up with the warehouse's tables until ctx ends.
func (s *Server) tend(ctx context.Context) {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for {
		s.tendOnce(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (s *Server) tendOnce(ctx context.Context) {
	names, err := s.warehouse.Tables(ctx)
	if err != nil && ctx.Err() == nil {
		s.options.Logger.Warn("cannot list the tables", "error", err)
	}
	for _, t := range s.served() { // resolving forgets those that are gone
		names = append(names, t.Name())
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// Whoever asks for a table that cannot be opened is told why.
		if t, err := s.resolve(ctx, name); err == nil && !s.options.ReadOnly {
			s.startUpkeep(ctx, t)
		}
	}
}

// startUpkeep leaves alone a table that another engine made and compacts, since
// a second compactor would fail that engine's commits.
func (s *Server) startUpkeep(ctx context.Context, t *servedTable) {
	options := t.Schema().Options
	if options["tablestore.uuid"] == "" && !strings.EqualFold(options["write-only"], "true") {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.retired || t.stopUpkeep != nil {
		return
	}
	ctx, t.stopUpkeep = context.WithCancel(ctx)
	s.upkeep.Go(func() {
		if err := admin.Maintain(ctx, t.Table); ctx.Err() == nil {
			s.options.Logger.Info("upkeep has ended", "table", t.Name(), "cause", err)
		}
	})
}

// makeRoom keeps the unflushed rows of all tables within their share of the
// budget: the write that finds them over it flushes the table that has most.
func (s *Server) makeRoom(ctx context.Context, batch arrow.RecordBatch) error {
	if err := s.checkMemory(); err != nil || s.options.MemoryBytes == 0 || batch == nil {
		return err
	}
	share := s.options.MemoryBytes / 4
	if s.unweighedBytes.Add(columns.Size(batch)) < share/16 {
		return nil
	}
	var fullest *servedTable
	var total, most int64
	for _, t := range s.served() {
		bytes := admin.MetricsOf(t.Table).UnflushedBytes
		if total += bytes; bytes > most {
			fullest, most = t, bytes
		}
	}
	if total <= share {
		s.unweighedBytes.Store(0)
		return nil
	}
	if err := fullest.Flush(ctx); err != nil && ctx.Err() == nil {
		// One broken table must not stop the others; the heap's bound still holds.
		s.options.Logger.Warn("cannot flush to free memory", "table", fullest.Name(), "error", err)
		s.unweighedBytes.Store(0)
	}
	return ctx.Err()
}
