package service

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tablestore/tablestore"
)

// parameters returns the URL's query. It refuses what is unknown or repeated,
// since a misspelt filter would otherwise return every row.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query is not URL-encoded: %v", err)
	}
	for name, values := range query {
		switch {
		case len(known) == 0:
			return nil, refuse(http.StatusBadRequest, "unknown parameter %.100q: this route takes none", name)
		case !slices.Contains(known, name):
			return nil, refuse(http.StatusBadRequest, "unknown parameter %.100q: this route takes %q", name, known)
		case len(values) > 1:
			return nil, refuse(http.StatusBadRequest, "the parameter %q is given %d times", name, len(values))
		}
	}
	return query, nil
}

// countIn returns a whole number from 0 up, or nil if it is absent.
func countIn(query url.Values, name string) (*int64, error) {
	if !query.Has(name) {
		return nil, nil
	}
	n, err := strconv.ParseUint(query.Get(name), 10, 63)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%s needs a whole number from 0 up, not %.100q", name, query.Get(name))
	}
	return new(int64(n)), nil
}

// listIn reads names with commas between them.
func listIn(query url.Values, name string) []string {
	if query.Get(name) == "" {
		return nil
	}
	return strings.Split(query.Get(name), ",")
}

// switchIn reads a switch, which its bare name turns on.
func switchIn(query url.Values, name string) (bool, error) {
	if query.Get(name) == "" {
		return query.Has(name), nil
	}
	on, err := strconv.ParseBool(query.Get(name))
	if err != nil {
		return false, refuse(http.StatusBadRequest, "%s needs true or false, not %.100q", name, query.Get(name))
	}
	return on, nil
}

// tableInPath opens the request's table, and returns it with the known parameters.
func (s *Server) tableInPath(r *http.Request, known ...string) (*tablestore.Table, url.Values, error) {
	query, err := parameters(r, known...)
	if err != nil {
		return nil, nil, err
	}
	table, err := s.table(r.Context(), r.PathValue("table"))
	return table, query, err
}
