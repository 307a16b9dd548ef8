package write

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/schema"
)

var errSchemaMoved = errs.Newf(errs.Conflict, "the schema changed meanwhile; run it again")

// Alter publishes the next schema.
func (t *Table) Alter(ctx context.Context, changes ...schema.Change) error {
	return t.alter(ctx, func(old *schema.Schema) (*schema.Schema, error) {
		next, err := old.Apply(changes...)
		if err != nil {
			return nil, err
		}
		next.Options, err = options.Altered(old, next)
		return next, err
	})
}

func (t *Table) alter(ctx context.Context, change func(*schema.Schema) (*schema.Schema, error)) error {
	for {
		v, err := t.Writable(ctx)
		if err != nil {
			return err
		}
		next, err := change(v.Schema)
		if err != nil {
			return err
		}
		if err := options.Validate(next); err != nil {
			return err
		}
		if err = t.Meta.PublishSchema(ctx, next); err == nil {
			break
		} else if !errors.Is(err, errs.Exists) {
			return err
		}
	}
	// An empty commit, because followers watch snapshots, not schemas.
	_, err := t.Commit(ctx, func(_ *manifest.Version, change *manifest.Change) error {
		change.Kind, change.Operation = manifest.Append, view.OpAlter
		return nil
	})
	return err
}

// Rescale sets the bucket count, then overwrites the partitions that have
// another. Until then each partition goes on with its own, so a rescale that
// was cut short leaves a sound table, and may be run again.
func (t *Table) Rescale(ctx context.Context, buckets int) error {
	if buckets < 1 {
		return errs.Newf(errs.Invalid, "a table needs at least 1 bucket")
	}
	v, err := t.Writable(ctx)
	if err == nil && v.Settings.Buckets != buckets {
		err = t.alter(ctx, func(old *schema.Schema) (*schema.Schema, error) {
			return old.Apply(schema.SetOption(options.Buckets, strconv.Itoa(buckets)))
		})
	}
	if err != nil {
		return err
	}
	x, err := t.beginOverwrite(ctx, view.OpRescale, Target{})
	if err != nil {
		return err
	}
	defer x.Abort()
	base, stale := x.overwrite.base, map[string]bool{}
	if base.Settings.Buckets != buckets {
		return errSchemaMoved
	}
	for _, p := range base.Version.Partitions() {
		stale[p.Key] = p.TotalBuckets != buckets
	}
	if !slices.Contains(slices.Collect(maps.Values(stale)), true) {
		return nil
	}
	return x.rewrite(ctx, base, func(partition string) bool { return stale[partition] }, nil)
}
