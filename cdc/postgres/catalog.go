package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

// sourceTable is what the server's catalog says of a table.
type sourceTable struct {
	Name        string // schema.table, as the user spells it
	Quoted      string // as SQL spells it
	OID         uint32
	Kind        string // r for a table, p for a partitioned one
	Logged      bool
	Readable    bool
	RowSecurity bool
	Published   bool     // in the mirror's publication
	Filtered    bool     // that leaves out some of its rows, columns or kinds of change
	Within      string   // a mirrored table of which it is a partition
	Identity    string   // d, f, i or n
	Blind       []string // the table or its partitions, if their changes would carry no key
	Key         []int16  // column numbers
	Files       int64    // changes when the table is rewritten
	Rows        int64    // an estimate
	Columns     []sourceColumn
}

type sourceColumn struct {
	Number    int16
	Name      string
	Type      sourceType
	Declared  string
	Dropped   bool
	Generated bool
	Prefilled bool // rows from before the column was added may have a value
}

// column returns the column of a number, which every number up to the highest has.
func (t *sourceTable) column(number int16) sourceColumn {
	if int(number) > len(t.Columns) {
		return sourceColumn{Dropped: true}
	}
	return t.Columns[number-1]
}

// sent returns the columns that the stream carries.
func (t *sourceTable) sent() []sourceColumn {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c sourceColumn) bool { return c.Dropped || c.Generated })
}

func (t *sourceTable) inKey(number int16) bool { return slices.Contains(t.Key, number) }

// from is the table in a query. Tables that inherit from it are not part of it.
func (t *sourceTable) from() string {
	if t.Kind == "p" {
		return t.Quoted
	}
	return "ONLY " + t.Quoted
}

// sourceCatalog describes the mirrored tables at one moment.
type sourceCatalog struct {
	Tables  map[string]*sourceTable
	Domains map[uint32]sourceType
}

func (c *sourceCatalog) resolve(t sourceType) sourceType {
	for {
		base, isDomain := c.Domains[t.OID]
		if !isDomain {
			return t
		}
		t = base
	}
}

// partialPublication tests a publication p. From version 18, one can add the generated columns that we leave out.
const partialPublication = `NOT (p.pubinsert AND p.pubupdate AND p.pubdelete AND p.pubtruncate AND p.pubviaroot)
  OR coalesce(to_jsonb(p) ->> 'pubgencols', 'n') <> 'n'`

// A partition has a replica identity of its own, which its parent's does not change.
const catalogQuery = `
WITH identities AS NOT MATERIALIZED (SELECT t.oid, attname FROM pg_class t
  JOIN pg_index ON indrelid = t.oid AND CASE t.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
  JOIN pg_attribute ON attrelid = t.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))
SELECT json_build_object(
  'Domains', (SELECT json_object_agg(oid, json_build_object('t', typbasetype::int8, 'm', typtypmod)) FROM pg_type WHERE typtype = 'd'),
  'Tables', json_object_agg(n.nspname || '.' || c.relname, json_build_object(
    'Name', n.nspname || '.' || c.relname, 'Quoted', format('%I.%I', n.nspname, c.relname),
    'OID', c.oid::int8, 'Kind', c.relkind, 'Identity', c.relreplident,
    'Logged', parts.logged, 'Blind', parts.blind, 'Files', parts.files, 'Rows', parts.rows,
    'Readable', has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'),
    'RowSecurity', row_security_active(c.oid),
    'Published', EXISTS (SELECT FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
      WHERE p.pubname = $2 AND r.prrelid = c.oid),
    'Filtered', EXISTS (SELECT FROM pg_publication p JOIN pg_publication_rel r ON r.prpubid = p.oid
      WHERE p.pubname = $2 AND r.prrelid = c.oid
        AND (to_jsonb(r) ->> 'prqual' IS NOT NULL OR to_jsonb(r) ->> 'prattrs' IS NOT NULL OR ` + partialPublication + `)),
    'Within', (SELECT min(nspname || '.' || relname) FROM pg_partition_ancestors(c.oid) JOIN pg_class a ON a.oid = relid
      JOIN pg_namespace s ON s.oid = a.relnamespace WHERE a.oid <> c.oid AND nspname || '.' || relname = ANY ($1)),
    'Key', (SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index
      WHERE indrelid = c.oid AND indimmediate AND CASE c.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END),
    'Columns', (SELECT json_agg(json_build_object(
        'Number', a.attnum, 'Name', a.attname, 'Type', json_build_object('t', a.atttypid::int8, 'm', a.atttypmod),
        'Declared', format_type(a.atttypid, a.atttypmod), 'Dropped', a.attisdropped, 'Generated', a.attgenerated <> '',
        'Prefilled', a.atthasdef OR a.attnotnull OR EXISTS (SELECT FROM pg_type WHERE oid = a.atttypid AND typdefault IS NOT NULL)
          OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = ANY (parts.oids) AND attname = a.attname AND atthasmissing)
      ) ORDER BY a.attnum) FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0))))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (SELECT array_agg(p.oid) AS oids, bool_and(p.relpersistence = 'p') AS logged, sum(p.relfilenode::int8) AS files,
    sum(greatest(p.reltuples, 0)::int8) FILTER (WHERE p.relkind = 'r') AS rows,
    array_agg(p.oid::regclass::text) FILTER (WHERE p.relreplident = 'n' OR p.relkind = 'r' AND p.relreplident <> 'f'
      AND NOT ARRAY(SELECT attname FROM identities WHERE oid = p.oid) @> ARRAY(SELECT attname FROM identities WHERE oid = c.oid)) AS blind
  FROM pg_class p WHERE p.oid = ANY (ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)) || c.oid)) parts
WHERE n.nspname || '.' || c.relname = ANY ($1)`

