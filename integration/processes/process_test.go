// Package processes_test runs writers, transactions, compactions and followers
// as real processes on every back end, kills and pauses them, and checks that
// what was acknowledged is there exactly once.
package processes_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/integration/internal/harness"
)

const (
	jobVariable = "TABLESTORE_TEST_JOB"
	exitFenced  = 3
	// patience is how long a process may make no progress before it counts as stuck.
	patience = time.Minute
)

// job is what a child process is to do.
type job struct {
	Role, Location, Source string
	// Steps, if not 0, ends the job. Otherwise the end of its input does.
	Steps int
}

func TestMain(m *testing.M) {
	text := os.Getenv(jobVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	if err := runJob(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, tablestore.ErrFenced) {
			os.Exit(exitFenced)
		}
		os.Exit(1)
	}
}

func runJob(text string) (err error) {
	w := &worker{}
	if err := json.Unmarshal([]byte(text), &w.job); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		w.dismissed.Store(true)
	}()
	ctx := context.Background()
	warehouse, err := tablestore.Open(ctx, w.Location)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, warehouse.Close()) }()
	if w.table, err = warehouse.Table(ctx, tableName); err != nil {
		return err
	}
	return roles[w.Role](w, ctx)
}

// process is a child, as the test sees it.
type process struct {
	t       *testing.T
	role    string
	command *exec.Cmd
	input   io.Closer
	stderr  strings.Builder
	exited  chan struct{}

	mu    sync.Mutex
	lines []string
}

func start(t *testing.T, j job) *process {
	t.Helper()
	text, err := json.Marshal(j)
	harness.Check(t, err)
	self, err := os.Executable()
	harness.Check(t, err)
	p := &process{t: t, role: j.Role, command: exec.CommandContext(t.Context(), self), exited: make(chan struct{})}
	p.command.Env = append(os.Environ(), jobVariable+"="+string(text))
	p.command.Stderr = &p.stderr
	p.input, err = p.command.StdinPipe()
	harness.Check(t, err)
	stdout, err := p.command.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, p.command.Start())
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
		_ = p.command.Wait() // exitWith looks at the outcome
	}()
	t.Cleanup(func() { <-p.exited })
	return p
}

func (p *process) output() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lines
}

// acknowledged returns the last step that the process has reported as done.
func (p *process) acknowledged() int {
	lines := p.output()
	if len(lines) == 0 {
		return 0
	}
	step, err := strconv.Atoi(lines[len(lines)-1])
	harness.Check(p.t, err)
	return step
}

// await waits until the process has printed n more lines.
func (p *process) await(n int) {
	p.t.Helper()
	from := len(p.output())
	for printed := from; printed < from+n; printed++ {
		eventually(p.t, fmt.Sprintf("line %d of the %s", printed+1, p.role), func() bool {
			select {
			case <-p.exited:
				p.t.Fatalf("the %s ended early: %s\n%s", p.role, p.command.ProcessState, &p.stderr)
			default:
			}
			return len(p.output()) > printed
		})
	}
}

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	if err := p.command.Process.Signal(s); !errors.Is(err, os.ErrProcessDone) {
		harness.Check(p.t, err)
	}
}

func (p *process) kill() {
	p.t.Helper()
	p.signal(syscall.SIGKILL)
	p.exitWith(-1) // or it had ended by itself, and this was no kill
}

// finish asks the process to end, which it must do without an error.
func (p *process) finish() {
	p.t.Helper()
	_ = p.input.Close() // already closed if the process has ended
	p.exitWith(0)
}

func (p *process) exitWith(code int) {
	p.t.Helper()
	for printed := -1; ; {
		select {
		case <-p.exited:
			if state := p.command.ProcessState; state.ExitCode() != code {
				p.t.Fatalf("the %s ended with %s, want code %d\n%s", p.role, state, code, &p.stderr)
			}
			if p.stderr.Len() > 0 {
				p.t.Logf("the %s said: %s", p.role, &p.stderr)
			}
			return
		case <-time.After(patience):
			if printed == len(p.output()) {
				p.signal(syscall.SIGQUIT) // prints where it is stuck
			}
			printed = len(p.output())
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
