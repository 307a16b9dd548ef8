package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			visit(child)
		}
	}
	visit(newApp(nil, io.Discard, io.Discard).newRoot())
}

func TestProgressBarIsDrawnAndErased(t *testing.T) {
	var screen strings.Builder
	stopped := make(chan struct{})
	close(stopped)
	newApp(nil, io.Discard, &screen).drawProgress(work{label: "writing", total: 200, done: func() int64 { return 50 }}, stopped)
	if got := screen.String(); !strings.Contains(got, "writing  25%") || !strings.HasSuffix(got, " \r") {
		t.Errorf("drew %q", got)
	}
}

func TestParseTime(t *testing.T) {
	now := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{"90m", "1h30m ago", "2024-03-01T10:30:00Z", "2024-03-01T10:30:00", "2024-03-01T12:30:00.000+02:00"} {
		if got, err := parseTime(text, now); err != nil || !got.Equal(now.Add(-90*time.Minute)) {
			t.Errorf("parseTime(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1h", "1/3/2024"} {
		if got, err := parseTime(text, now); err == nil {
			t.Errorf("parseTime(%q) = %v, want an error", text, got)
		}
	}
}
