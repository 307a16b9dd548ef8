package cdc

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// state is what is known of a key.
type state struct {
	last    columns.Row // its latest row, if any
	deleted bool        // since that row
}

func (s *state) apply(batch arrow.RecordBatch, row int) {
	if s.deleted = kindAt(batch, row).Retracts(); !s.deleted {
		s.last = columns.Row{Batch: batch, Index: row}
	}
}

func (s state) known() bool { return s.last.Batch != nil }
func (s state) live() bool  { return s.known() && !s.deleted }

// inquiry is a key whose state is wanted.
type inquiry struct {
	state
	encoded string
	key     columns.Row // in a batch of the current layout
}

// departure is the key of a retraction that no other row has followed yet.
type departure struct {
	encoded string
	key     arrow.RecordBatch // one row of the key's columns
	row     arrow.RecordBatch // what was retracted, if a commit has kept it
	kind    schema.RowKind
}

func (t *Target) noteDeparture(batch arrow.RecordBatch) {
	last := int(batch.NumRows()) - 1
	if !kindAt(batch, last).Retracts() {
		t.departed = nil
		return
	}
	d := &departure{kind: kindAt(batch, last)}
	d.key = columns.GatherRows(mem, t.layout.keySchema, t.layout.key, []columns.Row{{Batch: batch, Index: last}})
	d.encoded = string(t.layout.keysOf(d.key).AppendKey(nil, 0))
	repeated := t.departed != nil && t.departed.encoded == d.encoded
	for row := 0; repeated && row < last; row++ {
		repeated = kindAt(batch, row).Retracts()
	}
	if repeated {
		d.row = t.departed.row
	}
	t.departed = d
}

// inquiry asks for the departed key.
func (d *departure) inquiry(l *layout) (*inquiry, error) {
	key, err := schemaops.Conform(l.lenient, mem, d.key)
	return &inquiry{encoded: d.encoded, key: columns.Row{Batch: key}}, err
}

// keepDeparted holds on to the row that a unit's last change deletes, since the
// next unit may begin with its new key. A source that has never left out a value
// is spared the lookup if the log will have the row anyway.
func (t *Target) keepDeparted(ctx context.Context) error {
	d := t.departed
	if d == nil || d.row != nil || len(t.pending.batches) == 0 || t.txn == nil && !t.fills {
		return nil
	}
	q, err := d.inquiry(t.layout)
	if err == nil {
		err = t.recall(ctx, []*inquiry{q})
	}
	if err == nil && q.known() {
		d.row = columns.Take(mem, q.last.Batch, []int32{int32(q.last.Index)})
	}
	return err
}

// recall finds the states of keys in the unit, newest rows first, and then in the table.
func (t *Target) recall(ctx context.Context, asked []*inquiry) error {
	pending := t.pending.states(t.layout)
	for _, q := range asked {
		q.state = pending[q.encoded]
		if d := t.departed; d != nil && d.row != nil && d.encoded == q.encoded {
			row, err := t.layout.adopt(d.row, []int32{0})
			if err != nil {
				return err
			}
			q.state = state{columns.Row{Batch: row}, true}
		}
	}
	if t.txn != nil {
		if err := t.consult(ctx, asked, t.txn.Written); err != nil {
			return err
		}
	}
	if t.truncated {
		return nil
	}
	return t.consult(ctx, asked, func(ctx context.Context, keys arrow.RecordBatch) (arrow.RecordBatch, []bool, []bool, error) {
		rows, found, err := t.table.Lookup(ctx, keys)
		return rows, found, slices.Repeat([]bool{t.replaces}, len(found)), err
	})
}

type lookup func(ctx context.Context, keys arrow.RecordBatch) (rows arrow.RecordBatch, found, deleted []bool, err error)

// consult asks an older layer for the keys that have no row yet.
func (t *Target) consult(ctx context.Context, asked []*inquiry, in lookup) error {
	asked = slices.DeleteFunc(slices.Clone(asked), (*inquiry).known)
	if len(asked) == 0 {
		return nil
	}
	keys := make([]columns.Row, len(asked))
	for i, q := range asked {
		keys[i] = q.key
	}
	rows, found, deleted, err := in(ctx, columns.GatherRows(mem, t.layout.keySchema, t.layout.key, keys))
	if err != nil {
		return err
	}
	defer rows.Release()
	var answered []*inquiry
	var places []int32
	for i, q := range asked {
		if q.deleted = q.deleted || deleted[i]; found[i] {
			answered, places = append(answered, q), append(places, int32(i))
		}
	}
	return t.answer(answered, rows, places)
}

// answer gives each inquiry a copy of the row at its place.
func (t *Target) answer(asked []*inquiry, rows arrow.RecordBatch, places []int32) error {
	if len(asked) == 0 {
		return nil
	}
	adopted, err := t.layout.adopt(rows, places)
	if err != nil {
		return err
	}
	for i, q := range asked {
		q.last = columns.Row{Batch: adopted, Index: i}
	}
	return nil
}

// recallDeleted looks for the rows that keys had when they were last deleted.
// It reads twice as much of the history each time, up to depth snapshots.
func (t *Target) recallDeleted(ctx context.Context, missing map[string]*inquiry, depth int64) error {
	var earliest, latest int64
	for s, err := range t.table.Snapshots(ctx) {
		if err != nil {
			return err
		}
		if latest == 0 && s.ID > 1 {
			earliest = s.ID
		}
		latest = s.ID
	}
	earliest = max(earliest, latest-depth)
	for back := int64(0); len(missing) > 0; back = 2*back + 1 {
		from := max(earliest, latest-back)
		err := t.readDeletes(ctx, from, missing)
		if err != nil && !errors.Is(err, tablestore.ErrExpired) {
			return err
		}
		if err != nil || from == earliest {
			break
		}
	}
	return nil
}

// readDeletes answers and removes the missing keys that were deleted after a snapshot.
func (t *Target) readDeletes(ctx context.Context, snapshot int64, missing map[string]*inquiry) error {
	var key []byte
	for changes, err := range t.table.Stream(ctx, tablestore.FromSnapshot(snapshot), tablestore.BeforeImages(), tablestore.UntilCaughtUp()) {
		if err != nil {
			for _, q := range missing {
				q.last = columns.Row{} // a later delete may not have been read
			}
			return err
		}
		batch := changes.Batch
		if slices.ContainsFunc(t.layout.PrimaryKey, func(name string) bool { return !batch.Schema().HasField(name) }) {
			continue // from before a key column was renamed
		}
		var answered []*inquiry
		var places []int32
		keys := t.layout.keysOf(batch)
		for row := range keys.Len() {
			key = keys.AppendKey(key[:0], row)
			if q := missing[string(key)]; q != nil && kindAt(batch, row) == schema.Delete {
				q.deleted, answered, places = true, append(answered, q), append(places, int32(row))
			}
		}
		if err := t.answer(answered, batch, places); err != nil {
			return err
		}
	}
	for key, q := range missing {
		if q.known() {
			delete(missing, key)
		}
	}
	return nil
}
