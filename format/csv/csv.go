// Package csv reads and writes delimited text with a header line.
//
// The reader takes files as spreadsheets save them: it finds the delimiter,
// the header, the decimal mark and the order of dates by itself. Where a file can
// be read in two ways it does not guess, but names the setting that decides.
package csv

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tablestore/tablestore/internal/errs"
)

// Options say how a file is written. The zero value suits most files.
type Options struct {
	// Delimiter is an ASCII character. If 0, readers find a comma, semicolon,
	// tab or pipe, and writers use a comma.
	Delimiter rune
	// Null lists the unquoted fields that mean null; writers print the first.
	// If there are none, it is the empty field. If it lacks "", an empty field
	// of a string column is the empty string.
	Null []string
	// SkipRows is the number of lines to pass over at the start.
	SkipRows int
	// Header names the columns of a file that has no header line.
	Header []string
	// DecimalMark is the decimal mark that readers expect, '.' or ','; the other
	// one then groups thousands. If 0, the file's first numbers decide.
	DecimalMark rune
	// DateOrder is DayFirst or MonthFirst, for reading 01/02/2024. If empty, the
	// file's first dates decide.
	DateOrder string
	// SpreadsheetSafe makes writers put an apostrophe before text that a spreadsheet
	// would run as a formula, and makes readers take it off again.
	SpreadsheetSafe bool

	// Doubt, unless nil, is told by [Infer] of each column that has to be text
	// although it mostly holds numbers or dates.
	Doubt func(Doubt)
}

func (d Options) check() error {
	switch {
	case d.Delimiter < 0 || d.Delimiter > '~' || d.Delimiter == '"' || d.Delimiter == '\r' || d.Delimiter == '\n':
		return errs.Newf(errs.Invalid, "%q cannot be the CSV delimiter: use an ASCII character other than a quote or line end", d.Delimiter)
	case d.DecimalMark != 0 && d.DecimalMark != '.' && d.DecimalMark != ',':
		return errs.Newf(errs.Invalid, "%q cannot be the decimal mark: use '.' or ','", d.DecimalMark)
	case d.DateOrder != "" && d.DateOrder != DayFirst && d.DateOrder != MonthFirst:
		return errs.Newf(errs.Invalid, "%q cannot be the order of dates: use %s or %s", d.DateOrder, DayFirst, MonthFirst)
	case d.SkipRows < 0:
		return errs.Newf(errs.Invalid, "cannot skip %d rows", d.SkipRows)
	}
	return nil
}

func (d *Options) isNull(text []byte) bool {
	if len(d.Null) == 0 {
		return len(text) == 0
	}
	return slices.ContainsFunc(d.Null, func(marker string) bool { return marker == string(text) })
}

// isUsualDelimiter is true of those that are no part of any number or time.
func isUsualDelimiter(c byte) bool { return c == ',' || c == ';' || c == '\t' || c == '|' }

// isFormula looks past apostrophes, so that guarding can be undone. Spreadsheets
// for East Asia take the full-width signs too.
func isFormula(text []byte) bool {
	text = bytes.TrimLeft(text, "' ")
	first, _ := utf8.DecodeRune(text)
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}

func (d *Options) unguard(text []byte) []byte {
	if d.SpreadsheetSafe && len(text) > 0 && text[0] == '\'' && isFormula(text) {
		return text[1:]
	}
	return text
}
