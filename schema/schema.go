// Package schema describes a table's columns and keys, their Arrow types, and
// the changes that lead from one version of a schema to the next.
//
// A Schema never changes once it is built and is safe to share: read its
// fields, but do not set them. Columns are identified by id, so renaming or
// dropping one rewrites no data. No conversion rounds or truncates: a value
// fits exactly or is an error.
package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/value/sqltext"
)

// Schema is one version of a table's definition, stored as Paimon's JSON.
type Schema struct {
	ID             int64 // the version, from 0
	Fields         []Field
	HighestFieldID int // among all that any version has had
	PrimaryKey     []string
	PartitionBy    []string
	Options        map[string]string
	Comment        string
	TimeMillis     int64 // when this version was made, since the Unix epoch

	cache atomic.Value // *derived
}

// Definition describes a table to create.
type Definition struct {
	Columns     []Field
	PrimaryKey  []string
	PartitionBy []string // must be part of the primary key
	Buckets     int      // per partition; 0 leaves the option "bucket" as it is
	Options     map[string]string
	Comment     string
}

// New checks a definition and returns its first schema. It numbers the fields
// and makes the key columns NOT NULL.
func New(d Definition) (*Schema, error) {
	if err := validateFields(d.Columns, 0); err != nil {
		return nil, err
	}
	s := &Schema{
		Fields:         cloneFields(d.Columns),
		HighestFieldID: -1,
		PrimaryKey:     slices.Clone(d.PrimaryKey),
		PartitionBy:    slices.Clone(d.PartitionBy),
		Options:        map[string]string{},
		Comment:        d.Comment,
		TimeMillis:     time.Now().UnixMilli(),
	}
	maps.Copy(s.Options, d.Options)
	if d.Buckets < 0 {
		return nil, invalid("the number of buckets must be positive, not %d", d.Buckets)
	}
	if d.Buckets > 0 {
		buckets := strconv.Itoa(d.Buckets)
		if option, ok := s.Options["bucket"]; ok && option != buckets {
			return nil, invalid("%s buckets contradict the option bucket=%s", buckets, option)
		}
		s.Options["bucket"] = buckets
	}
	s.row().walk(s.assignID)
	for i, f := range s.Fields {
		s.Fields[i].Type.NotNull = f.Type.NotNull || slices.Contains(s.PrimaryKey, f.Name)
	}
	if err := s.validateNew(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Schema) row() *Type { return &Type{Kind: Row, Fields: s.Fields} }

func (s *Schema) assignID(f *Field) {
	s.HighestFieldID++
	f.ID = s.HighestFieldID
}

// derived holds what hot paths would otherwise work out on every call.
type derived struct {
	arrow, changes  *arrow.Schema
	columns         []arrow.Field
	index           map[string]int
	inKey           []bool // by column
	sized, sizedKey []int  // the columns, and key columns, whose values vary in size
}

func (s *Schema) derived() *derived {
	if d, ok := s.cache.Load().(*derived); ok {
		return d
	}
	d := &derived{columns: arrowFields(s.Fields), index: make(map[string]int, len(s.Fields))}
	d.arrow = arrow.NewSchema(d.columns, nil)
	d.changes = arrow.NewSchema(append(slices.Clip(d.columns), arrow.Field{Name: KindColumn, Type: arrow.PrimitiveTypes.Int8}), nil)
	for i, f := range s.Fields {
		d.index[f.Name] = i
		d.inKey = append(d.inKey, slices.Contains(s.PrimaryKey, f.Name))
		if k := f.Type.Kind; k.text() || k.binary() || k.nested() {
			if d.sized = append(d.sized, i); d.inKey[i] {
				d.sizedKey = append(d.sizedKey, i)
			}
		}
	}
	s.cache.CompareAndSwap(nil, d)
	return s.derived()
}

// Arrow returns the Arrow schema of the table's rows.
func (s *Schema) Arrow() *arrow.Schema { return s.derived().arrow }

// Changes returns the Arrow schema of a change batch: the table's columns,
// then KindColumn.
//
// A batch that is written need not have this schema. Its columns are matched as
// by Find, and converted where that loses nothing. An absent column takes its
// default or null. KindColumn may be int8, text or absent, which means Insert.
// A retraction needs only its primary key: its other NOT NULL columns get zero
// values. A value that does not fit is a *RowError.
func (s *Schema) Changes() *arrow.Schema { return s.derived().changes }

// Index returns the position of the column with exactly this name, or -1.
func (s *Schema) Index(name string) int {
	if i, ok := s.derived().index[name]; ok {
		return i
	}
	return -1
}

// Find returns the position of the column that a user means by name: the one
// with that exact name, or else the only one that differs in case.
func (s *Schema) Find(name string) (int, error) {
	if i := s.Index(name); i >= 0 {
		return i, nil
	}
	return findField(s.Fields, name)
}

func findField(fields []Field, name string) (int, error) {
	if i := indexOf(fields, name); i >= 0 {
		return i, nil
	}
	folded := func(f Field) bool { return strings.EqualFold(f.Name, name) }
	i := slices.IndexFunc(fields, folded)
	if i < 0 {
		return -1, invalid("no column %q among %s", name, listNames(fields))
	}
	if slices.ContainsFunc(fields[i+1:], folded) {
		return -1, invalid("%q matches several columns that differ only in case", name)
	}
	return i, nil
}

func indexOf(fields []Field, name string) int {
	return slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
}

func listNames(fields []Field) string {
	const shown = 20
	var names []string
	for _, f := range fields[:min(len(fields), shown)] {
		names = append(names, sqltext.QuoteName(f.Name))
	}
	if len(fields) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(fields)-shown))
	}
	return strings.Join(names, ", ")
}

// Key returns the columns that order rows within a partition: the primary key,
// in its declared order, without the partition columns.
func (s *Schema) Key() []string {
	return slices.DeleteFunc(slices.Clone(s.PrimaryKey), func(name string) bool {
		return slices.Contains(s.PartitionBy, name)
	})
}

// BucketKey returns the columns whose hash picks a row's bucket.
func (s *Schema) BucketKey() []string {
	if names := s.Options["bucket-key"]; names != "" {
		return strings.Split(names, ",")
	}
	return s.Key()
}
