package tablestore

import (
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Errors to test for with errors.Is. A feature or option that is not
// implemented matches errors.ErrUnsupported.
var (
	// ErrNotFound means that a table, row, snapshot, tag or consumer does not exist.
	ErrNotFound = errs.NotFound
	// ErrExists means that a table, database or tag has that name already.
	ErrExists = errs.Exists
	// ErrInvalid means that rows, a schema or an argument were refused. Nothing was written.
	ErrInvalid = errs.Invalid
	// ErrConflict means that another writer got in the way. Nothing was written, and a retry may succeed.
	ErrConflict = errs.Conflict
	// ErrFenced means that a newer Writer has taken over the table's log.
	ErrFenced = errs.Fenced
	// ErrUnclear means that the store stopped answering during a write, which may
	// or may not have taken effect. With [Advance], a retry is safe all the same.
	ErrUnclear = blob.ErrUnclear
	// ErrExpired means that a snapshot or position is older than the table's retention.
	ErrExpired = errs.Expired
	// ErrCorrupt means that a stored file, which the message names, is damaged or missing.
	ErrCorrupt = errs.Corrupt
	// ErrDiverged means that another engine has replaced, rolled back or expired a
	// commit that the table needs. The table is refused until admin.Recover
	// has run. It also matches ErrCorrupt.
	ErrDiverged = manifest.ErrDiverged
	// ErrClosed means that the Warehouse, Writer or Txn has ended.
	ErrClosed = errs.Closed
)
