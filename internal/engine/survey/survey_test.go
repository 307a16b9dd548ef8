package survey_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

type order struct {
	Region string
	ID     string
	Total  int64
}

type fixture struct {
	*testing.T
	*tablestore.Table
	dir    string
	orders *tablestore.TypedTable[order]
	random *rand.Rand
}

func newFixture(t *testing.T, options map[string]string) *fixture {
	f := &fixture{T: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
	warehouse := must(tablestore.Open(t.Context(), f.dir))
	t.Cleanup(func() { check(warehouse.Close()) })
	columns := must(tablestore.ColumnsOf[order]())
	f.Table = must(warehouse.CreateTable(t.Context(), "orders", schema.Definition{
		Columns: columns, PrimaryKey: []string{columns[0].Name, columns[1].Name}, PartitionBy: []string{columns[0].Name}, Buckets: 2, Options: options,
	}))
	f.orders = must(tablestore.Typed[order](f.Table))
	return f
}

func (f *fixture) rows(region string) (rows []order) {
	for range 20 {
		rows = append(rows, order{region, fmt.Sprint(f.random.IntN(1000)), f.random.Int64()})
	}
	return rows
}

func (f *fixture) commit(rows []order) {
	txn := must(f.Begin(f.Context()))
	check(f.orders.Upsert(f.Context(), txn, rows...))
	check(txn.Commit(f.Context()))
}

func (f *fixture) stream(rows []order) {
	w := must(f.Writer(f.Context()))
	check(f.orders.Upsert(f.Context(), w, rows...))
	check(w.Close(f.Context()))
}

func TestReportAgreesWithTheFiles(t *testing.T) {
	f := newFixture(t, map[string]string{"write-only": "true", "num-sorted-run.compaction-trigger": "2"})
	for range 4 {
		f.commit(f.rows("eu"))
	}
	f.commit(f.rows("us"))
	r := must(admin.Inspect(t.Context(), f.Table, admin.InspectOptions{Buckets: 3}))
	if want := (inspect.Amplification{Read: 2.5, ReadMax: 4, Write: 1, Space: r.Amplification.Space}); r.Amplification != want || want.Space < 2 {
		t.Errorf("amplification is %+v", r.Amplification)
	}
	if len(r.Buckets) != 3 || r.BucketCount != 4 || r.Buckets[0].RunCount != 4 || len(r.Advice) != 1 || r.Advice[0].Code != "no-compactor" {
		t.Errorf("buckets %+v, advice %+v", r.Buckets, r.Advice)
	}
	before := r.Size
	check(admin.Compact(t.Context(), f.Table, admin.CompactOptions{Full: true}))
	r = must(admin.Inspect(t.Context(), f.Table, admin.InspectOptions{}))
	var listed inspect.Size
	for file, err := range admin.Files(t.Context(), f.Table, admin.FilesOptions{}) {
		check(err)
		listed = inspect.Size{Files: listed.Files + 1, Rows: listed.Rows + file.Rows, Bytes: listed.Bytes + must(os.Stat(file.Path)).Size()}
	}
	if r.Size != listed || r.History[4].Size != before || r.History[4].MaxRuns != 4 || r.History[0].MaxRuns != 1 {
		t.Errorf("size %+v, listed %+v, history %+v", r.Size, listed, r.History)
	}
	if a := r.Amplification; a.Read != 1 || a.Space != 1 || a.Write <= 1 || len(r.Advice) != 0 {
		t.Errorf("after compaction: %+v, %+v", a, r.Advice)
	}
	if us := must(admin.Inspect(t.Context(), f.Table, admin.InspectOptions{Where: "region = 'us'"})); us.Files != 2 || us.History[3].Files != 0 {
		t.Errorf("one partition: %+v", us)
	}
}

func TestKeysStayText(t *testing.T) {
	f := newFixture(t, nil)
	f.commit([]order{{"<script>", "\x1b[2J\u202e<img>", 1}})
	r := must(admin.Inspect(t.Context(), f.Table, admin.InspectOptions{}))
	var text, page bytes.Buffer
	check(r.WriteText(&text))
	check(r.WriteHTML(&page))
	for _, out := range []string{text.String(), page.String()} {
		if strings.ContainsAny(out, "\x1b\u202e") || !strings.Contains(out, `\x1b[2J\u202e`) {
			t.Errorf("control characters are not escaped:\n%s", out)
		}
	}
	if out := page.String(); strings.Contains(out, "<script") || strings.Contains(out, "<img") || strings.Contains(out, "ZgotmplZ") {
		t.Errorf("markup is not escaped:\n%s", out)
	}
}

// faults opens the table afresh, and returns what is said against it.
func (f *fixture) faults() string {
	warehouse := must(tablestore.Open(f.Context(), f.dir))
	defer func() { check(warehouse.Close()) }()
	result, err := admin.Verify(f.Context(), warehouse, "orders", admin.VerifyOptions{})
	if err != nil {
		return err.Error()
	}
	var faults string
	for _, finding := range result.Findings {
		faults += finding.File + ": " + finding.Problem + "\n"
	}
	return faults
}

func TestVerifyBesideExpiry(t *testing.T) {
	f := newFixture(t, nil)
	for range 4 {
		for _, region := range []string{"a", "b", "c", "d", "e"} {
			f.stream(f.rows(region))
		}
	}
	expired := false
	warehouse := must(tablestore.Open(t.Context(), f.dir))
	defer func() { check(warehouse.Close()) }()
	result := must(admin.Verify(t.Context(), warehouse, "orders", admin.VerifyOptions{Progress: func(int64, int64) {
		if !expired {
			check(admin.Compact(t.Context(), f.Table, admin.CompactOptions{Full: true}))
			expired = must(admin.Expire(t.Context(), f.Table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration)})).Snapshots > 0
		}
	}}))
	if !expired || len(result.Findings) > 0 || f.faults() != "" {
		t.Errorf("expired %t, found %+v, then %s", expired, result.Findings, f.faults())
	}
}

