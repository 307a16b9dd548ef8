package service

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/printable"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.js
	pageScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"text": printable.Text}).Parse(pageSource))
})

type livePage struct {
	Tables  []string
	Table   string
	Report  template.HTML
	Problem string
}

// showPage draws the table that the query names, or the first. A table that
// cannot be drawn still leaves the links to the others.
func (s *Server) showPage(w http.ResponseWriter, r *http.Request) error {
	query, err := parameters(r, "table")
	if err != nil {
		return err
	}
	p := livePage{Table: query.Get("table")}
	if p.Tables, err = s.warehouse.Tables(r.Context()); err != nil {
		return err
	}
	if p.Table == "" && len(p.Tables) > 0 {
		p.Table = p.Tables[0]
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if p.Table != "" {
		if err := s.draw(r.Context(), &p); err != nil {
			p.Problem = err.Error()
			w.WriteHeader(httpStatus(err))
		}
	}
	return pageTemplate().Execute(w, p)
}

func (s *Server) draw(ctx context.Context, p *livePage) error {
	table, err := s.table(ctx, p.Table)
	if err != nil {
		return err
	}
	p.Table = table.Name()
	report, err := admin.Inspect(ctx, table, admin.InspectOptions{})
	if err != nil {
		return err
	}
	var drawn strings.Builder
	err = report.WriteHTML(&drawn)
	page := drawn.String()
	p.Report = template.HTML("<style>" + element(page, "style") + "</style>" + element(page, "body"))
	return err
}

// element returns what is within a tag of a report's page, where all stored text is escaped.
func element(page, tag string) string {
	_, rest, _ := strings.Cut(page, "<"+tag+">")
	inner, _, _ := strings.Cut(rest, "</"+tag+">")
	return inner
}

func showPageScript(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	_, err := io.WriteString(w, pageScript)
	return err
}
