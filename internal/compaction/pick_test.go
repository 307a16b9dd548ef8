package compaction

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/manifest"
)

func TestPick(t *testing.T) {
	text, err := os.ReadFile("testdata/pick")
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		if line != "----" {
			continue
		}
		runs := parseRuns(t, lines[i-1])
		got := "nothing"
		if plan, ok := Pick(runs, parsePolicy(t, lines[i-2])); ok {
			first := startOf(runs, plan)
			got = fmt.Sprintf("merge %d-%d into L%d", first, first+len(plan.Runs)-1, plan.Level)
			if plan.DropDeletes {
				got += ", dropping deletes"
			}
		}
		if got != lines[i+1] {
			t.Errorf("testdata/pick:%d: got %q, want %q", i+2, got, lines[i+1])
		}
	}
}

func parsePolicy(t *testing.T, line string) (p Policy) {
	numbers := map[string]*int{"trigger": &p.Trigger, "amplification": &p.MaxSizeAmplificationPercent, "ratio": &p.SizeRatio, "fan-in": &p.MaxFanIn}
	flags := map[string]*bool{"full": &p.Full, "keep-deletes": &p.KeepDeletes}
	for _, word := range strings.Fields(line)[1:] {
		name, number, ok := strings.Cut(word, "=")
		if !ok {
			*flags[name] = true
		} else if _, err := fmt.Sscan(number, numbers[name]); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func parseRuns(t *testing.T, line string) (runs []manifest.Run) {
	for _, word := range strings.Fields(line) {
		r := manifest.Run{Files: []*manifest.File{{Retractions: int64(strings.Count(word, "*"))}}}
		if _, err := fmt.Sscanf(word, "%d:%d", &r.Level, &r.Size); err != nil {
			t.Fatal(err)
		}
		runs = append(runs, r)
	}
	return runs
}

func startOf(runs []manifest.Run, plan Plan) int {
	return slices.IndexFunc(runs, func(r manifest.Run) bool { return r.Files[0] == plan.Runs[0].Files[0] })
}

func TestRunsStayBoundedAndOrdered(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p := Policy{Trigger: 1 + rng.IntN(8), Levels: rng.IntN(10), SizeRatio: rng.IntN(20), MaxFanIn: 2 + rng.IntN(10)}
		var runs []manifest.Run
		for range 100 {
			for range 1 + rng.IntN(1+30*rng.IntN(2)) {
				runs = slices.Insert(runs, 0, manifest.Run{Size: 1 + rng.Int64N(1<<rng.IntN(20)), Files: []*manifest.File{{}}})
			}
			p.Full = rng.IntN(30) == 0
			var err error
			if runs, err = settle(runs, p); err != nil {
				t.Fatalf("seed %d, %+v: %v", seed, p, err)
			}
			if len(runs) > p.Trigger || p.Full && len(runs) > 1 {
				t.Fatalf("seed %d, %+v: %d runs remain", seed, p, len(runs))
			}
		}
	}
}

// settle applies plans until none is due, checking each against the level rules.
func settle(runs []manifest.Run, p Policy) ([]manifest.Run, error) {
	for range len(runs) + 2 {
		plan, ok := Pick(runs, p)
		if !ok {
			return runs, nil
		}
		from := startOf(runs, plan)
		to := from + len(plan.Runs)
		if plan.Level < 1 || len(plan.Runs) > p.MaxFanIn || plan.DropDeletes != (to == len(runs)) ||
			from > 0 && runs[from-1].Level >= plan.Level || to < len(runs) && runs[to].Level <= plan.Level {
			return nil, fmt.Errorf("bad plan %+v for %+v", plan, runs)
		}
		runs = slices.Replace(runs, from, to, manifest.Run{Level: plan.Level, Size: totalSize(plan.Runs), Files: []*manifest.File{{}}})
	}
	return nil, errors.New("picking does not end")
}