func TestVerifyComparesFilesWithTheirEntries(t *testing.T) {
	f := newFixture(t, nil)
	f.commit(f.rows("eu"))
	f.commit(f.rows("us"))
	ctx, s := t.Context(), f.Schema()
	dir := must(blob.Open(ctx, filepath.Join(f.dir, "default.db", "orders")))
	meta := manifest.Open(dir)
	version := must(meta.Latest(ctx, nil))
	original := version.Partitions()[0].Buckets[0].Runs[0].Files[0]
	first, last, err := original.Bounds(s)
	check(err)
	lies := map[string]func(*manifest.FileInfo){
		"belongs in bucket 0":          func(i *manifest.FileInfo) { i.Bucket = 1 },
		"belongs in another partition": func(i *manifest.FileInfo) { i.Partition = version.Partitions()[1].Key },
		"first or last key":            func(i *manifest.FileInfo) { i.MaxKey = first },
		"rows, but the manifest":       func(i *manifest.FileInfo) { i.Rows++ },
		"retractions, but":             func(i *manifest.FileInfo) { i.Retractions++ },
		"has sequence number":          func(i *manifest.FileInfo) { i.MinSequence, i.MaxSequence = 7, 7 },
	}
	change := manifest.Change{Kind: manifest.Compact, Schema: s}
	for _, lie := range lies {
		n := len(change.Added)
		info := manifest.FileInfo{
			Partition: original.Partition, TotalBuckets: 2, Level: n + 1, Name: fmt.Sprintf("copy-%d.parquet", n), Size: original.Size, Rows: original.Rows,
			MinKey: first, MaxKey: last, MinSequence: original.MinSequence, MaxSequence: original.MaxSequence,
		}
		lie(&info)
		file := must(meta.NewFile(s, info))
		check(dir.Put(ctx, file.Path, must(dir.Get(ctx, original.Path))))
		change.Added = append(change.Added, file)
	}
	must(meta.Commit(ctx, version, change))
	faults := f.faults()
	for want := range lies {
		if strings.Count(faults, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, faults)
		}
	}
}
