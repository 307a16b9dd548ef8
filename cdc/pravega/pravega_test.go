package pravega

import (
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	formatstream "github.com/tablestore/tablestore/internal/format/stream"
)

func TestBadURLsAreRefusedByName(t *testing.T) {
	for url, want := range map[string]string{
		"pravega:///a/b":                              "HOST:PORT",
		"pravega://127.0.0.1/a":                       "/SCOPE/STREAM",
		"pravega://127.0.0.1/a/b_c":                   "hyphens",
		"pravega://127.0.0.1/a/b?tls=true":            "TLS and authentication",
		"pravega://me:secret@127.0.0.1/a/b":           "TLS and authentication",
		"pravega://me:1?secret@127.0.0.1/a/b":         "TLS and authentication",
		"pravega://127.0.0.1/a/b?group=g":             `"group"`,
		"pravega://127.0.0.1/a/b?timeout=0":           "timeout",
		"pravega://127.0.0.1/a/b?timeout=1&timeout=2": "twice",
	} {
		if _, err := parse(url); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
	}
}

func TestAMergeWaitsForAllPredecessorsAcrossARestart(t *testing.T) {
	p := position{Cut: map[int64]int64{0: 10, 1: 20}}
	if ready := p.drain(0, map[int64][]int64{2: {0}, 3: {0, 1}}); !slices.Equal(ready, []int64{2}) {
		t.Fatalf("ready: %v", ready)
	}
	p, err := parsePosition(p.String())
	if err != nil {
		t.Fatal(err)
	}
	if ready := p.drain(1, map[int64][]int64{3: {0, 1}, 4: {1}}); len(ready) != 2 {
		t.Fatalf("ready: %v", ready)
	}
	p.drain(4, nil)
	if got := p.String(); got != `{"cut":{"2":0,"3":0,"4":0}}` {
		t.Fatal(got)
	}
}

func TestEventsAreSplitWhereverAReadEnds(t *testing.T) {
	data := command{}.event([]byte("one")).event(nil).event([]byte("three"))
	for cut := range len(data) {
		first, rest, err := splitEvents(format.Message{}, data[:cut])
		if err != nil {
			t.Fatal(err)
		}
		second, rest, err := splitEvents(format.Message{Topic: "a/b/0", Offset: int64(cut - len(rest))}, slices.Concat(rest, data[cut:]))
		if all := append(first, second...); err != nil || len(rest) > 0 || len(all) != 3 || string(all[2].Value) != "three" || formatstream.Place(&all[2]) != "segment a/b/0, offset 19" {
			t.Fatalf("cut at %d: %v, %q, %v", cut, all, rest, err)
		}
	}
	for _, bad := range []command{command("plain text"), command{}.int32(typeEvent).int32(-1)} {
		if _, _, err := splitEvents(format.Message{}, bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}
