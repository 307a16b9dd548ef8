package manifest

import (
	"fmt"
	"path"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// File describes one data file. It is immutable.
type File struct {
	Partition                   string // the serialised row of the partition columns
	Bucket, TotalBuckets, Level int
	Name                        string
	Size, Rows                  int64
	Retractions                 int64  // -1 if unknown
	MinKey, MaxKey              string // order-preserving key bytes: compare with <
	MinSequence, MaxSequence    int64
	SchemaID                    int64
	Path                        string // relative to the table
	Created                     time.Time
	Deletions                   *DeletionVector // nil if no row is masked

	place *place
	// record is the file's encoded fileRecord after its name, packed. It is the
	// compact home of the statistics, and of the bytes that a DELETE entry has to repeat.
	record     string
	recordSize int32 // before packing
	committed  bool
}

// FileInfo is what the writer of a data file knows about it.
type FileInfo struct {
	Partition                   string
	Bucket, TotalBuckets, Level int
	Name                        string
	Size, Rows, Retractions     int64
	MinKey, MaxKey              []value.Value
	MinSequence, MaxSequence    int64
	Stats                       []value.Stats // per table column
	Compacted                   bool
}

// Delta is the difference between two versions. A file that changes level is
// in both lists.
type Delta struct{ Added, Removed []*File }

// identity tells files apart. Paimon also compares sidecars and embedded
// indexes, which never differ between entries that agree on these.
type identity struct {
	partition, name string
	bucket, level   int
}

func (f *File) identity() identity { return identity{f.Partition, f.Name, f.Bucket, f.Level} }

// NewFile describes a data file that was written with sch.
func (s *Store) NewFile(sch *schema.Schema, info FileInfo) (*File, error) {
	l := newLayout(sch)
	if len(info.MinKey) != len(l.keyTypes) || len(info.MaxKey) != len(l.keyTypes) {
		return nil, errs.Newf(errs.Invalid, "data file %s: its key bounds do not have %d columns", info.Name, len(l.keyTypes))
	}
	p, err := l.place(info.Partition)
	if err != nil {
		return nil, err
	}
	created, source := time.Now().UnixMilli(), int32(sourceFlush)
	if info.Compacted {
		source = sourceCompaction
	}
	r := fileRecord{
		Name: info.Name, Size: info.Size, Rows: info.Rows,
		MinKey:      binrow.Encode(nil, l.keyTypes, info.MinKey),
		MaxKey:      binrow.Encode(nil, l.keyTypes, info.MaxKey),
		KeyStats:    encodeStats(l.keyTypes, selectStats(info.Stats, schemaops.Indexes(sch, sch.Key()))),
		ValueStats:  encodeStats(l.columnTypes, info.Stats),
		MinSequence: info.MinSequence, MaxSequence: info.MaxSequence,
		SchemaID: sch.ID, Level: int32(info.Level), Created: &created, Source: &source,
	}
	if info.Retractions >= 0 {
		r.Retractions = &info.Retractions
	}
	v, err := viewOf(&r)
	if err != nil {
		return nil, err
	}
	return l.file(p, info.Bucket, info.TotalBuckets, v)
}

// file builds the File that v describes, and keeps none of v's bytes.
func (l *layout) file(p *place, bucket, totalBuckets int, v *fileView) (*File, error) {
	f := &File{
		Partition: p.key, Bucket: bucket, TotalBuckets: totalBuckets, Level: int(v.level),
		Size: v.size, Rows: v.rows, Retractions: v.retractions,
		MinSequence: v.minSequence, MaxSequence: v.maxSequence, SchemaID: v.schemaID,
		Path: p.bucketDir(bucket) + "/" + string(v.name), place: p,
	}
	f.Name = f.Path[len(f.Path)-len(v.name):]
	if v.external {
		return nil, unsupported("data file %s lies outside the table (data-file.external-paths)", f.Name)
	}
	if format := path.Ext(f.Name); format == ".orc" || format == ".avro" {
		return nil, unsupported("data file %s is in the %s format, not Parquet", f.Name, format[1:])
	}
	if !isBaseName(f.Name) || f.Size < 0 || f.Rows < 0 || f.Level < 0 {
		return nil, errs.Newf(errs.Corrupt, "data file %q has an impossible name, size or level", f.Name)
	}
	if v.created != -1 {
		f.Created = time.UnixMilli(v.created).UTC()
	}
	var err error
	if f.MinKey, err = l.orderedKey(v.minKey); err != nil {
		return nil, fmt.Errorf("first key of %s: %w", f.Name, err)
	}
	if f.MaxKey, err = l.orderedKey(v.maxKey); err != nil {
		return nil, fmt.Errorf("last key of %s: %w", f.Name, err)
	}
	f.setRecord(v)
	return f, nil
}

func (l *layout) orderedKey(row []byte) (string, error) {
	values := make([]value.Value, 0, 4) // on the stack, for most keys
	for i, t := range l.keyTypes {
		v, err := binrow.Field(row, len(l.keyTypes), i, t)
		if err != nil {
			return "", err
		}
		values = append(values, v)
	}
	return string(keys.Append(make([]byte, 0, 64), l.keyTypes, values)), nil
}

// AtLevel returns the same data file, placed at another level.
func (f *File) AtLevel(level int) *File {
	moved := *f
	moved.Level = level
	return &moved
}

// Stats returns what the manifest says about a column of s, the schema that
// the file was written with.
func (f *File) Stats(s *schema.Schema, column int) (value.Stats, bool) {
	if column < 0 || column >= len(s.Fields) {
		return value.Stats{}, false
	}
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = f.appendRecord((*buffer)[:0])
	w := wire{rest: *buffer}
	v := w.file()
	slot, slots := v.statsSlot(s.Fields[column].Name, column, len(s.Fields))
	if w.bad || slot < 0 {
		return value.Stats{}, false
	}
	t := s.Arrow().Field(column).Type
	low, lowErr := binrow.Field(v.values.min, slots, slot, t)
	high, highErr := binrow.Field(v.values.max, slots, slot, t)
	if lowErr != nil || highErr != nil {
		return value.Stats{}, false
	}
	return value.Stats{Min: low, Max: high, Nulls: v.values.nullCount(slot, slots), Rows: f.Rows}, true
}

func selectStats(stats []value.Stats, columns []int) []value.Stats {
	selected := make([]value.Stats, len(columns))
	for i, c := range columns {
		selected[i].Nulls = -1
		if c < len(stats) {
			selected[i] = stats[c]
		}
	}
	return selected
}

// encodeStats covers every one of types; those beyond stats are unknown.
func encodeStats(types []arrow.DataType, stats []value.Stats) statsRecord {
	low, high, nulls := make([]value.Value, len(types)), make([]value.Value, len(types)), make([]*int64, len(types))
	for i := range min(len(types), len(stats)) {
		if stats[i].Min.Valid && stats[i].Max.Valid {
			low[i], high[i] = stats[i].Min, stats[i].Max
		}
		if stats[i].Nulls >= 0 {
			nulls[i] = &stats[i].Nulls
		}
	}
	return statsRecord{Min: binrow.Encode(nil, types, low), Max: binrow.Encode(nil, types, high), Nulls: &nulls}
}
