package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// databaseMarker keeps an empty database in being where directories are only prefixes.
const databaseMarker = "database.marker"

// Databases lists the warehouse's databases.
func (c *Catalog) Databases(ctx context.Context) ([]string, error) {
	entries, err := c.store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	names := []string{defaultDatabase}
	for _, entry := range entries {
		if database, ok := strings.CutSuffix(entry.Name, databaseSuffix); ok && entry.Dir {
			names = append(names, database)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *Catalog) hasDatabase(ctx context.Context, database string) (bool, error) {
	if !validPart(database) {
		return false, errs.Newf(errs.Invalid, "%.250q is not a database name: use up to %d bytes of letters, digits, _, - and spaces", database, limits.NameBytes)
	}
	names, err := c.Databases(ctx)
	return slices.Contains(names, database), err
}

// CreateDatabase creates an empty database.
func (c *Catalog) CreateDatabase(ctx context.Context, database string) error {
	if exists, err := c.hasDatabase(ctx, database); err != nil {
		return err
	} else if exists {
		return errs.Newf(errs.Exists, "%s: database already exists", database)
	}
	return c.store.Put(ctx, database+databaseSuffix+"/"+databaseMarker, []byte(database+"\n"))
}

// DropDatabase removes an empty database. It deletes nothing recursively, so a
// table that is created meanwhile is safe.
func (c *Catalog) DropDatabase(ctx context.Context, database string) error {
	switch exists, err := c.hasDatabase(ctx, database); {
	case err != nil:
		return err
	case !exists:
		return errs.Newf(errs.NotFound, "%s: database not found", database)
	case database == defaultDatabase:
		return errs.Newf(errs.Invalid, "the database %s cannot be dropped", database)
	}
	dir := database + databaseSuffix
	entries, err := c.store.List(ctx, dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e blob.Entry) bool { return e.Name == databaseMarker })
	if held, err := firstReal(ctx, c.store.Sub(dir), entries); err != nil {
		return err
	} else if held != "" {
		return errs.Newf(errs.Invalid, "the database %s is not empty: it holds %s", database, held)
	}
	if err := c.store.Delete(ctx, dir+"/"+databaseMarker); err != nil || c.store.Remote() {
		return err
	}
	return c.store.Delete(ctx, dir)
}

// firstReal names the first of a directory's entries, or none. It passes over
// a prefix without objects, which some S3 servers go on listing for a while.
func firstReal(ctx context.Context, dir blob.Store, entries []blob.Entry) (string, error) {
	for _, entry := range entries {
		if !entry.Dir || !dir.Remote() {
			return entry.Name, nil
		}
		below, err := dir.List(ctx, entry.Name)
		if err != nil {
			return "", err
		}
		if found, err := firstReal(ctx, dir.Sub(entry.Name), below); found != "" || err != nil {
			return entry.Name, err
		}
	}
	return "", nil
}
