package manual

import (
	"go/ast"
	"go/doc"
	"go/parser"
	gotoken "go/token"
	"path"
	"slices"
	"strings"
	"testing"
)

// flatten drops blank lines and evens out spaces, and keeps lines whole.
func flatten(code string) string {
	flat := "\n"
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			flat += strings.Join(words, " ") + "\n"
		}
	}
	return flat
}

// runnable returns the code that go test runs as examples: each Example that
// has an output, what else its file declares, and the main.go that it may run.
func runnable(t *testing.T) []string {
	var sources []string
	for _, name := range files(t, "*_test.go") {
		text := contents(t, name)
		if !strings.Contains(text, "\nfunc Example") {
			continue
		}
		set := gotoken.NewFileSet()
		file, err := parser.ParseFile(set, name, text, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		neverRun := map[string]bool{}
		for _, example := range doc.Examples(file) {
			neverRun["Example"+example.Name] = example.Output == "" && !example.EmptyOutput
		}
		for _, declaration := range file.Decls {
			if function, ok := declaration.(*ast.FuncDecl); !ok || !neverRun[function.Name.Name] {
				sources = append(sources, flatten(text[set.Position(declaration.Pos()).Offset:set.Position(declaration.End()).Offset]))
			}
		}
		if strings.HasPrefix(name, "examples/") {
			sources = append(sources, flatten(contents(t, path.Join(path.Dir(name), "main.go"))))
		}
	}
	return sources
}

func TestGoBlocksAreExamples(t *testing.T) {
	sources := runnable(t)
	for _, page := range Pages(t) {
		for _, block := range page.Blocks {
			if block.Language != "go" {
				continue
			}
			for paragraph := range strings.SplitSeq(block.Text, "\n\n") {
				if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, flatten(paragraph)) }) {
					t.Errorf("%s:%d: no Example with an output has these lines:\n%s", page.Path, block.Line, paragraph)
				}
			}
		}
	}
}
