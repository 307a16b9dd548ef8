package manifest

import (
	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// Bounds returns the values of the file's first and last key. s is any schema of the table.
func (f *File) Bounds(s *schema.Schema) (first, last []value.Value, err error) {
	r, err := f.decode()
	if err != nil {
		return nil, nil, err
	}
	types := newLayout(s).keyTypes
	if first, err = binrow.Decode(r.MinKey, types); err == nil {
		last, err = binrow.Decode(r.MaxKey, types)
	}
	return first, last, err
}
