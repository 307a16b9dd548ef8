package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestShellLines(t *testing.T) {
	page := parse("page.md", "Text\n```sh\n"+`# a comment
tsctl scan t --where "a > 1 AND b = 'x'" > out.csv  # why
echo '{"a":
1}' |
  tsctl write t - \
  --stream
A=b tsctl follow t --to kafka://broker/topic
tsctl serve
tsctl scan t > /etc/t
tsctl hive t && hive
`+"```\n")
	var got []string
	for _, line := range page.Shell() {
		got = append(got, fmt.Sprintf("%d %t %q", line.Number, line.SelfContained(), line.Commands))
	}
	want := []string{
		`4 true [["tsctl" "scan" "t" "--where" "a > 1 AND b = 'x'"]]`,
		`5 true [["echo" "{\"a\":\n1}"] ["tsctl" "write" "t" "-" "--stream"]]`,
		`9 false [["tsctl" "follow" "t" "--to" "kafka://broker/topic"]]`,
		`10 false [["tsctl" "serve"]]`,
		`11 false [["tsctl" "scan" "t"]]`,
		`12 false [["tsctl" "hive" "t"] ["hive"]]`,
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestMakeTargetsExist(t *testing.T) {
	makefile := contents(t, "Makefile")
	for _, page := range Pages(t) {
		lines := page.Shell()
		for _, span := range page.Spans {
			lines = append(lines, span.Shell()...)
		}
		for _, line := range lines {
			for _, args := range line.Calls("make") {
				if len(args) > 0 && !regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(args[0])+`:`).MatchString(makefile) {
					t.Errorf("%s:%d: the Makefile has no target %s", page.Path, line.Number, args[0])
				}
			}
		}
	}
}
