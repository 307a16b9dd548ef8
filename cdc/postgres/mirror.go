package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
)

// MirrorOptions configures [Mirror] and the functions that inspect and end one.
type MirrorOptions struct {
	// Tables are "schema.table", or "table" in the schema public. Ours get the same names.
	Tables []string
	// ExcludeColumns are "schema.table.column" or "table.column". A column stays
	// out, under any name, until its table is in Recopy.
	ExcludeColumns []string
	// Slot names the replication slot and the publication. The default is the
	// name that the tables have stored, or else a new one.
	Slot string
	// Once ends the mirror when it holds all that was committed before its stream started.
	Once bool
	// Recopy names tables whose rows are replaced by a new copy.
	Recopy []string
	// TableOptions are for the tables that are created.
	TableOptions map[string]string
	// Writer says how the tables' logs are claimed.
	Writer []tablestore.WriterOption
	// Reject takes a row with a value that its column cannot hold, and must have
	// stored it on return. If nil, the copy turns such a column into text, and
	// the stream stops.
	Reject func(*format.Error) error
	// Progress, if set, is called as the copy of a table starts, and its result
	// as that ends. Any goroutine may call copied.
	Progress func(table string, estimatedRows int64, copied func() int64) (done func())
	// Logger is told of copies, schema changes and lost connections; nil means slog.Default.
	Logger *slog.Logger
}

const (
	slotPrefix           = "tablestore_"
	firstPause, maxPause = 100 * time.Millisecond, 10 * time.Second
	// oncePatience bounds how long a mirror with Once tries to connect again.
	oncePatience = time.Minute
)

// A slot's name is pasted into commands that take no parameters.
var validSlot = regexp.MustCompile(`^[a-z0-9_]{0,63}$`)

// mirrorJob is what lasts from one connection to the next.
type mirrorJob struct {
	server    *server
	warehouse *tablestore.Warehouse
	options   MirrorOptions
	// These are the options' names with their schemas.
	names, excludes, recopy []string
	slot                    string
	started                 bool // the preflight has passed once
	rejecting               sync.Mutex
}

func newMirrorJob(warehouse *tablestore.Warehouse, url string, o MirrorOptions) (*mirrorJob, error) {
	source, err := parseServer(url)
	if err != nil {
		return nil, err
	}
	// Timeouts that suit the role's queries would end a long copy.
	for _, name := range []string{"statement_timeout", "lock_timeout"} {
		source.config.RuntimeParams[name] = "0"
	}
	source.config.RuntimeParams["row_security"], source.config.RuntimeParams["jit"] = "off", "off"
	o.Logger = cmp.Or(o.Logger, slog.Default())
	j := &mirrorJob{
		server: source, warehouse: warehouse, options: o, slot: o.Slot,
		names: inSchema(o.Tables, 1), excludes: inSchema(o.ExcludeColumns, 2), recopy: inSchema(o.Recopy, 1),
	}
	if !validSlot.MatchString(o.Slot) {
		return nil, fmt.Errorf("%w: the slot name %q is not up to 63 of a-z, 0-9 and _", tablestore.ErrInvalid, o.Slot)
	}
	for _, name := range j.recopy {
		if !slices.Contains(j.names, name) {
			return nil, fmt.Errorf("%w: %s is to be copied again, but is not among the tables", tablestore.ErrInvalid, name)
		}
	}
	return j, nil
}

// inSchema puts names with too few dots in the schema public, and drops repeats.
func inSchema(names []string, dots int) []string {
	full := []string{}
	for _, name := range names {
		if strings.Count(name, ".") < dots {
			name = "public." + name
		}
		if !slices.Contains(full, name) {
			full = append(full, name)
		}
	}
	return full
}

func (j *mirrorJob) recopies(name string) bool { return slices.Contains(j.recopy, name) }

func (j *mirrorJob) note(format string, args ...any) {
	j.options.Logger.Info(fmt.Sprintf(format, args...))
}

func (j *mirrorJob) warn(format string, args ...any) {
	j.options.Logger.Warn(fmt.Sprintf(format, args...))
}

var errNoTables = fmt.Errorf("%w: no table is named", tablestore.ErrInvalid)

// Mirror keeps tables of the warehouse equal to those of the database at url
// until ctx ends. It creates them, copies their rows, and follows their changes
// by logical replication; run again, it resumes. In each table, a source
// transaction becomes visible at once.
//
// Once it has started it outlasts lost connections. A second mirror of the same
// tables fails with [tablestore.ErrConflict]. The slot that it leaves makes the
// server keep its log: end a mirror for good with [TeardownMirror].
func Mirror(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions) error {
	j, err := newMirrorJob(warehouse, url, o)
	if err != nil {
		return err
	}
	if len(j.names) == 0 {
		return errNoTables
	}
	pause, working := firstPause, time.Now()
	for {
		s := &mirrorSession{mirrorJob: j}
		err := s.run(ctx)
		if closeErr := s.close(ctx); closeErr != nil {
			return errors.Join(err, closeErr)
		}
		if s.ready {
			pause, working = firstPause, time.Now()
		}
		// The server may not have noticed yet that our last connection is gone.
		passing := disconnected(err) || errors.Is(err, errMirrorRunning) || sqlState(err) == "55006"
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errCopyDue):
			continue
		case !passing || !j.started || o.Once && time.Since(working) > oncePatience:
			return err
		}
		j.warn("connecting again in %s: %v", pause, err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
			pause = min(2*pause, maxPause)
		}
	}
}
