package upkeep

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/compaction"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/lsm"
	"github.com/tablestore/tablestore/internal/manifest"
)

const (
	// A commit is due after this much input, so that a long compaction keeps
	// what it has done and lets throttled writers go on.
	bytesPerCommit = 1 << 30
	// bytesPerRun is about what a merge holds for each run that it reads.
	bytesPerRun = 4 << 20
)

var errAllLost = errors.New("every merge lost its race")

// Request asks for compaction.
type Request struct {
	Full bool
	// Partitions, if not nil, is a condition on partition columns.
	Partitions *filter.Expr
}

type job struct {
	bucket lsm.Bucket
	plan   compaction.Plan
	delta  manifest.Delta
	err    error
}

// Compact merges runs until the policy asks for no more. A full compaction
// covers what the table held at the call, however much arrives meanwhile.
func (k *Keeper) Compact(ctx context.Context, request Request) error {
	return k.compact(ctx, request, func() {})
}

// compact calls between after each commit, since steady writes may keep it busy for good.
func (k *Keeper) compact(ctx context.Context, request Request, between func()) error {
	if err := k.compacting.Acquire(ctx); err != nil {
		return err
	}
	defer k.compacting.Release()
	start, err := k.table.Refresh(ctx)
	if err != nil {
		return err
	}
	if start.Unwritable != nil {
		return start.Unwritable
	}
	for v := start; ; v = k.table.Last() {
		only, err := v.BindPartitions(request.Partitions)
		if err != nil {
			return err
		}
		jobs := pick(v, only, request.Full, start.Version, bytesPerCommit)
		if len(jobs) == 0 {
			return nil
		}
		if err := k.runJobs(ctx, v, jobs, request.Full); err != nil {
			return fmt.Errorf("compact %s: %w", k.table.Name, err)
		}
		k.notify()
		between()
	}
}

// Policy returns a table's compaction policy.
func Policy(v *view.View) compaction.Policy {
	s := v.Settings
	return compaction.Policy{
		Trigger: s.CompactionTrigger, Levels: s.Levels, MaxSizeAmplificationPercent: s.SizeAmplification, SizeRatio: s.SizeRatio,
		KeepDeletes: v.Tree.Func().KeepsDeletes(), TargetFileSize: s.TargetFileBytes,
		MaxFanIn: int(max(8, s.WriteBufferBytes/bytesPerRun/int64(parallelMerges()))),
	}
}

func parallelMerges() int { return min(runtime.GOMAXPROCS(0), 8) }

// Merge is the runs of one bucket that are due to become one.
type Merge struct {
	Partition   string
	Bucket      int
	Runs, Files int
	Bytes       int64
}

// Plan returns the merge with which Compact would begin in each bucket of a view.
func Plan(v *view.View, request Request) ([]Merge, error) {
	only, err := v.BindPartitions(request.Partitions)
	if err != nil {
		return nil, err
	}
	var merges []Merge
	for _, j := range pick(v, only, request.Full, v.Version, math.MaxInt64) {
		m := Merge{Partition: v.PartitionName(v.Version.Partition(j.bucket.Partition).Values), Bucket: j.bucket.ID, Runs: len(j.plan.Runs)}
		for _, run := range j.plan.Runs {
			m.Files, m.Bytes = m.Files+len(run.Files), m.Bytes+run.Size
		}
		merges = append(merges, m)
	}
	return merges, nil
}

func pick(v *view.View, only *filter.Filter, full bool, start *manifest.Version, enoughBytes int64) (jobs []*job) {
	policy, bytes := Policy(v), int64(0)
	fewestRuns := policy.Trigger
	if full {
		fewestRuns = 1
	}
	for _, p := range v.Version.PartitionsWithRuns(fewestRuns) {
		if !v.MayMatch(only, p.Values) {
			continue
		}
		for _, bucket := range p.Buckets {
			policy.Full = full && owesFull(bucket, start.Partition(p.Key).Bucket(bucket.ID))
			plan, due := compaction.Pick(bucket.Runs, policy)
			if !due {
				continue
			}
			jobs = append(jobs, &job{plan: plan, bucket: lsm.Bucket{Partition: p.Key, ID: bucket.ID, TotalBuckets: p.TotalBuckets, Runs: bucket.Runs}})
			for _, run := range bucket.Runs {
				bytes += run.Size
			}
			if bytes >= enoughBytes && len(jobs) >= parallelMerges() {
				return jobs
			}
		}
	}
	return jobs
}

