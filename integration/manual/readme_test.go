// Package manual runs the commands of the README, as the page has them.
package manual

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/manual"
)

// readme is a reader's directory, which holds a copy of examples/.
type readme struct {
	*testing.T
	dir string
}

func TestReadme(t *testing.T) {
	r := readme{t, t.TempDir()}
	harness.Check(t, os.CopyFS(filepath.Join(r.dir, "examples"), os.DirFS(harness.Path("examples"))))
	var ran []string
	for _, line := range manual.Read(t, "README.md").Shell() {
		for _, args := range line.Calls("tsctl") {
			t.Log(line.Text)
			switch {
			case args[0] == "mirror":
				r.mirror(args)
			case args[0] == "serve":
				r.serve(args)
			case !line.SelfContained() || len(line.Commands) > 1:
				t.Fatalf("README.md:%d: this test cannot run %s", line.Number, line.Text)
			case args[0] == "follow":
				r.follow(args)
			default:
				r.once(args)
			}
			ran = append(ran, args[0])
		}
	}
	for _, name := range []string{"write", "scan", "get", "sql", "inspect", "follow", "mirror", "serve"} {
		if !slices.Contains(ran, name) {
			t.Errorf("the README shows no tsctl %s", name)
		}
	}
}

// tsctl has no flags but the given ones, and no settings from the environment.
func (r readme) tsctl(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	r.Cleanup(cancel)
	command := exec.CommandContext(ctx, harness.Tsctl(r, "").Path, args...)
	command.Dir = r.dir
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TSCTL_") })
	return command
}

func (r readme) once(args []string) {
	printed := harness.Output(r, r.tsctl(args...))
	if slices.Contains([]string{"scan", "get", "sql"}, args[0]) && !strings.Contains(printed, "paid") {
		r.Fatalf("no paid order in %q", printed)
	}
	if i := slices.Index(args, "--html"); i >= 0 {
		_, err := os.Stat(filepath.Join(r.dir, args[i+1]))
		harness.Check(r, err)
	}
}

// untilInterrupted runs a command during use, which must then end well on Ctrl-C.
func (r readme) untilInterrupted(args []string, use func(printed *bufio.Scanner)) {
	command := r.tsctl(args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.StdoutPipe()
	harness.Check(r, err)
	harness.Check(r, command.Start())
	defer func() {
		signalled := command.Process.Signal(os.Interrupt)
		if err := command.Wait(); err != nil || signalled != nil || r.Failed() {
			r.Errorf("tsctl %s: signal: %v, exit: %v\n%s", args[0], signalled, err, &stderr)
		}
	}()
	use(bufio.NewScanner(stdout))
}

func (r readme) awaitLine(printed *bufio.Scanner, part string) {
	for printed.Scan() {
		if strings.Contains(printed.Text(), part) {
			return
		}
	}
	r.Fatalf("no line has %q", part)
}

func (r readme) follow(args []string) {
	r.untilInterrupted(args, func(printed *bufio.Scanner) {
		r.awaitLine(printed, `"+I"`)
		harness.Output(r, r.tsctl("delete", args[1], "--where", "id = 42"))
		r.awaitLine(printed, `"-D"`)
	})
}

func (r readme) mirror(args []string) {
	database := harness.Postgres(r)
	conn := harness.Connect(r, database)
	_, err := conn.Exec(r.Context(), "CREATE TABLE orders (id int PRIMARY KEY, status text); INSERT INTO orders VALUES (1, 'new')")
	harness.Check(r, err)
	if !strings.HasPrefix(args[1], "postgres://") {
		r.Fatalf("%s is not the address to replace", args[1])
	}
	args[1] = database
	awaitStatus := func(status string) {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
			row, err := r.tsctl("get", "public.orders", "1").CombinedOutput()
			if err == nil && bytes.Contains(row, []byte(status)) {
				return
			}
			if time.Now().After(deadline) {
				r.Fatalf("the order is not %s: %s", status, row)
			}
		}
	}
	r.untilInterrupted(args, func(*bufio.Scanner) {
		awaitStatus("new")
		_, err := conn.Exec(r.Context(), "UPDATE orders SET status = 'paid'")
		harness.Check(r, err)
		awaitStatus("paid")
	})
}

func (r readme) serve(args []string) {
	r.untilInterrupted(append(args, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"), func(printed *bufio.Scanner) {
		var address struct{ Flight, HTTP string }
		r.awaitLine(printed, "flight")
		harness.Check(r, json.Unmarshal(printed.Bytes(), &address))
		harness.Output(r, r.tsctl("--server", address.Flight, "get", "orders", "41"))
		request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, "http://"+address.HTTP+"/v1/tables/orders/row?id=41", nil)
		harness.Check(r, err)
		response, err := http.DefaultClient.Do(request)
		harness.Check(r, err)
		harness.Check(r, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			r.Fatalf("HTTP answered %s", response.Status)
		}
	})
}
