package registry_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/debezium"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/format/registry"
	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

type fixture struct {
	*testing.T
	server *srfake.Registry
	client *registry.Client
	source func() *schema.Schema
}

func setUp(t *testing.T, options ...srfake.Option) *fixture {
	server := srfake.New(options...)
	t.Cleanup(server.Close)
	client, err := registry.Open(server.URL())
	ft.Must(t, err)
	return &fixture{T: t, server: server, client: client}
}

func (f *fixture) codec(name string) format.Codec {
	c, err := f.client.Codec(registry.Options{Format: name, Topic: "orders", Debezium: debezium.Options{Tombstones: true}, Source: f.source})
	ft.Must(f, err)
	return c
}

// add registers a schema, and returns what puts its header before a payload.
func (f *fixture) add(subject string, kind sr.SchemaType, text string, references ...sr.SchemaReference) func(string) []byte {
	id, _, err := f.server.RegisterSchema(subject, sr.Schema{Schema: text, Type: kind, References: references})
	ft.Must(f, err)
	return func(payload string) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), payload...)
	}
}

func (f *fixture) decode(name string, s *schema.Schema, o format.Options, messages ...format.Message) (string, error) {
	d, err := f.codec(name).NewDecoder(s, o)
	ft.Must(f, err)
	var out bytes.Buffer
	err = d.Decode(f.Context(), messages, func(b arrow.RecordBatch) error { return jsonl.NewWriter(&out, b.Schema()).Write(b) })
	return out.String(), err
}

func (f *fixture) encode(name string, s *schema.Schema, lines string) (messages []format.Message, _ error) {
	r, err := jsonl.NewReader(strings.NewReader(lines), s, ft.Options(f))
	ft.Must(f, err)
	b, err := r.Read()
	ft.Must(f, errors.Join(err, r.Close()))
	defer b.Release()
	e, err := f.codec(name).NewEncoder(b.Schema(), s.PrimaryKey)
	ft.Must(f, err)
	err = e.Encode(f.Context(), b, func(m format.Message) error {
		messages = append(messages, m)
		return nil
	})
	return messages, err
}

func (f *fixture) table(key ...string) *schema.Schema {
	t, err := f.client.Table(f.Context(), registry.Options{Topic: "orders"})
	ft.Must(f, err)
	ft.Equal(f, strings.Join(t.PrimaryKey, ","), strings.Join(key, ","))
	if key == nil {
		key = []string{"id"}
	}
	return ft.Table(f, t.Columns, key...)
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	s := ft.Schema(t, "n SMALLINT, id STRING, d DECIMAL(9,2), at TIMESTAMP(6), day DATE, f DOUBLE, b BYTES, ok BOOLEAN, a ARRAY<ROW<x INT>>, m MAP<STRING, INT>", "id")
	const row = `{"n":-3,"id":"é\"","d":"-1.50","at":"2026-01-02T03:04:05.000006","day":"1969-12-31","f":"NaN","b":"AP8=","ok":true,"a":[{"x":1},{"x":null}],"m":{"k":2},"_op":"+I"}` + "\n"
	for _, name := range []string{"avro", "debezium-avro", "protobuf", "json"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			messages, err := f.encode(name, s, row+`{"id":"gone"}`+"\n"+`{"id":"gone","_op":"-D"}`)
			ft.Must(t, err)
			ft.Equal(t, messages[len(messages)-1].Value == nil, true)
			listed := f.table("id")
			for _, as := range []string{name, ""} {
				lines, err := f.decode(as, listed, ft.Options(t), messages[0], messages[1], messages[len(messages)-1])
				ft.Must(t, err)
				ft.Equal(t, strings.SplitAfter(lines, "\n")[0], row)
				ft.Equal(t, len(ft.Fold(t, lines, "id")), 1)
			}
			lines, err := f.decode(name, s, ft.Options(t), messages[0])
			ft.Must(t, err)
			ft.Equal(t, lines, row)
		})
	}
}

