package cdc

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/value"
	"github.com/tablestore/tablestore/schema"
)

const (
	// The values that are left out are the large ones, so rows are repaired a
	// step at a time, and the step is kept near stepBytes.
	firstStep, largestStep, stepBytes = 8, 512, 8 << 20
	// replayDepth is how many snapshots back a change that is delivered again
	// may find its row, which has been deleted since.
	replayDepth = 16
)

// repair completes some rows that cannot be applied as they are.
type repair struct {
	*Target
	batch  arrow.RecordBatch
	keys   *keys.Keys
	doubts []doubt // by ascending row
	asked  map[string]*inquiry
}

// doubt is a row that lacks values, or a retraction that may be padded.
type doubt struct {
	row       int
	unchanged []int // columns
	padded    int   // a partition column, if none is unchanged
	own       *inquiry
	former    *inquiry    // the key that was retracted just before, if that is part of this change
	donor     columns.Row // absent if the row is bad
}

func (t *Target) repairAndAdd(ctx context.Context, batch arrow.RecordBatch, unchanged *array.Binary) error {
	mayBePadded := !t.options.ExactKeys && len(t.layout.partition) > 0
	if unchanged == nil && !mayBePadded {
		return t.add(ctx, batch)
	}
	var doubts []doubt
	kinds, start := columns.Kinds(batch), 0
	for row, kind := range kinds {
		d := doubt{row: row - start, padded: -1}
		if retracts := schema.RowKind(kind).Retracts(); retracts && mayBePadded {
			d.padded = t.layout.zeroPartition(batch, row)
		} else if !retracts && unchanged != nil && unchanged.IsValid(row) {
			d.unchanged = setBits(unchanged.Value(row), len(t.layout.Fields))
		}
		if d.padded >= 0 || d.unchanged != nil {
			doubts = append(doubts, d)
		}
		if len(doubts) < t.step && row < len(kinds)-1 {
			continue
		}
		part := batch.NewSlice(int64(start), int64(row+1))
		err := (&repair{Target: t, batch: part, doubts: doubts}).run(ctx)
		if part.Release(); err != nil {
			return err
		}
		doubts, start = doubts[:0], row+1
	}
	return nil
}

func setBits(bitmap []byte, limit int) (set []int) {
	for i := range min(8*len(bitmap), limit) {
		if bitutil.BitIsSet(bitmap, i) {
			set = append(set, i)
		}
	}
	return set
}

// zeroPartition returns a partition column in which a row has its type's zero, or -1.
func (l *layout) zeroPartition(batch arrow.RecordBatch, row int) int {
	for _, column := range l.partition {
		if value.At(batch.Column(column), row) == (value.Value{Valid: true}) {
			return column
		}
	}
	return -1
}

func (r *repair) run(ctx context.Context) error {
	if len(r.doubts) == 0 {
		return r.add(ctx, r.batch)
	}
	if err := r.inquire(ctx); err != nil {
		return err
	}
	if missing, depth := r.findDonors(); len(missing) > 0 && !r.truncated {
		if err := r.recallDeleted(ctx, missing, depth); err != nil {
			return err
		}
		r.findDonors()
	}
	filled := r.fill()
	if filled == nil {
		return r.runHalves(ctx)
	}
	defer filled.Release()
	perRow := (columns.Size(filled)-columns.Size(r.batch))/int64(len(r.doubts)) + 1
	r.step = int(max(1, min(int64(2*r.step), largestStep, stepBytes/max(perRow, 1))))
	good, err := r.rejectBad()
	if err != nil {
		return err
	}
	if len(good) == int(filled.NumRows()) {
		return r.add(ctx, filled)
	}
	err = r.add(ctx, columns.Take(mem, filled, good))
	if !slices.Contains(good, int32(filled.NumRows()-1)) {
		r.departed = nil // the next row does not follow it
	}
	return err
}

// runHalves starts over on each half of the doubts.
func (r *repair) runHalves(ctx context.Context) error {
	half := len(r.doubts) / 2
	cuts := []int{0, r.doubts[half-1].row + 1, int(r.batch.NumRows())}
	for i, some := range [][]doubt{r.doubts[:half], r.doubts[half:]} {
		part := &repair{Target: r.Target, batch: r.batch.NewSlice(int64(cuts[i]), int64(cuts[i+1]))}
		for _, d := range some {
			part.doubts = append(part.doubts, doubt{row: d.row - cuts[i], unchanged: d.unchanged, padded: d.padded})
		}
		err := part.run(ctx)
		if part.batch.Release(); err != nil {
			return err
		}
	}
	return nil
}

