// Package debezium_test applies what real Debezium makes of a PostgreSQL table.
package debezium_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

// mode is a way to set up the connector, and what we must be told of it.
type mode struct {
	properties map[string]string
	options    debezium.Options
	columns    string // inferred if empty
}

const declared = `id INT, note STRING, ok BOOLEAN, small SMALLINT, big BIGINT, grows INT, f FLOAT, d DOUBLE,
	price DECIMAL(10,2), exact DECIMAL(38,10), day DATE, tod TIME(3), ms TIMESTAMP(3), us TIMESTAMP(6),
	zoned TIMESTAMP(6) WITH LOCAL TIME ZONE, uid STRING, mood STRING, doc STRING, bin BYTES, js STRING,
	words ARRAY<STRING>, ints ARRAY<INT>, longs ARRAY<BIGINT>, uids ARRAY<STRING>, tags MAP<STRING,STRING>`

// No mode has bytes as base64 text: there Debezium sends null for an unchanged value.
var modes = map[string]mode{
	"defaults": {properties: map[string]string{"hstore.handling.mode": "map"}},
	"bare": {
		map[string]string{"converter.schemas.enable": "false", "hstore.handling.mode": "map"},
		debezium.Options{Dialect: "debezium"}, declared,
	},
	"strings": {
		map[string]string{
			"time.precision.mode": "isostring", "decimal.handling.mode": "string", "binary.handling.mode": "hex",
			"hstore.handling.mode": "map", "unavailable.value.placeholder": "(same)",
		},
		debezium.Options{Binary: "hex", Placeholder: "(same)"}, declared,
	},
	"structured": {
		map[string]string{"time.precision.mode": "structured"},
		debezium.Options{}, strings.Replace(declared, "MAP<STRING,STRING>", "STRING", 1),
	},
}

const setUp = `
CREATE EXTENSION hstore;
CREATE TYPE mood AS ENUM ('calm', 'keen');
CREATE TABLE t (id int PRIMARY KEY, note text NOT NULL, ok boolean, small smallint, big bigint, grows int, f real, d float8,
	price numeric(10,2), exact numeric, day date, tod time(3), ms timestamp(3), us timestamp, zoned timestamptz, uid uuid, mood mood,
	doc text, bin bytea, js jsonb, words text[], ints int[], longs bigint[], uids uuid[], tags hstore);
ALTER TABLE t ALTER doc SET STORAGE EXTERNAL, ALTER bin SET STORAGE EXTERNAL, ALTER js SET STORAGE EXTERNAL,
	ALTER words SET STORAGE EXTERNAL, ALTER ints SET STORAGE EXTERNAL, ALTER longs SET STORAGE EXTERNAL,
	ALTER uids SET STORAGE EXTERNAL, ALTER tags SET STORAGE EXTERNAL;
CREATE PROCEDURE add(id int, note text) LANGUAGE sql AS $$
	INSERT INTO t SELECT id, note, true, -7, 9007199254740993, id, 175.26562, 0.1, -7.90, 1234567890123456789.0123456789,
		'1969-12-31', '23:59:59.999', '1969-12-31 23:59:59.999', '2023-03-23 14:30:05.123456', '2023-03-23 22:00:10.123456+08',
		md5(note)::uuid, 'keen', string_agg(md5(id || '.' || n), 'é'), decode(string_agg(md5(n || '.' || id), ''), 'hex'),
		jsonb_agg(n + id), array_agg('w' || n + id), array_agg(n + id), array_agg(n * 10000000000 + id),
		array_agg(md5(n || note)::uuid), hstore('k', string_agg(md5(note || n), ''))
	FROM generate_series(1, 1000) n $$;
CREATE PUBLICATION everything FOR ALL TABLES;
CALL add(1, 'in the snapshot')`

var history = []string{
	`CALL add(2, 'before the truncate')`,
	`TRUNCATE t`,
	`CALL add(3, 'updated'); CALL add(4, 'moved'); CALL add(5, 'deleted'); CALL add(6, 'cleared')`,
	`INSERT INTO t (id, note) VALUES (7, 'nulls')`,
	`UPDATE t SET small = 1 WHERE id = 3`,
	`UPDATE t SET id = 40 WHERE id = 4`,
	`DELETE FROM t WHERE id = 5`,
	`UPDATE t SET doc = NULL, ints = '{}' WHERE id = 6`,
	`ALTER TABLE t ADD added text, ALTER grows TYPE bigint`,
	`UPDATE t SET added = 'new', grows = 5000000000 WHERE id = 40`,
	`INSERT INTO t (id, note) VALUES (8, 'the last change')`,
}

// PostgreSQL's own JSON is the reference; only bytes and an hstore as text need respelling.
const sourceRows = `SELECT string_agg((to_jsonb(t) || jsonb_build_object('bin', replace(encode(bin, 'base64'), E'\n', ''),
	'tags', CASE WHEN $1 THEN to_jsonb(replace(to_jsonb(tags)::text, ': ', ':')) ELSE to_jsonb(tags) END))::text, E'\n') FROM t`

