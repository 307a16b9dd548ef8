package compaction

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Run carries out a plan for bucket b and returns the change to commit, which
// may be empty. A file that overlaps no other, is not small and holds nothing
// to drop changes level without being rewritten. After an error no new file
// is left behind.
func Run(ctx context.Context, t *lsm.Tree, b lsm.Bucket, plan Plan) (manifest.Delta, error) {
	plan.DropDeletes = plan.DropDeletes && !t.Func().KeepsDeletes()
	b.Tail = nil
	var delta manifest.Delta
	for _, files := range plan.steps() {
		if plan.movable(files) {
			if f := files[0]; f.Level != plan.Level {
				delta.Removed = append(delta.Removed, f)
				delta.Added = append(delta.Added, f.AtLevel(plan.Level))
			}
			continue
		}
		b.Runs = restrict(plan.Runs, files)
		written, err := t.Rewrite(ctx, b, plan.Level, plan.DropDeletes)
		if err != nil {
			return manifest.Delta{}, errors.Join(err, Discard(ctx, t, delta))
		}
		delta.Removed = append(delta.Removed, files...)
		delta.Added = append(delta.Added, written...)
	}
	return delta, nil
}

// Discard deletes the files that Run wrote, for a delta that is certain never
// to be committed. Files that only changed level are kept.
func Discard(ctx context.Context, t *lsm.Tree, delta manifest.Delta) error {
	inputs := make(map[string]bool, len(delta.Removed))
	for _, f := range delta.Removed {
		inputs[f.Path] = true
	}
	return t.Discard(ctx, slices.DeleteFunc(slices.Clone(delta.Added), func(f *manifest.File) bool {
		return inputs[f.Path]
	}))
}

// steps cuts the plan's files into groups with disjoint key ranges. Each large
// file that can move is a group of its own.
func (p Plan) steps() [][]*manifest.File {
	var steps [][]*manifest.File
	open := false // whether the last step takes more files
	for _, files := range overlapping(p.Runs) {
		alone := p.movable(files) && files[0].Size >= p.smallFileSize
		if open && !alone {
			steps[len(steps)-1] = append(steps[len(steps)-1], files...)
			continue
		}
		steps, open = append(steps, files), !alone
	}
	return steps
}

func (p Plan) movable(files []*manifest.File) bool {
	return len(files) == 1 && !holdsGarbage(files[0], p.DropDeletes)
}

// overlapping groups files whose key ranges chain together, in key order.
func overlapping(runs []manifest.Run) [][]*manifest.File {
	var files []*manifest.File
	for _, r := range runs {
		files = append(files, r.Files...)
	}
	slices.SortStableFunc(files, func(a, b *manifest.File) int { return cmp.Compare(a.MinKey, b.MinKey) })
	var groups [][]*manifest.File
	var reach string
	for i, f := range files {
		if i == 0 || f.MinKey > reach {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], f)
		reach = max(reach, f.MaxKey)
	}
	return groups
}

// restrict returns the runs with only the given files in them.
func restrict(runs []manifest.Run, files []*manifest.File) []manifest.Run {
	wanted := make(map[*manifest.File]bool, len(files))
	for _, f := range files {
		wanted[f] = true
	}
	var kept []manifest.Run
	for _, r := range runs {
		part := manifest.Run{Level: r.Level}
		for _, f := range r.Files {
			if wanted[f] {
				part.Files = append(part.Files, f)
				part.Size += f.Size
			}
		}
		if len(part.Files) > 0 {
			kept = append(kept, part)
		}
	}
	return kept
}