// inquire finds the states, ahead of the batch, of the keys that the doubts turn on.
func (r *repair) inquire(ctx context.Context) error {
	r.keys, r.asked = r.layout.keysOf(r.batch), map[string]*inquiry{}
	var list []*inquiry
	once := func(q *inquiry) *inquiry {
		if r.asked[q.encoded] == nil {
			r.asked[q.encoded], list = q, append(list, q)
		}
		return r.asked[q.encoded]
	}
	ask := func(row int) *inquiry {
		return once(&inquiry{encoded: string(r.keys.AppendKey(nil, row)), key: columns.Row{Batch: r.batch, Index: row}})
	}
	for i := range r.doubts {
		d := &r.doubts[i]
		if d.own = ask(d.row); d.unchanged == nil {
			continue
		}
		r.fills = true
		switch kind := kindAt(r.batch, d.row); {
		case d.row > 0 && oneChange(kindAt(r.batch, d.row-1), kind):
			d.former = ask(d.row - 1)
		case d.row == 0 && r.departed != nil && oneChange(r.departed.kind, kind):
			q, err := r.departed.inquiry(r.layout)
			if err != nil {
				return err
			}
			d.former = once(q)
		}
	}
	return r.recall(ctx, list)
}

func oneChange(first, second schema.RowKind) bool {
	return first == schema.Delete && second == schema.Insert || first == schema.UpdateBefore && second == schema.UpdateAfter
}

// findDonors plays the batch over the keys' states. It returns the keys that
// had no row to give, and how deep in the history they are worth seeking.
func (r *repair) findDonors() (missing map[string]*inquiry, depth int64) {
	missing, depth = map[string]*inquiry{}, replayDepth
	states := make(map[*inquiry]state, len(r.asked))
	for _, q := range r.asked {
		states[q] = q.state
	}
	var key []byte
	for row, rest := 0, r.doubts; len(rest) > 0; row++ {
		if d := &rest[0]; d.row == row {
			rest = rest[1:]
			from := d.own
			// A new key that is taken already means that the change is delivered again.
			if d.former != nil && !states[d.own].live() {
				from = d.former
			}
			if d.donor = states[from].last; d.donor.Batch == nil {
				if missing[from.encoded] = from; from == d.former {
					depth = math.MaxInt64
				}
				continue
			}
		}
		key = r.keys.AppendKey(key[:0], row)
		if q := r.asked[string(key)]; q != nil {
			s := states[q]
			s.apply(r.batch, row)
			states[q] = s
		}
	}
	return missing, depth
}

// fill returns the batch with its donors' values, or nil if those of several
// doubts are far more than a step should hold.
func (r *repair) fill() arrow.RecordBatch {
	rows, cells := int(r.batch.NumRows()), map[int][]columns.Row{}
	for _, d := range r.doubts {
		for _, column := range d.unchanged {
			if cells[column] == nil {
				cells[column] = make([]columns.Row, rows)
				for row := range rows {
					cells[column][row] = columns.Row{Batch: r.batch, Index: row}
				}
			}
			cell := d.donor
			if cell.Batch == r.batch {
				cell = cells[column][cell.Index]
			}
			cells[column][d.row] = cell
		}
	}
	arrays := slices.Clone(r.batch.Columns())
	for column, from := range cells {
		one := arrow.NewSchema([]arrow.Field{r.layout.lenient.Arrow().Field(column)}, nil)
		sources, refs := columns.RefsOf(from)
		gatherer := columns.NewProjectingGatherer(one, []int{column}, sources)
		for _, to := range gatherer.Pieces(refs, columns.ArraySize(arrays[column])+2*stepBytes) {
			if to < rows && len(r.doubts) > 1 {
				return nil
			}
		}
		arrays[column] = gatherer.Column(mem, 0, refs)
	}
	return array.NewRecordBatch(r.layout.Changes(), arrays, int64(rows))
}

// rejectBad returns the rows that are left.
func (r *repair) rejectBad() ([]int32, error) {
	good, rest := make([]int32, 0, r.batch.NumRows()), r.doubts
	for row := range int(r.batch.NumRows()) {
		if len(rest) > 0 && rest[0].row == row {
			d := rest[0]
			if rest = rest[1:]; d.donor.Batch == nil {
				if err := r.reject(d); err != nil {
					return nil, err
				}
				continue
			}
		}
		good = append(good, int32(row))
	}
	return good, nil
}

func (r *repair) reject(d doubt) error {
	const cure = "set the source table's REPLICA IDENTITY to FULL"
	key, column := r.layout.spellKey(r.batch, d.row), d.padded
	cause := fmt.Errorf("the delete of %s matches no row, and its partition looks like the padding of a key-only before-image: %s", key, cure)
	if d.unchanged != nil {
		column = d.unchanged[0]
		cause = fmt.Errorf("the change of %s leaves out this value as unchanged, but no earlier one is stored: copy that row again, or %s", key, cure)
	}
	bad := &format.Error{Column: r.layout.Fields[column].Name, Err: cause}
	if r.options.Reject == nil {
		return bad
	}
	record := map[string]string{schema.KindColumn: kindAt(r.batch, d.row).String()}
	for i, f := range r.layout.Fields {
		switch a := r.batch.Column(i); {
		case a.IsNull(d.row) || slices.Contains(d.unchanged, i):
		case arrow.IsNested(a.DataType().ID()):
			record[f.Name] = a.ValueStr(d.row)
		default:
			record[f.Name] = string(value.AppendText(nil, a.DataType(), value.At(a, d.row)))
		}
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	bad.Record = string(text)
	return r.options.Reject(bad)
}
