package kafka

import (
	"errors"
	"slices"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
)

// A stored position is refused, or has offsets that a broker can have and reads back.
func FuzzPosition(f *testing.F) {
	f.Add(position{topicID: [16]byte{1, 0xab}, next: []int64{0, 1 << 62}}.String())
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parsePosition(text)
		if errors.Is(err, errs.Invalid) {
			return
		}
		again, errAgain := parsePosition(p.String())
		if err != nil || errAgain != nil || again.topicID != p.topicID || !slices.Equal(again.next, p.next) || slices.Min(p.next) < 0 {
			t.Fatalf("%v (%v) reads back as %v (%v)", p, err, again, errAgain)
		}
	})
}
