package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

// inspectMirror reads the state of a mirror for the time of a call.
func inspectMirror(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions, use func(*mirrorSession) error) error {
	j, err := newMirrorJob(warehouse, url, o)
	if err != nil {
		return err
	}
	if len(j.names) == 0 && j.slot == "" {
		return errNoTables
	}
	s := &mirrorSession{mirrorJob: j}
	if err = s.inspect(ctx); err == nil {
		err = use(s)
	}
	return errors.Join(err, s.close(ctx))
}

// ColumnMapping tells what becomes of a column of the source.
type ColumnMapping struct {
	Table, Column, SourceType string
	// Type is ours. It is nil for a column that is excluded or generated.
	Type *schema.Type
	Key  bool
}

// PlanMirror makes the checks that [Mirror] starts with, and returns the columns
// that a copy would make. It changes nothing, but reads the tables to find
// values that only text can hold.
func PlanMirror(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions) (columns []ColumnMapping, err error) {
	err = inspectMirror(ctx, warehouse, url, o, func(s *mirrorSession) error {
		if err := s.preflight(ctx); err != nil {
			return err
		}
		for _, t := range s.tables {
			numbers, fields := t.wanted()
			if o.Reject == nil && !t.resumes() {
				if err := t.findUnfit(ctx, s.conn, numbers, fields); err != nil {
					return fmt.Errorf("read %s: %w", t.name, err)
				}
			}
			for _, c := range t.source.Columns {
				mapping := ColumnMapping{Table: t.name, Column: c.Name, SourceType: c.Declared, Key: t.source.inKey(c.Number)}
				if i := slices.Index(numbers, c.Number); i >= 0 {
					mapping.Type = &fields[i].Type
				}
				if !c.Dropped {
					columns = append(columns, mapping)
				}
			}
		}
		return nil
	})
	return columns, err
}

// findUnfit turns into text the fields that the copy would.
func (t *mirroredTable) findUnfit(ctx context.Context, conn *pgx.Conn, numbers []int16, fields []schema.Field) error {
	var tests []string
	var tested []*schema.Field
	for i, f := range fields {
		if condition := unfitCondition(quoteName(f.Name), f.Type); condition != "" && !t.source.inKey(numbers[i]) {
			tests, tested = append(tests, "bool_or("+condition+") IS TRUE"), append(tested, &fields[i])
		}
	}
	if len(tests) == 0 {
		return nil
	}
	var unfit []bool
	err := conn.QueryRow(ctx, "SELECT ARRAY["+strings.Join(tests, ", ")+"] FROM "+t.source.from()).Scan(&unfit)
	for i, found := range unfit {
		if found {
			tested[i].Type = textType
		}
	}
	return err
}

// TableStatus tells how far a mirrored table is.
type TableStatus struct {
	Table, Slot string
	// State is "not mirrored", "copy due", "streaming", "stopped" or "lost".
	State string
	// LSN ends the last source transaction that the table holds, and LastCommit is its time.
	LSN        string
	LastCommit time.Time
	// LagBytes is the server's log that the slot has yet to pass, whatever tables it concerns.
	LagBytes int64
	// Lag is 0 if the mirror catches up within two seconds. Otherwise it is the
	// age of the newest transaction that any of the tables holds.
	Lag time.Duration
	// Rejected counts the rows set aside since the last copy began.
	Rejected int64
}

// MirrorStatus reports on a mirror, which may be running in any process.
func MirrorStatus(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions) (tables []TableStatus, err error) {
	err = inspectMirror(ctx, warehouse, url, o, func(s *mirrorSession) error {
		lagBytes, err := s.awaitSlot(ctx)
		if err == nil {
			err = s.inspect(ctx)
		}
		if err != nil {
			return err
		}
		var lag time.Duration
		for _, t := range s.tables {
			if age := time.Since(t.state.Committed); lagBytes > 0 && t.state.LSN != 0 && (lag == 0 || age < lag) {
				lag = age
			}
		}
		for _, t := range s.tables {
			status := TableStatus{Table: t.name, Slot: t.state.Slot, State: s.stateOf(t), Rejected: t.state.Rejected}
			if t.state.LSN != 0 {
				status.LSN, status.LastCommit, status.LagBytes, status.Lag = t.state.LSN.String(), t.state.Committed, lagBytes, lag
			}
			tables = append(tables, status)
		}
		return nil
	})
	return tables, err
}

