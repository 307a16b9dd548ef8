package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
)

const differenceColumns = "`table` STRING, `key` STRING, difference STRING"

// compareTables is mirror --compare.
func (c *mirrorCommand) compareTables(ctx context.Context, warehouse *tablestore.Warehouse, url string) error {
	var tables []postgres.Comparison
	var failure error
	unfit := map[string]bool{}
	differences := func(yield func(postgres.Difference, error) bool) {
		tables, failure = postgres.CompareMirror(ctx, warehouse, url, c.mirror, func(d postgres.Difference) error {
			unfit[d.Table] = unfit[d.Table] || d.Kind == "unfit"
			if !yield(d, nil) {
				return errPipeClosed
			}
			return nil
		})
	}
	err := printEach(c.app, differenceColumns, differences, func(d postgres.Difference) []any {
		return []any{d.Table, d.Key, d.Kind}
	})
	if errors.Is(err, errPipeClosed) && failure != nil { // a closed pipe must not turn differences into success
		return errors.New("the tables differ from their source; not all keys were listed")
	} else if errors.Is(err, errPipeClosed) {
		err = nil
	}
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	for _, t := range tables {
		counts := fmt.Sprintf("%s in PostgreSQL, %d here", plural(t.SourceRows, "row"), t.Rows)
		verdict := "equals its source"
		if t.InFlight > 0 {
			verdict = "equals its source in the rows at rest"
			counts += fmt.Sprintf("; passed over %s that changed meanwhile", plural(t.InFlight, "key"))
		}
		cure := "to mend that, restart the mirror once with --recopy=" + t.Table
		if unfit[t.Table] {
			cure = "correct the unfit rows in PostgreSQL; if other differences remain, restart the mirror once with --recopy=" + t.Table
		}
		if t.LagBytes > 0 {
			cure = "the mirror is " + plural(t.LagBytes, "byte") + " behind, so let it catch up first"
		}
		if t.Differences == 0 {
			c.note("%s %s (%s)", t.Table, verdict, counts)
		} else {
			err = errors.Join(err, fmt.Errorf("%s has %s from its source (%s): %s", t.Table, plural(t.Differences, "difference"), counts, cure))
		}
	}
	return err
}
