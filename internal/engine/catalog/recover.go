package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/engine/write"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Recover mends a table that manifest.ErrDiverged keeps from opening, and
// flushes the rows that this restores.
func (c *Catalog) Recover(ctx context.Context, text string, discard bool) (r manifest.Recovery, err error) {
	name, err := parseName(text)
	if err != nil {
		return r, err
	}
	if exists, err := c.exists(ctx, name); err != nil {
		return r, err
	} else if !exists {
		return r, errs.Newf(errs.NotFound, "%s: table not found", name)
	}
	if err := c.CheckStore(ctx); err != nil {
		return r, err
	}
	if r, err = manifest.Open(c.store.Sub(name.dir())).Recover(ctx, discard); err != nil {
		return r, fmt.Errorf("%s: %w", name, err)
	}
	if r.Snapshot == 0 {
		return r, nil
	}
	c.forgetName(name)
	t, err := c.Table(ctx, text)
	if err != nil {
		return r, err
	}
	return r, t.Flush(ctx)
}

// damaged is true of a log that is trimmed past the snapshot, too.
func damaged(err error) bool { return errors.Is(err, errs.Corrupt) || errors.Is(err, errs.Expired) }

// Locate returns the directory of a table that opens, or that only damage keeps from opening.
func (c *Catalog) Locate(ctx context.Context, text string) (blob.Store, error) {
	name, err := parseName(text)
	if err != nil {
		return nil, err
	}
	if _, err := c.Table(ctx, text); err != nil && !damaged(err) && !errors.Is(err, view.ErrRemains) {
		return nil, err
	}
	return c.store.Sub(name.dir()), nil
}

// DiscardLog replaces a table's log with an empty one, after flushing it if
// its unflushed part can be read. All else must be sound enough to open.
func (c *Catalog) DiscardLog(ctx context.Context, text string) (r manifest.Recovery, err error) {
	name, err := parseName(text)
	if err != nil {
		return r, err
	}
	if err := c.CheckStore(ctx); err != nil {
		return r, err
	}
	t, err := c.handle(ctx, name)
	if err != nil {
		return r, err
	}
	_, err = t.Refresh(ctx)
	if r.Discarded = damaged(err) && strings.Contains(err.Error(), t.Dir.Path(view.LogDir+"/"+t.ID)); r.Discarded {
		err = nil
	} else if err == nil {
		err = drain(ctx, t)
	}
	if err != nil {
		return r, err
	}
	latest, err := t.Meta.Latest(ctx, nil)
	if err != nil {
		return r, err
	}
	offset, err := logstore.Restart(ctx, t.Log, latest.LogOffset)
	if err != nil {
		return r, fmt.Errorf("%s: %w", name, err)
	}
	defer c.forget(t)
	r.Snapshot, err = t.Meta.PassOver(ctx, latest, offset)
	return r, err
}

// drain flushes the log for good, by first displacing any writer. Segments that
// are too damaged to be owned have none.
func drain(ctx context.Context, t *Table) error {
	_, err := t.Handover(ctx, write.Claim{Takeover: true})
	if errors.Is(err, errs.Corrupt) {
		return t.Flush(ctx)
	}
	return err
}