func TestTableEqualsSource(t *testing.T) {
	database := harness.Postgres(t)
	source := harness.Connect(t, database)
	_, err := source.Exec(t.Context(), setUp)
	harness.Check(t, err)
	peer := startEngines(t, database)
	peer.await(t, "in the snapshot")
	for _, statement := range history {
		_, err := source.Exec(t.Context(), statement)
		harness.Check(t, err)
	}
	peer.await(t, "the last change")
	peer.stop()

	for name, m := range modes {
		messages := peer.messages[name]
		for _, text := range []string{`"op":"t"`, cmp.Or(m.options.Placeholder, "__debezium_unavailable_value")} {
			if !slices.ContainsFunc(messages, func(m format.Message) bool { return bytes.Contains(m.Value, []byte(text)) }) {
				t.Errorf("%s: no event has %s", name, text)
			}
		}
		for form, load := range map[string]loader{"file": loadFile, "messages": loadMessages} {
			t.Run(name+"/"+form, func(t *testing.T) {
				warehouse := harness.Open(t, t.TempDir())
				columns, err := debezium.Codec(m.options).Infer(t.Context(), messages[:1])
				if m.columns != "" {
					columns, err = schema.ParseColumns(m.columns)
				}
				harness.Check(t, err)
				got := fill(t, warehouse, "got", columns, func(target *cdc.Target) { load(t, target, messages, m.options) })

				s := got.Schema()
				var rows string
				harness.Check(t, source.QueryRow(t.Context(), sourceRows, s.Fields[s.Index("tags")].Type.Kind != schema.Map).Scan(&rows))
				want := fill(t, warehouse, "want", s.Fields, func(target *cdc.Target) {
					reader, err := jsonl.NewReader(strings.NewReader(rows), target.Schema(), format.Options{})
					harness.Check(t, err)
					drain(t, target, reader)
				})
				sameCells(t, s, harness.Scan(t, got, tablestore.Sorted()), harness.Scan(t, want, tablestore.Sorted()))
			})
		}
	}
}

// sameCells names each cell that differs, since whole rows are too long to print.
func sameCells(t *testing.T, s *schema.Schema, got, want []harness.Row) {
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
	for row := range want {
		for i, f := range s.Fields {
			if a, b := got[row][i], want[row][i]; !reflect.DeepEqual(a, b) {
				t.Errorf("id %v, column %s: got %.100q, want %.100q", want[row][0], f.Name, fmt.Sprint(a), fmt.Sprint(b))
			}
		}
	}
}

func fill(t *testing.T, warehouse *tablestore.Warehouse, name string, columns []schema.Field, write func(*cdc.Target)) *tablestore.Table {
	table, err := warehouse.CreateTable(t.Context(), name, schema.Definition{Columns: columns, PrimaryKey: []string{"id"}})
	harness.Check(t, err)
	target, err := cdc.OpenTarget(t.Context(), table, cdc.TargetOptions{})
	harness.Check(t, err)
	defer func() { harness.Check(t, target.Close(context.Background())) }()
	write(target)
	harness.Check(t, target.Commit(t.Context(), ""))
	return table
}

type loader func(*testing.T, *cdc.Target, []format.Message, debezium.Options)

func callbacks(t *testing.T, target *cdc.Target) format.Options {
	return format.Options{
		Evolve:   func(columns []schema.Field) (*schema.Schema, error) { return target.Evolve(t.Context(), columns) },
		Truncate: func() error { return target.Truncate(t.Context()) },
	}
}

// loadFile applies the values alone, as one unit.
func loadFile(t *testing.T, target *cdc.Target, messages []format.Message, o debezium.Options) {
	var file bytes.Buffer
	for _, m := range messages {
		file.Write(m.Value)
		file.WriteByte('\n')
	}
	reader, err := debezium.NewReader(&file, target.Schema(), o, callbacks(t, target))
	harness.Check(t, err)
	drain(t, target, reader)
}

func drain(t *testing.T, target *cdc.Target, reader format.Reader) {
	defer func() { harness.Check(t, reader.Close()) }()
	for {
		batch, err := reader.Read()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is an input that was cut short.
			return
		}
		harness.Check(t, err)
		err = target.Write(t.Context(), batch)
		batch.Release()
		harness.Check(t, err)
	}
}

// loadMessages commits after every message, so even a key change is cut in two.
func loadMessages(t *testing.T, target *cdc.Target, messages []format.Message, o debezium.Options) {
	decoder, err := debezium.Codec(o).NewDecoder(target.Schema(), callbacks(t, target))
	harness.Check(t, err)
	for one := range slices.Chunk(messages, 1) {
		harness.Check(t, decoder.Decode(t.Context(), one, func(batch arrow.RecordBatch) error { return target.Write(t.Context(), batch) }))
		harness.Check(t, target.Commit(t.Context(), ""))
	}
}
