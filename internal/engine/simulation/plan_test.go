package simulation

import (
	"math/rand/v2"
	"slices"
	"time"
)

// plan is what a seed decides before its history begins. Each leaves out some
// actors and faults, so that the others meet more often.
type plan struct {
	onDisk  bool
	options map[string]string
	rates   rates
	// pace bounds an actor's rest between two steps.
	pace time.Duration
	cast []role
}

// role is an actor that takes a number of steps.
type role struct {
	name  string
	steps int
	step  func(*actor)
}

// longGrace outlasts every history.
const longGrace = "36h"

// expires reports whether any snapshot may expire while the actors play.
func (p plan) expires() bool {
	return p.options["snapshot.time-retained"] != longGrace || slices.ContainsFunc(p.cast, func(r role) bool { return r.name == "expirer" })
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newPlan(r *rand.Rand) plan {
	p := plan{
		onDisk: r.IntN(5) < 2,
		pace:   oneOf(r, time.Second, 4*time.Second),
		options: map[string]string{
			"merge-engine":                      "aggregation",
			"fields.total.aggregate-function":   "sum",
			"fields.trail.aggregate-function":   "listagg",
			"write-buffer-size":                 "64kb",
			"bucket":                            oneOf(r, "1", "1", "2"),
			"write-only":                        oneOf(r, "true", "false"),
			"tablestore.flush-interval":         oneOf(r, "300ms", "2s", "1h"),
			"num-sorted-run.compaction-trigger": oneOf(r, "2", "4"),
			"snapshot.time-retained":            oneOf(r, "0s", "0s", "5s", longGrace),
			"snapshot.num-retained.min":         oneOf(r, "1", "1", "2"),
		},
		rates: rates{
			fail:         oneOf(r, 0, 0.001, 0.004),
			pause:        oneOf(r, 0.001, 0.004),
			kill:         oneOf(r, 0, 0.0005),
			decisive:     oneOf(r, 10.0, 40),
			longestPause: oneOf(r, 3*time.Second, 20*time.Second),
		},
		cast: []role{{"writer", 2, (*actor).ownLog}},
	}
	for _, optional := range []role{
		{"rival", 2, (*actor).ownLog},
		{"loader", 3, (*actor).transact},
		{"importer", 2, (*actor).transact},
		{"overwriter", 2, (*actor).overwrite},
		{"truncater", 2, (*actor).truncate},
		{"compactor", 3, (*actor).compact},
		{"expirer", 5, (*actor).expire},
		{"designer", 2, (*actor).alter},
		{"reader", 4, (*actor).read},
		{"tagger", 2, (*actor).tag},
		{"follower", 2, (*actor).follow},
		{"consumer", 2, (*actor).consume},
	} {
		if r.IntN(5) < 2 {
			p.cast = append(p.cast, optional)
		}
	}
	if p.onDisk {
		// A disk takes about three operations for each request to an object store.
		p.rates.fail, p.rates.pause, p.rates.kill = p.rates.fail/2, p.rates.pause/2, p.rates.kill/3
		p.rates.powerCut, p.pace = oneOf(r, 0, 0.0001, 0.0004), 2*p.pace
		p.options["tablestore.log"] = oneOf(r, "segments", "segments", "segments", "objects")
		if r.IntN(4) == 0 {
			p.cast = append(p.cast, role{"hog", 1, (*actor).fillDisk})
		}
	}
	return p
}
