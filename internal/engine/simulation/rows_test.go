package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// A write adds its amount to a row's total and its id to the trail, so a row
// tells which writes made it, in what order and how often. Padding fills buffers.
const fixedColumns = "region BIGINT, side BIGINT, k BIGINT, total BIGINT, trail STRING, padding STRING"

const (
	regionColumn = iota
	sideColumn
	keyColumn
	totalColumn
	trailColumn
	paddingColumn
	firstAddedColumn
)

const regions, keysPerRegion = 2, 4

// bufferful makes a transaction spill, and a writer flush.
var bufferful = strings.Repeat("-", 14<<10)

// key names a row. A region is two partitions: side 0 has its rows, and side 1
// only the mark of its last overwrite, which may thus leave side 0 empty.
type key struct{ region, side, k int64 }

// witness is the row that every write to a region adds to, and every overwrite removes.
func witness(region int) key { return key{int64(region), 0, 0} }
func mark(region int) key    { return key{int64(region), 1, 0} }

type row struct {
	total int64
	trail string
	// added holds the values that are not null, by columnID.
	added map[string]int64
}

// columnID is the part of an added column's name that a rename keeps.
func columnID(name string) string {
	id, _, _ := strings.Cut(name, "_")
	return id
}

// contents is what a read of the whole table gave.
type contents struct {
	rows    map[key]row
	columns []string // the added ones, by columnID
}

func newContents() contents { return contents{rows: map[key]row{}} }

// spell writes out some rows as they look with the given added columns.
func spell(rows map[key]row, columns []string) string {
	var lines []string
	for k, r := range rows {
		line := fmt.Sprintf("%d/%d/%d=%d[%s]", k.region, k.side, k.k, r.total, r.trail)
		for _, column := range columns {
			if value, ok := r.added[column]; ok {
				line += fmt.Sprintf("%s:%d", column, value)
			}
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func sameRow(a, b row, columns []string) bool {
	return a.total == b.total && a.trail == b.trail &&
		!slices.ContainsFunc(columns, func(column string) bool { return a.added[column] != b.added[column] })
}

func sameRows(a, b map[key]row, columns []string) bool {
	return maps.EqualFunc(a, b, func(a, b row) bool { return sameRow(a, b, columns) })
}

func addedColumns(s *arrow.Schema) (ids []string) {
	for _, field := range s.Fields()[firstAddedColumn:] {
		if field.Name != schema.KindColumn {
			ids = append(ids, columnID(field.Name))
		}
	}
	return ids
}

func rowAt(batch arrow.RecordBatch, i int) (key, row) {
	number := func(column int) int64 { return batch.Column(column).(*array.Int64).Value(i) }
	r := row{total: number(totalColumn), trail: strings.Clone(batch.Column(trailColumn).ValueStr(i)), added: map[string]int64{}}
	for j, id := range addedColumns(batch.Schema()) {
		if batch.Column(firstAddedColumn + j).IsValid(i) {
			r.added[id] = number(firstAddedColumn + j)
		}
	}
	return key{number(regionColumn), number(sideColumn), number(keyColumn)}, r
}

type keyedRow struct {
	key
	row
}

// newBatch builds rows under a schema. It is left to the garbage collector.
func newBatch(s *schema.Schema, rows []keyedRow, padded bool) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, s.Changes())
	defer builder.Release()
	added := addedColumns(s.Changes())
	for i, r := range rows {
		for column, value := range []int64{r.region, r.side, r.k, r.total} {
			builder.Field(column).(*array.Int64Builder).Append(value)
		}
		builder.Field(trailColumn).(*array.StringBuilder).Append(r.trail)
		if padded && i == 0 {
			builder.Field(paddingColumn).(*array.StringBuilder).Append(bufferful)
		} else {
			builder.Field(paddingColumn).AppendNull()
		}
		for j, id := range added {
			value, ok := r.added[id]
			builder.Field(firstAddedColumn+j).(*array.Int64Builder).AppendValues([]int64{value}, []bool{ok})
		}
		builder.Field(firstAddedColumn + len(added)).(*array.Int8Builder).Append(int8(schema.Insert))
	}
	return builder.NewRecordBatch()
}

type scanner interface {
	Scan(context.Context, ...tablestore.ScanOption) (*tablestore.Rows, error)
}

func (a *actor) scan(from scanner, options ...tablestore.ScanOption) (contents, error) {
	c := newContents()
	if a.chance(3) {
		options = append(options, tablestore.Sorted())
	}
	reader, err := from.Scan(a.ctx, options...)
	if err != nil {
		return c, err
	}
	defer reader.Release()
	c.columns = addedColumns(reader.Schema())
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			k, r := rowAt(reader.RecordBatch(), i)
			if _, twice := c.rows[k]; twice {
				a.violate("wrong rows", "%s scanned the key %v twice", a.name, k)
			}
			c.rows[k] = r
		}
	}
	return c, reader.Err()
}

// lookUp reads the table by asking for every key that it can have.
func (a *actor) lookUp() (contents, error) {
	c := newContents()
	var keys []keyedRow
	for region := range regions {
		keys = append(keys, keyedRow{key: mark(region)})
		for k := range int64(keysPerRegion) {
			keys = append(keys, keyedRow{key: key{int64(region), 0, k}})
		}
	}
	rows, found, err := a.table.Lookup(a.ctx, newBatch(a.table.Schema(), keys, false))
	if err != nil {
		return c, err
	}
	defer rows.Release()
	c.columns = addedColumns(rows.Schema())
	for i := range found {
		if found[i] {
			_, c.rows[keys[i].key] = rowAt(rows, i)
		}
	}
	return c, nil
}
