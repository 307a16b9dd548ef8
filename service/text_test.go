package service

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/testutil"
)

func TestNamesThatWouldEscapeAreRefused(t *testing.T) {
	s := openSite(t, Options{})
	s.expect("POST "+ordersPath+"/rows", orderLines(1, 1), 200, `"acked":1`)
	client, err := Dial(s.flight, ClientOptions{})
	s.check(err)
	defer func() { s.check(client.Close()) }()
	for _, name := range testutil.EscapingNames[1:] { // an empty one is no name
		escaped := strings.ReplaceAll(url.QueryEscape(name), ".", "%2E")
		s.expect("GET /v1/tables/"+escaped+"/rows", "", 400, "not a table name")
		s.expect("POST /v1/tables/"+escaped+".t/rows", orderLines(1, 1), 400, "not a table name")
		s.expect("GET "+ordersPath+"/rows?tag="+escaped, "", 400, "tag name")
		var last error
		for _, last = range client.Stream(t.Context(), Subscription{Table: "orders", Consumer: name, Once: true}) {
		}
		if _, err := client.Scan(t.Context(), Query{Table: name}); !errors.Is(err, tablestore.ErrInvalid) || !errors.Is(last, tablestore.ErrInvalid) {
			t.Errorf("%q gave %v as a table, and %v as a consumer", name, err, last)
		}
	}
}

func TestTokenIsNeverRepeated(t *testing.T) {
	const token = "hunter2"
	var said, logged bytes.Buffer
	t.Cleanup(func() { // once the server has stopped
		if all := said.String() + logged.String(); strings.Contains(all, token) || !strings.Contains(all, "requests_unauthenticated_total") {
			t.Errorf("the service said %s", all)
		}
	})
	s := openSite(t, Options{Token: token, Logger: slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	for _, authorization := range []string{token, "Bearer " + token + "x", "Bearer " + token} {
		for _, path := range []string{"/", "/metrics", ordersPath + "/inspect", ordersPath + "/rows?token=" + token, "/v2?token=" + token} {
			response := s.send(http.MethodGet+" "+path, nil, "Authorization", authorization)
			s.check(response.Header.Write(&said))
			_, err := io.Copy(&said, response.Body)
			s.check(err)
		}
	}
}
