package kafka

import (
	"slices"
	"testing"
)

// Tables hold positions in this form, so every later release must read it.
func TestStoredPositionIsRead(t *testing.T) {
	p, err := parsePosition("010000000000000000000000000000ff:7,0,5000000000")
	if err != nil || p.topicID != [16]byte{0: 1, 15: 255} || !slices.Equal(p.next, []int64{7, 0, 5_000_000_000}) {
		t.Errorf("got %+v, %v", p, err)
	}
}
