package catalog

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

// Create creates a table.
func (c *Catalog) Create(ctx context.Context, text string, definition schema.Definition) (*Table, error) {
	name, err := parseName(text)
	if err != nil {
		return nil, err
	}
	s, err := newSchema(definition)
	if err != nil {
		return nil, err
	}
	if err := c.CheckStore(ctx); err != nil {
		return nil, err
	}
	dir := c.store.Sub(name.dir())
	if err := c.checkFree(ctx, name); err != nil {
		return nil, err
	}
	if err := manifest.Open(dir).ForgetCommits(ctx); err != nil {
		return nil, err
	}
	// The log comes first, so that no table exists whose log cannot.
	log, _, err := view.OpenLog(ctx, dir, s, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	if creator, external := log.(interface{ Create(context.Context) error }); external {
		if err := creator.Create(ctx); err != nil {
			return nil, err
		}
	}
	if err := manifest.Open(dir).PublishSchema(ctx, s); errors.Is(err, errs.Exists) {
		return nil, errors.Join(name.exists(), log.Drop(ctx))
	} else if err != nil {
		return nil, err
	}
	return c.Table(ctx, text)
}

func newSchema(definition schema.Definition) (*schema.Schema, error) {
	given, err := schema.New(definition)
	if err != nil {
		return nil, err
	}
	definition.Buckets = 0 // now among the options
	if definition.Options, err = options.ForNewTable(given.Options, uuid.NewString()); err != nil {
		return nil, err
	}
	s, err := schema.New(definition)
	if err != nil {
		return nil, err
	}
	return s, options.Validate(s)
}

func (n name) exists() error { return errs.Newf(errs.Exists, "%s: table already exists", n) }

// checkFree refuses a name in use, or one whose drop was cut short.
func (c *Catalog) checkFree(ctx context.Context, n name) error {
	remains, err := c.hasRemains(ctx, n)
	if err != nil {
		return err
	}
	if exists, err := c.exists(ctx, n); err != nil {
		return err
	} else if exists {
		return n.exists()
	}
	if remains {
		return errs.Newf(errs.Exists, "%s holds the remains of a table: drop it again to remove them (tsctl drop needs --yes for that)", c.store.Path(n.dir()))
	}
	return nil
}

// hasRemains reports whether there are files that a new table would take for its own.
func (c *Catalog) hasRemains(ctx context.Context, n name) (bool, error) {
	for _, kind := range []string{"snapshot", "schema", "tag", "consumer"} {
		entries, err := c.store.List(ctx, n.dir()+"/"+kind)
		if err != nil || slices.ContainsFunc(entries, func(e blob.Entry) bool { return !strings.HasPrefix(e.Name, ".") }) {
			return err == nil, err
		}
	}
	return false, nil
}

func (c *Catalog) exists(ctx context.Context, n name) (bool, error) {
	_, err := c.store.Stat(ctx, n.dir()+"/"+view.FirstSchema)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Tables lists the warehouse's tables.
func (c *Catalog) Tables(ctx context.Context) ([]string, error) {
	databases, err := c.store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range databases {
		database, ok := strings.CutSuffix(entry.Name, databaseSuffix)
		if !ok || !entry.Dir {
			continue
		}
		tables, err := c.store.List(ctx, entry.Name)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			n := name{database, table.Name}
			if !table.Dir {
				continue
			}
			if exists, err := c.exists(ctx, n); err != nil {
				return nil, err
			} else if exists {
				names = append(names, n.String())
			}
		}
	}
	slices.Sort(names)
	return names, nil
}
