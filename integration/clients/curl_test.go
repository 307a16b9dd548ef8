package clients

import (
	"bufio"
	"os/exec"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/integration/internal/harness"
)

func TestCurl(t *testing.T) {
	t.Parallel()
	s := serve(t, token)
	curl := func(path string, args ...string) *exec.Cmd {
		flags := []string{"--disable", "--silent", "--show-error", "--no-buffer", "--noproxy", "*", "--max-time", "60", "http://" + s.http + path}
		return exec.CommandContext(t.Context(), "curl", append(flags, args...)...)
	}
	bearer := "-HAuthorization: Bearer " + token
	expect := func(status, part, path string, args ...string) string {
		t.Helper()
		got := harness.Output(t, curl(path, append(args, "--write-out", "%{http_code}")...))
		body, ok := strings.CutSuffix(got, status)
		if !ok || !strings.Contains(body, part) {
			t.Errorf("%s %q gave %.500s, want %s with %s", path, args, got, status, part)
		}
		return body
	}
	const orders = "/v1/tables/orders"
	const seventh = `{"id":7,"note":"<é>","total":"12.50"}` + "\n"

	expect("200", "ok", "/healthz")
	expect("401", "token", "/v1/tables")
	expect("200", "default.orders", "/v1/tables", bearer)
	expect("200", "<h1>default.orders</h1>", "/", "--user", "me:"+token)
	expect("200", `"acked":2`, orders+"/rows", bearer, "--data-binary", seventh+`{"id":8,"total":1}`)
	expect("400", `"line":2,"column":"total"`, orders+"/rows", bearer, "--data-binary", `{"id":9,"total":99}`+"\n"+`{"id":10,"total":"much"}`)
	if got := expect("200", "", orders+"/rows", bearer, "--get", "--data-urlencode", "where=total > 10"); got != seventh {
		t.Errorf("the scan gave %s", got)
	}
	expect("200", seventh, orders+"/row?id=7", bearer)
	expect("404", "no row", orders+"/row?id=9", bearer)
	expect("200", "DECIMAL(10, 2)", orders, bearer)
	expect("200", `"advice"`, orders+"/inspect", bearer)
	expect("200", "\ntablestore_rows_written_total 2\n", "/metrics", bearer)

	follower := curl(orders+"/changes?from=latest", bearer)
	stdout, err := follower.StdoutPipe()
	harness.Check(t, err)
	harness.Check(t, follower.Start())
	t.Cleanup(func() { _ = follower.Wait() }) // the test's end kills it
	lines := bufio.NewScanner(stdout)
	next := func(field string) string {
		for lines.Scan() {
			if value, found := strings.CutPrefix(lines.Text(), field+": "); found {
				return value
			}
		}
		t.Fatalf("the events ended without %s", field)
		return ""
	}
	next("id")
	expect("200", "", orders+"/rows", bearer, "--data", `{"id":8,"_op":"-D"}`)
	if got := next("data"); !strings.Contains(got, `"id":8`) || !strings.Contains(got, `"_op":"-D"`) {
		t.Errorf("the change is %s", got)
	}
	position := next("id")
	expect("200", "", orders+"/rows", bearer, "--data", `{"id":11}`)
	if got := expect("200", `data: {"id":11,`, orders+"/changes?once", bearer, "-HLast-Event-ID: "+position); strings.Count(got, `"_op"`) != 1 {
		t.Errorf("resuming gave %s", got)
	}
}