// readCatalog leaves out the tables that do not exist.
func readCatalog(ctx context.Context, conn *pgx.Conn, names []string, publication string) (*sourceCatalog, error) {
	var c sourceCatalog
	if err := conn.QueryRow(ctx, catalogQuery, names, publication).Scan(&c); err != nil {
		return nil, fmt.Errorf("read PostgreSQL's catalog: %w", err)
	}
	for _, t := range c.Tables {
		for i := range t.Columns {
			t.Columns[i].Type = c.resolve(t.Columns[i].Type)
		}
	}
	return &c, nil
}

// slotFacts is what the server says of itself and of a mirror's slot and publication.
type slotFacts struct {
	Database, Role, WALLevel string
	MayReplicate, MayPublish bool
	Standby                  bool
	LogEnd                   pglogrepl.LSN // 0 on a standby
	FreeSlots                int
	Exists, Active, Lost     bool
	Foreign                  bool // of another database or plugin
	Publication              bool
	Partial                  bool     // the publication leaves out a kind of change
	Members                  []string // of the publication
	Owned                    []string // the listed tables that the role may publish
	Idle                     []string // other mirrors' slots that nothing reads
}

const slotQuery = `
SELECT json_build_object(
  'Database', quote_ident(current_database()), 'Role', quote_ident(current_user), 'WALLevel', current_setting('wal_level'),
  'Standby', pg_is_in_recovery(), 'LogEnd', CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_insert_lsn() - '0/0' END,
  'MayReplicate', (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = current_user)
    OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')),
  'MayPublish', coalesce(pg_has_role(p.pubowner, 'USAGE'), has_database_privilege(current_database(), 'CREATE')),
  'FreeSlots', current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
  'Exists', s.slot_name IS NOT NULL, 'Active', s.active, 'Lost', s.wal_status = 'lost',
  'Foreign', s.slot_name IS NOT NULL AND (s.database, s.plugin) IS DISTINCT FROM (current_database(), 'pgoutput'::name),
  'Publication', p.oid IS NOT NULL,
  'Partial', p.puballtables OR ` + partialPublication + `,
  'Members', ARRAY(SELECT schemaname || '.' || tablename FROM pg_publication_tables WHERE pubname = $2 ORDER BY 1),
  'Owned', ARRAY(SELECT nspname || '.' || relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname || '.' || relname = ANY ($1) AND pg_has_role(relowner, 'USAGE')),
  'Idle', ARRAY(SELECT slot_name FROM pg_replication_slots
    WHERE starts_with(slot_name, '` + slotPrefix + `') AND slot_name <> $2 AND NOT active AND database = current_database()))
FROM (SELECT) one LEFT JOIN pg_replication_slots s ON s.slot_name = $2 LEFT JOIN pg_publication p ON p.pubname = $2`

func readSlot(ctx context.Context, conn *pgx.Conn, names []string, slot string) (facts slotFacts, err error) {
	if err := conn.QueryRow(ctx, slotQuery, names, slot).Scan(&facts); err != nil {
		return facts, fmt.Errorf("read PostgreSQL's slots (version 13 or later is needed): %w", err)
	}
	return facts, nil
}
