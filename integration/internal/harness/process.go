// Package harness runs tsctl and the real programs that tablestore must agree
// with, and compares their rows with ours. A peer that cannot be installed
// fails the test; nothing is skipped.
package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
)

// Path returns the absolute form of a path within the repository.
func Path(relative string) string {
	return filepath.Join(testutil.Root, relative)
}

// Check fails the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Output runs a command and returns what it prints. It must succeed.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	text, err := output(command)
	Check(t, err)
	return text
}

func output(command *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command.Path, err, &stderr)
	}
	return string(stdout), nil
}

var buildTsctl = sync.OnceValues(func() (string, error) {
	binary := Path(".cache/bin/tsctl")
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	// The lock keeps the test binaries of several packages from linking at once.
	build := exec.Command("flock", binary+".lock", "go", "build", "-buildvcs=false", "-o", binary, "./cmd/tsctl")
	build.Dir = Path(".")
	_, err := output(build)
	return binary, err
})

// Tsctl returns a command of this checkout's tsctl, which is built on first use.
func Tsctl(t testing.TB, warehouse string, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := buildTsctl()
	Check(t, err)
	return exec.CommandContext(t.Context(), binary, append([]string{"--warehouse", warehouse}, args...)...)
}

func install(t testing.TB, script, name string) string {
	t.Helper()
	return strings.TrimSpace(Output(t, exec.CommandContext(t.Context(), Path("scripts/"+script), name)))
}

// Python returns a command that runs a program of integration/python with the
// named set of requirements.
func Python(t testing.TB, requirements, program string, args ...string) *exec.Cmd {
	t.Helper()
	args = append([]string{Path("integration/python/" + program)}, args...)
	return exec.CommandContext(t.Context(), install(t, "python-env.sh", requirements), args...)
}

// Java returns a command that starts a JVM on the classpath of
// integration/java/PROJECT. args are JVM flags, a main class and its arguments.
func Java(t testing.TB, project string, args ...string) *exec.Cmd {
	t.Helper()
	// Peers live for seconds, too short for the optimising compiler to pay.
	flags := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-classpath", install(t, "java-classpath.sh", project)}
	return exec.CommandContext(t.Context(), "java", append(flags, args...)...)
}
