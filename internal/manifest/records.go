package manifest

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"

	"github.com/twmb/avro"
)

// This file holds Paimon's Avro records. Java reads them strictly: field
// order, int against long and null-first unions all matter.

const (
	recordVersion = 2

	kindAdd    = 0
	kindDelete = 1

	sourceFlush      = 0
	sourceCompaction = 1
)

type statsRecord struct {
	Min   []byte    `avro:"_MIN_VALUES"`
	Max   []byte    `avro:"_MAX_VALUES"`
	Nulls *[]*int64 `avro:"_NULL_COUNTS"`
}

// listRecord is a manifest list's description of one manifest.
type listRecord struct {
	Version    int32       `avro:"_VERSION"`
	Name       string      `avro:"_FILE_NAME"`
	Size       int64       `avro:"_FILE_SIZE"`
	Added      int64       `avro:"_NUM_ADDED_FILES"`
	Deleted    int64       `avro:"_NUM_DELETED_FILES"`
	Partitions statsRecord `avro:"_PARTITION_STATS"`
	SchemaID   int64       `avro:"_SCHEMA_ID"`
	MinBucket  *int32      `avro:"_MIN_BUCKET"`
	MaxBucket  *int32      `avro:"_MAX_BUCKET"`
	MinLevel   *int32      `avro:"_MIN_LEVEL"`
	MaxLevel   *int32      `avro:"_MAX_LEVEL"`
	MinRowID   *int64      `avro:"_MIN_ROW_ID"`
	MaxRowID   *int64      `avro:"_MAX_ROW_ID"`
}

type entryRecord struct {
	Version      int32      `avro:"_VERSION"`
	Kind         int32      `avro:"_KIND"`
	Partition    []byte     `avro:"_PARTITION"`
	Bucket       int32      `avro:"_BUCKET"`
	TotalBuckets int32      `avro:"_TOTAL_BUCKETS"`
	File         fileRecord `avro:"_FILE"`
}

type fileRecord struct {
	Name           string      `avro:"_FILE_NAME"`
	Size           int64       `avro:"_FILE_SIZE"`
	Rows           int64       `avro:"_ROW_COUNT"`
	MinKey         []byte      `avro:"_MIN_KEY"`
	MaxKey         []byte      `avro:"_MAX_KEY"`
	KeyStats       statsRecord `avro:"_KEY_STATS"`
	ValueStats     statsRecord `avro:"_VALUE_STATS"`
	MinSequence    int64       `avro:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence    int64       `avro:"_MAX_SEQUENCE_NUMBER"`
	SchemaID       int64       `avro:"_SCHEMA_ID"`
	Level          int32       `avro:"_LEVEL"`
	ExtraFiles     []string    `avro:"_EXTRA_FILES"`
	Created        *int64      `avro:"_CREATION_TIME"`
	Retractions    *int64      `avro:"_DELETE_ROW_COUNT"`
	EmbeddedIndex  *[]byte     `avro:"_EMBEDDED_FILE_INDEX"`
	Source         *int32      `avro:"_FILE_SOURCE"`
	StatsColumns   *[]string   `avro:"_VALUE_STATS_COLS"`
	ExternalPath   *string     `avro:"_EXTERNAL_PATH"`
	FirstRowID     *int64      `avro:"_FIRST_ROW_ID"`
	WriteColumns   *[]string   `avro:"_WRITE_COLS"`
	WriteSequences *[]int64    `avro:"_WRITE_COLS_SEQUENCES"`
}

// indexRecord is the part of an index manifest's record that we read.
type indexRecord struct {
	Kind         int32           `avro:"_KIND"`
	Partition    []byte          `avro:"_PARTITION"`
	Bucket       int32           `avro:"_BUCKET"`
	Type         string          `avro:"_INDEX_TYPE"`
	Name         string          `avro:"_FILE_NAME"`
	Size         int64           `avro:"_FILE_SIZE"`
	Vectors      *[]*vectorRange `avro:"_DELETIONS_VECTORS_RANGES"`
	ExternalPath *string         `avro:"_EXTERNAL_PATH"`
}

type vectorRange struct {
	DataFile    string `avro:"f0"`
	Offset      int32  `avro:"f1"`
	Length      int32  `avro:"f2"`
	Cardinality *int64 `avro:"_CARDINALITY"`
}

// Fields that every writer has written; one that is absent must not read as zero.
var (
	listFields  = []string{"_FILE_NAME", "_FILE_SIZE", "_NUM_ADDED_FILES", "_NUM_DELETED_FILES"}
	indexFields = []string{"_KIND", "_PARTITION", "_BUCKET", "_FILE_NAME", "_FILE_SIZE"}
	entryFields = []string{
		"_KIND", "_PARTITION", "_BUCKET", "_TOTAL_BUCKETS", "_FILE_NAME", "_FILE_SIZE", "_ROW_COUNT",
		"_MIN_KEY", "_MAX_KEY", "_MIN_SEQUENCE_NUMBER", "_MAX_SEQUENCE_NUMBER", "_SCHEMA_ID", "_LEVEL",
	}
)

var (
	listSchema = lazySchema(topType(
		field("_FILE_NAME", `"string"`), field("_FILE_SIZE", `"long"`),
		field("_NUM_ADDED_FILES", `"long"`), field("_NUM_DELETED_FILES", `"long"`),
		field("_PARTITION_STATS", statsType("record__PARTITION_STATS")), field("_SCHEMA_ID", `"long"`),
		optional("_MIN_BUCKET", `"int"`), optional("_MAX_BUCKET", `"int"`),
		optional("_MIN_LEVEL", `"int"`), optional("_MAX_LEVEL", `"int"`),
		optional("_MIN_ROW_ID", `"long"`), optional("_MAX_ROW_ID", `"long"`),
	))
	entrySchema = lazySchema(topType(
		field("_KIND", `"int"`), field("_PARTITION", `"bytes"`),
		field("_BUCKET", `"int"`), field("_TOTAL_BUCKETS", `"int"`), field("_FILE", fileType),
	))
	fileSchema = lazySchema(fileType)
	fileType   = recordType("record__FILE",
		field("_FILE_NAME", `"string"`), field("_FILE_SIZE", `"long"`), field("_ROW_COUNT", `"long"`),
		field("_MIN_KEY", `"bytes"`), field("_MAX_KEY", `"bytes"`),
		field("_KEY_STATS", statsType("record__FILE__KEY_STATS")),
		field("_VALUE_STATS", statsType("record__FILE__VALUE_STATS")),
		field("_MIN_SEQUENCE_NUMBER", `"long"`), field("_MAX_SEQUENCE_NUMBER", `"long"`),
		field("_SCHEMA_ID", `"long"`), field("_LEVEL", `"int"`), field("_EXTRA_FILES", arrayType(`"string"`)),
		optional("_CREATION_TIME", `{"type":"long","logicalType":"timestamp-millis"}`),
		optional("_DELETE_ROW_COUNT", `"long"`), optional("_EMBEDDED_FILE_INDEX", `"bytes"`),
		optional("_FILE_SOURCE", `"int"`), optional("_VALUE_STATS_COLS", arrayType(`"string"`)),
		optional("_EXTERNAL_PATH", `"string"`), optional("_FIRST_ROW_ID", `"long"`),
		optional("_WRITE_COLS", arrayType(`"string"`)), optional("_WRITE_COLS_SEQUENCES", arrayType(`"long"`)),
	)
)

func lazySchema(text string) func() *avro.Schema {
	return sync.OnceValue(func() *avro.Schema { return avro.MustParse(text) })
}

func field(name, t string) string { return fmt.Sprintf(`{"name":%q,"type":%s}`, name, t) }

func optional(name, t string) string { return field(name, `["null",`+t+`],"default":null`) }

func arrayType(items string) string { return `{"type":"array","items":` + items + `}` }

func recordType(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func topType(fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":"record","namespace":"org.apache.paimon.avro.generated","fields":[%s,%s]}`,
		field("_VERSION", `"int"`), strings.Join(fields, ","))
}

