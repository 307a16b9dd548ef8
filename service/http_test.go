package service

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// site is a running server with the table "orders".
type site struct {
	*testing.T
	server      *Server
	web, flight string
	stop        context.CancelFunc
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func openSite(t *testing.T, options Options) *site {
	s := &site{T: t}
	warehouse, err := tablestore.Open(t.Context(), "mem://")
	s.check(err)
	s.server, err = New(warehouse, options)
	s.check(err)
	s.create("orders", "id BIGINT, note STRING", "id")
	web, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	flight, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.web, s.flight = web.Addr().String(), flight.Addr().String()
	var ctx context.Context
	ctx, s.stop = context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- s.server.Serve(ctx, flight, web) }()
	t.Cleanup(func() { s.check(errors.Join(<-ended, warehouse.Close())) })
	return s
}

func (s *site) create(name, columns string, key ...string) *tablestore.Table {
	fields, err := schema.ParseColumns(columns)
	s.check(err)
	table, err := s.server.warehouse.CreateTable(s.Context(), name, schema.Definition{Columns: fields, PrimaryKey: key})
	s.check(err)
	return table
}

// send takes "METHOD PATH", and headers as names and values in turn.
func (s *site) send(line string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.Context(), method, "http://"+s.web+path, body)
	s.check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	s.check(err)
	s.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s *site) expect(line, body string, status int, part string, headers ...string) string {
	s.Helper()
	response := s.send(line, strings.NewReader(body), headers...)
	got, err := io.ReadAll(response.Body)
	s.check(err)
	if response.StatusCode != status || !strings.Contains(string(got), part) {
		s.Errorf("%s %q: got %d %.300s, want %d with %s", line, headers, response.StatusCode, got, status, part)
	}
	return string(got)
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for end := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("it never came true that %s", what)
		}
	}
}

const ordersPath = "/v1/tables/orders"

func orderLines(rows, noteBytes int) string {
	var lines strings.Builder
	for id := range rows {
		fmt.Fprintf(&lines, `{"id":%d,"note":"%s"}`+"\n", id, strings.Repeat("n", noteBytes))
	}
	return lines.String()
}

func TestHTTPRoutes(t *testing.T) {
	s := openSite(t, Options{})
	s.create("shop.blobs", "day DATE, k BYTES", "day", "k")
	s.expect("POST "+ordersPath+"/rows", orderLines(4, 1)+`{"id":0,"_op":"-D"}`, 200, `{"acked":5,"position":"`)
	s.expect("POST "+ordersPath+"/rows", "", 200, `{"acked":0}`)
	s.expect("POST /v1/tables/shop.blobs/rows", `{"day":"2024-03-01","k":"+/8="}`, 200, `"acked":1`)
	if got := s.expect("GET "+ordersPath+"/rows?sorted&columns=id&limit=1&where=id%3E1", "", 200, ""); got != "{\"id\":2}\n" {
		t.Errorf("the scan gave %q", got)
	}
	for _, c := range []struct {
		line   string
		status int
		part   string
	}{
		{"GET /healthz", 200, "ok"},
		{"GET /v1/tables", 200, `["default.orders","shop.blobs"]`},
		{"GET " + ordersPath, 200, `"primaryKeys"`},
		{"GET " + ordersPath + "/inspect", 200, `"table":"default.orders"`},
		{"GET " + ordersPath + "/row?id=1", 200, `{"id":1,"note":"n"}`},
		{"GET /v1/tables/shop.blobs/row?k=%2B/8=&day=2024-03-01", 200, `"k":"+/8="`},
		{"GET /metrics", 200, `tablestore_table_logged_rows_total{table="default.orders"} 5`},
		{"GET " + ordersPath + "/row?id=0", 404, "no row"},
		{"GET " + ordersPath + "/row?id=x", 400, "column id"},
		{"GET " + ordersPath + "/row", 400, "lacks"},
		{"GET " + ordersPath + "/row?id=1&id=2", 400, "2 times"},
		{"GET " + ordersPath + "/rows?wher=id", 400, "unknown parameter"},
		{"GET " + ordersPath + "/rows?where=nope=1", 400, "nope"},
		{"GET " + ordersPath + "/rows?where=id=1;", 400, "URL-encoded"},
		{"GET " + ordersPath + "/rows?limit=-1", 400, "whole number"},
		{"GET " + ordersPath + "/rows?tag=a&snapshot=1", 400, "only one"},
		{"GET " + ordersPath + "/rows?tag=a", 404, "tag"},
		{"GET " + ordersPath + "/changes?from=then", 400, "unknown start"},
		{"GET " + ordersPath + "/changes?from=position:x", 400, "position"},
		{"GET /v1/tables/absent/rows", 404, "absent"},
		{"GET /v1/tables/..%2Forders/rows", 400, "not a table name"},
		{"GET /v2", 404, `{"error":`},
		{"DELETE " + ordersPath + "/rows", 405, "GET, POST"},
	} {
		s.expect(c.line, "", c.status, c.part)
	}
}

