package debeziumcodec_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/format/debeziumcodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

// journal records rows and changes to the table, a line for each.
type journal struct {
	bytes.Buffer
	schema *schema.Schema
}

func (j *journal) options(t *testing.T) format.Options {
	o := ft.Options(t)
	o.Truncate = func() error { j.WriteString("truncate\n"); return nil }
	o.Evolve = func(columns []schema.Field) (_ *schema.Schema, err error) {
		j.WriteString("evolve " + ft.Describe(columns) + "\n")
		var changes []schema.Change
		for _, f := range columns {
			if j.schema.Index(f.Name) < 0 {
				changes = append(changes, schema.AddColumn(f.Name, f.Type))
			} else {
				changes = append(changes, schema.WidenColumn(f.Name, f.Type))
			}
		}
		j.schema, err = j.schema.Apply(changes...)
		return j.schema, err
	}
	return o
}

func (j *journal) rows(b arrow.RecordBatch) error { return jsonl.NewWriter(j, b.Schema()).Write(b) }

func (j *journal) text() string {
	return strings.TrimSpace(strings.NewReplacer(`"_op":`, "", `"`, "").Replace(j.String()))
}

func follow(t *testing.T, text string, s *schema.Schema, d debeziumcodec.Options) (string, error) {
	t.Helper()
	j := &journal{schema: s}
	r, err := debeziumcodec.NewReader(strings.NewReader(text), s, d, j.options(t))
	ft.Must(t, err)
	defer func() { ft.Must(t, r.Close()) }()
	for {
		b, err := r.Read()
		if err == io.EOF { //nolint:errorlint // Only a bare EOF is the end.
			ft.Equal(t, r.Consumed(), int64(strings.Count(strings.TrimSpace(text), "\n")+1))
			return j.text(), nil
		} else if err != nil {
			return j.text(), err
		}
		ft.Must(t, j.rows(b))
		b.Release()
	}
}

func decode(t *testing.T, s *schema.Schema, d debeziumcodec.Options, messages ...format.Message) (string, error) {
	t.Helper()
	j := &journal{schema: s}
	decoder, err := debeziumcodec.Codec(d).NewDecoder(s, j.options(t))
	ft.Must(t, err)
	err = decoder.Decode(t.Context(), messages, j.rows)
	return j.text(), err
}

func message(key, value string, header ...string) format.Message {
	m := format.Message{Topic: "orders", Offset: 7, Key: []byte(key), Value: []byte(value)}
	if header != nil {
		m.Headers = []format.Header{{Key: "__debezium." + header[0], Value: []byte(header[1])}}
	}
	return m
}

