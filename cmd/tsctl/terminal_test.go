package main

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// commanding has ESC, a C1 control, CR, DEL and a right-to-left override.
const commanding = "x\x1b[2J\u009b2J\r\x7f\u202ey"

// inProcess runs tsctl with both of its outputs on one screen.
type inProcess struct {
	t         *testing.T
	warehouse string
	terminal  bool
}

func (p inProcess) run(status int, stdin string, args ...string) string {
	p.t.Helper()
	var screen strings.Builder
	a := newApp(strings.NewReader(stdin), &screen, &screen)
	a.terminal.stdout = p.terminal
	if got := a.run(p.t.Context(), append([]string{"-w", p.warehouse}, args...)); got != status {
		p.t.Errorf("%q: status %d, printed %.300q", args, got, screen.String())
	}
	return screen.String()
}

func TestTerminalGetsNoControlCharacters(t *testing.T) {
	p := inProcess{t, t.TempDir(), true}
	shows := func(status int, stdin string, args ...string) {
		t.Helper()
		if got := p.run(status, stdin, args...); strings.ContainsAny(got, "\x1b\u009b\r\x7f\u202e") || !utf8.ValidString(got) || !strings.Contains(got, "2J") {
			t.Errorf("%q printed %q", args, got)
		}
	}
	row, err := json.Marshal(map[string]any{"id": 1, "part": commanding, commanding: []string{commanding}})
	if err != nil {
		t.Fatal(err)
	}
	columns := "id INT, part STRING, " + sqlName(commanding) + " ARRAY<STRING> COMMENT " + sqlText(commanding)
	shows(exitDone, string(row), "write", "t", "-", "--schema", columns, "--primary-key", "part,id", "--partition-by", "part", "--option", "partition.default-name=null"+commanding)
	commands := [][]string{{"scan", "t"}, {"get", "t", "id=1", "part=" + commanding}, {"describe", "t"}, {"files", "t"}, {"follow", "t", "--once"}, {"join", "t", "-"}}
	if hasDuckDB {
		commands = append(commands, []string{"sql", "SELECT * FROM t; SHOW CREATE TABLE t"})
	}
	for _, command := range commands {
		for _, output := range []string{"table", "csv", "jsonl"} {
			shows(exitDone, string(row), append(command, "--output", output)...)
		}
	}
	shows(exitDone, "", "scan", "t", "--output", "debezium-json")
	shows(exitDone, "", "inspect", "t")
	shows(exitDone, "", "inspect", "t", "--output", "jsonl")
	shows(exitDone, "", "inspect", "t", "--html", "-")
	shows(exitDone, "", "overwrite", "t", "-", "--partition", "part="+commanding, "--allow-empty", "--dry-run")
	shows(exitUsage, "", "scan", "t", "--"+commanding+"\xff")
	shows(exitFailed, "", "write", "t", commanding+"\xff.csv")
	shows(exitFailed, "", "create", commanding, "--schema", "id INT", "--primary-key", "id")
	shows(exitFailed, "", "tag", "t", commanding)
	shows(exitFailed, "", "follow", "t", "--once", "--consumer", commanding)
	p.run(exitUsage, "", "scan", "t", "--output", "parquet")

	var shown struct{ Part string }
	if err := json.Unmarshal([]byte(p.run(exitDone, "", "scan", "t", "--output", "jsonl")), &shown); err != nil || shown.Part != commanding {
		t.Errorf("JSON on a terminal means %q, %v", shown.Part, err)
	}
	if p.terminal = false; !strings.Contains(p.run(exitDone, "", "scan", "t", "--output", "csv"), commanding) {
		t.Error("a pipe does not get the text as it is")
	}
}