func TestHTTPPostIsAllOrNothing(t *testing.T) {
	s := openSite(t, Options{MaxRequestBytes: 4 << 20})
	severalBatches := orderLines(3000, 1000)
	s.expect("POST "+ordersPath+"/rows", severalBatches+`{"id":"x"}`, 400, `"line":3001,"column":"id"`)
	s.expect("POST "+ordersPath+"/rows", "{}", 415, "gzip", "Content-Encoding", "gzip")
	twice := func() io.Reader {
		return io.MultiReader(strings.NewReader(severalBatches), strings.NewReader(severalBatches[:1_300_000]))
	}
	if response := s.send("POST "+ordersPath+"/rows", twice()); response.StatusCode != 413 {
		t.Errorf("a chunked body over the limit got %s", response.Status)
	}
	s.expect("POST "+ordersPath+"/rows", severalBatches+severalBatches, 413, "limit", "Expect", "100-continue")
	if got := s.expect("GET "+ordersPath+"/rows", "", 200, ""); got != "" {
		t.Errorf("refused requests left %.100s", got)
	}
	s.expect("POST "+ordersPath+"/rows", severalBatches, 200, `"acked":3000`)
	if s.expect("GET "+ordersPath+"/rows?sorted", "", 200, "") != severalBatches {
		t.Error("the rows differ from those posted")
	}
}

