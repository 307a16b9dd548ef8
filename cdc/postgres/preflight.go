package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/schema"
)

// preflight returns every reason why the mirror cannot run, each with its cure. It changes nothing.
func (s *mirrorSession) preflight(ctx context.Context) error {
	problems := s.serverProblems()
	for _, t := range s.tables {
		problems = append(problems, t.problems()...)
		// The stream would pass over new changes as ones that the table has.
		if t.resumes() && !s.facts.Standby && t.state.LSN > s.facts.LogEnd {
			problems = append(problems, fmt.Errorf("%s holds changes up to %s, but the server's log ends at %s, as after a restore; %s",
				t.name, t.state.LSN, s.facts.LogEnd, t.recopyCure()))
		}
		if t.table == nil || t.state.Slot != "" || s.recopies(t.name) {
			continue
		}
		rows, err := t.table.Count(ctx)
		if err != nil {
			return err
		}
		if rows > 0 {
			problems = append(problems, fmt.Errorf("our table %s has rows, and no mirror feeds it: add --recopy=%[1]s to replace them", t.name))
		}
	}
	for _, name := range s.excludes {
		if !slices.ContainsFunc(s.tables, func(t *mirroredTable) bool { return t.mayExclude(name) }) {
			problems = append(problems, fmt.Errorf("cannot leave out %s: name a column that is not in the key, as TABLE.COLUMN", name))
		}
	}
	return errors.Join(problems...)
}

func (t *mirroredTable) mayExclude(name string) bool {
	column, ours := strings.CutPrefix(name, t.name+".")
	return ours && (t.source == nil || slices.ContainsFunc(t.source.Columns, func(c sourceColumn) bool {
		return c.Name == column && !t.source.inKey(c.Number)
	}))
}

// resumes reports whether the table goes on from its stored position.
func (t *mirroredTable) resumes() bool { return t.state.LSN != 0 && !t.recopies(t.name) }

func (s *mirrorSession) unpublished() (names, quoted []string) {
	for _, t := range s.tables {
		if t.source != nil && !t.source.Published {
			names, quoted = append(names, t.name), append(quoted, t.source.from())
		}
	}
	return names, quoted
}

// publishing returns the SQL that puts all tables in a publication, or "" if they are.
func (s *mirrorSession) publishing(name string) string {
	switch _, tables := s.unpublished(); {
	case len(tables) == 0:
		return ""
	case s.facts.Publication:
		return "ALTER PUBLICATION " + quoteName(name) + " ADD TABLE " + strings.Join(tables, ", ")
	default:
		return "CREATE PUBLICATION " + quoteName(name) + " FOR TABLE " + strings.Join(tables, ", ") + " WITH (publish_via_partition_root)"
	}
}

func (s *mirrorSession) serverProblems() (problems []error) {
	f := s.facts
	problem := func(found bool, format string, args ...any) {
		if found {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	problem(f.Standby, "the server is a standby, and the mirror must write marks to its log: connect to the primary")
	problem(f.WALLevel != "logical", "wal_level is %s: run ALTER SYSTEM SET wal_level = logical, and restart PostgreSQL", f.WALLevel)
	problem(!f.MayReplicate, "the role may not replicate: run ALTER ROLE %s REPLICATION", f.Role)
	resuming := slices.ContainsFunc(s.tables, (*mirroredTable).resumes)
	copying := slices.ContainsFunc(s.tables, func(t *mirroredTable) bool { return !t.resumes() })
	problem(f.FreeSlots <= 0 && copying && (resuming || !f.Exists),
		"no replication slot is free for the copy: raise max_replication_slots and restart PostgreSQL, or drop one with pg_drop_replication_slot")
	problem(f.Foreign, "slot %s belongs to another database or plugin: choose another --slot", s.slot)
	problem(resuming && (!f.Exists || f.Lost),
		"slot %s is lost, and with it the changes since the last one stored: run once with --recopy to copy the tables again", s.slot)
	claimed := slices.ContainsFunc(s.tables, func(t *mirroredTable) bool { return t.state.Slot != "" || s.recopies(t.name) })
	problem(f.Exists && !f.Foreign && !claimed, "slot %s exists, and may feed another warehouse: choose another --slot, or take it over with --recopy", s.slot)
	problem(f.Partial, "publication %s must list its tables and publish every kind of change, WITH (publish_via_partition_root)", s.slot)
	others := slices.DeleteFunc(slices.Clone(f.Members), func(name string) bool { return slices.Contains(s.names, name) })
	problem(len(others) > 0, "slot %s also feeds %s: list that in --tables too, or remove it with --teardown", s.slot, strings.Join(others, ","))

	names, _ := s.unpublished()
	foreign := slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(f.Owned, name) })
	name := s.slot
	if name == "" {
		name = slotPrefix + "mirror"
	}
	problem(len(names) > 0 && (foreign || !f.MayPublish),
		"publishing needs a role that owns the tables and has CREATE on database %s: as one, run %s, and pass --slot %s", f.Database, s.publishing(name), name)
	return problems
}

