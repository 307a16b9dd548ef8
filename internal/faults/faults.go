// Package faults puts a hook around every operation of a store or a file
// system, so that a test can pause it, fail it or lose its reply. It also has
// a disk that loses power.
//
// Only tests import it: the code under test sees an ordinary store or disk.
package faults

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ErrInjected is the cause of a fault that needs no particular one.
var ErrInjected = errors.New("injected fault")

// Kind names an operation. Those that stores and disks share have one name.
type Kind string

// The operations of both stores and disks.
const (
	Stat      Kind = "stat"
	Open      Kind = "open"
	Read      Kind = "read"
	Create    Kind = "create"
	Write     Kind = "write"
	Sync      Kind = "sync" // of a file, or the Commit of a streamed object
	Delete    Kind = "delete"
	DeleteAll Kind = "delete-all"
	List      Kind = "list"
)

// The operations of stores alone.
const (
	Get         Kind = "get"
	Put         Kind = "put"
	PutHint     Kind = "put-hint"
	PutIfAbsent Kind = "put-if-absent"
)

// The operations of disks alone.
const (
	Link     Kind = "link"
	Rename   Kind = "rename"
	Mkdir    Kind = "mkdir"
	SyncDir  Kind = "sync-dir"
	Truncate Kind = "truncate"
	Lock     Kind = "lock"
)

// Op is one operation. Path is complete and separated by slashes; for Link and
// Rename it is the destination.
type Op struct {
	Kind Kind
	Path string
}

// Hook stands in for an operation. It calls do at most once, and must return an
// error unless do has succeeded. It is called concurrently.
type Hook func(ctx context.Context, op Op, do func() error) error

// Match chooses operations.
type Match func(Op) bool

// On matches the operations of some kinds whose path contains a text.
func On(text string, kinds ...Kind) Match {
	return func(op Op) bool { return slices.Contains(kinds, op.Kind) && strings.Contains(op.Path, text) }
}

// call passes an operation with a result through a hook. If the hook loses the
// reply, discard frees the result, which the caller never sees.
func call[T any](ctx context.Context, hook Hook, op Op, do func() (T, error), discard func(T)) (T, error) {
	var result, none T
	done := false
	err := hook(ctx, op, func() (err error) {
		result, err = do()
		done = err == nil
		return err
	})
	if err == nil || !done {
		return result, err
	}
	if discard != nil {
		discard(result)
	}
	return none, err
}
