// Package logstore is a table's write-ahead log: durable records at rising
// offsets, appended by one owner and read by anyone.
//
// A record that Append acknowledged is read by every later reader until it is
// trimmed, and no reader is given a record that a crash could take back. Offsets
// start at 0 and need not be dense: a record begins where the one before it
// ends. The stored formats are described in docs/log-format.md.
package logstore

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	maxRecordBytes    = 1 << 30
	maxOwnerNameBytes = 1 << 10
)

// Record is one Append.
type Record struct {
	// Offset is where the record begins, and Next where the one after it will.
	Offset, Next int64
	// Data is owned by the garbage collector and never reused. A Reader aligns
	// it to 8 bytes.
	Data []byte
}

// Log is one table's log. It is safe for concurrent use. Only Own, Trim and
// Drop need write access.
type Log interface {
	// Own makes the caller the only appender, and cuts a torn tail. If another
	// owner is in the way, it fails with ErrConflict and names that owner.
	Own(ctx context.Context, owner Owner) (Appender, error)
	// Bounds returns the offset after the last durable record. From is an offset
	// known to have been reached: it shortens the search, and a log that ends
	// before it is ErrCorrupt.
	Bounds(ctx context.Context, from int64) (end int64, err error)
	// Open reads from 0 or from the Next of a record.
	Open(from int64) Reader
	// Trim gives up the records before an offset, which is the Next of a record.
	Trim(ctx context.Context, before int64) error
	// Drop deletes the log. It does not stop a running owner.
	Drop(ctx context.Context) error
	// Close frees the handle. Readers and appenders are closed on their own.
	Close() error
}

// Owner identifies who appends.
type Owner struct {
	// Name may take the log over from an earlier owner of the same name.
	Name string
	// Takeover displaces an owner of another name that has not closed. Nothing
	// displaces a running owner of local segments.
	Takeover bool
	// From is as in Log.Bounds.
	From int64
}

// Appender is the owner's end of a log. It takes one call at a time.
type Appender interface {
	// Append returns once data is durable, and keeps it. After one failure every
	// call fails, and the failed record may or may not be in the log. It fails
	// with ErrFenced once another owner has taken over.
	Append(ctx context.Context, data []byte) (Record, error)
	// End is the offset after the last acknowledged record. It may be called at
	// any time.
	End() int64
	// Close lets any other owner in.
	Close(ctx context.Context) error
}

// Reader follows a log. It takes one call at a time.
type Reader interface {
	// Next returns io.EOF once it has returned all that was acknowledged before
	// the call, and may then be called again. It never skips a record: a trimmed
	// one is ErrExpired, and a damaged or missing one ErrCorrupt.
	Next(ctx context.Context) (Record, error)
	// Wait blocks until Next probably has more, and returns at once if it does
	// already. It is cheap to cancel and to call again.
	Wait(ctx context.Context) error
	Close() error
}

// Opener opens the log of a table at a location with a registered scheme.
type Opener func(ctx context.Context, location, tableID string) (Log, error)

var openers sync.Map // scheme to Opener

// Register adds the back end for locations of the form scheme://….
func Register(scheme string, open Opener) { openers.Store(scheme, open) }

// Open opens a table's log and creates nothing. The location is "segments" or
// "objects" for a log in dir, "" for whichever suits dir, or a URL whose scheme
// is registered.
func Open(ctx context.Context, location string, dir blob.Store, tableID string) (Log, error) {
	if scheme, _, isURL := strings.Cut(location, "://"); isURL {
		open, ok := openers.Load(scheme)
		if !ok {
			return nil, errs.Newf(errors.ErrUnsupported, "no log back end for %s:// is linked; a program adds one with a blank import, such as github.com/tablestore/tablestore/driver/kafka", scheme)
		}
		return open.(Opener)(ctx, location, tableID)
	}
	fsys, path, local := blob.Disk(dir)
	switch {
	case local && (location == "" || location == "segments"):
		return &segmentLog{fs: fsys, dir: path, store: dir, segmentBytes: defaultSegmentBytes, tailing: make(chan struct{}, 1)}, nil
	case location == "" || location == "objects":
		return &objectLog{store: dir}, nil
	case location == "segments":
		return nil, errs.Newf(errors.ErrUnsupported, "a log of segments needs a local disk, which %s is not", dir.Path(""))
	}
	return nil, errs.Newf(errs.Invalid, "unknown log %q: use segments, objects or a URL such as kafka://host:9092",
		location[strings.LastIndexByte(location, '@')+1:]) // without any password
}

// Info describes a log for inspection.
type Info struct {
	Backend string
	// First is the first offset that is kept, and End the one after the last record.
	First, End int64
	// Bytes is the storage in use.
	Bytes int64
	// Owner names the last owner, unless it has closed. It may have crashed.
	Owner string
}

// Describer is a Log that can be inspected.
type Describer interface {
	Describe(ctx context.Context) (Info, error)
}

// Describe inspects a log, which may take a listing of all of it. Of a log that
// is no Describer, it reports only the end.
func Describe(ctx context.Context, log Log) (Info, error) {
	if d, ok := log.(Describer); ok {
		return d.Describe(ctx)
	}
	end, err := log.Bounds(ctx, 0)
	return Info{End: end}, err
}

func (o Owner) check() error {
	if len(o.Name) > maxOwnerNameBytes {
		return errs.Newf(errs.Invalid, "the writer's name has %d bytes, and the limit is %d", len(o.Name), maxOwnerNameBytes)
	}
	return nil
}

func checkAppend(ctx context.Context, data []byte) error {
	if len(data) > maxRecordBytes {
		return errs.Newf(errs.Invalid, "a log record of %d bytes is over the limit of %d", len(data), maxRecordBytes)
	}
	return ctx.Err()
}
