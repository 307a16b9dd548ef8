package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The suite that each figure of the README's table comes from, by the start of its row.
var headlines = map[string]string{
	"Full scan":       "`scan`",
	"Filtered scan":   "`filter`",
	"Durable upserts": "`upsert`",
	"Bulk upserts":    "`bulk`",
	"From a write":    "Log on a disk",
}

func TestReadmeFiguresAreMeasured(t *testing.T) {
	figure := regexp.MustCompile(`\d+\.\d+`)
	row := func(page Page, start string) string {
		i := slices.IndexFunc(page.prose, func(line string) bool { return strings.HasPrefix(line, "| "+start) })
		if i < 0 {
			t.Fatalf("%s has no row %s", page.Path, start)
		}
		return page.prose[i]
	}
	readme, performance := Read(t, "README.md"), Read(t, "docs/performance.md")
	checked := 0
	for work, suite := range headlines {
		measured := figure.FindAllString(row(performance, suite), -1)
		for _, claimed := range figure.FindAllString(row(readme, work), -1) {
			if checked++; !slices.Contains(measured, claimed) {
				t.Errorf("README.md gives %s for %q, but %s has %s", claimed, work, suite, measured)
			}
		}
	}
	if all := regexp.MustCompile(`[\d.]+(×| ms)`).FindAllString(strings.Join(readme.prose, "\n"), -1); len(all) != checked {
		t.Errorf("README.md has the figures %s, of which %d are in the rows that are checked", all, checked)
	}
}
