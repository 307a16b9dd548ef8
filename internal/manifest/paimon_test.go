package manifest

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/testutil"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// javaTable opens a copy of a table that Java wrote.
func javaTable(t *testing.T, name string) *Store {
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS(testutil.Sample(t, "paimon/warehouse/default.db/"+name))))
	return Open(must(blob.Open(ctx, dir)))
}

func sample(t *testing.T, name string) []byte {
	return must(os.ReadFile(testutil.Sample(t, "paimon/"+name)))
}

func TestJavaTables(t *testing.T) {
	for name, rows := range map[string]int64{"test_pk_global_index_golden": 6, "test_pk_full_text_golden": 4} {
		s := javaTable(t, name)
		checkWhole(t, s.dir)
		v, sch := must(s.Latest(ctx, nil)), must(s.LatestSchema(ctx, nil))
		files := slices.Collect(v.files)
		if countRows(files) != rows || v.TotalRows != rows || v.LogOffset != 0 {
			t.Fatalf("%s: %s", name, describe(v))
		}
		for _, f := range files {
			stats, ok := f.Stats(sch, 0)
			if !ok || stats.Nulls != 0 || string(keys.Append(nil, newLayout(sch).keyTypes, []value.Value{stats.Max})) != f.MaxKey {
				t.Errorf("%s: statistics of the key: %+v", f.Path, stats)
			}
		}
		if got := must(s.Orphans(ctx, soon(), true)); len(got.Files) > 0 {
			t.Errorf("%s: orphans %v", name, got.Files)
		}
		next := must(s.Commit(ctx, v, Change{Kind: Compact, Schema: sch, Delta: Delta{Removed: files[:1], Added: []*File{files[0].AtLevel(9)}}}))
		if next.stored.IndexManifest == "" || next.stored.IndexManifest != v.stored.IndexManifest {
			t.Errorf("%s: the index manifest became %q", name, next.stored.IndexManifest)
		}
		must(s.Expire(ctx, next.ID, false))
		if got := must(s.Orphans(ctx, soon(), true)); len(got.Files) > 0 || checkWhole(t, s.dir) != next.ID {
			t.Errorf("%s: expiry left %v", name, got.Files)
		}
	}
}

func TestRecordsMatchJava(t *testing.T) {
	s := javaTable(t, "test_pk_global_index_golden")
	v := must(s.Latest(ctx, nil))
	open := func(name string) *ocf.Reader {
		return must(ocf.NewReader(bytes.NewReader(must(s.dir.Get(ctx, manifestPath(name))))))
	}
	if java := open(v.stored.DeltaList).Schema().Canonical(); !bytes.Equal(java, listSchema().Canonical()) {
		t.Errorf("list schema\n%s\nJava's\n%s", listSchema().Canonical(), java)
	}
	// The sample predates the last field.
	ours := bytes.Replace(entrySchema().Canonical(), []byte(`,{"name":"_WRITE_COLS_SEQUENCES","type":["null",{"type":"array","items":"long"}]}`), nil, 1)
	for _, m := range v.manifests {
		r := open(m.record.Name)
		if java := r.Schema().Canonical(); !bytes.Equal(java, ours) {
			t.Fatalf("entry schema\n%s\nJava's\n%s", ours, java)
		}
		rewritten := map[string]bool{}
		for kind, files := range [][]*File{kindAdd: m.Added, kindDelete: m.Removed} {
			for _, f := range files {
				rewritten[string(f.appendEntry(nil, int64(kind)))] = true
			}
		}
		for range m.entries() {
			var entry any
			check(r.Decode(&entry))
			if java := must(avro.MustParse(string(r.Metadata()["avro.schema"])).Encode(entry)); !rewritten[string(java)+"\x00"] {
				t.Errorf("entry %v does not keep its bytes", entry)
			}
		}
		got := describeManifest(listRef{m.record.Name, m.record.Size}, slices.Concat(m.Removed, m.Added), len(m.Removed))
		if !bytes.Equal(must(listSchema().Encode(&got)), must(listSchema().Encode(&m.record))) {
			t.Errorf("list record %+v, Java's %+v", got, m.record)
		}
	}
}

func TestLegacyFiles(t *testing.T) {
	lists := must(decodeContainer[listRecord](sample(t, "legacy/manifest-list-5c7399a0-46ae-4a5e-9c13-3ab07212cdb6-0"), listFields))
	if len(lists) == 0 || lists[0].Name == "" || lists[0].Added == 0 || lists[0].MinBucket != nil {
		t.Errorf("list %+v", lists)
	}
	entries := must(decodeContainer[entryRecord](sample(t, "legacy/manifest-8ded1f09-fcda-489e-9167-582ac0f9f846-0"), entryFields))
	if len(entries) == 0 || entries[0].File.Name == "" || entries[0].File.Rows == 0 || errorOf(viewOf(&entries[0].File)) != nil {
		t.Errorf("entries %+v", entries)
	}
	for _, name := range []string{"legacy/snapshot-v3.json", "legacy/snapshot-v3-none-field.json"} {
		if snap := must(parseSnapshot(sample(t, name))); snap.own || snap.Time.Year() != 2024 {
			t.Errorf("%s: %+v", name, snap)
		}
	}
}

