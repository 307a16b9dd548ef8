package jsonl_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/jsonl"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/schema"
)

// messages takes values, and "key=KEY" for a tombstone.
func messages(texts ...string) (all []format.Message) {
	for i, text := range texts {
		m := format.Message{Value: []byte(text), Topic: "t", Partition: 2, Offset: int64(i)}
		if key, ok := strings.CutPrefix(text, "key="); ok {
			m.Key, m.Value = []byte(key), nil
		}
		all = append(all, m)
	}
	return all
}

// recode decodes messages and prints the keys and values that they encode to.
func recode(t *testing.T, s *schema.Schema, o format.Options, in []format.Message) (string, error) {
	t.Helper()
	decoder, err := jsonl.Codec().NewDecoder(s, o)
	ft.Must(t, err)
	var out []format.Message
	err = decoder.Decode(t.Context(), in, func(batch arrow.RecordBatch) error {
		encoder, err := jsonl.Codec().NewEncoder(batch.Schema(), s.PrimaryKey)
		ft.Must(t, err)
		return encoder.Encode(t.Context(), batch, func(m format.Message) error {
			out = append(out, m)
			return nil
		})
	})
	var text strings.Builder
	for _, m := range out {
		text.WriteString(string(m.Key) + " " + string(m.Value) + "\n")
	}
	return text.String(), err
}

func TestMessagesAndTombstones(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	got, err := recode(t, ft.Schema(t, "v STRING NOT NULL, id STRING", "id"), ft.Options(t),
		messages(`{"id":"a","v":"`+long+`"}`, ` {"id":"b","v":"2","_op":"+U"}`+"\n", `key={"id":"c"}`, `key="d"`, `key=e f`))
	ft.Must(t, err)
	ft.Equal(t, got, `{"id":"a"} {"v":"`+long+`","id":"a","_op":"+I"}
{"id":"b"} {"v":"2","id":"b","_op":"+U"}
{"id":"c"} {"v":"","id":"c","_op":"-D"}
{"id":"d"} {"v":"","id":"d","_op":"-D"}
{"id":"e f"} {"v":"","id":"e f","_op":"-D"}
`)
}

func TestBadMessages(t *testing.T) {
	s := ft.Schema(t, "id INT, v INT", "id")
	const good = `{"id":1} {"id":1,"v":null,"_op":"+I"}` + "\n"
	for text, cause := range map[string]string{
		`{"id":2,"v":"x"}`: `column "v"`, `{"id":2,"w":1}`: `column "w"`, `{"id":2}{"id":3}`: "nothing more", `{"id":2,`: "",
		`[1]`: "JSON object", ` `: "JSON object", `key=`: "needs a key", `key=x`: `column "id"`, `key={"v":1}`: `column "id"`,
	} {
		in, o := messages(`{"id":1}`, text, `{"id":1}`), ft.Options(t)
		got, err := recode(t, s, o, in)
		ft.Fails(t, err, "topic t, partition 2, offset 1", cause)
		ft.Equal(t, got, good)
		rejected := 0
		o.Reject = func(*format.Error) error { rejected++; return nil }
		got, err = recode(t, s, o, in)
		ft.Must(t, err)
		ft.Equal(t, got, good+good)
		ft.Equal(t, rejected, 1)
	}
}

func TestMessagesAddAColumnWithItsFirstValue(t *testing.T) {
	in := messages(`{"id":1}`, `{"id":2,"n":null}`, `{"id":3,"n":1,"never":null}`, `{"id":4,"n":1.5}`, `{"id":5,"broken":1`)
	fields, err := jsonl.Codec().Infer(t.Context(), in[:1])
	ft.Must(t, err)
	o := ft.Options(t)
	o.Reject = func(*format.Error) error { return nil }
	o.Evolve = func(columns []schema.Field) (*schema.Schema, error) {
		return ft.Table(t, slices.Concat(fields, columns), "id"), nil
	}
	got, err := recode(t, ft.Table(t, fields, "id"), o, in)
	ft.Must(t, err)
	ft.Equal(t, got, `{"id":1} {"id":1,"_op":"+I"}
{"id":2} {"id":2,"_op":"+I"}
{"id":3} {"id":3,"n":1,"_op":"+I"}
{"id":4} {"id":4,"n":1.5,"_op":"+I"}
`)
}
