package join

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

func (j *Joiner) bindOutput(s *schema.Schema, names []string) error {
	if names == nil {
		j.added = s.Fields
	}
	for _, name := range names {
		i, err := s.Find(name)
		if err != nil {
			return fmt.Errorf("the table: %w", err)
		}
		if indexOfID(j.added, s.Fields[i].ID) >= 0 {
			return errs.Newf(errs.Invalid, "column %q is selected twice", name)
		}
		j.added = append(j.added, s.Fields[i])
	}
	input, added := j.input.Fields(), make([]arrow.Field, len(j.added))
	for i, f := range j.added {
		added[i] = arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: true}
	}
	prefix := j.table.Name()[strings.LastIndex(j.table.Name(), ".")+1:] + "_"
	for i := range added {
		name := added[i].Name
		for clashes := hasName(input, name); clashes; clashes = hasName(input, name) || hasName(added, name) {
			name = prefix + name
		}
		added[i].Name = name
	}
	if j.addAt = len(input); input[j.addAt-1].Name == schema.KindColumn {
		j.addAt--
	}
	j.addedSchema, j.output = arrow.NewSchema(added, nil), arrow.NewSchema(slices.Insert(input, j.addAt, added...), nil)
	return nil
}

func hasName(fields []arrow.Field, name string) bool {
	return slices.ContainsFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

func indexOfID(fields []schema.Field, id int) int {
	return slices.IndexFunc(fields, func(f schema.Field) bool { return f.ID == id })
}

// addedColumns picks the added columns, in the types that the join began with, from rows that have the given fields.
func (j *Joiner) addedColumns(rows arrow.RecordBatch, fields []schema.Field) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(j.added))
	for i, f := range j.added {
		var err error
		if at := indexOfID(fields, f.ID); at < 0 {
			arrays[i] = array.MakeArrayOfNull(j.mem, f.Type.Arrow(), int(rows.NumRows()))
		} else if arrays[i], err = schemaops.Evolve(j.mem, rows.Column(at), fields[at].Type, f.Type); err != nil {
			return nil, fmt.Errorf("column %q has been widened since the join began; start it again: %w", f.Name, err)
		}
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(j.addedSchema, arrays, rows.NumRows()), nil
}

// A pairing lists rows of the output.
type pairing struct {
	rows    []int32 // of the input
	matches []columns.Ref
}

var noMatch = columns.Ref{Batch: -1}

func (p *pairing) add(row int, match columns.Ref) {
	p.rows, p.matches = append(p.rows, int32(row)), append(p.matches, match)
}

// emitPairs empties pairs.
func (j *Joiner) emitPairs(ctx context.Context, input arrow.RecordBatch, matches []arrow.RecordBatch, pairs *pairing, emit emitter) error {
	if len(pairs.rows) == 0 {
		return nil
	}
	left, err := j.take(ctx, input, pairs.rows)
	if err != nil {
		return err
	}
	defer left.Release()
	right := columns.GatherBatch(j.mem, j.addedSchema, matches, pairs.matches)
	defer right.Release()
	pairs.rows, pairs.matches = pairs.rows[:0], pairs.matches[:0]
	return j.emitBeside(left, right, emit)
}

// take uses Arrow's kernels, since the input may have types that no table has.
func (j *Joiner) take(ctx context.Context, input arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	b := array.NewInt32Builder(j.mem)
	defer b.Release()
	b.AppendValues(rows, nil)
	indices := b.NewArray()
	defer indices.Release()
	arrays := make([]arrow.Array, input.NumCols())
	for i, column := range input.Columns() {
		var err error
		if arrays[i], err = compute.TakeArray(compute.WithAllocator(ctx, j.mem), column, indices); err != nil {
			return nil, fmt.Errorf("the input's column %q: %w", input.ColumnName(i), err)
		}
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(j.input, arrays, int64(len(rows))), nil
}

func (j *Joiner) emitBeside(input, matches arrow.RecordBatch, emit emitter) error {
	joined := array.NewRecordBatch(j.output, slices.Concat(input.Columns()[:j.addAt], matches.Columns(), input.Columns()[j.addAt:]), input.NumRows())
	defer joined.Release()
	return emit(joined)
}
