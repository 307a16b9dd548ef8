package survey

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Below these sizes a flaw costs too little to mention.
const (
	largeBucket     = 2 << 30
	notableBytes    = 64 << 20
	smallFile       = 1 << 20
	manyFiles       = 100
	maxStaleAdvised = 5
)

var plainWord = regexp.MustCompile(`^[\w.][\w.=-]*$`)

// quote makes a name one word of a shell command.
func quote(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

type adviser struct {
	*inspect.Report
	scope  scope
	advice []inspect.Advice
}

// say adds advice. TABLE in the command stands for the table's name.
func (a *adviser) say(code, command, problem string, args ...any) {
	command = "tsctl " + strings.Replace(command, "TABLE", quote(a.Table), 1)
	a.advice = append(a.advice, inspect.Advice{Code: code, Problem: fmt.Sprintf(problem, args...), Command: command})
}

func advise(r *inspect.Report, s scope, trees []tree) []inspect.Advice {
	a := adviser{Report: r, scope: s, advice: []inspect.Advice{}}
	a.onLog()
	a.onConsumers()
	if len(trees) > 0 {
		a.onRuns(trees)
		a.onBuckets(trees)
	}
	return a.advice
}

func seconds(s float64) time.Duration { return time.Duration(s) * time.Second }

func (a *adviser) onLog() {
	age := seconds(a.Log.UnflushedSeconds)
	switch {
	case a.Log.UnflushedRows == 0:
	case a.Log.Owner == "":
		a.say("unflushed-log", "flush TABLE", "Other engines do not see %d logged rows, and no writer is running to flush them.", a.Log.UnflushedRows)
	case age > 3*a.scope.Settings.FlushInterval+10*time.Second:
		a.say("flush-overdue", "flush TABLE", "Other engines trail by %s: the writer %s has crashed or cannot keep up.", age, a.Log.Owner)
	}
}

func (a *adviser) onConsumers() {
	settings := a.scope.Settings
	for _, c := range a.Consumers[:min(len(a.Consumers), maxStaleAdvised)] {
		beyondMax := settings.RetainMax > 0 && c.SnapshotsBehind > int64(settings.RetainMax)
		beyondTime := c.SnapshotsBehind > int64(settings.RetainMin) && c.LagSeconds > settings.RetainTime.Seconds()
		if beyondMax || beyondTime {
			a.say("stale-consumer", "consumers TABLE --delete "+quote(c.Name),
				"Consumer %s is %d snapshots behind and holds back expiry. Run it again or, if it will not return, delete it.", c.Name, c.SnapshotsBehind)
		}
	}
}

func (a *adviser) onRuns(trees []tree) {
	settings, amplification := a.scope.Settings, a.Amplification
	// A compactor that keeps up never lets a bucket pass the trigger by more than a flush or two.
	switch behind := amplification.ReadMax > settings.CompactionTrigger+1; {
	case behind && settings.WriteOnly:
		a.say("no-compactor", "compact TABLE --watch", "The table is write-only and nothing keeps up with compacting it: a bucket has %d sorted runs, and the trigger is %d.", amplification.ReadMax, settings.CompactionTrigger)
	case behind:
		a.say("too-many-runs", "compact TABLE", "A bucket has %d sorted runs, and the trigger is %d. Reads merge them all.", amplification.ReadMax, settings.CompactionTrigger)
	case a.Bytes > notableBytes && amplification.Space > 2:
		a.say("space-amplification", "compact TABLE --full", "The files take up to %.1f times the space that merged ones would.", amplification.Space)
	}
	if amplification.Write > 10 && a.Bytes > notableBytes {
		command := "alter TABLE set tablestore.profile=write"
		if settings.FullCompactionCommits > 0 {
			command = fmt.Sprintf("alter TABLE set full-compaction.delta-commits=%d", 10*settings.FullCompactionCommits)
		}
		a.say("write-amplification", command, "Each byte is written %.0f times. Compacting less often trades that for slower reads.", amplification.Write)
	}
	if a.Files > manyFiles && a.Files > 2*settings.CompactionTrigger*len(trees) && a.Bytes/int64(a.Files) < smallFile {
		command := "compact TABLE --full"
		if settings.TargetFileBytes < 2*smallFile {
			command = "alter TABLE set target-file-size=128mb"
		}
		a.say("small-files", command, "The %d data files average %d KiB, and each costs a scan a request.", a.Files, a.Bytes/int64(a.Files)>>10)
	}
}

func (a *adviser) onBuckets(trees []tree) {
	largest := trees[0]
	for _, t := range trees {
		if t.size.Bytes > largest.size.Bytes {
			largest = t
		}
	}
	count := largest.partition.TotalBuckets
	switch bytes := largest.size.Bytes; {
	case count < 1: // another engine assigns the buckets
	case a.Skew > 2 && bytes > notableBytes:
		a.say("skew", "describe TABLE", "The largest buckets are %.1f times the mean. The option bucket-key (%s) spreads rows badly and is fixed: copy the rows to a table with more columns in it.",
			a.Skew, strings.Join(a.scope.Schema.BucketKey(), ", "))
	case bytes > largeBucket:
		a.say("large-bucket", fmt.Sprintf("rescale TABLE --buckets %d", min(int64(count)*(bytes>>30+1), 1<<15)),
			"A bucket holds %.1f GiB, and one merge has to rewrite it all. Aim for 1 GiB or less.", float64(bytes)/(1<<30))
	case count > 1 && len(trees) > manyFiles && bytes < smallFile && a.Where == "":
		a.say("small-buckets", "rescale TABLE --buckets 1", "None of the %d buckets holds 1 MiB, so every commit writes tiny files.", len(trees))
	}
	if unfinished := countOther(a.scope.partitions(), a.scope.Settings.Buckets); unfinished > 0 && a.scope.Settings.Buckets > 0 {
		a.say("unfinished-rescale", fmt.Sprintf("rescale TABLE --buckets %d", a.scope.Settings.Buckets),
			"The bucket count differs from the table's in %d of %d partitions: a rescale is running, or was cut short.", unfinished, a.Partitions)
	}
}

func countOther(partitions []*manifest.Partition, buckets int) (n int) {
	for _, p := range partitions {
		if p.TotalBuckets != buckets {
			n++
		}
	}
	return n
}
