package compaction

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/cache"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type bucket struct {
	lsm.Bucket
	dir    blob.Store
	schema *schema.Schema
	tree   *lsm.Tree
}

func newBucket(t *testing.T) *bucket {
	b := &bucket{dir: blob.Mem(), schema: must(schema.New(schema.Definition{
		Columns: must(schema.ParseColumns("id BIGINT, n BIGINT")), PrimaryKey: []string{"id"}, Buckets: 1,
	}))}
	meta := manifest.Open(b.dir)
	if err := meta.PublishSchema(t.Context(), b.schema); err != nil {
		t.Fatal(err)
	}
	files := lsm.NewFiles(b.dir, meta, cache.New(1<<20))
	t.Cleanup(files.Close)
	b.tree = must(lsm.New(files, b.schema, lsm.Options{}))
	return b
}

// flush adds a run of one file with the keys [from, to).
func (b *bucket) flush(t *testing.T, from, to int64, kind schema.RowKind) *manifest.File {
	rows, rng := array.NewRecordBuilder(memory.NewGoAllocator(), b.schema.Changes()), rand.New(rand.NewPCG(0, 0))
	for id := from; id < to; id++ {
		for i, v := range []int64{id, rng.Int64(), int64(kind)} {
			value.Append(rows.Field(i), value.Value{Valid: true, Int: v})
		}
	}
	run := memtable.New(keys.Layout{Key: []int{0}, BucketKey: []int{0}}).Append(rows.NewRecordBatch(), 1).Sort(func(string) int { return 1 })[0]
	f := must(b.tree.Flush(t.Context(), run, int64(len(b.Runs))))[0]
	b.Partition, b.TotalBuckets = run.Partition, 1
	b.Runs = slices.Insert(b.Runs, 0, manifest.Run{Files: []*manifest.File{f}, Size: f.Size})
	return f
}

func TestRunMovesWhatItCanAndRewritesTheRest(t *testing.T) {
	b := newBucket(t)
	b.flush(t, 0, 10, schema.Insert) // two small neighbours
	b.flush(t, 10, 20, schema.Insert)
	large := b.flush(t, 100, 5100, schema.Insert)
	b.flush(t, 6000, 9000, schema.Insert) // an overlap
	b.flush(t, 8000, 9500, schema.Delete)
	last := b.flush(t, 10_000, 15_000, schema.Insert)
	b.flush(t, 20_000, 25_000, schema.Delete) // large and alone, but all to be dropped
	stored := func() int { return len(must(b.dir.List(t.Context(), path.Dir(large.Path)))) }
	plan, _ := Pick(b.Runs, Policy{Full: true, TargetFileSize: large.Size / 2 * smallFileDivisor})

	delta := must(Run(t.Context(), b.tree, b.Bucket, plan))
	var got []string
	for _, f := range delta.Added {
		got = append(got, fmt.Sprintf("L%d %d moved=%v", f.Level, f.Rows, f.Name == large.Name || f.Name == last.Name))
	}
	want := []string{"L5 20 moved=false", "L5 5000 moved=true", "L5 2000 moved=false", "L5 5000 moved=true"}
	if !slices.Equal(got, want) || len(delta.Removed) != 7 || stored() != 9 {
		t.Errorf("added %q, removed %d, stored %d", got, len(delta.Removed), stored())
	}
	if err := Discard(t.Context(), b.tree, delta); err != nil || stored() != 7 {
		t.Errorf("Discard: %v, with %d files left", err, stored())
	}

	if err := b.tree.Discard(t.Context(), b.Runs[0].Files); err != nil {
		t.Fatal(err)
	}
	if _, err := Run(t.Context(), b.tree, b.Bucket, plan); !errors.Is(err, errs.Corrupt) || stored() != 6 {
		t.Errorf("with an input missing: %v, and %d files stored", err, stored())
	}
}
