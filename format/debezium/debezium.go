// Package debezium reads and writes Debezium's change events as JSON, in files
// and as messages. Package registry does so for events in Avro.
//
// An event's rows are taken together or not at all. Values are read by the
// types in the event's schema wrapper; without one the table's types decide,
// and a value that could mean two things is refused.
package debezium

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	"github.com/tablestore/tablestore/schema"
)

// Infer reads all of r, which errors call name, and returns the columns that its
// schema wrappers declare. Columns that none declares are inferred from their
// values, which leaves times as integers and decimals as the strings that were sent.
func Infer(r io.Reader, d Options, name string) ([]schema.Field, error) {
	return debeziumcodec.Infer(r, debeziumcodec.Options(d), name)
}

// NewReader reads changes to the table with schema s. A batch has
// [format.UnchangedColumn] if one of its rows came with a placeholder.
func NewReader(r io.Reader, s *schema.Schema, d Options, o format.Options) (format.Reader, error) {
	return debeziumcodec.NewReader(r, s, debeziumcodec.Options(d), o)
}

// NewWriter prints batches of schema s as events, one to a line. A -U and the +U
// after it make one update. Rows without a kind are snapshot reads. Only
// [Options.Keys] and [Options.Collapse] need primaryKey.
func NewWriter(w io.Writer, s *arrow.Schema, primaryKey []string, d Options) (format.Writer, error) {
	return debeziumcodec.NewWriter(w, s, primaryKey, debeziumcodec.Options(d))
}

// Codec returns the format of messages that hold one event each. A tombstone
// deletes its key's row.
func Codec(d Options) format.Codec { return debeziumcodec.Codec(debeziumcodec.Options(d)) }
