package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/filter"
	"github.com/tablestore/tablestore/internal/printable"
	"github.com/tablestore/tablestore/internal/scratch"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

var errPartialEvent = errors.New("an event leaves out this value, and a dry run cannot take it from the table as a real run does")

// preview is overwrite --dry-run. It loads the input into a scratch table, since
// to begin a transaction on the real one would flush its log.
func (c *overwriteCommand) preview(ctx context.Context, table *tablestore.Table, partition []pair, in *input) (err error) {
	view, err := table.View(ctx, present.at)
	if err != nil {
		return err
	}
	loaded, err := scratch.Like(ctx, view)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, loaded.Close()) }()
	counts := &partitionCounts{by: view.Schema().PartitionBy, tallies: map[string]*tally{}}
	stop := c.progress(in.work("checking"))
	defer stop()
	if err := counts.load(ctx, loaded.Table, partition, in); err != nil {
		return err
	}
	if len(counts.tallies) == 0 && !c.allowEmpty {
		return errEmptyOverwrite
	}
	replaced := [][]pair{partition}
	if !c.all && len(partition) == 0 && len(counts.by) > 0 {
		replaced = counts.partitions()
	}
	if err := counts.compare(ctx, view, loaded, replaced); err != nil {
		return err
	}
	stop()
	return c.printPreview(table, counts, in)
}

func (c *overwriteCommand) printPreview(table *tablestore.Table, counts *partitionCounts, in *input) error {
	var list [][]any
	var replaced, input int64
	var changes changeCounts
	for _, key := range slices.Sorted(maps.Keys(counts.tallies)) {
		t := counts.tallies[key]
		list = append(list, []any{spellPartition(t.partition), t.rows[rowsReplaced], t.rows[rowsInput], t.rows[rowsAdded], t.rows[rowsChanged], t.rows[rowsRemoved]})
		replaced, input = replaced+t.rows[rowsReplaced], input+t.rows[rowsInput]
		changes[schema.Insert] += t.rows[rowsAdded]
		changes[schema.UpdateAfter] += t.rows[rowsChanged]
		changes[schema.Delete] += t.rows[rowsRemoved]
	}
	const columns = "`partition` STRING, replaced_rows BIGINT, input_rows BIGINT, added_rows BIGINT, changed_rows BIGINT, removed_rows BIGINT"
	if err := c.printList(columns, list); err != nil {
		return err
	}
	c.note("would replace %s in %s of %s with %s: %s%s; nothing was changed",
		plural(replaced, "row"), plural(len(list), "partition"), table.Name(), plural(input, "row"), changes, in.remarks())
	return nil
}

// The rows that a tally counts.
const (
	rowsReplaced = iota
	rowsInput
	rowsAdded
	rowsChanged
	rowsRemoved
)

type tally struct {
	partition []pair
	rows      [rowsRemoved + 1]int64
}

// partitionCounts has a tally for each partition, by its quoted values.
type partitionCounts struct {
	by      []string
	tallies map[string]*tally
}

// load counts the input as it writes it to a table, and refuses rows outside partition.
func (c *partitionCounts) load(ctx context.Context, table *tablestore.Table, partition []pair, in *input) (err error) {
	var inside *filter.Filter
	if len(partition) > 0 {
		condition, err := filter.Parse(allEqual(partition))
		if err != nil {
			return err
		}
		if inside, err = condition.Bind(table.Schema()); err != nil {
			return err
		}
	}
	options := in.targetOptions()
	options.Reject = func(bad *format.Error) error { // the real table may hold what the scratch one lacks
		return in.located(&format.Error{Column: bad.Column, Err: errPartialEvent})
	}
	target, err := cdc.OpenTarget(ctx, table, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close(ctx)) }()
	if in.onTruncate == nil {
		in.onTruncate = func() error {
			clear(c.tallies)
			return target.Truncate(ctx)
		}
	}
	in.onBatch = func(batch arrow.RecordBatch) error {
		if rows := int(batch.NumRows()); inside != nil && len(inside.Select(batch.Column, rows, nil)) < rows {
			return fmt.Errorf("the input has rows outside the partition %s", spellPartition(partition))
		}
		c.add(rowsInput, batch)
		return nil
	}
	if _, err = in.fill(ctx, target); err != nil {
		return err
	}
	return target.Commit(ctx, "")
}

func (c *partitionCounts) partitions() (partitions [][]pair) {
	for _, t := range c.tallies {
		partitions = append(partitions, t.partition)
	}
	return partitions
}

// compare counts what would change if the loaded rows replaced some of the view's partitions.
func (c *partitionCounts) compare(ctx context.Context, view *tablestore.View, loaded *scratch.Table, replaced [][]pair) error {
	for _, partition := range replaced {
		var within []tablestore.ScanOption
		if len(partition) > 0 {
			within = append(within, tablestore.Where(allEqual(partition)))
		}
		if err := c.countReplaced(ctx, view, within); err != nil {
			return err
		}
		if err := loaded.Removals(ctx, c.counter(rowsRemoved), within...); err != nil {
			return err
		}
	}
	return loaded.Additions(ctx, c.counter(rowsAdded), c.counter(rowsChanged))
}

func (c *partitionCounts) countReplaced(ctx context.Context, view *tablestore.View, within []tablestore.ScanOption) error {
	rows, err := view.Scan(ctx, append(slices.Clip(within), tablestore.Columns(c.by...))...)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		c.add(rowsReplaced, rows.RecordBatch())
	}
	return rows.Err()
}

func (c *partitionCounts) counter(which int) scratch.Visit {
	return func(keys arrow.RecordBatch) error {
		c.add(which, keys)
		return nil
	}
}

// add counts a batch, one run of rows of the same partition at a time.
func (c *partitionCounts) add(which int, batch arrow.RecordBatch) {
	indexes := make([]int, len(c.by))
	for i, name := range c.by {
		indexes[i] = batch.Schema().FieldIndices(name)[0]
	}
	for start, end, rows := 0, 0, int(batch.NumRows()); start < rows; start = end {
		for end = start + 1; end < rows && columns.Equal(batch, start, batch, end, indexes); {
			end++
		}
		var key []byte
		partition := make([]pair, len(c.by))
		for i, index := range indexes {
			column := batch.Column(index)
			partition[i] = pair{c.by[i], string(value.AppendText(nil, column.DataType(), value.At(column, start)))}
			key = strconv.AppendQuote(key, partition[i].value)
		}
		if c.tallies[string(key)] == nil {
			c.tallies[string(key)] = &tally{partition: partition}
		}
		c.tallies[string(key)].rows[which] += int64(end - start)
	}
}

func spellPartition(partition []pair) string {
	parts := make([]string, len(partition))
	for i, p := range partition {
		parts[i] = printable.Pair(p.name, p.value)
	}
	return strings.Join(parts, "/")
}
