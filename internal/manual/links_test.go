package manual

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors names the headings as GitHub does.
func anchors(page Page) []string {
	var names []string
	seen := map[string]int{}
	for _, line := range page.prose {
		match := heading.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(link.ReplaceAllString(match[1], "")), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

// links calls visit with the line, the file and the anchor of each relative link.
func links(page Page, visit func(line int, file, anchor string)) {
	for i, line := range page.prose {
		for _, match := range link.FindAllStringSubmatch(span.ReplaceAllString(line, ""), -1) {
			switch file, anchor, _ := strings.Cut(match[1], "#"); {
			case file == "":
				visit(i+1, page.Path, anchor)
			case !strings.Contains(file, "://"):
				visit(i+1, path.Join(path.Dir(page.Path), file), anchor)
			}
		}
	}
}

func TestLinksResolve(t *testing.T) {
	for _, page := range Pages(t) {
		links(page, func(line int, file, anchor string) {
			if _, err := fs.Stat(repository, file); err != nil {
				t.Errorf("%s:%d: %v", page.Path, line, err)
			} else if anchor != "" && !slices.Contains(anchors(Read(t, file)), anchor) {
				t.Errorf("%s:%d: %s has no heading #%s", page.Path, line, file, anchor)
			}
		})
	}
}

func TestReadmeLinksEveryPage(t *testing.T) {
	linked := map[string]bool{}
	links(Read(t, "README.md"), func(_ int, file, _ string) { linked[file] = true })
	for _, page := range Pages(t) {
		if path.Dir(page.Path) == "docs" && !linked[page.Path] {
			t.Errorf("README.md does not link %s", page.Path)
		}
	}
}

func TestPagesThatCodeNamesExist(t *testing.T) {
	mention := regexp.MustCompile(`\bdocs/[\w-]+\.md`)
	for _, name := range files(t, "*.go") {
		for _, page := range mention.FindAllString(contents(t, name), -1) {
			if _, err := fs.Stat(repository, page); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