func TestHTTPRefusesOtherOrigins(t *testing.T) {
	s := openSite(t, Options{})
	for _, headers := range [][]string{
		{"Host", "rebound.example:8080", "Sec-Fetch-Site", "same-origin"},
		{"Host", "localhost.example"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
		{"Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "iframe"},
	} {
		for _, line := range []string{"GET /", "GET /metrics", "GET " + ordersPath + "/rows", "POST " + ordersPath + "/rows"} {
			s.expect(line, `{"id":1}`, 403, "error", headers...)
		}
	}
	s.expect("GET "+ordersPath+"/row?id=1", "", 404, "no row", "Host", "[::1]:8080")
	s.expect("GET /", "", 200, "orders", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	s.expect("POST "+ordersPath+"/rows", `{"id":1}`, 200, `"acked":1`, "Host", "localhost:9", "Origin", "http://localhost:9")
}

func TestHTTPTokenAndReadOnly(t *testing.T) {
	s := openSite(t, Options{Token: "sesame", ReadOnly: true})
	s.expect("GET /healthz", "", 200, "ok")
	for _, line := range []string{"GET /", "GET /metrics", "GET /v1/tables", "GET " + ordersPath + "/changes?once"} {
		s.expect(line, "", 401, "token")
		s.expect(line, "", 401, "token", "Authorization", "Bearer sesam")
		s.expect(line, "", 200, "", "Authorization", "Bearer sesame", "Host", "tables.example")
		s.expect(line, "", 200, "", "Authorization", "Basic bWU6c2VzYW1l")
	}
	s.expect("POST "+ordersPath+"/rows", `{"id":1}`, 403, "read-only", "Authorization", "Bearer sesame")
}

func TestHTTPEventsResume(t *testing.T) {
	s := openSite(t, Options{})
	live := bufio.NewReader(s.send("GET "+ordersPath+"/changes?from=latest&columns=id", nil).Body)
	readUpTo := func(prefix string) string {
		for {
			line, err := live.ReadString('\n')
			s.check(err)
			if rest, found := strings.CutPrefix(line, prefix); found {
				return strings.TrimSpace(rest)
			}
		}
	}
	s.expect("POST "+ordersPath+"/rows", `{"id":1}`, 200, "")
	if got := readUpTo("data: "); got != `{"id":1,"_op":"+I"}` {
		t.Errorf("the first change is %s", got)
	}
	id := readUpTo("id: ")
	s.expect("POST "+ordersPath+"/rows", `{"id":2,"note":"a\n\nid: 0"}{"id":1,"_op":"-D"}`, 200, "")
	got := s.expect("GET "+ordersPath+"/changes?from=full&once", "", 200, "event: end\n", "Last-Event-ID", id)
	if strings.Count(got, `data: {"id"`) != 2 || !strings.Contains(got, `"a\n\nid: 0"`) || !strings.Contains(got, `"-D"`) {
		t.Errorf("after %s came %s", id, got)
	}
	s.stop()
	if rest, err := io.ReadAll(live); err == nil || !strings.Contains(string(rest), "event: error\ndata: {\"error\":\"the service is stopping") {
		t.Errorf("the stream ended with %q, %v", rest, err)
	}
}

func TestHTTPResultCutShortShows(t *testing.T) {
	s := openSite(t, Options{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	failing := &http.Server{Handler: s.server.handle(func(w http.ResponseWriter, _ *http.Request) error {
		_, err := io.WriteString(w, "{\"id\":1}\n")
		return errors.Join(err, tablestore.ErrCorrupt)
	})}
	go func() { _ = failing.Serve(listener) }()
	defer func() { s.check(failing.Close()) }()
	s.web = listener.Addr().String()
	body, err := io.ReadAll(s.send("GET /", nil).Body)
	last, _ := json.Marshal(problem{Error: tablestore.ErrCorrupt.Error()})
	if !errors.Is(err, io.ErrUnexpectedEOF) || string(body) != "{\"id\":1}\n"+string(last)+"\n" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestHTTPStuckClientsAreDropped(t *testing.T) {
	s := openSite(t, Options{StallTimeout: 500 * time.Millisecond})
	s.expect("POST "+ordersPath+"/rows", orderLines(200, 100_000), 200, "")
	before := s.server.counters.requests.Load()
	for _, request := range []string{"GET %s/rows HTTP/1.1\r\n", "POST %s/rows HTTP/1.1\r\nContent-Length: 9\r\n"} {
		stuck, err := net.Dial("tcp", s.web)
		s.check(err)
		defer func() { _ = stuck.Close() }()
		_, err = fmt.Fprintf(stuck, request+"Host: localhost\r\n\r\n", ordersPath)
		s.check(err)
	}
	s.eventually("both are dropped", func() bool { return s.server.counters.requests.Load() == before+2 && len(s.server.requests) == 0 })
}

func TestHTTPBusy(t *testing.T) {
	s := openSite(t, Options{MaxRequests: 1})
	s.send("GET "+ordersPath+"/changes", nil)
	s.expect("GET /v1/tables", "", 429, "limit")
	s.expect("GET /healthz", "", 200, "ok")
}

func TestPageKeepsTextAsText(t *testing.T) {
	s := openSite(t, Options{})
	const markup = "<img src=x>"
	table := s.create("tags", "k STRING", "k")
	s.expect("POST /v1/tables/tags/rows", `{"k":"`+markup+`"}`, 200, "")
	s.check(table.Flush(t.Context()))
	for path, status := range map[string]int{"/?table=tags": 200, "/?table=" + url.QueryEscape(markup): 400} {
		if page := s.expect("GET "+path, "", status, "&lt;img src=x&gt;"); strings.Contains(page, markup) || !strings.Contains(page, `href="?table=default.orders"`) {
			t.Errorf("%s has markup, or no link to the other table", path)
		}
	}
	if page := s.expect("GET /?table="+url.QueryEscape("a\u202e\x1b"), "", 400, `<title>a\u202e\x1b`); strings.ContainsAny(page, "\u202e\x1b") {
		t.Error("the page has a control character")
	}
}
