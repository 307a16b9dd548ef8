package compat_test

import (
	"os"
	"regexp"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/tablestore/tablestore/internal/compat"
)

// No table in the code lists these names, so they are found in its text.
var namesInSource = map[string]*regexp.Regexp{
	"variable": regexp.MustCompile(`"(TABLESTORE_[A-Z_]+)"`),
	"advice":   regexp.MustCompile(`\ba\.say\("([a-z-]+)"`),
}

func TestPromisedNames(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedFiles}, module+"/...")
	check(t, err)
	var lines []string
	for _, p := range loaded {
		for _, path := range p.GoFiles {
			source, err := os.ReadFile(path)
			check(t, err)
			for kind, pattern := range namesInSource {
				for _, found := range pattern.FindAllSubmatch(source, -1) {
					lines = append(lines, kind+" "+string(found[1]))
				}
			}
		}
	}
	compat.Promise(t, "names", lines)
}
