package main

import (
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tablestore/tablestore/internal/printable"
)

const (
	progressDelay    = 500 * time.Millisecond // quick work shows no bar
	progressInterval = 100 * time.Millisecond
)

// work describes a job for its progress bar.
type work struct {
	label string
	total int64        // 0 if unknown, which shows a spinner
	done  func() int64 // called from another goroutine
	rows  bool         // done counts rows, not bytes
}

// progress shows a bar on a terminal until stop is called, which erases it and
// may be called again.
func (a *app) progress(w work) (stop func()) {
	if !a.terminal.stderr {
		return func() {}
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		select {
		case <-stopped:
		case <-time.After(progressDelay):
			a.drawProgress(w, stopped)
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		drawing.Wait()
	})
}

// drawProgress ignores errors: a bar that cannot be drawn is no reason to stop the work.
func (a *app) drawProgress(w work, stopped <-chan struct{}) {
	total := w.total
	if total <= 0 {
		total = -1
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(a.stderr),
		progressbar.OptionSetDescription(printable.Text(w.label)),
		progressbar.OptionSetWidth(20),
		progressbar.OptionShowBytes(!w.rows),
		progressbar.OptionShowCount(),
		progressbar.OptionShowTotalBytes(w.total > 0),
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
	defer func() { _ = bar.Clear() }()
	for {
		done := w.done()
		if w.total > 0 {
			done = min(done, w.total-1) // a full bar would end itself before the commit does
		}
		_ = bar.Set64(done)
		select {
		case <-stopped:
			return
		case <-time.After(progressInterval):
		}
	}
}
