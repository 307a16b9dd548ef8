package printable_test

import (
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/printable"
)

const mixed = "é\ufffd😀\t\n\x1b\u009b\u202e\u2028\xe2\x80.\x9b"

func TestText(t *testing.T) {
	if got, want := printable.Text(mixed), "é\ufffd😀"+`\t\n\x1b\u009b\u202e\u2028\xe2\x80.\x9b`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriterWhereverWritesEnd(t *testing.T) {
	const want = "é\ufffd😀\t\n" + `\u001b\u009b\u202e\u2028\ufffd\ufffd.\ufffd`
	for size := 1; size <= len(mixed); size++ {
		var screen strings.Builder
		w := printable.NewWriter(&screen)
		for at := 0; at < len(mixed); at += size {
			if _, err := w.Write([]byte(mixed[at:min(at+size, len(mixed))])); err != nil {
				t.Fatal(err)
			}
		}
		if screen.String() != want {
			t.Errorf("in writes of %d bytes: got %q, want %q", size, screen.String(), want)
		}
	}
}
