package write

import (
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
)

// stage turns any number of rows into uncommitted files, within the memory
// budget: one buffer fills while the one before it is written out.
type stage struct {
	table *Table
	shape *view.Shape
	// buckets gives a partition's bucket count, or 0 to leave its rows out.
	buckets func(partition string) int
	// firstSequence numbers the first spill; the later ones count up from it.
	firstSequence func() int64

	buffer   memtable.Memtable
	spare    int64 // bytes that the buffer's batches hold but do not use
	sequence int64
	spills   [][]*manifest.File // oldest first
	born     time.Time

	writing chan spilled // nil when no spill is under way
	cancel  context.CancelFunc
}

type spilled struct {
	files []*manifest.File
	err   error
}

func (t *Table) newStage(shape *view.Shape, buckets func(string) int, firstSequence func() int64) *stage {
	return &stage{table: t, shape: shape, buckets: buckets, firstSequence: firstSequence, buffer: memtable.New(shape.Layout)}
}

// add takes a change batch of the stage's schema.
func (s *stage) add(ctx context.Context, batch arrow.RecordBatch) error {
	if batch.NumRows() == 0 {
		return nil
	}
	batch.Retain()
	s.buffer = s.buffer.Append(batch, int64(s.buffer.Rows())+batch.NumRows())
	s.spare += spareBytes(batch)
	budget := s.shape.Settings.WriteBufferBytes
	if room := max(budget-encodingCost(s.buffer), budget/2); s.buffer.Size()+s.spare < room*2/5 {
		return nil
	}
	return s.spill(ctx)
}

// spareBytes is the unused capacity of a batch's large buffers, which builders
// round up to a power of two. A slice answers for no more than its own size.
func spareBytes(batch arrow.RecordBatch) (spare int64) {
	for _, column := range batch.Columns() {
		for _, b := range column.Data().Buffers() {
			if b != nil && b.Len() >= 1<<20 {
				spare += min(int64(b.Cap()-b.Len()), columns.ArraySize(column))
			}
		}
	}
	return spare
}

func (s *stage) hasSpilled() bool { return !s.born.IsZero() }

// spill starts to write the buffer out, once the spill before it has ended.
func (s *stage) spill(ctx context.Context) error {
	if err := s.wait(ctx); err != nil || s.buffer.Rows() == 0 {
		return err
	}
	if !s.hasSpilled() {
		s.born, s.sequence = time.Now(), s.firstSequence()
	}
	full, sequence, done := s.buffer, s.sequence, make(chan spilled, 1)
	s.buffer, s.sequence, s.writing = memtable.New(s.shape.Layout), sequence+1, done
	s.spare = 0
	// The spill outlives the call that started it, and so that call's context.
	background, cancel := context.WithCancel(s.table.Life())
	s.cancel = cancel
	go func() {
		defer cancel()
		files, err := s.write(background, full, func(*memtable.Run) int64 { return sequence })
		release(full)
		done <- spilled{files, err}
	}()
	return nil
}

func (s *stage) write(ctx context.Context, buffer memtable.Memtable, sequence func(*memtable.Run) int64) ([]*manifest.File, error) {
	return s.table.writeRuns(ctx, s.shape, buffer.Sort(s.buckets), encoders(s.shape, buffer), sequence)
}

func (s *stage) wait(ctx context.Context) error {
	if s.writing == nil {
		return nil
	}
	defer context.AfterFunc(ctx, s.cancel)()
	result := <-s.writing
	s.writing, s.spills = nil, append(s.spills, result.files)
	return result.err
}

// finish writes out all that was added so far and returns every file.
func (s *stage) finish(ctx context.Context) ([]*manifest.File, error) {
	if err := s.spill(ctx); err != nil {
		return nil, err
	}
	if err := s.wait(ctx); err != nil {
		return nil, err
	}
	return slices.Concat(s.spills...), nil
}

// reshape changes the schema of a finished stage's later rows.
func (s *stage) reshape(shape *view.Shape) {
	s.shape, s.buffer = shape, memtable.New(shape.Layout)
}

// moveTo feeds the stage's finished files to another stage, in their order.
func (s *stage) moveTo(ctx context.Context, next *stage) error {
	reader := s.table.Last()
	for _, files := range s.spills {
		for _, file := range files {
			bucket := lsm.Bucket{
				Partition: file.Partition, ID: file.Bucket, TotalBuckets: file.TotalBuckets,
				Runs: []manifest.Run{{Files: []*manifest.File{file}, Size: file.Size}},
			}
			if err := next.addAll(ctx, reader.As(next.shape).Records(ctx, bucket)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stage) addAll(ctx context.Context, batches view.Batches) error {
	for batch, err := range batches {
		if err == nil {
			err = s.add(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// close frees the buffers and, unless cause is nil, deletes the files.
func (s *stage) close(cause error) {
	if s.writing != nil {
		s.cancel()
		_ = s.wait(context.Background()) // cancelled just above
	}
	release(s.buffer)
	s.buffer = memtable.New(s.shape.Layout)
	if cause != nil {
		s.table.Discard(slices.Concat(s.spills...), cause)
	}
	s.spills = nil
}

func release(buffer memtable.Memtable) {
	for _, batch := range buffer.Batches() {
		batch.Release()
	}
}
