package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/plain"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// Infer reads all of r, which errors call name, and returns columns that hold
// every value in it without loss. It passes over bad records, which a reader will
// report.
func Infer(r io.Reader, d Options, name string) ([]schema.Field, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	source, l := stream.NewSource(r, name, false), &layout{Options: d}
	if err := l.readHeader(source, chooseByShape); errors.Is(err, io.EOF) {
		return infer.Checked(nil, name)
	} else if err != nil {
		return nil, err
	}
	if err := l.checkNames(); err != nil {
		return nil, &format.Error{File: name, Line: l.line, Err: err}
	}
	data, atEOF := source.Pending()
	l.findMarks(data, atEOF, func(int) bool { return true })
	if l.marks == comma && l.delimiter == ',' && d.DecimalMark == 0 {
		l.marks = 0 // here "3,4" is as likely a list
	}
	l.findOrders(data, atEOF, func(int) bool { return true })
	mostlyTyped := l.mostlyTyped(data, atEOF)
	var columns []evidence
	if err := stream.Survey(source, l.split, &columns, l.newObserver, mergeColumns); err != nil {
		return nil, err
	}
	var fields []schema.Field
	for i, name := range l.names {
		if name == "" {
			continue
		}
		f := schema.Field{Name: name, Type: columns[i].Type()}
		if fields = append(fields, f); d.Doubt == nil || f.Type.Kind != schema.VarChar || !mostlyTyped[i] {
			continue
		}
		if cause := l.whyText(columns[i].culprit); cause != "" {
			d.Doubt(Doubt{Column: name, Cause: cause})
		}
	}
	return infer.Checked(fields, name)
}

func (l *layout) checkNames() error {
	switch {
	case len(l.names) == 0:
		return errors.New("the header has a misplaced quote: set --delimiter or --skip-rows")
	case len(l.names) > limits.Columns:
		return fmt.Errorf("%d columns are more than the limit of %d", len(l.names), limits.Columns)
	case len(l.Header) == 0 && looksLikeData(l.names):
		return fmt.Errorf("%.40q looks like a value, not a column's name: name the fields with --header", l.names[0])
	}
	for i, name := range l.names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("%.40q is not valid UTF-8: save the input as UTF-8", name)
		}
		if name != "" && slices.Contains(l.names[:i], name) {
			return fmt.Errorf("the header has %q twice: name the fields with --header and --skip-rows", name)
		}
	}
	return nil
}

// evidence is what has been seen of one column.
type evidence struct {
	infer.Column
	culprit []byte // the start of the first value that only text holds
}

type observer struct {
	*layout
	scanner scanner
	columns []evidence
	respelt [64]byte
	ends    *plain.Ends
}

func (l *layout) newObserver(columns *[]evidence) stream.Parse {
	*columns = make([]evidence, len(l.names))
	return (&observer{layout: l, scanner: l.newScanner(), columns: *columns, ends: l.plainEnds()}).parse
}

func mergeColumns(total, part *[]evidence) bool {
	for i := range *total {
		all, later := &(*total)[i], &(*part)[i]
		if !all.IsText() {
			all.culprit = later.culprit
		}
		all.Merge(&later.Column)
	}
	return true
}

func (o *observer) parse(data []byte, at int) (int, int, error) {
	start, end, err := o.scanner.next(data, at)
	if err != nil || start == end {
		return start, end, err
	}
	if err := o.checkWidth(len(o.scanner.fields)); err != nil {
		return start, end, err
	}
	for i, f := range o.scanner.fields {
		switch c, text := &o.columns[i], o.scanner.text(f); {
		case o.names[i] == "" && !isBlank(text):
			return start, end, errUnnamed(i)
		case c.IsText(), !f.quoted && o.plain(&c.Column, data[f.start:]):
		case !isBlank(text) && !o.isNull(text):
			text = o.unguard(bytes.TrimSpace(text))
			if o.observe(&c.Column, text); c.IsText() {
				c.culprit = bytes.Clone(text[:min(len(text), len(o.respelt))])
			}
		}
	}
	return start, end, nil
}

func (o *observer) plain(c *infer.Column, text []byte) bool {
	return o.pointIsDecimal() && c.PlainNumber(text, o.ends) > 0 || c.PlainTimestamp(text, o.ends) > 0
}

func (o *observer) observe(c *infer.Column, text []byte) {
	if o.pointIsDecimal() && c.Number(text) {
		return
	}
	if date, _ := o.spelledDate(o.respelt[:0], text); date != nil && c.Date(date) {
		return
	}
	// Digits that only plain spaces divide may be a telephone number.
	if bytes.ContainsAny(text, ".,\u00a0\u202f"+minusSign) {
		number, err := o.plainNumber(o.respelt[:0], text)
		if err != nil {
			c.MarkText()
			return
		}
		if number != nil && (o.marks == point || o.marks == comma || !bytes.ContainsAny(text, ".,")) {
			text = number
		}
	}
	c.Text(text)
}
