package avrocodec_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/internal/evolve"
	"github.com/tablestore/tablestore/internal/format/avrocodec"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

func parse(t testing.TB, fields string) *avrocodec.Schema {
	t.Helper()
	s, err := avrocodec.Parse(`{"type":"record","name":"R","namespace":"n","fields":[{"name":"id","type":"long"},` + fields + `]}`)
	ft.Must(t, err)
	return s
}

func tableOf(t testing.TB, s *avrocodec.Schema) *schema.Schema {
	t.Helper()
	columns, err := s.Columns()
	ft.Must(t, err)
	return ft.Table(t, columns, "id")
}

func rowsOf(t testing.TB, table *schema.Schema, lines string) format.Reader {
	t.Helper()
	r, err := jsonl.NewReader(strings.NewReader(lines), table, ft.Options(t))
	ft.Must(t, err)
	return r
}

// contained returns JSON lines as a container file.
func contained(t testing.TB, s *avrocodec.Schema, compression, lines string) []byte {
	t.Helper()
	var file bytes.Buffer
	table := tableOf(t, s)
	w, err := s.NewContainerWriter(&file, table.Changes(), compression)
	ft.Must(t, err)
	ft.Must(t, ft.Copy(w, rowsOf(t, table, lines)))
	return file.Bytes()
}

func read(t *testing.T, file []byte, table *schema.Schema, o format.Options) (string, error) {
	r, err := avrocodec.NewContainerReader(bytes.NewReader(file), table, o)
	if err != nil {
		return "", err
	}
	return ft.Lines(r, table)
}

const (
	everyField = `{"name":"b","type":"boolean"},{"name":"f","type":"float"},{"name":"s","type":["string","null"]},
		{"name":"e","type":{"type":"enum","name":"E","symbols":["A","B"]}},{"name":"es","type":{"type":"array","items":"E"}},
		{"name":"d","type":{"type":"fixed","name":"D","size":20,"logicalType":"decimal","precision":38,"scale":2}},
		{"name":"u","type":{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}},
		{"name":"t","type":{"type":"long","logicalType":"time-micros"}},
		{"name":"m","type":{"type":"map","values":["int","null",{"type":"record","name":"P","fields":[{"name":"x","type":"double"}]}]}},
		{"name":"none","type":["null",{"type":"record","name":"None","fields":[]}]}`
	everyRow = `{"id":1,"b":true,"f":1.5,"s":"é","e":"B","es":["A","B"],"d":-1.28,"u":"b68a35a7-17ad-35b3-af2a-ae46edb4545a","t":"01:02:03.004","m":{"a":{"int":1},"b":null,"c":{"P":{"x":2.5}}},"none":true}
{"id":-2,"b":false,"f":0,"e":"A","es":[],"d":999999999999999999999999999999999999.99,"u":"00000000-0000-0000-0000-000000000000","t":"00:00:00","m":{}}
`
)

func TestRoundTrip(t *testing.T) {
	s := parse(t, everyField)
	table := tableOf(t, s)
	want, err := ft.Lines(rowsOf(t, table, everyRow), table)
	ft.Must(t, err)
	for _, compression := range []string{"null", "deflate", "snappy", "zstandard"} {
		got, err := read(t, contained(t, s, compression, everyRow), table, ft.Options(t))
		ft.Must(t, err)
		ft.Equal(t, got, want)
	}

	derived, err := avrocodec.FromColumns("1 table", table.Fields)
	ft.Must(t, err)
	var bare bytes.Buffer
	w, err := derived.NewWriter(&bare, table.Changes())
	ft.Must(t, err)
	ft.Must(t, ft.Copy(w, rowsOf(t, table, everyRow)))
	o := ft.Options(t)
	o.Eager = true
	got, err := ft.Lines(derived.NewReader(iotest.OneByteReader(&bare), table, o), table)
	ft.Must(t, err)
	ft.Equal(t, got, want)
}

func TestTableTakesItsOwnColumns(t *testing.T) {
	file := contained(t, parse(t, everyField), "", everyRow)
	got, err := read(t, file, ft.Schema(t, "ID DECIMAL(5,1), f DOUBLE, other INT DEFAULT 7", "ID"), ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, ft.Fold(t, got, "ID")["1.0"]["f"]+ft.Fold(t, got, "ID")["-2.0"]["other"], "1.57")

	_, err = read(t, file, ft.Schema(t, "id INT, e DATE", "id"), ft.Options(t))
	ft.Fails(t, err, `input: column "e"`, "DATE in the table but STRING")
	_, err = read(t, file, ft.Schema(t, "k INT", "k"), ft.Options(t))
	ft.Fails(t, err, `column "k"`, "primary key")
}

