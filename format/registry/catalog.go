package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/schema"
)

// Table is the table that the latest schema of a subject or group describes.
type Table struct {
	Subject    string
	Format     string // as Options.Format takes it
	Version    int
	Columns    []schema.Field
	PrimaryKey []string // the fields of the key's schema, if they are all columns
}

// Subjects returns the names of Pravega's groups, or of Confluent's subjects
// but those of keys, in order.
func (c *Client) Subjects(ctx context.Context) ([]string, error) {
	names, err := c.service.list(ctx)
	if err != nil {
		return nil, c.wrap(err)
	}
	slices.Sort(names)
	return names, nil
}

// Table describes the subject that o names. The error matches
// tablestore.ErrNotFound if it has no schema, and tablestore.ErrInvalid if its
// schema cannot be a table's.
func (c *Client) Table(ctx context.Context, o Options) (Table, error) {
	values, keys := c.service.subjects(o.Topic, o.Subject)
	e, err := c.service.latest(ctx, values)
	if err != nil {
		return Table{}, c.wrap(err)
	}
	t := Table{Subject: values, Format: e.naturalFormat(), Version: e.version}
	if o.Format == formatAvro {
		t.Format = e.format
	}
	if t.Columns, err = e.columns(t.Format, debeziumcodec.Options(o.Debezium)); err != nil {
		return t, errs.Newf(errs.Invalid, "%v", err)
	}
	if keys == "" {
		return t, nil
	}
	key, err := c.service.latest(ctx, keys)
	if errors.Is(err, errs.NotFound) {
		return t, nil
	} else if err != nil {
		return t, c.wrap(err)
	}
	fields, _ := key.columns(key.format, debeziumcodec.Options{}) // a bare value names no column
	for _, f := range fields {
		if !slices.ContainsFunc(t.Columns, func(column schema.Field) bool { return column.Name == f.Name }) {
			t.PrimaryKey = nil
			break
		}
		t.PrimaryKey = append(t.PrimaryKey, f.Name)
	}
	return t, nil
}