func TestDeletionVectors(t *testing.T) {
	for name, ranges := range map[string][2][2]int64{"dvindex-32": {{1, 24}, {33, 22}}, "dvindex-64": {{1, 44}, {45, 42}}} {
		s, data := Open(blob.Mem()), sample(t, "deletion-vectors/"+name)
		file := func(i int) *File {
			return &File{Rows: 4, Deletions: &DeletionVector{path: name, offset: ranges[i][0], length: ranges[i][1]}}
		}
		check(s.dir.Put(ctx, name, data))
		for i, want := range [][]uint32{{2, 3}, {1}} {
			if got := must(s.Deletions(ctx, file(i))).ToArray(); !slices.Equal(got, want) {
				t.Errorf("%s: positions %v, want %v", name, got, want)
			}
		}
		for i := 1; i < int(ranges[1][0]); i++ {
			bad := bytes.Clone(data)
			bad[i] ^= 0x10
			check(s.dir.Put(ctx, name, bad))
			wantError(t, errorOf(s.Deletions(ctx, file(0))), errs.Corrupt, name)
		}
	}
}

func TestForeignCommitMasksRows(t *testing.T) {
	indexSchema := avro.MustParse(topType(
		field("_KIND", `"int"`), field("_PARTITION", `"bytes"`), field("_BUCKET", `"int"`), field("_FILE_NAME", `"string"`), field("_FILE_SIZE", `"long"`),
		optional("_DELETIONS_VECTORS_RANGES", arrayType(`["null",`+recordType("range",
			field("f0", `"string"`), field("f1", `"int"`), field("f2", `"int"`), optional("_CARDINALITY", `"long"`))+`]`))))
	tb := newTable(blob.Mem())
	f := tb.file(0, 1, 0, 9)
	before := tb.commit(Overwrite, nil, f, tb.file(1, 1, 0, 9))
	check(tb.dir.Put(ctx, "index/vectors", sample(t, "deletion-vectors/dvindex-32")))
	check(tb.dir.Put(ctx, "manifest/index", must(encodeContainer(indexSchema, 1, func(dst []byte, _ int) ([]byte, error) {
		return indexSchema.AppendEncode(dst, map[string]any{
			"_VERSION": 1, "_KIND": 0, "_PARTITION": []byte(f.Partition), "_BUCKET": 0, "_FILE_NAME": "vectors", "_FILE_SIZE": 63,
			"_DELETIONS_VECTORS_RANGES": []*vectorRange{{f.Name, 1, 24, new(int64(2))}},
		})
	}))))
	tb.foreignCommit(func(j *snapshotJSON) { j.IndexManifest = "index" })
	_, d, err := tb.Next(ctx, before)
	if err != nil || len(d.Added) != 1 || len(d.Removed) != 1 || d.Removed[0].Deletions != nil {
		t.Fatalf("delta %+v, %v", d, err)
	}
	for _, f := range []*File{d.Added[0], slices.Collect(must(tb.reopen()).files)[0]} {
		if got := must(tb.Deletions(ctx, f)).ToArray(); !slices.Equal(got, []uint32{2, 3}) || f.Deletions.Rows != 2 {
			t.Errorf("masked rows %v", got)
		}
	}
}

func TestPartitionDirectories(t *testing.T) {
	const unnamed = "__DEFAULT_PARTITION__"
	for _, c := range []struct{ sqlType, text, legacy, modern string }{
		{"STRING", "a b+é/c=%?\n", "a b+é%2Fc%3D%25%3F%0A", ""},
		{"STRING", " \t\u2003", unnamed, ""},
		{"STRING", "\u00a0", "\u00a0", ""},
		{"STRING", "", unnamed, ""},
		{"BOOLEAN", "true", "true", ""},
		{"INT", "-5", "-5", ""},
		{"DECIMAL(10, 2)", "12.3", "12.30", ""},
		{"DECIMAL(30, 10)", "-0.0000000001", "-0.0000000001", ""},
		{"DATE", "2024-01-01", "19723", "2024-01-01"},
		{"TIME(0)", "01:02:03", "3723000", "01%3A02%3A03"},
		{"TIME(3)", "01:02:03", "3723000", "01%3A02%3A03.0"},
		{"TIME(3)", "01:02:03.120", "3723120", "01%3A02%3A03.12"},
		{"TIMESTAMP(0)", "2024-01-01 00:00:00", "2024-01-01T00%3A00", "2024-01-01 00%3A00%3A00"},
		{"TIMESTAMP(3)", "2024-01-01 00:00:05", "2024-01-01T00%3A00%3A05", "2024-01-01 00%3A00%3A05.000"},
		{"TIMESTAMP(6)", "1969-01-01 00:00:05.12", "1969-01-01T00%3A00%3A05.120", "1969-01-01 00%3A00%3A05.120000"},
		{"TIMESTAMP(9)", "2024-01-01 00:00:00.0001", "2024-01-01T00%3A00%3A00.000100", "2024-01-01 00%3A00%3A00.000100000"},
	} {
		if c.modern == "" {
			c.modern = c.legacy
		}
		for legacy, want := range map[string]string{"true": c.legacy, "false": c.modern} {
			sch := &schema.Schema{
				Fields:      []schema.Field{{Name: "c:d", Type: must(schema.ParseType(c.sqlType))}},
				PartitionBy: []string{"c:d"}, Options: map[string]string{"partition.legacy-name": legacy},
			}
			types := newLayout(sch).partitionTypes
			key := binrow.Encode(nil, types, []value.Value{must(value.Parse(types[0], c.text))})
			if got := must(Open(nil).BucketDir(sch, string(key), 3)); got != "c%3Ad="+want+"/bucket-3" {
				t.Errorf("%s %q, legacy %s: %q, want %q", c.sqlType, c.text, legacy, got, want)
			}
		}
	}
	wantError(t, errorOf(partitionText(schema.Type{Kind: schema.Double}, number(1), true)), errors.ErrUnsupported, "DOUBLE")
}
