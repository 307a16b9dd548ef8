package service

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/compat"
)

func TestPromisedRoutes(t *testing.T) {
	s := openSite(t, Options{})
	s.expect("POST "+ordersPath+"/rows", orderLines(1, 1), 200, "") // a table has metrics once it is open
	s.expect("GET /healthz", "", 200, `{"status":"ok"}`)
	lines := slices.Concat(
		compat.Fields[Query]("flight scan"), compat.Fields[Subscription]("flight follow"), compat.Fields[target]("flight descriptor"),
		compat.Fields[Advance]("flight advance"), compat.Fields[tableRequest]("flight table request"),
		compat.Fields[sourceRequest]("flight source request"), compat.Fields[deleteRequest]("flight delete request"),
		compat.Fields[tablesAnswer]("answer tables"), compat.Fields[rowsAnswer]("answer rows"), compat.Fields[sourceAnswer]("answer source"),
		compat.Fields[Description]("answer description"), compat.Fields[receipt]("answer receipt"), compat.Fields[problem]("answer error"),
	)
	paths := s.server.routes()
	delete(paths, "/page.js") // only our own page asks for it
	for path, routes := range paths {
		for method := range routes {
			lines = append(lines, "http "+method+" "+path)
			for _, name := range s.parametersOf(method, path) {
				lines = append(lines, "http "+method+" "+path+" ?"+name)
			}
		}
	}
	for name := range actions {
		lines = append(lines, "flight action "+actionPrefix+name)
	}
	for _, kind := range kinds {
		lines = append(lines, fmt.Sprint("flight error ", kind.reason, " ", kind.code), fmt.Sprint("http error ", kind.reason, " ", httpStatus(kind.err)))
	}
	for _, metric := range regexp.MustCompile(`# TYPE (`+metricPrefix+`.*)`).FindAllStringSubmatch(s.expect("GET /metrics", "", 200, ""), -1) {
		lines = append(lines, "metric "+metric[1])
	}
	compat.Promise(t, "service", lines)
}

// parametersOf learns what a route takes from its refusal of something else.
func (s *site) parametersOf(method, path string) []string {
	response := s.send(method+" "+strings.NewReplacer("{$}", "", "{table}", "orders").Replace(path)+"?unknown", nil)
	if response.StatusCode != http.StatusBadRequest {
		return nil
	}
	var refused problem
	s.check(json.NewDecoder(response.Body).Decode(&refused))
	_, list, _ := strings.Cut(refused.Error, "takes [")
	return regexp.MustCompile(`\w+`).FindAllString(list, -1)
}