func TestReferencesAndMessageIndexes(t *testing.T) {
	for _, c := range []struct {
		kind                      sr.SchemaType
		name, inner, outer, value string
	}{
		{sr.TypeAvro, "geo.Place", `{"type":"record","name":"geo.Place","fields":[{"name":"city","type":"string"}]}`,
			`{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},{"name":"to","type":"geo.Place"}]}`, "\x0e\x08Oslo"},
		{sr.TypeProtobuf, "place.proto", `syntax="proto3"; message Place { string city = 1; }`,
			`syntax="proto3"; import "place.proto"; message A { bool b = 1; } message B { message Order { int64 id = 1; Place to = 2; } }`,
			"\x04\x02\x00" + "\x08\x07\x12\x06\x0a\x04Oslo"},
		{sr.TypeJSON, "place.json", `{"properties":{"city":{"type":"string"}}}`,
			`{"properties":{"id":{"type":"integer"},"to":{"$ref":"place.json"}}}`, `{"id":7,"to":{"city":"Oslo"}}`},
	} {
		f := setUp(t)
		f.add("place", c.kind, c.inner)
		m := format.Message{Value: f.add("orders-value", c.kind, c.outer, sr.SchemaReference{Name: c.name, Subject: "place", Version: 1})(c.value)}
		fields, err := f.codec("").Infer(t.Context(), []format.Message{m})
		ft.Must(t, err)
		lines, err := f.decode("", ft.Table(t, fields, "id"), ft.Options(t), m)
		ft.Must(t, err)
		ft.Equal(t, lines, `{"id":7,"to":{"city":"Oslo"},"_op":"+I"}`+"\n")
	}
}

func TestNewerSchemaEvolvesTheTable(t *testing.T) {
	narrow, wide := ft.Schema(t, "id INT", "id"), ft.Schema(t, "id INT, note STRING", "id")
	for _, name := range []string{"avro", "debezium-avro", "protobuf", "json"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			old, err := f.encode(name, narrow, `{"id":1}`)
			ft.Must(t, err)
			newer, err := f.encode(name, wide, `{"id":2,"note":"n"}`)
			ft.Must(t, err)
			o, table := ft.Options(t), narrow
			o.Evolve = func(columns []schema.Field) (_ *schema.Schema, err error) {
				if last := columns[len(columns)-1]; table.Index(last.Name) < 0 {
					table, err = table.Apply(schema.AddField(last))
				}
				return table, err
			}
			lines, err := f.decode(name, narrow, o, old[0], newer[0], old[0])
			ft.Must(t, err)
			ft.Equal(t, lines, `{"id":1,"_op":"+I"}`+"\n"+`{"id":2,"note":"n","_op":"+I"}`+"\n"+`{"id":1,"note":null,"_op":"+I"}`+"\n")
		})
	}
}

func TestOnlyBadMessagesAreRejected(t *testing.T) {
	s := ft.Schema(t, "id INT", "id")
	for _, name := range []string{"avro", "debezium-avro", "protobuf", "json"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			good, err := f.encode(name, s, `{"id":1}`)
			ft.Must(t, err)
			var down atomic.Bool
			var requests atomic.Int32
			f.server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				failed := requests.Add(1) == 1 || down.Load()
				if failed {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
				return failed
			})
			o, rejected := ft.Options(t), 0
			o.Reject = func(*format.Error) error {
				rejected++
				return nil
			}
			unknown, cut := format.Message{Value: []byte("\x00\x00\x00\x01\x00x")}, format.Message{Value: good[0].Value[:len(good[0].Value)-1]}
			lines, err := f.decode(name, s, o, good[0], format.Message{Value: []byte("bare text")}, unknown, cut, good[0])
			ft.Must(t, err)
			asked := 3
			if name == "debezium-avro" {
				asked++ // for the key's schema, to compare it with the table's key
			}
			ft.Equal(t, [3]int{strings.Count(lines, "\n"), rejected, int(requests.Load())}, [3]int{2, 3, asked})

			down.Store(true)
			lines, err = f.decode(name, s, o, good[0], unknown, good[0])
			ft.Fails(t, err, "gave up after 6 attempts", "HTTP 503")
			ft.Equal(t, [2]int{strings.Count(lines, "\n"), rejected}, [2]int{1, 3})
		})
	}
}

