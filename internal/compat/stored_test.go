package compat_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

const firstRelease = storedDir + "/v1"

func TestStoredTablesOpenWhole(t *testing.T) {
	_, err := os.Stat(firstRelease)
	check(t, err)
	releases, err := os.ReadDir(storedDir)
	check(t, err)
	for _, release := range releases {
		if release.IsDir() {
			t.Run(release.Name(), func(t *testing.T) { checkRelease(t, filepath.Join(storedDir, release.Name())) })
		}
	}
}

func checkRelease(t *testing.T, release string) {
	dir := unpack(t, release)
	var names []string
	for _, want := range readExpected(t, release) {
		names = append(names, want.Table)
		t.Run(want.Table, func(t *testing.T) {
			s := openStored(t, dir, want)
			s.checkPresent(spell(s.parse(want.Present)))
			s.checkPast()
			s.checkStreams()
			s.goOn(dir)
		})
	}
	listed, err := openWarehouse(t, dir).Tables(t.Context())
	check(t, err)
	wantRows(t, "the list of tables", listed, names)
}

// stored is an open copy of a stored table.
type stored struct {
	expected
	t     *testing.T
	wh    *tablestore.Warehouse
	table *tablestore.Table
}

func openStored(t *testing.T, dir string, want expected) *stored {
	wh := openWarehouse(t, dir)
	table, err := wh.Table(t.Context(), want.Table)
	check(t, err)
	return &stored{want, t, wh, table}
}

// schemaOf builds a schema from what is expected alone.
func (s *stored) schemaOf(at state) *schema.Schema {
	columns, err := schema.ParseColumns(at.Columns)
	check(s.t, err)
	for i, column := range columns {
		if id, ok := at.WireIDs[column.Name]; ok {
			columns[i].WireID = &id
		}
	}
	built, err := schema.New(schema.Definition{Columns: columns, PrimaryKey: s.Key})
	check(s.t, err)
	return built
}

func (s *stored) parse(at state) arrow.RecordBatch {
	rows := at.Rows
	if at.Series > 0 {
		rows = append([]byte("["+strings.Join(series(at.Series), ",")+","), rows[1:]...)
	}
	return parseRows(s.t, s.schemaOf(at), rows)
}

func spellColumns(s *schema.Schema) (text string) {
	for _, f := range s.Fields {
		text += fmt.Sprintf("%s %s %q", f.Name, f.Type, f.Description)
		if f.Default != nil {
			text += " default " + *f.Default
		}
		if f.WireID != nil {
			text += fmt.Sprint(" wire id ", *f.WireID)
		}
		text += "\n"
	}
	return text + fmt.Sprint("key ", s.PrimaryKey)
}

func (s *stored) checkColumns(what string, got *schema.Schema, want state) {
	wantRows(s.t, "the schema of "+what, []string{spellColumns(got)}, []string{spellColumns(s.schemaOf(want))})
}

func (s *stored) checkPresent(rows []string) {
	t, ctx := s.t, s.t.Context()
	s.checkColumns("the present", s.table.Schema(), s.Present)
	wantRows(t, "a scan", scanRows(t, s.table), rows)
	wantRows(t, "a sorted scan", scanRows(t, s.table, tablestore.Sorted()), rows)

	keys := s.parse(s.Present)
	looked, found, err := s.table.Lookup(ctx, keys)
	check(t, err)
	defer looked.Release()
	asked, given, sorted := spell(keys, s.Key...), spell(looked, s.Key...), slices.Sorted(slices.Values(rows))
	for i, row := range spell(looked) {
		if _, held := slices.BinarySearch(sorted, row); !found[i] || given[i] != asked[i] || !held {
			t.Fatalf("the lookup of %sgave %s", asked[i], row)
		}
	}
	if s.Absent != nil {
		looked, found, err := s.table.Lookup(ctx, parseRows(t, s.schemaOf(s.Present), s.Absent))
		check(t, err)
		defer looked.Release()
		if slices.Contains(found, true) {
			t.Fatalf("deleted rows are back: %q", spell(looked))
		}
	}
	for source, want := range s.Sources {
		if got, err := s.table.SourcePosition(ctx, source); err != nil || got != want {
			t.Fatalf("source %s is at %q (%v), not %q", source, got, err, want)
		}
	}
	report, err := admin.Verify(ctx, s.wh, s.Table, admin.VerifyOptions{})
	check(t, err)
	if len(report.Findings)+len(report.Hints) > 0 || report.Snapshots == 0 {
		t.Fatalf("verify gave %+v", report)
	}
}

