package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want %q mentioning %q", err, kind, text)
	}
}

func number(n int) value.Value { return value.Value{Valid: true, Int: int64(n)} }

// table is a table of empty data files, partitioned by p and keyed by k.
type table struct {
	*Store
	sch   *schema.Schema
	head  *Version
	files int
}

func newTable(dir blob.Store) *table {
	sch := must(schema.New(schema.Definition{
		Columns:    must(schema.ParseColumns("p INT, k BIGINT, v STRING, tags ARRAY<INT>")),
		PrimaryKey: []string{"p", "k"}, PartitionBy: []string{"p"}, Buckets: 4,
	}))
	t := &table{Store: Open(dir), sch: sch}
	check(t.PublishSchema(ctx, sch))
	t.head = must(t.Latest(ctx, nil))
	return t
}

func (t *table) partition(p int) string {
	return string(binrow.Encode(nil, newLayout(t.sch).partitionTypes, []value.Value{number(p)}))
}

// file stores a data file whose sequence number is above all before it.
func (t *table) file(p, level, minKey, maxKey int, edits ...func(*FileInfo)) *File {
	t.files++
	info := FileInfo{
		Partition: t.partition(p), TotalBuckets: 4, Level: level, Name: fmt.Sprintf("data-%d.parquet", t.files), Size: 1, Rows: 10,
		MinKey: []value.Value{number(minKey)}, MaxKey: []value.Value{number(maxKey)},
		MinSequence: int64(t.files), MaxSequence: int64(t.files),
		Stats: []value.Stats{{Min: number(p), Max: number(p)}, {Min: number(minKey), Max: number(maxKey)}, {Nulls: 10}, {Nulls: -1}},
	}
	for _, edit := range edits {
		edit(&info)
	}
	f := must(t.NewFile(t.sch, info))
	check(t.dir.Put(ctx, f.Path, []byte{0}))
	return f
}

func (t *table) change(kind string, removed []*File, added ...*File) Change {
	offset := t.head.LogOffset + 10
	return Change{
		Kind: kind, Operation: "test", Schema: t.sch, Delta: Delta{Added: added, Removed: removed},
		LogOffset: offset, Sources: map[string]string{"orders": fmt.Sprint(offset)},
	}
}

func (t *table) commit(kind string, removed []*File, added ...*File) *Version {
	t.head = must(t.Commit(ctx, t.head, t.change(kind, removed, added...)))
	return t.head
}

// churn makes n commits that each replace the table's one file.
func (t *table) churn(n int) {
	for range n {
		t.commit(Compact, slices.Collect(t.head.files), t.file(0, 1, 0, 9))
	}
}

// foreignCommit commits nothing, as another engine would. edit may change the snapshot's JSON.
func (t *table) foreignCommit(edit func(*snapshotJSON)) {
	t.putForeign(edit)
	t.head = must(t.Latest(ctx, t.head))
}

func (t *table) putForeign(edit func(*snapshotJSON)) {
	d := newDraft()
	base, delta := must(d.addList(t.head.manifests)), must(d.addList(nil))
	for _, o := range d.objects {
		check(t.create(ctx, o))
	}
	j := snapshotJSON{
		Version: 3, ID: t.head.ID + 1, BaseList: base.name, DeltaList: delta.name,
		User: "java", Kind: Append, TotalRows: t.head.TotalRows,
	}
	if edit != nil {
		edit(&j)
	}
	check(t.dir.Put(ctx, snapshotPath(j.ID), must(json.Marshal(j))))
	t.writeHint(ctx, latestHint, j.ID)
}

func (t *table) reopen() (*Version, error) { return Open(t.dir).Latest(ctx, nil) }

func (t *table) deleteSnapshots(from, to int64) {
	for id := from; id <= to; id++ {
		check(t.dir.Delete(ctx, snapshotPath(id)))
	}
}

// describe prints all that a reader learns from a version.
func describe(v *Version) string {
	text := fmt.Appendln(nil, v.ID, v.Kind, v.Operation, v.Time, v.TotalRows, v.LogOffset, v.Sources, v.MaxSequence())
	for _, p := range v.Partitions() {
		for _, b := range p.Buckets {
			for _, run := range b.Runs {
				text = fmt.Appendln(text, p.Values, p.TotalBuckets, b.ID, b.MaxSequence, run.Level, run.Size)
				for _, f := range run.Files {
					text = fmt.Appendf(text, "  %s %d %x\n", f.Path, f.Level, f.record)
				}
			}
		}
	}
	return string(text)
}

// hooked calls before ahead of each write, which fails with its error.
type hooked struct {
	blob.Store
	before func(op, name string) error
}

func (h hooked) do(op, name string, write func() error) error {
	if err := h.before(op, name); err != nil {
		return err
	}
	return write()
}

func (h hooked) Put(ctx context.Context, name string, data []byte) error {
	return h.do("put", name, func() error { return h.Store.Put(ctx, name, data) })
}

func (h hooked) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if err := h.do("create", name, func() error { return h.Store.PutIfAbsent(ctx, name, data) }); err != nil {
		return err
	}
	return h.before("created", name)
}

func (h hooked) Delete(ctx context.Context, name string) error {
	return h.do("delete", name, func() error { return h.Store.Delete(ctx, name) })
}

// interrupted returns a store that runs do once, at the first op on a name with the prefix.
func interrupted(dir blob.Store, op, prefix string, do func() error) *Store {
	done := false
	return Open(hooked{dir, func(gotOp, name string) error {
		if gotOp != op || !strings.HasPrefix(name, prefix) || done {
			return nil
		}
		done = true
		return do()
	}})
}
