package stream

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/engine/view"
	"github.com/tablestore/tablestore/schema"
)

// output turns changes into the batches that the reader asked for. It holds
// each batch back until the next, because only a step's last gets a position.
type output struct {
	mem    memory.Allocator
	config Config
	emit   Emit

	shape     *view.Shape
	selection view.Selection
	schema    *arrow.Schema // the selection and then the kind
	held      arrow.RecordBatch
}

func newOutput(mem memory.Allocator, shape *view.Shape, config Config, emit Emit) (*output, error) {
	o := &output{mem: mem, config: config, emit: emit}
	return o, o.bind(shape)
}

// bind follows a schema change.
func (o *output) bind(shape *view.Shape) (err error) {
	if shape == o.shape {
		return nil
	}
	if o.selection, err = shape.Bind(o.config.Query); err != nil {
		return err
	}
	kind := shape.Schema.Changes().Field(len(shape.Schema.Fields))
	o.shape, o.schema = shape, arrow.NewSchema(append(o.selection.Schema.Fields(), kind), nil)
	return nil
}

// push takes the selected columns of some rows, with their kinds.
func (o *output) push(selected []arrow.Array, kinds []int8) error {
	if len(kinds) == 0 {
		return nil
	}
	if err := o.complete(""); err != nil {
		return err
	}
	kindColumn := columns.Int8s(o.mem, kinds)
	defer kindColumn.Release()
	o.held = array.NewRecordBatch(o.schema, append(slices.Clip(selected), kindColumn), int64(len(kinds)))
	return nil
}

// holdAny holds an empty batch if there is none to carry the step's position.
func (o *output) holdAny() {
	if o.held == nil {
		builder := array.NewRecordBuilder(o.mem, o.schema)
		defer builder.Release()
		o.held = builder.NewRecordBatch()
	}
}

// complete emits the batch that is held, as the last before a position.
func (o *output) complete(position string) error {
	if o.held == nil {
		return nil
	}
	defer o.discard()
	return o.emit(o.held, position, o.shape.Schema)
}

func (o *output) discard() {
	if o.held != nil {
		o.held.Release()
		o.held = nil
	}
}

// rows emits a view's rows as inserts.
func (o *output) rows(ctx context.Context, v *view.View) error {
	for batch, err := range v.Scan(ctx, o.selection, false, nil) {
		if err == nil {
			err = o.push(batch.Columns(), make([]int8, batch.NumRows()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pairs emits what turns each record of before into the one beside it in
// after. A row that the filter does not match counts as absent.
func (o *output) pairs(before, after []columns.Row, skipEqual bool) error {
	was, is := o.visible(before), o.visible(after)
	all := columns.First(len(o.shape.Schema.Fields))
	var rows []columns.Row
	var kinds []int8
	add := func(row columns.Row, kind schema.RowKind) { rows, kinds = append(rows, row), append(kinds, int8(kind)) }
	for i, old := range before {
		switch {
		case was[i] && is[i]:
			if skipEqual && columns.Equal(old.Batch, old.Index, after[i].Batch, after[i].Index, all) {
				continue
			}
			if o.config.BeforeImages {
				add(old, schema.UpdateBefore)
			}
			add(after[i], schema.UpdateAfter)
		case was[i]:
			add(old, schema.Delete)
		case is[i]:
			add(after[i], schema.Insert)
		}
	}
	return o.pushRows(rows, kinds)
}

// restate emits each record, or a delete of the key beside it in batch.
func (o *output) restate(batch arrow.RecordBatch, records []columns.Row) error {
	rows, kinds := slices.Clone(records), make([]int8, len(records))
	for i, visible := range o.visible(records) {
		if kinds[i] = int8(schema.UpdateAfter); !visible {
			rows[i], kinds[i] = columns.Row{Batch: batch, Index: i}, int8(schema.Delete)
		}
	}
	return o.pushRows(rows, kinds)
}

// pieceBytes bounds a batch of stored rows, which may be far larger than the changes that call for them.
const pieceBytes = 16 << 20

func (o *output) pushRows(rows []columns.Row, kinds []int8) error {
	sources, refs := columns.RefsOf(rows)
	gatherer, from := columns.NewProjectingGatherer(o.selection.Schema, o.selection.Columns, sources), 0
	for _, to := range gatherer.Pieces(refs, pieceBytes) {
		if schema.RowKind(kinds[to-1]) == schema.UpdateBefore {
			to++ // the halves of an update stay together
		}
		if to <= from {
			continue
		}
		batch := gatherer.Gather(o.mem, refs[from:to])
		err := o.push(batch.Columns(), kinds[from:to])
		if batch.Release(); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (o *output) visible(records []columns.Row) []bool {
	visible := make([]bool, len(records))
	for i, record := range records {
		visible[i] = view.Live(record)
	}
	f := o.selection.Filter
	if f == nil {
		return visible
	}
	used := f.Columns()
	fields := make([]arrow.Field, len(used))
	for i, column := range used {
		fields[i] = arrow.Field{Type: o.shape.Schema.Arrow().Field(column).Type, Nullable: true}
	}
	sources, refs := columns.RefsOf(records)
	gatherer, matches := columns.NewProjectingGatherer(arrow.NewSchema(fields, nil), used, sources), make([]bool, len(records))
	for from, to := range gatherer.Pieces(refs, pieceBytes) {
		batch := gatherer.Gather(o.mem, refs[from:to])
		for _, i := range f.Select(func(column int) arrow.Array { return batch.Column(slices.Index(used, column)) }, to-from, nil) {
			matches[from+int(i)] = visible[from+int(i)]
		}
		batch.Release()
	}
	return matches
}