func (s *stored) checkAt(what string, at tablestore.Point, want state) {
	view, err := s.table.View(s.t.Context(), at)
	check(s.t, err)
	s.checkColumns(what, view.Schema(), want)
	wantRows(s.t, what, scanRows(s.t, s.table, at), spell(s.parse(want)))
}

func (s *stored) checkPast() {
	times := map[int64]time.Time{}
	for snapshot, err := range s.table.Snapshots(s.t.Context()) {
		check(s.t, err)
		times[snapshot.ID] = snapshot.Time
	}
	for id, want := range s.Snapshots {
		s.checkAt(fmt.Sprint("snapshot ", id), tablestore.AtSnapshot(id), want)
		s.checkAt(fmt.Sprint("the time of snapshot ", id), tablestore.AtTime(times[id]), want)
	}
	s.checkTags()
}

func (s *stored) checkTags() {
	tags, err := s.table.Tags(s.t.Context())
	check(s.t, err)
	wantRows(s.t, "the list of tags", slices.Collect(maps.Keys(tags)), slices.Collect(maps.Keys(s.Tags)))
	for name, want := range s.Tags {
		s.checkAt("tag "+name, tablestore.AtTag(name), want)
	}
}

func (s *stored) checkStreams() {
	want := spell(parseRows(s.t, s.schemaOf(s.Present), s.Changes))
	for what, start := range map[string]tablestore.StreamOption{
		"the consumer": tablestore.Consumer(s.Consumer), "the position": tablestore.FromPosition(s.Position),
	} {
		stream := s.table.Stream(s.t.Context(), start, tablestore.BeforeImages(), tablestore.UntilCaughtUp())
		wantRows(s.t, what, streamRows(s.t, stream), want)
	}
}

// goOn uses the table as its owner would after an upgrade, until this release has rewritten it.
func (s *stored) goOn(dir string) {
	t, ctx, columns := s.t, s.t.Context(), s.schemaOf(s.Present)
	present, merged := s.parse(s.Present), parseRows(t, columns, s.Merged)
	rows, before, written := spell(merged), spell(present), spell(merged, s.Key...)
	for i, key := range spell(present, s.Key...) {
		if !slices.Contains(written, key) {
			rows = append(rows, before[i])
		}
	}
	var advances []tablestore.WriteOption
	for source, position := range s.Sources {
		s.Sources[source] += " and on"
		advances = append(advances, tablestore.Advance(source, position, s.Sources[source]))
	}
	w, err := s.table.Writer(ctx, tablestore.WriterName(storedWriter))
	check(t, err)
	_, err = w.Write(ctx, parseRows(t, columns, s.Next), advances...)
	check(t, err)
	s.checkPresent(rows)

	check(t, w.Close(ctx))
	s.checkPresent(rows)

	check(t, admin.Compact(ctx, s.table, admin.CompactOptions{Full: true}))
	check(t, admin.DeleteConsumer(ctx, s.table, s.Consumer))
	removed, err := admin.Expire(ctx, s.table, admin.ExpireOptions{Keep: 1, OlderThan: new(time.Duration), Orphans: true})
	check(t, err)
	if removed.Snapshots == 0 && !s.fromTheFuture() {
		t.Fatal("no snapshot expired")
	}
	check(t, s.wh.Close())
	s = openStored(t, dir, s.expected)
	s.checkPresent(rows)
	s.checkTags()
}

// fromTheFuture is true under a clock that is set before the table was stored.
func (s *stored) fromTheFuture() bool { return s.table.Schema().TimeMillis > time.Now().UnixMilli() }
