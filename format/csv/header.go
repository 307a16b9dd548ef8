package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/format/stream"
)

const (
	sampleRecords   = 30   // how far the header is searched for
	evidenceRecords = 1000 // and the decimal mark and the order of dates
)

// layout is what the start of a file reveals.
type layout struct {
	Options
	delimiter byte
	spaced    bool // the header has a space after every delimiter
	names     []string
	line      int64 // of the header
	marks     marks
	orders    orders
	european  bool // semicolons were found, which go with a decimal comma
	typed     bool // a table says which fields are numbers and dates
}

// A sampled record is split with one of the possible delimiters.
type sampled struct {
	delimiter  byte
	start, end int
	cells      []string
	filled     int // cells that are not blank
}

// A chooser picks the header among the first records, given once for each
// delimiter. It returns nil if it needs more, which it may not if final.
type chooser func(samples [][]sampled, final bool) (*sampled, error)

// readHeader leaves source at the first record. It returns io.EOF if the input
// holds nothing.
func (l *layout) readHeader(source *stream.Source, choose chooser) error {
	given := l.Delimiter != 0
	if err := l.skipPreamble(source); err != nil {
		return err
	}
	if len(l.Header) > 0 {
		choose = l.chooseByWidth
	}
	for {
		data, atEOF := source.Pending()
		samples, longest := l.sample(data, atEOF)
		if longest > 0 {
			header, err := choose(samples, atEOF || longest == sampleRecords)
			if err != nil {
				return source.Fail(err)
			}
			if header != nil {
				l.adopt(header, source)
				l.european = !given && l.delimiter == ';'
				return nil
			}
		}
		if err := source.Fill(); err != nil {
			return err
		}
	}
}

func (l *layout) adopt(header *sampled, source *stream.Source) {
	source.Discard(header.start)
	l.delimiter, l.line, l.names = header.delimiter, source.Line(), l.Header
	if len(l.Header) > 0 {
		return
	}
	for _, cell := range header.cells {
		l.names = append(l.names, string(l.unguard([]byte(cell))))
	}
	data, _ := source.Pending()
	line := data[:header.end-header.start]
	l.spaced = len(l.names) > 1 && bytes.Count(line, []byte{l.delimiter, ' '}) == bytes.Count(line, []byte{l.delimiter})
	source.Discard(len(line))
}

// skipPreamble passes over SkipRows lines, and over Excel's "sep=;" line.
func (l *layout) skipPreamble(source *stream.Source) error {
	for n := 0; ; n++ {
		line, length, err := firstLine(source)
		if err != nil {
			return err
		}
		if n == 0 && length == len(line)+1 {
			data, _ := source.Pending()
			source.Newline = data[len(line)]
		}
		line = bytes.Trim(line, `"`)
		if len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) && line[4] <= '~' {
			if l.Delimiter == 0 {
				l.Delimiter = rune(line[4])
			}
		} else if n >= l.SkipRows {
			return nil
		}
		source.Discard(length)
	}
}

// firstLine returns the first pending line, and its length with its line end.
func firstLine(source *stream.Source) (line []byte, length int, err error) {
	for {
		data, atEOF := source.Pending()
		i := bytes.IndexAny(data, "\r\n")
		switch {
		case i >= 0 && (atEOF || data[i] == '\n' || i+1 < len(data)):
			return data[:i], afterLineEnd(data, i), nil
		case atEOF && len(data) == 0:
			return nil, 0, io.EOF
		case atEOF:
			return data, len(data), nil
		}
		if err := source.Fill(); err != nil {
			return nil, 0, err
		}
	}
}

func (l *layout) sample(data []byte, atEOF bool) (samples [][]sampled, longest int) {
	delimiters := []byte(",;\t|")
	if l.Delimiter != 0 {
		delimiters = []byte{byte(l.Delimiter)}
	}
	for _, delimiter := range delimiters {
		s := scanner{delimiter: delimiter}
		whole := data[:s.wholeRecords(data, atEOF)]
		var records []sampled
		for at := 0; len(records) < sampleRecords; {
			start, end, err := s.next(whole, at)
			if at = end; start == end {
				break
			}
			record := sampled{delimiter: delimiter, start: start, end: end}
			if err == nil {
				record.cells, record.filled = s.cells()
			}
			records = append(records, record)
		}
		if len(records) > 0 {
			samples, longest = append(samples, records), max(longest, len(records))
		}
	}
	return samples, longest
}

// cells returns the record's fields, unquoted ones trimmed.
func (s *scanner) cells() (cells []string, filled int) {
	for _, f := range s.fields {
		cell := string(s.text(f))
		if !f.quoted {
			cell = strings.TrimSpace(cell)
		}
		if cells = append(cells, cell); cell != "" {
			filled++
		}
	}
	return cells, filled
}