func TestRejectsOneRecord(t *testing.T) {
	file := contained(t, parse(t, `{"name":"n","type":"long"},{"name":"s","type":"string"}`), "", `{"id":1,"n":300,"s":"a"}`+"\n"+`{"id":2,"n":3,"s":"b"}`)
	table, o := ft.Schema(t, "id INT, n TINYINT, s STRING", "id"), ft.Options(t)
	var rejected error
	o.Reject = func(e *format.Error) error { rejected = e; return nil }
	got, err := read(t, file, table, o)
	ft.Must(t, err)
	ft.Equal(t, got, `{"id":2,"n":3,"s":"b","_op":"+I"}`+"\n")
	ft.Fails(t, rejected, `input: row 1: column "n"`, "300")
}

func TestResolution(t *testing.T) {
	old := parse(t, `{"name":"a","type":"int"},{"name":"gone","type":"string"},{"name":"e","type":{"type":"enum","name":"E","symbols":["X","Y"]}}`)
	next := parse(t, `{"name":"e","type":{"type":"enum","name":"E","symbols":["X","Z"],"default":"Z"}},{"name":"b","aliases":["a"],"type":["null","double"]},
		{"name":"added","type":{"type":"map","values":{"type":"array","items":"long"}},"default":{"k":[1,2]}}`)
	file, table := contained(t, old, "", `{"id":1,"a":2,"gone":"x","e":"Y"}`), tableOf(t, next)
	r, err := next.NewContainerReader(bytes.NewReader(file), table, ft.Options(t))
	ft.Must(t, err)
	got, err := ft.Lines(r, table)
	ft.Must(t, err)
	want, err := ft.Lines(rowsOf(t, table, `{"id":1,"e":"Z","b":2,"added":{"k":[1,2]}}`), table)
	ft.Must(t, err)
	ft.Equal(t, got, want)

	_, err = avrocodec.Resolve(next, old)
	ft.Fails(t, err, "cannot read")
}

func TestRenameSurvivesRestartAndOldRecords(t *testing.T) {
	old := parse(t, `{"name":"a","type":"int"}`)
	next := parse(t, `{"name":"b","aliases":["a"],"type":"long"},{"name":"c","type":"string"}`)
	table, o := tableOf(t, old), ft.Options(t)
	o.Evolve = func(columns []schema.Field) (*schema.Schema, error) {
		changes, err := evolve.Changes(table, columns)
		ft.Must(t, err)
		evolved, err := table.Apply(changes...)
		ft.Must(t, err)
		stored, err := json.Marshal(evolved)
		ft.Must(t, err)
		table = new(schema.Schema)
		return table, json.Unmarshal(stored, table)
	}
	for _, file := range [][]byte{contained(t, next, "", `{"id":1,"b":5,"c":"x"}`), contained(t, old, "", `{"id":1,"a":5}`)} {
		r, err := avrocodec.NewContainerReader(bytes.NewReader(file), table, o)
		ft.Must(t, err)
		batch, err := r.Read()
		ft.Must(t, err)
		ft.Equal(t, ft.Describe(table.Fields), "id BIGINT NOT NULL, b BIGINT, c STRING")
		ft.Equal(t, batch.Column(1).ValueStr(0), "5")
		batch.Release()
		ft.Must(t, r.Close())
	}
}

func TestDeletes(t *testing.T) {
	const changes = `{"id":1,"s":"a","_op":"+I"}` + "\n" + `{"id":1,"s":null,"_op":"-D"}` + "\n"
	s := parse(t, `{"name":"s","type":["null","string"]}`)
	table, ctx := tableOf(t, s), context.Background()

	got, err := read(t, contained(t, parse(t, `{"name":"s","type":["null","string"]},{"name":"_op","type":"string"}`), "", changes), table, ft.Options(t))
	ft.Must(t, err)
	ft.Equal(t, got, changes)

	w, err := s.NewWriter(io.Discard, table.Changes())
	ft.Must(t, err)
	ft.Fails(t, ft.Copy(w, rowsOf(t, table, changes)), "cannot hold a delete")

	r := rowsOf(t, table, changes)
	batch, err := r.Read()
	ft.Must(t, err)
	defer batch.Release()
	ft.Must(t, r.Close())
	encoder, err := s.Codec().NewEncoder(table.Changes(), table.PrimaryKey)
	ft.Must(t, err)
	var messages []format.Message
	ft.Must(t, encoder.Encode(ctx, batch, func(m format.Message) error { messages = append(messages, m); return nil }))
	ft.Equal(t, messages[1].Value == nil, true)
	decoder, err := s.Codec().NewDecoder(table, ft.Options(t))
	ft.Must(t, err)
	var out bytes.Buffer
	lines := jsonl.NewWriter(&out, table.Changes())
	ft.Must(t, decoder.Decode(ctx, messages, func(b arrow.RecordBatch) error { return lines.Write(b) }))
	ft.Equal(t, out.String(), changes)
}

