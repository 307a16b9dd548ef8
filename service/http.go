package service

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// route answers a request. It may fail before or after it has begun to write.
type route func(http.ResponseWriter, *http.Request) error

// methods are the routes of one path.
type methods map[string]route

func (s *Server) routes() map[string]methods {
	const get, post = http.MethodGet, http.MethodPost
	return map[string]methods{
		"/{$}":                       {get: s.showPage},
		"/page.js":                   {get: showPageScript},
		"/metrics":                   {get: s.metricsRoute()},
		"/v1/tables":                 {get: s.showTables},
		"/v1/tables/{table}":         {get: s.showDescription},
		"/v1/tables/{table}/inspect": {get: s.showReport},
		"/v1/tables/{table}/rows":    {get: s.getRows, post: s.postRows},
		"/v1/tables/{table}/row":     {get: s.getRow},
		"/v1/tables/{table}/changes": {get: s.getChanges},
	}
}

func (s *Server) httpHandler() http.Handler {
	mux := http.NewServeMux()
	for path, routes := range s.routes() {
		mux.Handle(path, s.handle(s.admitted(routes.choose)))
	}
	// A probe has no token, and a busy service is a healthy one.
	mux.Handle("/healthz", s.handle(methods{http.MethodGet: s.showHealth}.choose))
	mux.Handle("/", s.handle(func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, "there is no route %.200q; tables are under /v1/tables", r.URL.Path)
	}))
	return mux
}

func (m methods) choose(w http.ResponseWriter, r *http.Request) error {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if answer := m[method]; answer != nil {
		return answer(w, r)
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, "this route takes %s, not %.20s", allowed, r.Method)
}

func (s *Server) admitted(answer route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := s.authenticate(asBearer(r.Header.Get("Authorization"))); err != nil {
			return err
		}
		release, err := s.admit()
		if err != nil {
			return err
		}
		defer release()
		return answer(w, r)
	}
}

func (s *Server) handle(answer route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), browserHeaders)
		out := &httpResponse{ResponseWriter: w, patience: s.options.StallTimeout}
		if r.ContentLength != 0 { // the server reads on in a body that the route leaves
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(out.patience))
		}
		defer out.wait() // for what the server sends once the route returns
		err := s.checkOrigin(r)
		if err == nil {
			err = answer(out, r)
		}
		if err == nil {
			return
		}
		if r.Context().Err() == nil {
			s.counters.failed.Add(1)
		}
		out.fail(err)
	}
}

func (s *Server) showHealth(w http.ResponseWriter, _ *http.Request) error {
	if s.draining.Err() != nil {
		return errDraining
	}
	return writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

func writeJSON(w http.ResponseWriter, status int, v any) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	return json.NewEncoder(w).Encode(v)
}

// httpResponse gives up on a client that takes no data, and knows whether the status has gone out.
type httpResponse struct {
	http.ResponseWriter
	patience time.Duration
	begun    bool
}

// pieceBytes is the least that a client must take within the stall timeout.
const pieceBytes = 256 << 10

func (r *httpResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *httpResponse) WriteHeader(status int) {
	r.begun = true
	r.ResponseWriter.WriteHeader(status)
}

func (r *httpResponse) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		r.begun = true
		r.wait()
		n, err := r.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (r *httpResponse) wait() {
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(r.patience)) // if this fails, so does the write
}

// fail reports err. Once the status has gone out it ends the body with the error and
// breaks the connection, so that no client takes a part of a result for the whole.
func (r *httpResponse) fail(err error) {
	if !r.begun {
		status := httpStatus(err)
		switch status {
		case http.StatusUnauthorized:
			r.Header().Set("WWW-Authenticate", `Basic realm="tablestore: any user, and the token as password", charset="UTF-8"`)
		case http.StatusTooManyRequests:
			r.Header().Set("Retry-After", "1")
		}
		_ = writeJSON(r, status, problemOf(err)) // there is no one left to tell
		return
	}
	line, _ := json.Marshal(problemOf(err))
	last := string(line) + "\n"
	if r.Header().Get("Content-Type") == eventStream {
		last = "event: error\ndata: " + last + "\n"
	}
	_, _ = io.WriteString(r, last)
	_ = http.NewResponseController(r).Flush()
	panic(http.ErrAbortHandler)
}
