//go:build !cgo

package sql

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/schema"
)

// engine stands in for DuckDB, which is C++.
type engine struct{}

func newEngine(Options) *engine { return &engine{} }

func (*engine) run(context.Context, query) (array.RecordReader, error) {
	return nil, errs.Newf(errors.ErrUnsupported, "queries run in DuckDB, which this build lacks: build with CGO_ENABLED=1 and a C++ compiler")
}

func (*engine) close() {}

// exactFilter takes a condition as it was parsed, since no query can disagree.
func (*engine) exactFilter(_ context.Context, _ fragment, parsed *filter.Expr, _ *schema.Schema) *filter.Expr {
	return parsed
}
