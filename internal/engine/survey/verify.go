package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// usage is a data file and what keeps it from expiring.
type usage struct {
	file   *manifest.File
	newest int64 // the newest snapshot seen to hold it; 0 if only tags do
	tags   []string
}

type verifier struct {
	dir       blob.Store
	meta      *manifest.Store   // not the table's, which remembers what it has read
	schema    *schema.Schema    // the newest that is sound
	newest    *manifest.Version // likewise
	files     map[string]*usage
	offsets   []int64 // of the snapshots: where reading the log can go on after damage
	recovered int64   // the log before this offset may have been discarded

	mu       sync.Mutex
	result   inspect.Verification
	findings map[inspect.Finding]bool
}

// Verify reads all that the table in dir keeps, and reports every fault, even if
// the table does not open. progress, if not nil, is told the bytes of data files
// done so far, one call at a time.
func Verify(ctx context.Context, dir blob.Store, progress func(done, total int64)) (*inspect.Verification, error) {
	v := &verifier{dir: dir, meta: manifest.Open(dir), files: map[string]*usage{}, findings: map[inspect.Finding]bool{}}
	v.schemas(ctx)
	v.snapshots(ctx)
	v.tags(ctx)
	v.consumers(ctx)
	v.log(ctx)
	v.dataFiles(ctx, progress)
	for _, err := range v.meta.CheckHints(ctx) {
		v.noteHint(err)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v.result.Findings = slices.AppendSeq([]inspect.Finding{}, maps.Keys(v.findings))
	slices.SortFunc(v.result.Findings, func(a, b inspect.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Problem, b.Problem))
	})
	return &v.result, nil
}

// finding holds err against the file that it begins with, or else against name.
func (v *verifier) finding(name string, err error) inspect.Finding {
	finding := inspect.Finding{File: v.dir.Path(name), Problem: strings.TrimPrefix(err.Error(), "data file ")}
	root := v.dir.Path("")
	if problem, ok := strings.CutPrefix(finding.Problem, finding.File+": "); ok {
		finding.Problem = problem
	} else if rest, ok := strings.CutPrefix(finding.Problem, root); ok {
		if file, problem, ok := strings.Cut(rest, ": "); ok {
			finding = inspect.Finding{File: root + file, Problem: problem}
		}
	}
	return finding
}

func (v *verifier) note(name string, err error) {
	if err != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.findings[v.finding(name, err)] = true
	}
}

func (v *verifier) noteHint(err error) {
	if err != nil {
		v.result.Hints = append(v.result.Hints, v.finding("", err))
	}
}

// names returns the X of every file named kind/kind-X.
func (v *verifier) names(ctx context.Context, kind string) (names []string) {
	entries, err := v.dir.List(ctx, kind)
	v.note(kind, err)
	for _, e := range entries {
		if name, ok := strings.CutPrefix(e.Name, kind+"-"); ok && !e.Dir {
			names = append(names, name)
		}
	}
	return names
}