// problems returns what keeps the table from being mirrored.
func (t *mirroredTable) problems() (problems []error) {
	problem := func(found bool, format string, args ...any) {
		if found {
			problems = append(problems, fmt.Errorf("%s %s", t.name, fmt.Sprintf(format, args...)))
		}
	}
	source := t.source
	if source == nil || source.Kind != "r" && source.Kind != "p" {
		return []error{fmt.Errorf("%s is not a table in %s: check its schema and case, or if it is gone, remove it with --teardown", t.name, t.server)}
	}
	role := quoteName(t.server.config.User)
	problem(!source.Logged, "is not logged: run ALTER TABLE %s SET LOGGED", source.Quoted)
	problem(!source.Readable && !t.resumes(), "cannot be read: run GRANT SELECT ON %s TO %s, with USAGE on its schema", source.Quoted, role)
	problem(source.RowSecurity && !t.resumes(), "has row security, which would hide rows from the copy: run ALTER ROLE %s BYPASSRLS", role)
	problem(len(source.Key) == 0, "has no primary key, or a deferrable one: add one, or run ALTER TABLE %s REPLICA IDENTITY USING INDEX with a unique index", source.Quoted)
	identity := "DEFAULT"
	if source.Identity == "i" {
		identity = "FULL"
	}
	for _, part := range source.Blind {
		problem(true, "would send changes without their key: run ALTER TABLE %s REPLICA IDENTITY %s", part, identity)
	}
	problem(source.Within != "", "is a partition of %s, under whose name alone its changes would come: mirror one of them, or each with a slot of its own", source.Within)
	problem(source.Filtered, "is published only in part: publication %s must have no row filter, column list or generated columns, "+
		"and send every kind of change WITH (publish_via_partition_root); if the mirror has run, mend that and %s", t.slot, t.recopyCure())
	problem(slices.ContainsFunc(source.Key, func(n int16) bool { return source.column(n).Generated }), "has a generated column in its key, which PostgreSQL does not send")
	if t.resumes() {
		problem(source.OID != t.state.OID, "is not the table that was copied; %s", t.recopyCure())
		problem(source.OID == t.state.OID && !source.Published, "has left publication %s, so changes were missed; %s", t.slot, t.recopyCure())
	}
	if len(problems) > 0 {
		return problems
	}
	if t.table == nil {
		if _, err := schema.New(t.definition()); err != nil {
			return []error{fmt.Errorf("%s: %w", t.name, err)}
		}
		return nil
	}
	stored := t.table.Schema()
	engine := stored.Options["merge-engine"]
	problem(engine != "" && engine != "deduplicate" || stored.Options["sequence.field"] != "" || stored.Options["ignore-delete"] == "true",
		"has options under which a change may not replace a row; %s", t.restartCure())
	problem(!t.sameKey(), "has another key in PostgreSQL than (%s), or one of another type; %s", strings.Join(stored.PrimaryKey, ", "), t.restartCure())
	return problems
}

func (t *mirroredTable) sameKey() bool {
	key := t.table.Schema().PrimaryKey
	return len(key) == len(t.source.Key) && !slices.ContainsFunc(t.source.Key, func(number int16) bool {
		c := t.source.column(number)
		field, ok := t.storedField(c)
		return !ok || !slices.Contains(key, field.Name) || !holdsAll(field.Type, c.Type.mapped(true)) && !holdsAll(field.Type, textType)
	})
}

func (t *mirroredTable) definition() schema.Definition {
	d := schema.Definition{Options: t.options.TableOptions}
	_, d.Columns = t.wanted()
	for _, number := range t.source.Key {
		d.PrimaryKey = append(d.PrimaryKey, t.source.column(number).Name)
	}
	return d
}