func statsType(name string) string {
	return recordType(name, field("_MIN_VALUES", `"bytes"`), field("_MAX_VALUES", `"bytes"`),
		optional("_NULL_COUNTS", arrayType(`["null","long"]`)))
}

// fillNulls gives the record a list of null counts, without which Java fails.
func (r *statsRecord) fillNulls() {
	if r.Nulls == nil {
		r.Nulls = &[]*int64{}
	}
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// viewOf encodes r as it stands.
func viewOf(r *fileRecord) (*fileView, error) {
	data, err := fileSchema().Encode(r)
	if err != nil {
		return nil, err
	}
	w := wire{rest: data}
	v := w.file()
	if w.bad {
		return nil, errMalformed
	}
	return &v, nil
}

// setRecord stores v without its first field, the name, which f has already.
func (f *File) setRecord(v *fileView) {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = pack((*buffer)[:0], v.afterName)
	f.record, f.recordSize = string(*buffer), int32(len(v.afterName))
}

// appendRecord appends the file's encoded fileRecord.
func (f *File) appendRecord(dst []byte) []byte {
	dst = append(binary.AppendVarint(dst, int64(len(f.Name))), f.Name...)
	return unpack(dst, f.record, int(f.recordSize))
}

func (f *File) decode() (*fileRecord, error) {
	var r fileRecord
	data := f.appendRecord(make([]byte, 0, binary.MaxVarintLen32+len(f.Name)+int(f.recordSize)))
	_, err := fileSchema().Decode(data, &r, avro.AliasInput())
	return &r, err
}

// asCommitted returns a copy of f whose record is fit for a manifest.
func (f *File) asCommitted() (*File, error) {
	r, err := f.decode()
	if err != nil {
		return nil, fmt.Errorf("data file %s was not described by NewFile: %w", f.Name, err)
	}
	c := *f
	c.committed = true
	if int(r.Level) != f.Level {
		r.Level = int32(f.Level)
		v, err := viewOf(r)
		if err != nil {
			return nil, err
		}
		c.setRecord(v)
	}
	return &c, nil
}

// appendEntry appends f's entryRecord. Avro's numbers are Go's varints, and a
// record is its fields in order, so the file's own bytes are simply copied.
func (f *File) appendEntry(dst []byte, kind int64) []byte {
	dst = binary.AppendVarint(dst, recordVersion)
	dst = binary.AppendVarint(dst, kind)
	dst = append(binary.AppendVarint(dst, int64(len(f.place.stored))), f.place.stored...)
	dst = binary.AppendVarint(dst, int64(f.Bucket))
	dst = binary.AppendVarint(dst, int64(f.TotalBuckets))
	return f.appendRecord(dst)
}
