// Package compaction chooses which of a bucket's sorted runs to merge, and
// merges them.
//
// A plan takes adjacent runs and writes them to a level above 0, below every
// older run and above every newer one, so a lower level always holds newer
// data. Compaction never changes what a read returns.
package compaction

import (
	"cmp"
	"slices"

	"github.com/tablestore/tablestore/internal/manifest"
)

// Policy configures universal compaction. Zero sizes and counts take the
// defaults given; a zero SizeRatio is taken as it is.
type Policy struct {
	Trigger                     int   // number of runs at which compaction starts; 5
	Levels                      int   // number of levels, 0 included; Trigger + 1
	MaxSizeAmplificationPercent int   // size of the newer runs, against the oldest, that forces a full merge; 200
	SizeRatio                   int   // percent by which a run may outweigh all newer ones and still join them
	TargetFileSize              int64 // bytes; 128 MiB
	MaxFanIn                    int   // most runs in one merge; 64
	Full                        bool  // merge everything, whatever the number of runs
	KeepDeletes                 bool  // the merge engine needs delete markers even in the oldest run
}

// Plan is one merge.
type Plan struct {
	Runs        []manifest.Run // adjacent, newest first
	Level       int            // of the output
	DropDeletes bool           // no older run is left for a delete to hide rows in

	smallFileSize int64 // files below it are merged with their neighbours, not moved
}

// smallFileDivisor sets how far below the target size a file counts as small.
const smallFileDivisor = 16

// Pick returns the next merge for a bucket's runs, given newest first, or
// false if none is due. Applying plans until it returns false ends with at
// most Trigger runs, or one if the policy is Full.
func Pick(runs []manifest.Run, p Policy) (Plan, bool) {
	if len(runs) == 0 {
		return Plan{}, false
	}
	p = p.withDefaults()
	top := max(p.Levels-1, runs[len(runs)-1].Level)
	count := p.newestToMerge(runs, top)
	if count == 0 {
		return Plan{}, false
	}
	// The output needs a level above 0 that no untouched run holds.
	least := 0
	for least < len(runs) && runs[least].Level <= 1 {
		least++
	}
	start, end := 0, max(count, least)
	if end > p.MaxFanIn {
		end = max(least, p.MaxFanIn)
		start = end - p.MaxFanIn
	}
	plan := Plan{Runs: runs[start:end:end], smallFileSize: p.TargetFileSize / smallFileDivisor}
	if end == len(runs) {
		plan.Level, plan.DropDeletes = top, !p.KeepDeletes
	} else {
		plan.Level = runs[end].Level - 1
	}
	return plan, true
}

func (p Policy) withDefaults() Policy {
	p.Trigger = max(cmp.Or(p.Trigger, 5), 1)
	p.Levels = max(cmp.Or(p.Levels, p.Trigger+1), 2)
	p.MaxSizeAmplificationPercent = cmp.Or(p.MaxSizeAmplificationPercent, 200)
	p.TargetFileSize = cmp.Or(p.TargetFileSize, 128<<20)
	p.MaxFanIn = max(cmp.Or(p.MaxFanIn, 64), 2)
	return p
}

// newestToMerge returns how many of the newest runs are due, or 0.
func (p Policy) newestToMerge(runs []manifest.Run, top int) int {
	if p.Full {
		dirty := func(f *manifest.File) bool { return holdsGarbage(f, !p.KeepDeletes) }
		if len(runs) == 1 && runs[0].Level == top && !slices.ContainsFunc(runs[0].Files, dirty) {
			return 0
		}
		return len(runs)
	}
	if len(runs) < max(p.Trigger, 2) {
		return 0
	}
	oldest := len(runs) - 1
	if totalSize(runs[:oldest])*100 > runs[oldest].Size*int64(p.MaxSizeAmplificationPercent) {
		return len(runs)
	}
	// Start from enough runs to get back to the trigger.
	count := len(runs) - p.Trigger + 1
	for size := totalSize(runs[:count]); count < len(runs); count++ {
		if size*int64(100+p.SizeRatio) < runs[count].Size*100 {
			break
		}
		size += runs[count].Size
	}
	if count == 1 {
		return 0
	}
	return count
}

func totalSize(runs []manifest.Run) (size int64) {
	for _, r := range runs {
		size += r.Size
	}
	return size
}

// holdsGarbage reports whether rewriting f may leave rows out.
func holdsGarbage(f *manifest.File, dropDeletes bool) bool {
	return f.Deletions != nil || dropDeletes && f.Retractions != 0
}
