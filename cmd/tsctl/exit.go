package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitNoRow
	exitConflict
)

var (
	errNoRow      = errors.New("no row")
	errPipeClosed = errors.New("standard output is closed")
)

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports how a command ended, in one line, and returns its status.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil || errors.Is(err, errPipeClosed) {
		return exitDone
	}
	message, status := oneLine(err.Error()), exitFailed
	switch {
	case errors.As(err, new(usageError)):
		message, status = fmt.Sprintf("%s (see '%s --help')", message, cmd.CommandPath()), exitUsage
	case errors.Is(err, errNoRow):
		status = exitNoRow
	case errors.Is(err, tablestore.ErrConflict), errors.Is(err, tablestore.ErrFenced):
		status = exitConflict
	case interrupted(ctx, err):
		message = "interrupted"
	}
	a.note("tsctl: %s", message)
	return status
}

// interrupted tells whether err is only the result of Ctrl-C.
func interrupted(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}

// A URL that is typed in the wrong place is quoted as a bad command, name or file.
var urlPassword = regexp.MustCompile(`(://[^\s/:@]*:)\S*(@)|(\bpassword=)[^\s&"]+`)

// oneLine folds joined errors and cobra's suggestions, and hides passwords.
func oneLine(message string) string {
	message = urlPassword.ReplaceAllString(message, "$1$3***$2")
	message = strings.ReplaceAll(strings.TrimSpace(message), "\n\nDid you mean this?\n\t", "; did you mean ")
	return strings.NewReplacer("\n\t", " or ", "\n", "; ").Replace(message)
}

// pipeWriter is standard output. It tells a reader that has left from a broken
// connection elsewhere, which has the same error number and is a failure.
type pipeWriter struct {
	w      io.Writer
	closed bool
}

func (p *pipeWriter) Write(data []byte) (int, error) {
	n, err := p.w.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.closed = true
	}
	return n, p.explain(err)
}

// explain restores the cause of an error that a writer above p has reworded.
func (p *pipeWriter) explain(err error) error {
	if err != nil && p.closed {
		return errPipeClosed
	}
	return err
}
