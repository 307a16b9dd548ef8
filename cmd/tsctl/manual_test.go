package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/manual"
)

func commandTree() *cobra.Command {
	root := newApp(strings.NewReader(""), io.Discard, io.Discard).newRoot()
	root.InitDefaultVersionFlag()
	return root
}

var (
	flagName    = regexp.MustCompile(`^\[?--([a-z][a-z0-9-]*)`)
	placeholder = regexp.MustCompile(`^(\[.*|[A-Z]+(\.\.\.)?|…)$`)
)

// parseCall checks that a command and its flags exist and, if the call is
// whole, that it has the values and arguments that they need.
func parseCall(args []string, whole bool) error {
	if len(args) > 0 && placeholder.MatchString(args[0]) {
		args = args[1:]
	}
	cmd, rest, err := commandTree().Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	for _, arg := range rest {
		if name := flagName.FindStringSubmatch(arg); name != nil && cmd.Flag(name[1]) == nil {
			return fmt.Errorf("%s has no flag --%s", cmd.CommandPath(), name[1])
		}
	}
	if !whole || slices.Contains(rest, "--help") || slices.ContainsFunc(rest, placeholder.MatchString) {
		return nil
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return errors.Join(cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestManualParserRefuses(t *testing.T) {
	for _, call := range []string{"scna t", "scan t --were x", "scan t --where", "scan", "scan t --limit many"} {
		if parseCall(strings.Fields(call), true) == nil {
			t.Errorf("tsctl %s was accepted", call)
		}
	}
}

func TestManualNamesRealCommands(t *testing.T) {
	root := commandTree()
	isFlag := func(name string) bool {
		return name == "help" || root.Flag(name) != nil ||
			slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Flag(name) != nil })
	}
	for _, page := range manual.Pages(t) {
		check := func(lines []manual.Line, whole bool) {
			for _, line := range lines {
				for _, args := range line.Calls("tsctl") {
					if err := parseCall(args, whole); err != nil {
						t.Errorf("%s:%d: %s: %v", page.Path, line.Number, line.Text, err)
					}
				}
			}
		}
		check(page.Shell(), true)
		for _, span := range page.Spans {
			check(span.Shell(), false)
			// The page on Spark and Hive names their flags too.
			if name := flagName.FindStringSubmatch(span.Text); name != nil && !isFlag(name[1]) && page.Path != "docs/engines-spark.md" {
				t.Errorf("%s:%d: no command has the flag --%s", page.Path, span.Line, name[1])
			}
		}
	}
}

// TestManualRuns runs each page from top to bottom, in a directory of its own:
// the self-contained lines of its shell blocks, and its SQL if that is ours.
func TestManualRuns(t *testing.T) {
	for _, page := range manual.Pages(t) {
		name := strings.TrimSuffix(filepath.Base(page.Path), ".md")
		ourSQL := name == "sql" && hasDuckDB
		// The reference repeats the examples of --help, which stand each on its own.
		if name == "reference" || !slices.ContainsFunc(page.Shell(), manual.Line.SelfContained) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, name)
			for _, block := range page.Blocks {
				if block.Language == "sql" && ourSQL {
					d.sql(fmt.Sprintf("%s:%d", page.Path, block.Line), block.Text)
				}
				if block.Language != "sh" {
					continue
				}
				for _, line := range block.Shell() {
					if line.SelfContained() && (hasDuckDB || !strings.Contains(line.Text, "tsctl sql")) {
						d.run(fmt.Sprintf("%s:%d", page.Path, line.Number), line.Text)
					}
				}
			}
		})
	}
}

// desk is the directory in which a page's commands run.
type desk struct {
	*testing.T
	dir string
}

// newDesk lays out what a page takes for granted: the files of
// testdata/manual/PAGE.txtar, and what its opening script makes.
func newDesk(t *testing.T, page string) desk {
	d := desk{t, t.TempDir()}
	fixture := filepath.Join("testdata", "manual", page+".txtar")
	archive, err := txtar.ParseFile(fixture)
	if errors.Is(err, fs.ErrNotExist) {
		archive, err = txtar.ParseFile(filepath.Join("testdata", "manual", "default.txtar"))
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(txtar.Write(archive, d.dir), os.CopyFS(filepath.Join(d.dir, "examples"), os.DirFS("../../examples"))); err != nil {
		t.Fatal(err)
	}
	d.run(fixture, string(archive.Comment))
	return d
}

// untilCaughtUp makes a follower end by itself.
const untilCaughtUp = `tsctl() { if [[ $1 == follow ]]; then command tsctl "$@" --once; else command tsctl "$@"; fi; }`

func (d desk) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.Context(), 3*time.Minute)
	d.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = d.dir, time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TSCTL_") })
	return cmd
}

func (d desk) run(where, script string, args ...string) {
	d.Helper()
	bash := append([]string{"-e", "-o", "pipefail", "-c", untilCaughtUp + "\n" + script, "bash"}, args...)
	if output, err := d.command("bash", bash...).CombinedOutput(); err != nil {
		d.Fatalf("%s: %s: %v\n%s", where, script, err, output)
	}
}

func (d desk) sql(where, text string) {
	d.Helper()
	mode, queries, _ := strings.Cut(text, "\n")
	if !strings.Contains(mode, "'streaming'") {
		d.run(where, `tsctl sql -- "$1"`, text)
		return
	}
	for query := range strings.SplitAfterSeq(queries, ";") {
		if strings.Contains(query, "SELECT") {
			d.stream(where, mode+"\n"+query)
		}
	}
}

// stream runs a query that never ends, and changes the table with the
// fixture's change.sql until the query has printed a row.
func (d desk) stream(where, query string) {
	d.Helper()
	var stderr bytes.Buffer
	cmd := d.command("tsctl", "sql", query)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		d.Fatal(err)
	}
	printed := make(chan bool, 1)
	go func() { printed <- bufio.NewScanner(stdout).Scan() }()
	for len(printed) == 0 {
		d.run(where, "tsctl sql -f change.sql")
	}
	if ended := errors.Join(cmd.Process.Kill(), cmd.Wait()); !<-printed {
		d.Fatalf("%s: %s: no row: %v\n%s", where, query, ended, &stderr)
	}
}