func TestWritingRefusesLoss(t *testing.T) {
	s := parse(t, `{"name":"e","type":{"type":"enum","name":"E","symbols":["A"]}}`)
	_, err := s.NewWriter(io.Discard, ft.Schema(t, "id INT, e STRING, more INT", "id").Arrow())
	ft.Fails(t, err, `"more"`, "would be lost")
	_, err = s.NewWriter(io.Discard, ft.Schema(t, "id INT", "id").Arrow())
	ft.Fails(t, err, `"e" has no column`)
	table := ft.Schema(t, "id INT, e STRING", "id")
	for line, cause := range map[string]string{`{"id":1}`: "null", `{"id":1,"e":"B"}`: "not a symbol"} {
		w, err := s.NewWriter(io.Discard, table.Changes())
		ft.Must(t, err)
		ft.Fails(t, ft.Copy(w, rowsOf(t, table, line)), `column "e"`, cause)
	}
}

func TestLimits(t *testing.T) {
	table := ft.Schema(t, "id INT", "id")
	chain := parse(t, `{"name":"next","type":["null","R"]}`)
	_, err := chain.Columns()
	ft.Fails(t, err, `"next"`, "holds itself")
	for cause, c := range map[string]struct {
		schema *avrocodec.Schema
		data   string
	}{
		"deep":          {chain, strings.Repeat("\x02\x02", 100)},
		"64 MiB":        {parse(t, `{"name":"s","type":"string"}`), "\x02\xfe\xff\xff\xff\x7f"},
		"take no bytes": {parse(t, `{"name":"a","type":{"type":"array","items":"null"}}`), "\x02\xfe\xff\xff\x07"},
		"cut short":     {chain, "\x02"},
	} {
		_, err := ft.Lines(c.schema.NewReader(strings.NewReader(c.data), table, ft.Options(t)), table)
		ft.Fails(t, err, "row 1", cause)
	}
}

func TestShortRecordsCannotSwell(t *testing.T) {
	label := strings.Repeat("A", 1<<20)
	labels := parse(t, `{"name":"a","type":{"type":"array","items":{"type":"enum","name":"E","symbols":["`+label+`"]}}}`)
	var fields []string
	for i := range 100 {
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":"null"}`, i))
	}
	empties := parse(t, `{"name":"a","type":{"type":"array","items":{"type":"record","name":"P","fields":[`+strings.Join(fields, ",")+`]}}}`)
	for s, data := range map[*avrocodec.Schema]string{
		labels:  "\x02\x82\x01" + strings.Repeat("\x00", 65+1),
		empties: "\x02\x80\x80\x20\x00",
	} {
		table := tableOf(t, s)
		_, err := ft.Lines(s.NewReader(strings.NewReader(data), table, ft.Options(t)), table)
		ft.Fails(t, err, "row 1", `column "a"`, "64 MiB")
	}

	r := labels.NewReader(strings.NewReader(strings.Repeat("\x02\x02\x00\x00", 20)), tableOf(t, labels), ft.Options(t))
	batch, err := r.Read()
	ft.Must(t, err)
	defer batch.Release()
	ft.Equal(t, batch.NumRows(), 4)
}

func TestBrokenInputIsNoEnd(t *testing.T) {
	s := parse(t, `{"name":"b","type":"boolean"}`)
	cut := iotest.ErrReader(fmt.Errorf("connection lost: %w", io.EOF))
	r := s.NewReader(cut, tableOf(t, s), ft.Options(t))
	_, err := r.Read()
	ft.Fails(t, err, "connection lost")
}

func TestDamagedFiles(t *testing.T) {
	s := parse(t, everyField)
	file, table := contained(t, s, "null", everyRow), tableOf(t, s)
	header := len(contained(t, s, "null", ""))
	for size := header + 1; size < len(file); size++ {
		_, err := read(t, file[:size], table, ft.Options(t))
		ft.Fails(t, err, "cut short")
	}
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		damaged := bytes.Clone(file)
		damaged[header+random.IntN(len(file)-header)] ^= byte(1 + random.IntN(255))
		if _, err := read(t, damaged, table, ft.Options(t)); err != nil {
			refused++
		}
	}
	ft.Equal(t, refused > 100, true)
}
