package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Doubt tells why a column of mostly numbers or dates was inferred as text.
type Doubt struct {
	Column string
	Cause  string // names the value at fault and the mend
}

// mostlyTyped tells for each field whether at least half of its first values
// are numbers or dates.
func (l *layout) mostlyTyped(data []byte, atEOF bool) []bool {
	typed, other := make([]int, len(l.names)), make([]int, len(l.names))
	l.eachSampled(data, atEOF, func(i int, text []byte) {
		switch {
		case marksOf(text) != 0 || isDate(text):
			typed[i]++
		case !standsForNull(text):
			other[i]++
		}
	})
	mostly := make([]bool, len(l.names))
	for i := range mostly {
		mostly[i] = typed[i] > 0 && typed[i] >= other[i]
	}
	return mostly
}

// whyText explains the first value that made a column text, or returns "" if
// that is a code such as 007, which is meant to be.
func (l *layout) whyText(culprit []byte) string {
	const declare = "to set such rows aside, declare the columns with --schema and add --rejects"
	_, badNumber := l.plainNumber(nil, culprit)
	_, badDate := l.spelledDate(nil, culprit)
	switch {
	case len(culprit) == 0:
		return "no other type holds all of its values; to choose one, declare the columns with --schema"
	case standsForNull(culprit):
		return fmt.Sprintf("it holds %.40q; if that means null, say so with --null", culprit)
	case len(bytes.Trim(culprit, "+0123456789 ")) == 0:
		return ""
	case badNumber != nil:
		return badNumber.Error()
	case badDate != nil:
		return badDate.Error()
	case marksOf(culprit) != 0 && l.DecimalMark == 0:
		return fmt.Sprintf("it holds %.40q; if that is a number, give --decimal-mark", culprit)
	}
	return fmt.Sprintf("it holds %.40q; %s", culprit, declare)
}

// standsForNull is true of what is commonly written for a missing value.
func standsForNull(text []byte) bool {
	return len(text) <= 4 && slices.Contains([]string{"NA", "N/A", "#N/A", "NULL", "NONE", "NIL", "NAN", `\N`, "-"}, strings.ToUpper(string(text)))
}
