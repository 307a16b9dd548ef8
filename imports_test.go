package tablestore_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A program that imports only this package needs no C compiler, and links only
// the drivers that it imports itself.
func TestRootPackageLinksNoCgoOrDrivers(t *testing.T) {
	// With cgo off, go list would hide the files that need it.
	list := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{if .CgoFiles}} (cgo){{end}}{{end}}", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=1")
	list.Stderr = os.Stderr
	linked := string(must(list.Output()))
	if !strings.Contains(linked, "arrow-go") {
		t.Fatalf("go list does not name Arrow:\n%s", linked)
	}
	for line := range strings.Lines(linked) {
		for _, unwanted := range []string{"(cgo)", "github.com/aws/", "github.com/Azure/", "cloud.google.com/", "franz-go", "duckdb"} {
			if strings.Contains(line, unwanted) {
				t.Errorf("the root package links %s", strings.TrimSpace(line))
			}
		}
	}
}
