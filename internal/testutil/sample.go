// Package testutil holds what the tests of several packages share.
package testutil

import (
	"os"
	"path/filepath"
	"testing"
)

// Root is the repository's directory. It is found from where the test starts,
// since -trimpath leaves source paths out of the binary.
var Root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".ci", "run")); err == nil {
			break
		}
	}
	return dir
}()

// Sample returns the path of a public data file that is kept outside the
// repository. Without it the test is skipped, or fails under CI.
func Sample(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root, "..", "shared", "samples", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("sample data is required under CI: %v", err)
		}
		t.Skipf("no sample data: %v", err)
	}
	return path
}