// ids returns, in order, the N of every file named kind/kind-N.
func (v *verifier) ids(ctx context.Context, kind string) (ids []int64) {
	for _, name := range v.names(ctx, kind) {
		if id, err := strconv.ParseInt(name, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (v *verifier) schemas(ctx context.Context) {
	// The one before each shows a gap.
	ids := []int64{0}
	for _, id := range v.ids(ctx, "schema") {
		ids = append(ids, max(id-1, 0), id)
	}
	for _, id := range slices.Compact(ids) {
		s, err := v.meta.Schema(ctx, id)
		v.note("schema", err)
		v.schema = cmp.Or(s, v.schema)
	}
}

func snapshotName(id int64) string { return fmt.Sprintf("snapshot/snapshot-%d", id) }

func (v *verifier) snapshots(ctx context.Context) {
	hint, _ := v.dir.Get(ctx, "snapshot/LATEST") // it may be absent, but never runs ahead
	ids := v.ids(ctx, "snapshot")
	if id, err := strconv.ParseInt(strings.TrimSpace(string(hint)), 10, 64); err == nil {
		if _, err := v.meta.Snapshot(ctx, id); errors.Is(err, errs.NotFound) {
			v.note(snapshotName(id), errors.New("it is missing, although snapshot/LATEST names it"))
		}
	}
	var last *manifest.Version
	for i, id := range ids {
		if ctx.Err() != nil {
			return
		}
		if i > 0 && ids[i-1] != id-1 {
			v.gap(ctx, ids[i-1], id)
		}
		if version := v.snapshot(ctx, last, id); version != nil {
			last = version
		}
	}
	if v.newest = last; last != nil {
		for _, f := range filesOf(last.Partitions()...) {
			v.use(f).newest = last.ID
		}
	}
	_, err := v.meta.Latest(ctx, nil) // which checks the log's checkpoint
	v.note("snapshot", unlessExpired(err))
}

// gap looks at the ids between two that were listed, which expiry or a racing commit may explain.
func (v *verifier) gap(ctx context.Context, before, after int64) {
	_, err := v.meta.Snapshot(ctx, after-1)
	if errors.Is(err, errs.Corrupt) {
		v.note(snapshotName(after-1), err)
		if before+1 < after-1 {
			v.note(snapshotName(before+1), fmt.Errorf("snapshots %d to %d are missing", before+1, after-1))
		}
	}
}

// snapshot checks one snapshot, reading only what the last good one lacks if that is its parent.
func (v *verifier) snapshot(ctx context.Context, last *manifest.Version, id int64) (version *manifest.Version) {
	var delta manifest.Delta
	var err error
	if last != nil && last.ID == id-1 {
		if version, delta, err = v.meta.Next(ctx, last); errors.Is(err, manifest.ErrDiverged) {
			v.note(snapshotName(last.ID), err)
		}
	}
	if version == nil || err != nil {
		if version, err = v.meta.At(ctx, id); err != nil {
			v.note(snapshotName(id), unlessExpired(err))
			return nil
		}
		delta = manifest.Delta{}
		for _, f := range filesOf(version.Partitions()...) {
			delta.Added = append(delta.Added, f)
		}
	}
	_, err = v.meta.Schema(ctx, version.SchemaID)
	v.note(snapshotName(id), err)
	for _, err := range v.meta.CheckIndexes(ctx, version, last) {
		v.note(snapshotName(id), unlessExpired(err))
	}
	if last != nil && version.LogOffset < last.LogOffset {
		v.note(snapshotName(id), fmt.Errorf("its log offset, %d, is before that of snapshot %d", version.LogOffset, last.ID))
	}
	for _, f := range delta.Removed {
		v.use(f).newest = id - 1
	}
	changed := map[*manifest.Bucket]bool{}
	for _, f := range delta.Added {
		v.use(f).newest = id
		changed[version.Partition(f.Partition).Bucket(f.Bucket)] = true
	}
	for bucket := range changed {
		v.levels(bucket)
	}
	if version.Operation == manifest.OpRecover {
		v.recovered = version.LogOffset
	}
	v.result.Snapshots++
	v.offsets = append(v.offsets, version.LogOffset)
	return version
}

func (v *verifier) use(f *manifest.File) *usage {
	u := v.files[f.Path]
	if u == nil {
		u = new(usage)
		v.files[f.Path] = u
	}
	u.file = f
	return u
}

// levels checks that no two files of a level above 0 share a key range.
func (v *verifier) levels(b *manifest.Bucket) {
	levels := map[int][]*manifest.File{}
	for _, run := range b.Runs {
		if run.Level > 0 {
			levels[run.Level] = append(levels[run.Level], run.Files...)
		}
	}
	for level, files := range levels {
		slices.SortFunc(files, func(a, b *manifest.File) int { return cmp.Compare(a.MinKey, b.MinKey) })
		for i, f := range files[1:] {
			if f.MinKey <= files[i].MaxKey {
				v.note(f.Path, fmt.Errorf("its keys overlap those of %s at level %d", files[i].Name, level))
			}
		}
	}
}

func (v *verifier) tags(ctx context.Context) {
	for _, name := range v.names(ctx, "tag") {
		version, err := v.meta.Tag(ctx, name)
		if err != nil {
			if v.hasTag(ctx, name) {
				v.note("tag/tag-"+name, err)
			}
			continue
		}
		v.result.Tags++
		for _, p := range version.Partitions() {
			for _, f := range filesOf(p) {
				u := v.use(f)
				u.tags = append(u.tags, name)
			}
			for _, bucket := range p.Buckets {
				v.levels(bucket)
			}
		}
	}
}

func (v *verifier) hasTag(ctx context.Context, name string) bool {
	_, err := v.dir.Stat(ctx, "tag/tag-"+name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (v *verifier) consumers(ctx context.Context) {
	for _, name := range v.names(ctx, "consumer") {
		c, err := v.meta.Consumer(ctx, name)
		if err == nil {
			_, err = v.meta.Snapshot(ctx, c.Snapshot)
			if again, _ := v.meta.Consumer(ctx, name); again != c || !errors.Is(err, errs.Expired) {
				continue // it has moved on, or its snapshot has been judged already
			}
			err = fmt.Errorf("the consumer cannot resume: %w", err)
		}
		// The name of the consumer that guards the log offset is refused as invalid.
		if !errors.Is(err, errs.NotFound) && !errors.Is(err, errs.Invalid) {
			v.note("consumer/consumer-"+name, err)
		}
	}
}

func (v *verifier) dataFiles(ctx context.Context, progress func(done, total int64)) {
	var total int64
	for _, u := range v.files {
		total += u.file.Size
	}
	var group errgroup.Group
	group.SetLimit(min(2*runtime.GOMAXPROCS(0), requests))
	for _, u := range v.files {
		if ctx.Err() != nil {
			break
		}
		group.Go(func() error {
			if err := checkFile(ctx, v.dir, v.meta, u.file); err != nil && v.stillKept(ctx, u) {
				v.note(u.file.Path, err)
			}
			v.mu.Lock()
			defer v.mu.Unlock()
			if add(&v.result.Size, 1, u.file); progress != nil {
				progress(v.result.Bytes, total)
			}
			return nil
		})
	}
	_ = group.Wait() // faults are findings
}

// stillKept tells damage from expiry, which deletes a snapshot before its files.
func (v *verifier) stillKept(ctx context.Context, u *usage) bool {
	if slices.ContainsFunc(u.tags, func(name string) bool { return v.hasTag(ctx, name) }) {
		return true
	}
	if u.newest == 0 {
		return false
	}
	if _, err := v.meta.Snapshot(ctx, u.newest); !errors.Is(err, errs.Expired) {
		return true
	}
	latest, err := v.meta.Latest(ctx, v.newest)
	if err != nil {
		return unlessExpired(err) != nil
	}
	if p := latest.Partition(u.file.Partition); p != nil {
		for _, f := range filesOf(p) {
			if f.Path == u.file.Path {
				return true
			}
		}
	}
	return false
}