func (s *mirrorSession) stateOf(t *mirroredTable) string {
	switch {
	case t.state.Slot == "":
		return "not mirrored"
	case t.state.LSN == 0:
		return "copy due"
	case !s.facts.Exists || s.facts.Lost || t.source == nil || !t.source.Published:
		return "lost"
	case s.facts.Active:
		return "streaming"
	}
	return "stopped"
}

// awaitSlot gives a running mirror time to confirm the present end of the log, and returns what is left.
func (s *mirrorSession) awaitSlot(ctx context.Context) (lagBytes int64, err error) {
	var end string
	if err := s.conn.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&end); err != nil {
		return 0, err
	}
	for deadline := time.Now().Add(4 * statusInterval); ; time.Sleep(statusInterval / 10) {
		err := s.conn.QueryRow(ctx, "SELECT greatest(max($1::text::pg_lsn - confirmed_flush_lsn), 0)::int8 FROM pg_replication_slots WHERE slot_name = $2",
			end, s.slot).Scan(&lagBytes)
		if err != nil || lagBytes == 0 || !s.facts.Active || time.Now().After(deadline) {
			return lagBytes, err
		}
	}
}

// MirrorSlot returns the replication slot that feeds a table, or "" if none does.
// Dropping the table leaves that slot behind; [TeardownMirror] does not.
func MirrorSlot(ctx context.Context, table *tablestore.Table) (string, error) {
	position, err := table.SourcePosition(ctx, mirrorSource)
	if err != nil {
		return "", err
	}
	state, err := parseMirrorState(table.Name(), position)
	return state.Slot, err
}

// TeardownMirror ends the mirroring of the tables, which keep their rows. With
// the last of a slot's tables, or with a Slot and no Tables, it drops the slot
// and the publication. The mirror must have been stopped.
func TeardownMirror(ctx context.Context, warehouse *tablestore.Warehouse, url string, o MirrorOptions) error {
	return inspectMirror(ctx, warehouse, url, o, func(s *mirrorSession) (err error) {
		if s.slot == "" {
			return fmt.Errorf("%w: no mirror feeds %s; to drop a slot without its tables, name it with --slot", tablestore.ErrNotFound, strings.Join(s.names, ", "))
		}
		if s.facts.Foreign {
			return fmt.Errorf("slot %s belongs to another database or plugin", s.slot)
		}
		if s.replication, err = s.server.lockSlot(ctx, s.slot); err != nil {
			return err
		}
		if err := s.unpublish(ctx); err != nil {
			return err
		}
		for _, t := range s.tables {
			if t.state.Slot == "" {
				continue
			}
			if err := t.open(ctx); err != nil {
				return err
			}
			t.state = mirrorState{}
			if err := t.commit(ctx); err != nil {
				return err
			}
			s.note("%s is no longer mirrored, and keeps its rows", t.name)
		}
		return nil
	})
}

func (s *mirrorSession) unpublish(ctx context.Context) error {
	publication := quoteName(s.slot)
	if len(s.names) > 0 && slices.ContainsFunc(s.facts.Members, func(name string) bool { return !slices.Contains(s.names, name) }) {
		for _, t := range s.tables {
			if t.source == nil || !t.source.Published {
				continue
			}
			sql := "ALTER PUBLICATION " + publication + " DROP TABLE " + t.source.from()
			if _, err := s.conn.Exec(ctx, sql); err != nil {
				return fmt.Errorf("%s: %w", sql, err)
			}
		}
		s.note("slot %s stays for its other tables", s.slot)
		return nil
	}
	if !s.facts.Exists {
		s.note("there is no slot %s", s.slot)
	} else if err := s.dropSlot(ctx); err != nil {
		return err
	} else {
		s.note("dropped slot %s", s.slot)
	}
	if s.facts.Publication && !s.facts.MayPublish {
		s.note("publication %s stays, for its owner to drop", s.slot)
		return nil
	}
	_, err := s.conn.Exec(ctx, "DROP PUBLICATION IF EXISTS "+publication)
	return err
}
