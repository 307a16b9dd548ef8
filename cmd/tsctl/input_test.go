package main

import (
	"strings"
	"testing"
)

func TestTypeThatChangesLateInAPipe(t *testing.T) {
	// Long rows make it pass what a stream infers its columns from.
	padding := strings.Repeat("x", 1000)
	for _, c := range []struct{ format, header, early, late, want string }{
		{"csv", "id,v,p\n", "1,7," + padding + "\n", "2,007,\n", `"v":"007"`},
		{"csv", "id,v,p\n", "1,7," + padding + "\n", "2,1.5,\n", `"v":1.5`},
		{"jsonl", "", `{"id":1,"v":7,"p":"` + padding + `"}` + "\n", `{"id":2,"v":"007"}`, `"v":"007"`},
		{"jsonl", "", `{"id":1,"p":"` + padding + `"}` + "\n", `{"id":2,"v":true}`, `"v":true`},
	} {
		p, input := inProcess{t: t, warehouse: t.TempDir()}, c.header+strings.Repeat(c.early, 1500)+c.late
		p.run(exitDone, input, "write", "whole", "-", "--format", c.format, "--primary-key", "id")
		if got := p.run(exitDone, "", "get", "whole", "2"); !strings.Contains(got, c.want) {
			t.Errorf("%s was stored as %s", c.late, got)
		}
		for _, live := range [][]string{{"write", "live", "-", "--primary-key", "id", "--stream"}, {"join", "whole", "-", "--columns", "id"}} {
			got := p.run(exitFailed, input, append(live, "--format", c.format)...)
			if _, message, _ := strings.Cut(got, "tsctl: "); !strings.Contains(message, `column "v"`) || !strings.Contains(message, "--schema") {
				t.Errorf("%s of %s: %s", live[0], c.late, message)
			}
		}
	}
}
