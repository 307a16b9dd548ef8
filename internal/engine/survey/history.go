package survey

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/manifest"
)

// requests bounds the commits that are read, and held, at once.
const requests = 16

type bucketID struct {
	partition string
	bucket    int
}

type runID struct {
	bucketID
	level    int
	sequence int64
}

// tally follows the size of a table and its runs as files come and go.
type tally struct {
	size  inspect.Size
	files map[runID]int
	runs  map[bucketID]int
}

func (t *tally) count(sign int, f *manifest.File) {
	add(&t.size, sign, f)
	id := runID{bucketID: bucketID{f.Partition, f.Bucket}, level: f.Level}
	if f.Level == 0 {
		id.sequence = f.MaxSequence
	}
	before := t.files[id]
	if t.files[id] += sign; before == 0 || before+sign == 0 {
		t.runs[id.bucketID] += sign
	}
}

func (t *tally) maxRuns() (most int) {
	for _, runs := range t.runs {
		most = max(most, runs)
	}
	return most
}

// addHistory undoes the newest commits one by one, which takes only their own manifests.
func (s scope) addHistory(ctx context.Context, meta *manifest.Store, r *inspect.Report) error {
	r.History = []inspect.Commit{}
	earliest, _, err := meta.Range(ctx)
	if err != nil || s.Version.ID == 0 {
		return err
	}
	r.Snapshots = max(s.Version.ID-earliest+1, 1)
	state := tally{files: map[runID]int{}, runs: map[bucketID]int{}}
	for _, f := range filesOf(s.partitions()...) {
		state.count(1, f)
	}
	var written, ingested int64
	for left := min(r.Snapshots, maxCommits); left > 0; left -= requests {
		commits, err := readCommits(ctx, meta, s.Version.ID-int64(len(r.History)), min(left, requests))
		if err != nil {
			return err
		}
		for _, c := range commits {
			if c.Snapshot == nil { // expiry has got this far
				left = 0
				break
			}
			commit := inspect.Commit{Snapshot: c.ID, Time: c.Time, Kind: c.Kind, Size: state.size, MaxRuns: state.maxRuns()}
			commit.BytesWritten = s.undo(&state, c.Delta)
			if written += commit.BytesWritten; c.Kind != manifest.Compact {
				ingested += commit.BytesWritten
			}
			r.History = append(r.History, commit)
		}
	}
	slices.Reverse(r.History)
	r.Amplification.Write = ratio(written, ingested)
	return nil
}

// undo takes a commit out of the tally, and returns the bytes that it wrote.
func (s scope) undo(state *tally, delta manifest.Delta) (written int64) {
	moved := map[string]bool{}
	for _, f := range delta.Removed {
		if s.covers(f) {
			state.count(1, f)
			moved[f.Path] = true
		}
	}
	for _, f := range delta.Added {
		if s.covers(f) {
			if state.count(-1, f); !moved[f.Path] {
				written += f.Size
			}
		}
	}
	return written
}

func (s scope) covers(f *manifest.File) bool {
	if s.filter == nil {
		return true
	}
	values, err := s.PartitionValues(f.Partition) // it was decoded once already, with the manifest
	return err == nil && s.MayMatch(s.filter, values)
}

type commit struct {
	*manifest.Snapshot
	manifest.Delta
}

// readCommits reads n commits from newest downwards. One that has expired is left empty.
func readCommits(ctx context.Context, meta *manifest.Store, newest, n int64) ([]commit, error) {
	commits := make([]commit, n)
	var group errgroup.Group
	for i := range n {
		group.Go(func() error {
			snap, err := meta.Snapshot(ctx, newest-i)
			if err != nil {
				return unlessExpired(err)
			}
			delta, err := meta.Delta(ctx, snap)
			if err == nil {
				commits[i] = commit{snap, delta}
			}
			return unlessExpired(err)
		})
	}
	return commits, group.Wait()
}