func TestCompatibilityRefusal(t *testing.T) {
	f := setUp(t)
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refused := strings.HasSuffix(r.URL.Path, "-value/versions")
		if refused {
			http.Error(w, `{"error_code":409,"message":"field id changed its type"}`, http.StatusConflict)
		}
		return refused
	})
	messages, err := f.encode("avro", ft.Schema(t, "id INT", "id"), `{"id":1}`)
	ft.Fails(t, err, `not compatible with subject "orders-value"`, "field id changed its type")
	ft.Equal(t, len(messages) == 0 && errors.Is(err, errs.Invalid), true)
}

func TestProtobufNumbersOutlastADroppedColumn(t *testing.T) {
	f, s := setUp(t), ft.Schema(t, "id INT, a STRING, b STRING", "id")
	_, err := f.encode("protobuf", s, `{"id":1}`)
	ft.Must(t, err)
	reader := f.table("id")
	s, err = s.Apply(schema.DropColumn("a"))
	ft.Must(t, err)
	_, err = f.encode("protobuf", s, `{"id":1}`)
	ft.Fails(t, err, `field 2 is "a"`)

	f.source = func() *schema.Schema { return s }
	messages, err := f.encode("protobuf", s, `{"id":1,"b":"x"}`)
	ft.Must(t, err)
	lines, err := f.decode("", reader, ft.Options(t), messages...)
	ft.Must(t, err)
	ft.Equal(t, lines, `{"id":1,"a":null,"b":"x","_op":"+I"}`+"\n")
}

func TestCredentials(t *testing.T) {
	_, err := registry.Open("http://user:s3cret@127.0.0.1")
	ft.Fails(t, err, "TABLESTORE_REGISTRY_PASSWORD")
	ft.Equal(t, strings.Contains(err.Error(), "s3cret"), false)

	t.Setenv("TABLESTORE_REGISTRY_TOKEN", "s3cret")
	_, err = setUp(t, srfake.WithAuth("Bearer s3cret")).client.Subjects(t.Context())
	ft.Must(t, err)
	_, err = setUp(t, srfake.WithAuth("Bearer other")).client.Subjects(t.Context())
	ft.Fails(t, err, "access is denied")
	ft.Equal(t, strings.Contains(err.Error(), "s3cret"), false)
}

func TestDebeziumSampleWithATombstone(t *testing.T) {
	f := setUp(t)
	lines := strings.Split(strings.TrimSpace(ft.Sample(t, "debezium/postgres-tombstone.avro-json.txt")), "\n")
	keySchema, valueSchema, _ := strings.Cut(lines[0], "^")
	encoder := func(subject, text string) func(string) []byte {
		s, frame := avro.MustParse(text), f.add(subject, sr.TypeAvro, text)
		return func(text string) []byte {
			if text == "" {
				return nil
			}
			var v any
			ft.Must(t, s.DecodeJSON([]byte(text), &v))
			data, err := s.Encode(v)
			ft.Must(t, err)
			return frame(string(data))
		}
	}
	key, value := encoder("orders-key", keySchema), encoder("orders-value", valueSchema)
	var messages []format.Message
	for _, line := range lines[1:] {
		k, v, _ := strings.Cut(line, "^")
		messages = append(messages, format.Message{Key: key(k), Value: value(v)})
	}
	s := f.table("order_id")
	ft.Equal(t, s.Fields[5].Type.Kind, schema.SmallInt)
	for _, topic := range [][]format.Message{messages, append(messages[:4:4], messages[5])} { // whole, and compacted
		text, err := f.decode("", s, ft.Options(t), topic...)
		ft.Must(t, err)
		rows := ft.Fold(t, text, "order_id")
		ft.Equal(t, len(rows), 2)
		for _, id := range []string{"2", "3"} {
			ft.Equal(t, rows[id]["customer_name"]+" "+rows[id]["product_id"]+" "+rows[id]["price"], "Alice 2 null")
		}
	}
}
