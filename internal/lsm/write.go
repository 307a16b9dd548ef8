package lsm

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/sst"
)

const (
	// A smaller run is soon written anyway, and leaves the other cores to writes and reads.
	minSharedValues    = 3 << 19
	maxEncodingWorkers = 4
	// budgetPerWorker leaves a small budget no further copies of pages to hold.
	budgetPerWorker = 64 << 20
)

// Flush merges a memtable run into durable level-0 files whose rows all carry
// one sequence number. After an error it leaves no file behind.
func (t *Tree) Flush(ctx context.Context, run *memtable.Run, sequence int64) ([]*manifest.File, error) {
	run.Order()
	if len(run.Ends) == 0 {
		return nil, nil
	}
	var src source = t.readTail(ctx, run, t.fullShape, 0, len(run.Ends), sequence)
	if len(run.Ends) >= minPrefetchRows {
		src = prefetch(ctx, src, 0)
	}
	return t.write(ctx, src, int64(len(run.Ends)), manifest.FileInfo{Partition: run.Partition, Bucket: run.Bucket, TotalBuckets: run.TotalBuckets})
}

// Rewrite merges a bucket's runs into one run of durable files at the given
// level. Each row keeps the sequence number of its newest version. Decoding,
// merging and encoding run side by side. After an error no file is left behind.
func (t *Tree) Rewrite(ctx context.Context, b Bucket, level int, dropDeletes bool) ([]*manifest.File, error) {
	if b.Tail != nil {
		return nil, errs.Newf(errs.Invalid, "cannot rewrite bucket %d: its unflushed rows have no sequence numbers", b.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	merged := t.mergeBucket(ctx, b, merging{
		read:        read{shape: t.fullShape, sequences: true},
		dropDeletes: dropDeletes && !t.fold.KeepsDeletes(),
	})
	return t.write(ctx, prefetch(ctx, merged, 1), countRows(t.parts(b)), manifest.FileInfo{
		Partition: b.Partition, Bucket: b.ID, TotalBuckets: b.TotalBuckets, Level: level, Compacted: true,
	})
}

// Discard deletes files from Flush or Rewrite that are certain never to be
// committed. It does so even if ctx has ended.
func (t *Tree) Discard(ctx context.Context, files []*manifest.File) error {
	ctx = context.WithoutCancel(ctx)
	t.files.Forget(files)
	var err error
	for _, f := range files {
		err = errors.Join(err, t.files.dir.Delete(ctx, f.Path))
	}
	return err
}

func (t *Tree) write(ctx context.Context, src source, rows int64, place manifest.FileInfo) ([]*manifest.File, error) {
	w := &runWriter{ctx: ctx, tree: t, info: place, id: uuid.NewString()}
	if rows*int64(len(t.schema.Fields)) >= minSharedValues {
		w.workers = min(runtime.GOMAXPROCS(0), maxEncodingWorkers, int(t.options.MemoryBudget/budgetPerWorker))
	}
	err := drain(src, w.write)
	if err == nil && w.encoder != nil {
		err = w.finishFile()
	}
	if err != nil {
		return nil, errors.Join(err, w.abort())
	}
	return w.files, nil
}

// runWriter writes ascending rows, starting a new file at the target size.
type runWriter struct {
	ctx     context.Context
	tree    *Tree
	info    manifest.FileInfo // of the current file
	id      string
	workers int
	files   []*manifest.File

	sink    blob.Writer
	encoder *sst.Writer
}

func (w *runWriter) write(c *chunk) error {
	target := w.tree.options.TargetFileSize
	step := rowsWithin(target/4, bytesPerRow(c.batch)) // bounds the overshoot of a small target
	for from := 0; from < c.rows(); from += step {
		if w.encoder == nil {
			if err := w.startFile(); err != nil {
				return err
			}
		}
		piece := c.slice(from, min(from+step, c.rows()))
		err := w.encoder.Write(piece.batch, piece.sequences)
		piece.release()
		if err == nil && w.encoder.Size() >= target {
			err = w.finishFile()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *runWriter) startFile() error {
	t := w.tree
	dir, err := t.files.manifests.BucketDir(t.schema, w.info.Partition, w.info.Bucket)
	if err != nil {
		return err
	}
	w.info.Name = fmt.Sprintf("data-%s-%d.parquet", w.id, len(w.files))
	sink, err := t.files.dir.Create(w.ctx, path.Join(dir, w.info.Name))
	if err != nil {
		return err
	}
	w.sink = sink
	w.encoder, err = sst.NewWriter(sink, t.schema, sst.WriterOptions{
		Compression: t.options.Compression, Level: t.options.CompressionLevel, Allocator: t.mem, MemoryBudget: t.options.MemoryBudget,
		Workers: w.workers, Hasty: !w.info.Compacted,
	})
	return err
}

func (w *runWriter) finishFile() error {
	sum, err := w.encoder.Close()
	w.encoder = nil
	if err != nil {
		return err
	}
	info := w.info
	info.Size, info.Rows, info.Retractions = sum.Size, sum.Rows, sum.Retractions
	info.MinKey, info.MaxKey, info.Stats = sum.MinKey, sum.MaxKey, sum.Stats
	info.MinSequence, info.MaxSequence = sum.MinSequence, sum.MaxSequence
	f, err := w.tree.files.manifests.NewFile(w.tree.schema, info)
	if err != nil {
		return err
	}
	// Listed first, because a commit that fails may still have stored the file.
	w.files = append(w.files, f)
	if err := w.sink.Commit(); err != nil {
		return err
	}
	w.sink = nil
	return nil
}

func (w *runWriter) abort() error {
	if w.encoder != nil {
		w.encoder.Abort()
	}
	if w.sink != nil {
		w.sink.Abort()
	}
	return w.tree.Discard(w.ctx, w.files)
}