// owesFull reports whether what a bucket held at the start is not yet one run
// that a merge has produced since.
func owesFull(now, start *manifest.Bucket) bool {
	if start == nil {
		return false
	}
	old := 0
	for _, run := range now.Runs {
		if slices.ContainsFunc(run.Files, func(f *manifest.File) bool { return f.MinSequence <= start.MaxSequence }) {
			old++
		}
	}
	first, was := now.Runs[len(now.Runs)-1], start.Runs[len(start.Runs)-1]
	return old > 1 || first.Level == was.Level && slices.EqualFunc(first.Files, was.Files, sameFile)
}

func sameFile(a, b *manifest.File) bool { return a.Name == b.Name }

// runJobs commits the merges that succeed, so that one damaged bucket holds up no other.
func (k *Keeper) runJobs(ctx context.Context, v *view.View, jobs []*job, full bool) error {
	begun := time.Now()
	var group errgroup.Group
	group.SetLimit(parallelMerges())
	for _, j := range jobs {
		group.Go(func() error {
			if j.err = ctx.Err(); j.err == nil {
				j.delta, j.err = compaction.Run(ctx, v.Tree, j.bucket, j.plan)
			}
			return j.err
		})
	}
	failure := group.Wait()
	won, err := k.commit(ctx, jobs, full, begun)
	for _, j := range jobs {
		if len(won) > 0 && won[0] == j { // both are in the same order
			won = won[1:]
			k.table.Counters.Compactions.Add(1)
			k.table.Counters.BytesCompacted.Add(view.Bytes(j.written()))
		} else {
			k.table.Discard(j.written(), err)
		}
	}
	if errors.Is(err, errAllLost) || errors.Is(err, errs.Conflict) && k.table.Last().Version != v.Version {
		err = nil
	}
	// The inputs of a failed merge may have been replaced and deleted under it.
	if failure != nil && !v.Expired(ctx) {
		return failure
	}
	return err
}

// commit commits the jobs whose inputs are still in the table.
func (k *Keeper) commit(ctx context.Context, jobs []*job, full bool, begun time.Time) (won []*job, err error) {
	_, err = k.table.Commit(ctx, func(parent *manifest.Version, change *manifest.Change) error {
		change.Kind, change.Operation, won = manifest.Compact, view.OpCompaction, nil
		if full {
			change.Operation = view.OpFullCompaction
		}
		for _, j := range jobs {
			if j.err == nil && j.stillFits(parent) {
				won = append(won, j)
				change.Added, change.Removed = append(change.Added, j.delta.Added...), append(change.Removed, j.delta.Removed...)
			}
		}
		if len(won) == 0 || TooOld(begun) {
			return errAllLost
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return won, nil
}

// stillFits reports whether the bucket has only gained newer level-0 files
// since the job was planned. Any other change may have moved its inputs, or
// put rows where its output would wrongly shadow them.
func (j *job) stillFits(parent *manifest.Version) bool {
	bucket := parent.Partition(j.bucket.Partition).Bucket(j.bucket.ID)
	if bucket == nil || len(bucket.Runs) < len(j.bucket.Runs) {
		return false
	}
	gained := len(bucket.Runs) - len(j.bucket.Runs)
	return (gained == 0 || bucket.Runs[gained-1].Level == 0) && slices.EqualFunc(bucket.Runs[gained:], j.bucket.Runs, func(a, b manifest.Run) bool {
		return a.Level == b.Level && slices.EqualFunc(a.Files, b.Files, sameFile)
	})
}

// written returns the job's new files, without those that only change level.
func (j *job) written() []*manifest.File {
	moved := map[string]bool{}
	for _, file := range j.delta.Removed {
		moved[file.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(j.delta.Added), func(f *manifest.File) bool { return moved[f.Name] })
}

// fullCompactionDue counts the commits since the last full compaction.
func (k *Keeper) fullCompactionDue(ctx context.Context) (bool, error) {
	v := k.table.Last()
	every := v.Settings.FullCompactionCommits
	if every <= 1 {
		return every == 1, nil
	}
	for id, commits := v.Version.ID, 0; id > 0; id-- {
		s, err := k.table.Meta.Snapshot(ctx, id)
		if errors.Is(err, errs.Expired) {
			return true, nil
		} else if err != nil || s.Operation == view.OpFullCompaction {
			return false, err
		}
		if s.Kind != manifest.Compact {
			if commits++; commits >= every {
				return true, nil
			}
		}
	}
	return false, nil
}