// chooseByWidth picks the delimiter that gives a field for each name in Header.
func (l *layout) chooseByWidth(samples [][]sampled, _ bool) (*sampled, error) {
	for _, records := range samples {
		if len(records[0].cells) == len(l.Header) {
			return &records[0], nil
		}
	}
	return widest(samples), nil
}

func widest(samples [][]sampled) *sampled {
	return &slices.MaxFunc(samples, func(a, b []sampled) int { return len(a[0].cells) - len(b[0].cells) })[0]
}

// chooseByNames picks the first record that names columns of the table.
func chooseByNames(samples [][]sampled, final bool, known func(name string) bool) (*sampled, error) {
	var best *sampled
	var above []sampled
	bestScore := 0
	for _, records := range samples {
		for i, r := range records {
			score := 0
			for _, cell := range r.cells {
				if known(cell) {
					score++
				}
			}
			if score > bestScore && (i == 0 || 2*score > r.filled && r.filled > 1) {
				best, bestScore, above = &records[i], score, records[:i]
			}
		}
	}
	switch {
	case best == nil && !final:
		return nil, nil
	case best == nil:
		return nil, fmt.Errorf("%.80q names none of the table's columns: name the fields with --header, or set --delimiter or --skip-rows",
			strings.Join(widest(samples).cells, ","))
	case slices.ContainsFunc(above, func(r sampled) bool { return r.filled >= best.filled }):
		return nil, errors.New("rows come before the header: pass over them with --skip-rows")
	}
	return best, nil
}

// chooseByShape picks the delimiter that splits most records evenly, and the
// first record that is not a title.
func chooseByShape(samples [][]sampled, _ bool) (*sampled, error) {
	var best, rival *sampled
	bestScore := 0
	for _, records := range samples {
		header, score := shapeOf(records)
		if len(header.cells) < 2 || score < bestScore {
			continue
		}
		if rival = nil; score == bestScore {
			rival = best
		}
		best, bestScore = header, score
	}
	switch {
	case best == nil:
		return &samples[0][0], nil
	case rival != nil:
		return nil, fmt.Errorf("both %q and %q could be the delimiter: choose with --delimiter", rival.delimiter, best.delimiter)
	}
	return best, nil
}

// shapeOf finds the header, and counts the records that are as wide.
func shapeOf(records []sampled) (header *sampled, score int) {
	for len(records) > 1 && isTitle(records[0], records[1:]) {
		records = records[1:]
	}
	for _, r := range records {
		if len(r.cells) == len(records[0].cells) {
			score++
		}
	}
	return &records[0], score
}

// isTitle tells a line of prose from the header of a one-column file.
func isTitle(r sampled, below []sampled) bool {
	next := slices.IndexFunc(below, func(b sampled) bool { return b.filled > 1 })
	if r.filled != 1 || r.cells[0] == "" || next < 0 {
		return false
	}
	setApart := below[next].start-r.end > 0
	return setApart || below[next].filled > 2 || len(r.cells) > 1 && below[next].filled == len(r.cells) && !looksLikeData(below[next].cells)
}

// looksLikeData reports whether a supposed header starts with a number or a date.
func looksLikeData(cells []string) bool {
	return cells[0] != "" && strings.Trim(cells[0], "0123456789.,-:/ ") == "" && strings.ContainsAny(cells[0], "0123456789")
}

// eachSampled visits the values of the first good records, trimmed, but no null.
func (l *layout) eachSampled(data []byte, atEOF bool, visit func(position int, text []byte)) {
	s := l.newScanner()
	whole := data[:s.wholeRecords(data, atEOF)]
	for n, at := 0, 0; n < evidenceRecords && at < len(whole); n++ {
		start, end, err := s.next(whole, at)
		if at = end; err != nil || start == end || len(s.fields) != len(l.names) {
			continue
		}
		for i, f := range s.fields {
			if text := bytes.TrimSpace(s.text(f)); len(text) > 0 && !l.isNull(text) {
				visit(i, text)
			}
		}
	}
}

func (l *layout) split(data []byte, atEOF bool) (int, error) {
	s := l.newScanner()
	return s.wholeRecords(data, atEOF), nil
}

func (l *layout) newScanner() scanner { return scanner{delimiter: l.delimiter, spaced: l.spaced} }

func (l *layout) checkWidth(fields int) error {
	switch {
	case fields > len(l.names):
		return fmt.Errorf("the record has %d fields and the header %d: quote fields that hold %q, or set --header, --skip-rows or --delimiter",
			fields, len(l.names), l.delimiter)
	case fields < len(l.names):
		return fmt.Errorf("the record has %d of the header's %d fields; is it cut short?", fields, len(l.names))
	}
	return nil
}

func errUnnamed(position int) error {
	return fmt.Errorf("field %d has a value but no name in the header: name the fields with --header and --skip-rows", position+1)
}
