// Package manual reads the repository's Markdown pages, so that tests run and
// check what the pages say, and never a copy of it.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
)

// Page is one Markdown file.
type Page struct {
	Path   string // within the repository
	Blocks []Block
	Spans  []Block  // inline code
	prose  []string // the lines, with those of blocks left empty
}

// Block is a piece of code on a page.
type Block struct {
	Language, Text string
	Line           int
}

var repository = os.DirFS(testutil.Root)

// Pages returns every page.
func Pages(t testing.TB) []Page {
	t.Helper()
	var pages []Page
	for _, name := range files(t, "*.md") {
		pages = append(pages, Read(t, name))
	}
	return pages
}

// Read returns the page with a path.
func Read(t testing.TB, name string) Page {
	t.Helper()
	return parse(name, contents(t, name))
}

var span = regexp.MustCompile("`[^`]+`")

func parse(name, text string) Page {
	page := Page{Path: name, prose: strings.Split(text, "\n")}
	var open *Block
	for i, line := range page.prose {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &Block{Language: language, Line: i + 2}
		case fence:
			page.Blocks, open = append(page.Blocks, *open), nil
		case open != nil:
			open.Text += line + "\n"
		default:
			for _, code := range span.FindAllString(line, -1) {
				// A table's cell escapes its bars.
				page.Spans = append(page.Spans, Block{Text: strings.ReplaceAll(strings.Trim(code, "`"), `\|`, "|"), Line: i + 1})
			}
			continue
		}
		page.prose[i] = ""
	}
	return page
}

// files lists the repository's files whose names match, apart from tools and test data.
func files(t testing.TB, pattern string) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if base := path.Base(name); entry.IsDir() && name != "." && (base[0] == '.' || base == "testdata" || name == "dist") {
			return fs.SkipDir
		}
		matches, err := path.Match(pattern, path.Base(name))
		if matches {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files named %s: %v", len(names), pattern, err)
	}
	return names
}

func contents(t testing.TB, name string) string {
	t.Helper()
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
