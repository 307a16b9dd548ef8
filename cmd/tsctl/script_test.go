package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tsctl": main}) }

func TestStories(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			if name != "duckdb" {
				return false, errors.New("unknown condition")
			}
			return hasDuckDB, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "cut": cut, "pack": pack, "submatch": submatch, "await": await,
		},
	})
}

// status N ARGS... runs tsctl and requires the exit status N. A failure must
// explain itself in exactly one line, beside any warnings.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec("tsctl", args[1:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
	stderr := []byte(ts.ReadFile("stderr"))
	if lines := bytes.Count(stderr, []byte("\n")) - bytes.Count(stderr, []byte("tsctl: warning: ")); got != 0 && lines != 1 {
		ts.Fatalf("the error has %d lines, want 1", lines)
	}
}

// cut FILE N removes the last N bytes of a file.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-n)))
}

// pack FILE writes FILE.gz and FILE.zst.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	var gz, zst bytes.Buffer
	encoder, err := zstd.NewWriter(&zst)
	ts.Check(err)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gz), encoder} {
		_, err := io.WriteString(w, ts.ReadFile(args[0]))
		ts.Check(errors.Join(err, w.Close()))
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".gz"), gz.Bytes(), 0o666))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".zst"), zst.Bytes(), 0o666))
}

// submatch NAME PATTERN sets a variable to the pattern's group in standard error.
func submatch(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stderr"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// await FILE waits for a background command to create a file.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}