func TestPlaceholders(t *testing.T) {
	const text, inBase64 = `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	numbers := strings.ReplaceAll(fmt.Sprintf("%d", []byte(text[1:len(text)-1])), " ", ", ")
	for _, c := range []struct{ column, sent, placeholder, want string }{
		{"STRING", text, "", "null,+U,_unchanged:Ag=="},
		{"STRING NOT NULL", text, "", ",+U,_unchanged:Ag=="},
		{"BYTES", inBase64, "", "null,+U,_unchanged:Ag=="},
		{"ARRAY<BYTES>", "[ " + inBase64 + " ]", "", "null,+U,_unchanged:Ag=="},
		{"ARRAY<DATE>", numbers, "", "null,+U,_unchanged:Ag=="},
		{"ARRAY<STRING>", `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`, "", "null,+U,_unchanged:Ag=="},
		{"MAP<STRING,STRING>", "{" + text + ":" + text + "}", "", "null,+U,_unchanged:Ag=="},
		{"ARRAY<INT>", "[1,-2]", "hex:01fe", "null,+U,_unchanged:Ag=="},
		{"STRING", text, "other", "__debezium_unavailable_value,+U"},
		{"ARRAY<STRING>", "[" + text + `,"b"]`, "", "[__debezium_unavailable_value,b],+U"},
		{"STRING", "null", "", "null,+U"},
	} {
		s := ft.Schema(t, "id INT, v "+c.column, "id")
		got, err := follow(t, `{"op":"u","after":{"id":1,"v":`+c.sent+"}}", s, debeziumcodec.Options{Placeholder: c.placeholder})
		ft.Must(t, err)
		ft.Equal(t, got, "{id:1,v:"+c.want+"}")
	}
}

func TestTruncateAndEvolveKeepTheirPlace(t *testing.T) {
	s := ft.Schema(t, "id INT, n INT", "id")
	got, err := follow(t, `{"op":"c","after":{"id":1,"n":1}}
{"op":"t"}
{"status":"END","id":"1:2"}
{"op":"c","after":{"id":2,"n":2,"note":null}}
{"op":"c","after":{"id":3,"n":5000000000,"note":"2024-01-01"}}
{"op":"c","after":{"id":4,"m":1,"note":"a"}}`, s, debeziumcodec.Options{})
	ft.Fails(t, err, "line 6", `"m"`, `in place of "n"`, "rename-column")
	ft.Equal(t, got, `{id:1,n:1,+I}
truncate
{id:2,n:2,+I}
evolve n BIGINT
evolve note STRING
{id:3,n:5000000000,note:2024-01-01,+I}`)

	_, err = read(t, `{"op":"t"}`, s, debeziumcodec.Options{}, ft.Options(t))
	ft.Fails(t, err, "line 1", "truncated")
	_, err = read(t, `{"op":"c","after":{"id":1,"x":1}}`, s, debeziumcodec.Options{}, ft.Options(t))
	ft.Fails(t, err, `"x"`, "--evolve")
}

func TestEvolveReparsesChunksReadAhead(t *testing.T) {
	padding := strings.Repeat(" ", 600<<10)
	text, want := `{"op":"c","after":{"id":0}}`+"\n", "{id:0,+I}\nevolve n BIGINT"
	for i := 1; i <= 8; i++ {
		text += fmt.Sprintf(`{"op":"c",%s"after":{"id":%d,"n":1}}`+"\n", padding, i)
		want += fmt.Sprintf("\n{id:%d,n:1,+I}", i)
	}
	got, err := follow(t, text, ft.Schema(t, "id INT", "id"), debeziumcodec.Options{})
	ft.Must(t, err)
	ft.Equal(t, got, want)
}

func TestEvolutionSample(t *testing.T) {
	var messages []format.Message
	for i := 1; i <= 5; i++ {
		messages = append(messages, message("", sample(t, fmt.Sprintf("mysql-evolution/%d.txt", i))))
	}
	got, err := decode(t, inferred(t, string(messages[0].Value), "id"), debeziumcodec.Options{}, messages...)
	ft.Fails(t, err, "topic orders, partition 0, offset 7", `"age"`, "string")
	var steps []string
	for line := range strings.SplitSeq(got, "\n") {
		step, _, _ := strings.Cut(line, ",")
		steps = append(steps, step)
	}
	ft.Equal(t, strings.Join(steps, " "), "{id:101 evolve age INT {id:103 evolve age BIGINT {id:104 {id:105")
}

func TestKeysAndTombstones(t *testing.T) {
	s := ft.Schema(t, "id INT, v STRING", "id")
	const moved = `{"op":"c","after":{"id":5,"v":"__debezium_unavailable_value"}}`
	leaves, arrives := message(`{"id":4}`, `{"op":"d","before":{"id":4}}`, "newkey", `{"id":5}`), message(`{"id":5}`, moved, "oldkey", `{"id":4}`)
	got, err := decode(t, s, debeziumcodec.Options{},
		message(`{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"}]},"payload":{"id":1}}`, ""),
		message(`{"id":2}`, `{"op":"d","before":null}`), message(`{"id":2}`, ""),
		leaves, message(`{"id":3}`, `{"schema":null,"payload":null}`), arrives)
	ft.Must(t, err)
	ft.Equal(t, got, `{id:1,v:null,-D,_unchanged:null}
{id:2,v:null,-D,_unchanged:null}
{id:4,v:null,-D,_unchanged:null}
{id:3,v:null,-D,_unchanged:null}
{id:4,v:null,-D,_unchanged:null}
{id:5,v:null,+I,_unchanged:Ag==}`)

	_, err = decode(t, s, debeziumcodec.Options{}, leaves, message(`{"id":4}`, `{"op":"c","after":{"id":4}}`), arrives)
	ft.Fails(t, err, "old key has a new row")
}

func TestPaddedBeforeImages(t *testing.T) {
	const event = `{"op":"d","before":{"id":1,"day":0,"n":0}}`
	for _, d := range []schema.Definition{
		{PrimaryKey: []string{"id"}, Options: map[string]string{"sequence.field": "n"}},
		{PrimaryKey: []string{"id"}, Options: map[string]string{"merge-engine": "aggregation"}},
	} {
		d.Columns = ft.Schema(t, "id INT, day DATE, n INT", "id").Fields
		s, err := schema.New(d)
		ft.Must(t, err)
		_, err = follow(t, event, s, debeziumcodec.Options{})
		ft.Fails(t, err, "REPLICA IDENTITY to FULL", "--trust-before")
		got, err := follow(t, event, s, debeziumcodec.Options{TrustBefore: true})
		ft.Must(t, err)
		ft.Equal(t, got, "{id:1,day:1970-01-01,n:0,-D}")
	}
}

func TestKeyBeyondTheSources(t *testing.T) {
	s, err := schema.New(schema.Definition{Columns: ft.Schema(t, "id INT, region STRING", "id").Fields, PrimaryKey: []string{"region", "id"}})
	ft.Must(t, err)
	const event = `{"op":"c","after":{"id":1,"region":"eu"}}`
	o := ft.Options(t)
	o.Reject = func(bad *format.Error) error { t.Errorf("set aside: %v", bad); return nil }
	decoder, err := debeziumcodec.Codec(debeziumcodec.Options{}).NewDecoder(s, o)
	ft.Must(t, err)
	err = decoder.Decode(t.Context(), []format.Message{message(`{"id":1}`, event)}, new(journal).rows)
	ft.Fails(t, err, "offset 7", `"region"`, "REPLICA IDENTITY to FULL", "--trust-before")
	_, err = read(t, `{"id":1}`+"\t"+event, s, debeziumcodec.Options{Keys: true}, o)
	ft.Fails(t, err, "line 1", `"region"`, "--trust-before")

	for key, trust := range map[string]bool{`{"id":1}`: true, `{"id":1,"region":"eu"}`: false, "{}": false, "": false, "plain": false} {
		got, err := decode(t, s, debeziumcodec.Options{TrustBefore: trust}, message(key, event))
		ft.Must(t, err)
		ft.Equal(t, got, "{id:1,region:eu,+I}")
	}
}

func TestMetadata(t *testing.T) {
	d := debeziumcodec.Options{Metadata: []string{"ingestion-timestamp", "at=source.timestamp", "source.table", "source.position", "message.position"}}
	got, err := decode(t, ft.Schema(t, "id INT, at BIGINT", "id"), d,
		message("", `{"op":"c","after":{"id":1},"ts_ms":1500,"source":{"ts_ms":1000,"table":"t","lsn":42}}`),
		message("", `{"op":"c","after":{"id":2},"source":{"table":null,"file":"bin.1","pos":4,"row":0}}`))
	ft.Must(t, err)
	ft.Equal(t, got[strings.IndexByte(got, '{'):],
		`{id:1,at:1000,_ingestion_timestamp:1970-01-01T00:00:01.5Z,_source_table:t,_source_position:42,_message_position:orders:0:7,+I}
{id:2,at:null,_ingestion_timestamp:null,_source_table:null,_source_position:bin.1:4:0,_message_position:orders:0:7,+I}`)
}
