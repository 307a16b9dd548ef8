package stream

import (
	"fmt"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Change is what a parser returns, in place of an error, for a record that
// changes the table itself. With Columns it asks for Options.Evolve, and the
// record is then parsed again; without, for Options.Truncate.
type Change struct{ Columns []schema.Field }

func (c *Change) Error() string { return "the record changes the table" }

// table is the schema that batches follow.
type table struct {
	schema *schema.Schema
	asked  string // the columns of the last evolution
}

func (t *table) apply(c *Change, o format.Options) error {
	if c.Columns == nil {
		return o.Truncate()
	}
	asked := fmt.Sprint(c.Columns)
	if asked == t.asked {
		return errs.Newf(errs.Invalid, "the table has evolved, but still cannot hold %s", asked)
	}
	evolved, err := o.Evolve(c.Columns)
	if err == nil {
		t.schema, t.asked = evolved, asked
	}
	return err
}
