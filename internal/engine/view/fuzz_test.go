package view

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
)

// A position is refused, or names a place that a history can have and reads back.
func FuzzPosition(f *testing.F) {
	f.Add("5f0c6a1e-7f0e-4c57-9d0b-3b1f6f0a2c11:12:3456")
	f.Fuzz(func(t *testing.T, text string) {
		table, snapshot, offset, err := ParsePosition(text)
		if errors.Is(err, errs.Invalid) {
			return
		}
		sameTable, sameSnapshot, sameOffset, errAgain := ParsePosition(fmt.Sprintf("%s:%d:%d", table, snapshot, offset))
		if err != nil || errAgain != nil || sameTable != table || sameSnapshot != snapshot || sameOffset != offset || snapshot < 0 || offset < 0 {
			t.Fatalf("%q:%d:%d (%v) reads back as %q:%d:%d (%v)", table, snapshot, offset, err, sameTable, sameSnapshot, sameOffset, errAgain)
		}
	})
}
