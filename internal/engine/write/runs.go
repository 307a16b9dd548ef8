package write

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
)

// errOvertaken means that files must be written again before they can be
// committed: with higher sequence numbers, or for another bucket count.
var errOvertaken = errs.Newf(errs.Conflict, "overtaken by another commit")

// copiesPerRow is about how often a row is in memory on its way into a file.
const copiesPerRow = 6

// encodingCost is what one encoder holds in copies of a buffer's mean row.
func encodingCost(buffer memtable.Memtable) int64 {
	return copiesPerRow * (buffer.Size()/int64(max(buffer.Rows(), 1)) + 1)
}

// encoders is how many of a buffer's runs are written at once: more than the
// cores, since small files mostly wait for their sync, but fewer if rows are so
// large that their copies would outgrow a fifth of the budget.
func encoders(shape *view.Shape, buffer memtable.Memtable) int {
	return int(max(1, min(int64(2*runtime.GOMAXPROCS(0)), shape.Settings.WriteBufferBytes/5/encodingCost(buffer))))
}

// writeRuns writes each run as level-0 files, all or none.
func (t *Table) writeRuns(ctx context.Context, shape *view.Shape, runs []*memtable.Run, atOnce int, sequence func(*memtable.Run) int64) ([]*manifest.File, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	written := make([][]*manifest.File, len(runs))
	for i, run := range runs {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				written[i], err = shape.Tree.Flush(ctx, run, sequence(run))
			}
			return err
		})
	}
	err := group.Wait()
	files := slices.Concat(written...)
	if err != nil {
		t.Discard(files, err)
		return nil, err
	}
	return files, nil
}

// nextSequence numbers each run just above its bucket's files, plus a gap.
func nextSequence(version *manifest.Version, gap int64) func(*memtable.Run) int64 {
	return func(run *memtable.Run) int64 {
		if bucket := version.Partition(run.Partition).Bucket(run.Bucket); bucket != nil {
			return bucket.MaxSequence + 1 + gap
		}
		return gap
	}
}

// checkOnTop refuses files that would not be the newest in their buckets, or
// that disagree with the table or with each other on a partition's bucket count.
func checkOnTop(parent *manifest.Version, files []*manifest.File) error {
	counts := map[string]int{}
	for _, file := range files {
		if count, seen := counts[file.Partition]; seen && count != file.TotalBuckets {
			return errOvertaken
		}
		counts[file.Partition] = file.TotalBuckets
		p := parent.Partition(file.Partition)
		if p == nil {
			continue
		}
		if bucket := p.Bucket(file.Bucket); p.TotalBuckets != file.TotalBuckets || bucket != nil && bucket.MaxSequence >= file.MinSequence {
			return errOvertaken
		}
	}
	return nil
}
