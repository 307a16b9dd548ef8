package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/schema"
)

const sinkRowTooLarge = "54000"

// sinkWriter sends changes under one version of the table's schema.
type sinkWriter struct {
	target                 *sinkTarget
	schema                 *schema.Schema
	pending                sinkPending
	insert, upsert, delete string
	tolerant               bool // bad rows are set aside instead of ending the sink
	bad                    []*format.Error
}

func newSinkWriter(target *sinkTarget, s *schema.Schema, all []sinkColumn, o SendOptions) *sinkWriter {
	w := &sinkWriter{target: target, schema: s, tolerant: o.Reject != nil}
	w.pending = sinkPending{cells: make([]sinkCells, len(all)), faults: map[int32]sinkFault{}}
	var names, values, updates, keyValues, matches []string
	for i, c := range all {
		w.pending.spellers = append(w.pending.spellers, sinkSpeller{c, o.ReplaceBadText && !c.key, o.TruncateNanoseconds && !c.key})
		names, values = append(names, c.Name), append(values, c.unnest(i))
		if name := sinkQuote(c.Name); !c.key {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	for i, name := range s.PrimaryKey {
		column := slices.Index(names, name)
		w.pending.key = append(w.pending.key, column)
		keyValues = append(keyValues, all[column].unnest(i))
		matches = append(matches, "t."+sinkQuote(name)+" = gone."+sinkQuote(name))
	}
	key, action := sinkQuoteList(s.PrimaryKey), "NOTHING"
	if len(updates) > 0 {
		action = "UPDATE SET " + strings.Join(updates, ", ")
	}
	w.insert = fmt.Sprintf("INSERT INTO %s AS t (%s) OVERRIDING SYSTEM VALUE SELECT %s", target.quoted(), sinkQuoteList(names), strings.Join(values, ", "))
	w.upsert = fmt.Sprintf("%s ON CONFLICT (%s) DO %s", w.insert, key, action)
	w.delete = fmt.Sprintf("DELETE FROM %s AS t USING (SELECT %s) AS gone (%s) WHERE %s",
		target.quoted(), strings.Join(keyValues, ", "), key, strings.Join(matches, " AND "))
	return w
}

func (c sinkColumn) unnest(parameter int) string {
	return fmt.Sprintf("unnest($%d::text[])::%s", parameter+1, c.target.cast())
}

// flush applies what is pending, in the target's transaction, and returns the
// rows that it set aside.
func (w *sinkWriter) flush(ctx context.Context) ([]*format.Error, error) {
	p := &w.pending
	if len(p.deleted) == 0 {
		return nil, nil
	}
	defer p.reset()
	w.bad = nil
	deletes, upserts := p.collapse()
	rows := make([]int32, 0, len(deletes)+len(upserts))
	for _, row := range append(deletes, upserts...) {
		fault, faulty := p.faults[row]
		if !faulty {
			rows = append(rows, row)
		} else if !p.deleted[row] { // a key that PostgreSQL cannot hold is not there to delete
			if err := w.reject(row, fault); err != nil {
				return nil, err
			}
		}
	}
	if err := w.target.begin(ctx); err != nil {
		return nil, err
	}
	err := w.apply(ctx, rows)
	return w.bad, err
}

// apply sends rows, of which the deletes come first. PostgreSQL does not say
// which row it refuses, so a refused batch is halved until that is known.
func (w *sinkWriter) apply(ctx context.Context, rows []int32) error {
	p := &w.pending
	deletes := 0
	for deletes < len(rows) && p.deleted[rows[deletes]] {
		deletes++
	}
	upsert := w.upsert
	if w.target.created {
		upsert = w.insert
	}
	refusal, err := w.try(ctx, func(batch *pgconn.Batch) {
		w.queue(batch, w.delete, p.key, rows[:deletes])
		w.queue(batch, upsert, columns.First(len(p.cells)), rows[deletes:])
	})
	switch {
	case refusal == nil || err != nil:
		return err
	case len(rows) == 1:
		column, err := w.blame(ctx, rows[0], refusal)
		if err != nil {
			return err
		}
		return w.reject(rows[0], sinkFault{column, refusal})
	}
	if err := w.apply(ctx, rows[:len(rows)/2]); err != nil {
		return err
	}
	return w.apply(ctx, rows[len(rows)/2:])
}

func (w *sinkWriter) queue(batch *pgconn.Batch, statement string, columns []int, rows []int32) {
	if len(rows) == 0 {
		return
	}
	arrays := make([][]byte, len(columns))
	for i, column := range columns {
		arrays[i] = w.pending.cells[column].array(rows)
	}
	batch.ExecParams(statement, arrays, nil, []int16{pgtype.BinaryFormatCode}, nil)
}

// try runs statements in one round trip. If a row is at fault it undoes them and
// returns the refusal.
func (w *sinkWriter) try(ctx context.Context, fill func(*pgconn.Batch)) (*pgconn.PgError, error) {
	var batch pgconn.Batch
	batch.ExecParams("SAVEPOINT rows", nil, nil, nil, nil)
	fill(&batch)
	batch.ExecParams("RELEASE rows", nil, nil, nil, nil)
	err := w.target.conn.PgConn().ExecBatch(ctx, &batch).Close()
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if refused && sinkRowAtFault(refusal.Code) {
		_, err = w.target.conn.Exec(ctx, "ROLLBACK TO rows; RELEASE rows")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", w.target, err)
	}
	return refusal, nil
}

// sinkRowAtFault knows the codes of bad data, broken constraints, rows or index
// entries that are too large, and exceptions that triggers raise.
func sinkRowAtFault(code string) bool {
	return strings.HasPrefix(code, "22") || strings.HasPrefix(code, "23") || code == sinkRowTooLarge || code == "P0001"
}

// blame returns the column that caused a row's refusal, if one did.
func (w *sinkWriter) blame(ctx context.Context, row int32, refusal *pgconn.PgError) (string, error) {
	if refusal.ColumnName != "" {
		return refusal.ColumnName, nil
	}
	for i, c := range w.pending.spellers {
		again, err := w.try(ctx, func(batch *pgconn.Batch) {
			w.queue(batch, "SELECT unnest($1::text[])::"+c.target.Declared+" IS NULL", []int{i}, []int32{row})
		})
		if err != nil || again != nil && again.Code == refusal.Code {
			return c.Name, err
		}
	}
	return "", nil
}

// reject sets a row aside, or returns it as the error that ends the sink.
func (w *sinkWriter) reject(row int32, fault sinkFault) error {
	p := &w.pending
	var key []string
	for _, column := range p.key {
		key = append(key, fmt.Sprintf("%s=%.100q", p.spellers[column].Name, p.cells[column].text(row)))
	}
	kind := schema.UpdateAfter
	if p.deleted[row] {
		kind = schema.Delete
	}
	values := map[string]string{schema.KindColumn: kind.String()}
	for i, c := range p.spellers {
		if text := p.cells[i].text(row); text != nil {
			values[c.Name] = string(text)
		}
	}
	record, err := json.Marshal(values)
	if err != nil {
		return err
	}
	bad := &format.Error{File: w.target.String(), Column: fault.column, Record: string(record), Err: fmt.Errorf("key %s: %w", strings.Join(key, " "), fault.err)}
	if !w.tolerant {
		return bad
	}
	w.bad = append(w.bad, bad)
	return nil
}
