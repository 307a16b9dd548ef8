package postgres

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tablestore/tablestore"
)

// mirrorSession is one connected spell of a mirror. It starts from what is
// stored, so a lost connection is handled as a crash is.
type mirrorSession struct {
	*mirrorJob
	conn        *pgx.Conn
	replication *pgconn.PgConn // holds the lock
	tables      []*mirroredTable
	facts       slotFacts
	ready       bool // for the stream
}

// inspect reads the state of both sides.
func (s *mirrorSession) inspect(ctx context.Context) (err error) {
	if s.conn == nil {
		if s.conn, err = s.server.connect(ctx); err != nil {
			return err
		}
	}
	s.tables = nil
	for _, name := range s.names {
		t := &mirroredTable{mirrorJob: s.mirrorJob, name: name}
		if err := t.load(ctx); err != nil {
			return err
		}
		switch stored := t.state.Slot; {
		case s.slot == "":
			s.slot = stored
		case stored != "" && stored != s.slot:
			return fmt.Errorf("%s is fed by slot %s, not %s: mirror it on its own, or first remove it with --teardown", name, stored, s.slot)
		}
		s.tables = append(s.tables, t)
	}
	catalog, err := readCatalog(ctx, s.conn, s.names, s.slot)
	if err != nil {
		return err
	}
	for _, t := range s.tables {
		if t.source = catalog.Tables[t.name]; t.source != nil && t.source.OID != t.state.OID {
			t.state.Columns = nil // their numbers are another table's
		}
	}
	s.facts, err = readSlot(ctx, s.conn, s.names, s.slot)
	return err
}

func (t *mirroredTable) load(ctx context.Context) error {
	table, err := t.warehouse.Table(ctx, t.name)
	if errors.Is(err, tablestore.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	position, err := table.SourcePosition(ctx, mirrorSource)
	if err != nil {
		return err
	}
	t.table = table
	t.state, err = parseMirrorState(t.name, position)
	return err
}

func (t *mirroredTable) create(ctx context.Context) (err error) {
	if t.table != nil {
		return nil
	}
	d := t.definition()
	if t.table, err = t.warehouse.CreateTable(ctx, t.name, d); errors.Is(err, tablestore.ErrExists) {
		return t.load(ctx)
	} else if err != nil {
		return fmt.Errorf("create %s: %w", t.name, err)
	}
	columns := make([]string, len(d.Columns))
	for i, f := range d.Columns {
		columns[i] = f.String()
	}
	t.note("created %s (%s, PRIMARY KEY (%s))", t.name, strings.Join(columns, ", "), strings.Join(d.PrimaryKey, ", "))
	return nil
}

// claim takes the mirror's lock, and checks both sides under it.
func (s *mirrorSession) claim(ctx context.Context) (err error) {
	if err := s.inspect(ctx); err != nil {
		return err
	}
	if s.slot == "" || !s.facts.MayReplicate || s.facts.WALLevel != "logical" {
		if err := s.preflight(ctx); err != nil {
			return err
		}
	}
	if s.slot == "" {
		// Named after a table, the slot is the same for two mirrors that start together, and differs between warehouses.
		if err := s.tables[0].create(ctx); err != nil {
			return err
		}
		s.slot = fmt.Sprintf("%s%.6x", slotPrefix, sha256.Sum256([]byte(s.names[0]+s.tables[0].table.Schema().Options["tablestore.uuid"])))
	}
	if s.replication, err = s.server.lockSlot(ctx, s.slot); err != nil {
		return err
	}
	if err := s.inspect(ctx); err != nil {
		return err
	}
	return s.preflight(ctx)
}

func (s *mirrorSession) run(ctx context.Context) error {
	if err := s.claim(ctx); err != nil {
		return err
	}
	if !s.started {
		for _, slot := range s.facts.Idle {
			s.warn("nothing reads slot %s, so it makes PostgreSQL keep its log; if its mirror has ended, run --teardown --slot %[1]s", slot)
		}
	}
	var due []*mirroredTable
	for _, t := range s.tables {
		if err := t.prepare(ctx); err != nil {
			return err
		}
		if t.state.LSN == 0 {
			due = append(due, t)
		}
	}
	s.started, s.recopy = true, nil
	haveSlot := s.facts.Exists
	if haveSlot && len(due) == len(s.tables) { // nothing needs what the slot holds
		if err := s.dropSlot(ctx); err != nil {
			return err
		}
		haveSlot = false
	}
	if sql := s.publishing(s.slot); sql != "" {
		if _, err := s.conn.Exec(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	if len(due) > 0 {
		if err := s.copyTables(ctx, due, haveSlot); err != nil {
			return err
		}
	}
	s.note("following %s through slot %s", s.server, s.slot)
	s.ready = true
	return s.follow(ctx)
}

// prepare opens the table. If a copy is due, it stores that and the slot's name before either exists.
func (t *mirroredTable) prepare(ctx context.Context) error {
	if err := t.create(ctx); err != nil {
		return err
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	if !t.resumes() {
		t.state.Columns = slices.DeleteFunc(t.state.Columns, func(c mirroredColumn) bool { return c.Field == excluded && t.recopies(t.name) })
		t.state.Slot, t.state.LSN, t.state.OID = t.slot, 0, t.source.OID
		return t.commit(ctx)
	}
	for i, c := range t.state.Columns {
		if c.Field != excluded && t.leavesOut(t.source.column(c.Number)) {
			t.state.Columns[i].Field, t.changed = excluded, true
		}
	}
	if t.changed {
		if err := t.commit(ctx); err != nil {
			return err
		}
	}
	return t.settle(ctx)
}

func (s *mirrorSession) dropSlot(ctx context.Context) error {
	if _, err := s.conn.Exec(ctx, "SELECT pg_drop_replication_slot($1)", s.slot); err != nil {
		return fmt.Errorf("drop slot %s: %w", s.slot, err)
	}
	return nil
}

func (s *mirrorSession) close(ctx context.Context) (err error) {
	for _, t := range s.tables {
		err = errors.Join(err, t.close(ctx))
	}
	if s.replication != nil {
		hangUp(ctx, s.replication)
	}
	if s.conn != nil {
		hangUp(ctx, s.conn)
	}
	return err
}
