package options

import (
	"maps"
	"slices"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/merge"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// Validate refuses a schema whose options we could not read and write with.
func Validate(s *schema.Schema) error {
	if _, err := Parse(s.Options); err != nil {
		return err
	}
	if err := Readable(s); err != nil {
		return err
	}
	if err := Writable(s); err != nil {
		return err
	}
	_, err := merge.New(s)
	return err
}

// Altered checks a user's changes to a table's schema, and returns the new
// options with those that they imply.
func Altered(from, to *schema.Schema) (map[string]string, error) {
	if err := merge.CheckChange(from, to); err != nil {
		return nil, err
	}
	old, next, all := from.Options, to.Options, maps.Clone(to.Options)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(old)), slices.Sorted(maps.Keys(next))) {
		text, set := next[name]
		if before, was := old[name]; was == set && before == text {
			continue
		}
		if name == bucketKey && slices.Equal(bucketKeyIDs(from), bucketKeyIDs(to)) {
			continue // a column was renamed
		}
		if name == Buckets {
			return nil, errs.Newf(errs.Invalid, "option bucket cannot be set on an existing table: use rescale")
		}
		if name == UUID || slices.ContainsFunc(Known, func(o Option) bool { return o.Name == name && o.Fixed }) {
			return nil, errs.Newf(errs.Invalid, "option %s cannot change after the table is created", name)
		}
		if !set {
			continue
		}
		if err := Check(name, text); err != nil {
			return nil, err
		}
		for implied, text := range Implied(name, text) {
			if next[implied] == old[implied] {
				all[implied] = text
			}
		}
	}
	return all, nil
}

const bucketKey = "bucket-key"

func bucketKeyIDs(s *schema.Schema) (ids []int) {
	for _, column := range schemaops.Indexes(s, s.BucketKey()) {
		ids = append(ids, s.Fields[column].ID)
	}
	return ids
}
