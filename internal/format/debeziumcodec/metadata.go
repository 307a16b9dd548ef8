package debeziumcodec

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/infer"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// The facts about an event. Those from metaFile on only make up others.
const (
	metaIngested = iota
	metaTime
	metaDatabase
	metaSchema
	metaTable
	metaPosition
	metaLSN
	metaMessage
	metaFile
	metaOffset
	metaRow
	metaCount
)

var (
	metadataNames = [metaFile]string{
		"ingestion-timestamp", "source.timestamp", "source.database", "source.schema", "source.table",
		"source.position", "source.lsn", "message.position",
	}
	sourceMembers = map[string]int{
		"ts_ms": metaTime, "db": metaDatabase, "schema": metaSchema, "table": metaTable,
		"lsn": metaLSN, "file": metaFile, "pos": metaOffset, "row": metaRow,
	}
)

// MetadataNames returns the names that [Options.Metadata] takes.
func MetadataNames() []string { return slices.Clone(metadataNames[:]) }

type metadataColumn struct {
	schema.Field
	fact int
}

func parseMetadata(requests []string) ([]metadataColumn, error) {
	var columns []metadataColumn
	for _, request := range requests {
		column, name, named := strings.Cut(strings.TrimSpace(request), "=")
		if !named {
			name, column = column, "_"+strings.NewReplacer(".", "_", "-", "_").Replace(column)
		}
		c := metadataColumn{schema.Field{Name: column, Type: infer.String}, slices.Index(metadataNames[:], name)}
		switch c.fact {
		case -1:
			return nil, errs.Newf(errs.Invalid, "unknown metadata %q: use %s", name, strings.Join(metadataNames[:], ", "))
		case metaIngested, metaTime:
			c.Type = schema.Type{Kind: schema.TimestampLTZ, Precision: 3}
		case metaLSN:
			c.Type = schema.Type{Kind: schema.BigInt}
		}
		if slices.ContainsFunc(columns, func(other metadataColumn) bool { return strings.EqualFold(other.Name, column) }) {
			return nil, errs.Newf(errs.Invalid, "the metadata column %q is named twice", column)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (c *config) isMetadata(column string) bool {
	return slices.ContainsFunc(c.metadata, func(m metadataColumn) bool { return strings.EqualFold(m.Name, column) })
}

// metadataValues holds the current event's facts as text, empty where it has none.
type metadataValues struct {
	facts   [metaCount][]byte
	scanner jsontext.Scanner
	clock   converter
}

func (v *metadataValues) read(e *envelope, m *format.Message) error {
	f, s := &v.facts, &v.scanner
	for i := range f {
		f[i] = f[i][:0]
	}
	if string(e.time) != "null" {
		f[metaIngested] = append(f[metaIngested], e.time...)
	}
	if m != nil && m.Topic != "" {
		at := strconv.AppendInt(append(append(f[metaMessage], m.Topic...), ':'), int64(m.Partition), 10)
		f[metaMessage] = strconv.AppendInt(append(at, ':'), m.Offset, 10)
	}
	if s.Reset(e.source); s.Peek() != '{' {
		return nil
	}
	err := s.Members(func(name []byte) error {
		fact, wanted := sourceMembers[string(name)]
		if s.Null() {
			return nil
		}
		text, _, err := s.Scalar()
		if wanted {
			f[fact] = append(f[fact][:0], text...)
		}
		return err
	})
	if f[metaPosition] = append(f[metaPosition], f[metaLSN]...); len(f[metaFile]) > 0 {
		at := append(append(append(f[metaPosition], f[metaFile]...), ':'), f[metaOffset]...)
		f[metaPosition] = append(append(at, ':'), f[metaRow]...)
	}
	return err
}

// fill gives the open row its metadata columns, all of which the table has.
func (v *metadataValues) fill(b *rows.Builder, row *jsontext.Row, columns []metadataColumn) error {
	for _, m := range columns {
		i, text := row.Find(m.Name), v.facts[m.fact]
		var err error
		switch column := b.Columns[i]; {
		case len(text) == 0:
			b.Null(i)
		case m.Type.Kind == schema.TimestampLTZ && !rows.IsNumber(column.Type.Kind):
			var millis int64
			if millis, err = value.ParseInt(text, 64); err == nil {
				v.clock.column = column
				err = v.clock.timestamp(millis, arrow.Millisecond)
			}
		default:
			err = column.Text(text)
		}
		if err != nil {
			return rows.In(m.Name, fmt.Errorf("%s: %w", metadataNames[m.fact], err))
		}
	}
	return nil
}
