package catalog

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
)

// Drop deletes a table, even one that is too damaged to open. The table ends
// with its first schema, so no reader meets half of it.
func (c *Catalog) Drop(ctx context.Context, text string) error {
	name, err := parseName(text)
	if err != nil {
		return err
	}
	dir := c.store.Sub(name.dir())
	entries, err := dir.List(ctx, "")
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e blob.Entry) bool { return e.Name == view.LogDir })
	if held, err := firstReal(ctx, dir, entries); err != nil {
		return err
	} else if held == "" {
		return errs.Newf(errs.NotFound, "%s: table not found", name)
	}
	c.forgetName(name)
	keepFence, err := endTable(ctx, name, dir)
	if err != nil {
		return err
	}
	if !keepFence {
		return c.store.DeleteAll(ctx, name.dir())
	}
	if err := manifest.Open(dir).ForgetCommits(ctx); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := dir.DeleteAll(ctx, entry.Name); err != nil {
			return err
		}
	}
	return nil
}

// endTable deletes the first schema and the log's records, after making sure
// that no writer goes on acknowledging rows. If only a fence in dir stops that
// writer, the fence has to stay.
func endTable(ctx context.Context, n name, dir blob.Store) (keepFence bool, err error) {
	birth, _ := dir.Get(ctx, view.FirstSchema) // if it is unreadable, so is the schema
	s, err := manifest.Open(dir).Schema(ctx, 0)
	var log logstore.Log
	if err == nil {
		log, _, err = view.OpenLog(ctx, dir, s, birth)
	}
	if errors.Is(err, errs.Corrupt) || err != nil && s == nil {
		return false, deleteFirstSchema(ctx, dir)
	} else if err != nil {
		return false, err
	}
	defer func() { _ = log.Close() }()
	before, _ := logstore.Describe(ctx, log) // a damaged log is dropped all the same
	appender, err := log.Own(ctx, logstore.Owner{Name: "drop", Takeover: true})
	if errors.Is(err, errs.Conflict) {
		return false, errs.Newf(errs.Conflict, "%s cannot be dropped while it is being written: %w", n, err)
	}
	var last logstore.Record
	if err == nil {
		if keepFence = before.Backend == "objects" && before.Owner != ""; keepFence {
			// A trim keeps the last record, so let that be one without rows.
			last, err = appender.Append(ctx, []byte("dropped"))
		}
		_ = appender.Close(ctx) // the log is about to go
		if err != nil {
			return false, err
		}
	}
	if err := deleteFirstSchema(ctx, dir); err != nil {
		return false, err
	}
	if keepFence {
		return true, log.Trim(ctx, last.Next)
	}
	return false, log.Drop(ctx)
}

// deleteFirstSchema syncs, or a power cut could bring back a table that has lost its files.
func deleteFirstSchema(ctx context.Context, dir blob.Store) error {
	if err := dir.Delete(ctx, view.FirstSchema); err != nil {
		return err
	}
	return blob.Secure(dir, path.Dir(view.FirstSchema))
}
