package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

// preview is overwrite --dry-run. It begins no transaction, since that alone
// would flush the log.
func (c *overwriteCommand) preview(ctx context.Context, table *tablestore.Table, partition []pair, in *input) error {
	stop := c.progress(in.work("checking"))
	defer stop()
	incoming, err := countInput(table.Schema(), partition, in)
	if err != nil {
		return err
	}
	if len(incoming) == 0 && !c.allowEmpty {
		return errEmptyOverwrite
	}
	var replaced partitionCounts
	if c.all || len(partition) > 0 || len(table.Schema().PartitionBy) == 0 {
		replaced, err = countWhere(ctx, table, partition)
	} else {
		replaced, err = countEach(ctx, table, incoming)
	}
	if err != nil {
		return err
	}
	stop()
	return c.printPreview(table, replaced, incoming, in)
}

func (c *overwriteCommand) printPreview(table *tablestore.Table, replaced, incoming partitionCounts, in *input) error {
	touched := maps.Clone(replaced)
	maps.Copy(touched, incoming)
	var list [][]any
	var before, after int64
	for _, key := range slices.Sorted(maps.Keys(touched)) {
		list = append(list, []any{spellPartition(touched[key].partition), replaced[key].rows, incoming[key].rows})
		before += replaced[key].rows
		after += incoming[key].rows
	}
	if err := c.printList("`partition` STRING, replaced_rows BIGINT, input_rows BIGINT", list); err != nil {
		return err
	}
	c.note("would replace %s in %s of %s with %s%s; nothing was changed",
		plural(before, "row"), plural(len(list), "partition"), table.Name(), plural(after, "row"), in.remarks())
	return nil
}

// countInput reads the input, and refuses rows outside partition.
func countInput(s *schema.Schema, partition []pair, in *input) (partitionCounts, error) {
	var inside *filter.Filter
	if len(partition) > 0 {
		condition, err := filter.Parse(allEqual(partition))
		if err != nil {
			return nil, err
		}
		if inside, err = condition.Bind(s); err != nil {
			return nil, err
		}
	}
	counts := partitionCounts{}
	in.onEvolve = func(columns []schema.Field) (_ *schema.Schema, err error) {
		s, err = evolved(s, columns)
		return s, err
	}
	if in.onTruncate == nil {
		in.onTruncate = func() error {
			clear(counts)
			return nil
		}
	}
	s, err := in.evolveAhead(s)
	if err != nil {
		return nil, err
	}
	_, err = in.each(s, func(batch arrow.RecordBatch) error {
		if rows := int(batch.NumRows()); inside != nil && len(inside.Select(batch.Column, rows, nil)) < rows {
			return fmt.Errorf("the input has rows outside the partition %s", spellPartition(partition))
		}
		counts.add(batch, s.PartitionBy)
		return nil
	}, nil)
	return counts, err
}

// countWhere counts the table's partitions that have the given values.
func countWhere(ctx context.Context, table *tablestore.Table, partition []pair) (partitionCounts, error) {
	by := table.Schema().PartitionBy
	options := []tablestore.ScanOption{tablestore.Columns(by...)}
	if len(partition) > 0 {
		options = append(options, tablestore.Where(allEqual(partition)))
	}
	rows, err := table.Scan(ctx, options...)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	counts := partitionCounts{}
	for rows.Next() {
		counts.add(rows.RecordBatch(), by)
	}
	return counts, rows.Err()
}

// countEach counts the table's rows in each of the given partitions.
func countEach(ctx context.Context, table *tablestore.Table, partitions partitionCounts) (partitionCounts, error) {
	counts := partitionCounts{}
	for key, p := range partitions {
		rows, err := table.Count(ctx, tablestore.Where(allEqual(p.partition)))
		if err != nil {
			return nil, err
		}
		counts[key] = partitionCount{p.partition, rows}
	}
	return counts, nil
}

// partitionCounts is keyed by the partition's quoted values.
type partitionCounts map[string]partitionCount

type partitionCount struct {
	partition []pair
	rows      int64
}

// add counts a batch by the columns named in by, one run of equal rows at a time.
func (counts partitionCounts) add(batch arrow.RecordBatch, by []string) {
	indexes := make([]int, len(by))
	for i, name := range by {
		indexes[i] = batch.Schema().FieldIndices(name)[0]
	}
	for start, end, rows := 0, 0, int(batch.NumRows()); start < rows; start = end {
		for end = start + 1; end < rows && columns.Equal(batch, start, batch, end, indexes); {
			end++
		}
		var key []byte
		partition := make([]pair, len(by))
		for i, index := range indexes {
			column := batch.Column(index)
			partition[i] = pair{by[i], string(value.AppendText(nil, column.DataType(), value.At(column, start)))}
			key = strconv.AppendQuote(key, partition[i].value)
		}
		counts[string(key)] = partitionCount{partition, counts[string(key)].rows + int64(end-start)}
	}
}

func spellPartition(partition []pair) string {
	parts := make([]string, len(partition))
	for i, p := range partition {
		parts[i] = p.name + "=" + p.value
	}
	return strings.Join(parts, "/")
}
