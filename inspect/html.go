package inspect

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tablestore/tablestore/internal/printable"
)

//go:embed page.html
var pageSource string

// shades is the number of colours that page.html has for levels.
const shades = 6

var page = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"text": printable.Text, "label": label, "bytes": byteSize,
		"size": Size.summary, "title": Bucket.title, "summary": Bucket.summary,
		"shade":   func(level int) int { return min(level, shades-1) },
		"percent": percent,
		"width":   func(s Span) string { return percent(s.To - s.From) },
		"share":   func(part, whole int64) string { return percent(float64(part) / float64(max(whole, 1))) },
	}).Parse(pageSource))
})

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

// WriteHTML writes the report as one page, which has no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	return page().Execute(w, map[string]any{
		"Report": r, "Subtitle": r.subtitle(), "Time": clock(r.Time), "Figures": r.figures(), "Flow": r.flow(),
		"BucketsNote": r.bucketsNote(), "Plots": r.plots(),
	})
}

func clock(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// plot is one quantity by commit, in a box one unit wide for each and 100 high.
type plot struct {
	Title, Top, Middle string
	First, Last        Commit
	Width              int
	Line, Area         string // SVG paths
	Ingest, Compaction string
}

func (r *Report) plots() []plot {
	if len(r.History) == 0 {
		return nil
	}
	return []plot{
		r.plot("Size of live files", byteSize, false, func(c Commit) int64 { return c.Bytes }),
		r.plot("Sorted runs in the worst bucket", number, false, func(c Commit) int64 { return int64(c.MaxRuns) }),
		r.plot("Written by each commit", byteSize, true, func(c Commit) int64 { return c.BytesWritten }),
		r.plot("Live files", number, false, func(c Commit) int64 { return int64(c.Files) }),
	}
}

func (r *Report) plot(title string, spell func(int64) string, bars bool, of func(Commit) int64) plot {
	top := int64(2)
	for _, c := range r.History {
		top = max(top, of(c))
	}
	top += top % 2 // so that the middle line is at a whole number
	var line, ingest, compaction strings.Builder
	for x, c := range r.History {
		y := math.Round(1000-1000*float64(of(c))/float64(top)) / 10
		switch {
		case !bars && x == 0:
			fmt.Fprintf(&line, "M0 %gh1", y)
		case !bars:
			fmt.Fprintf(&line, "V%gh1", y)
		case c.Kind == "COMPACT":
			fmt.Fprintf(&compaction, "M%d 100V%gh.85V100z", x, y)
		default:
			fmt.Fprintf(&ingest, "M%d 100V%gh.85V100z", x, y)
		}
	}
	p := plot{
		Title: title, Top: spell(top), Middle: spell(top / 2), First: r.History[0], Last: r.History[len(r.History)-1], Width: len(r.History),
		Line: line.String(), Ingest: ingest.String(), Compaction: compaction.String(),
	}
	if !bars {
		p.Area = p.Line + "V100H0z"
	}
	return p
}
