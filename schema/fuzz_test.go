package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
)

var columnLists = []string{
	"id BIGINT, d DECIMAL(10, 2) NOT NULL DEFAULT -1.5 COMMENT 'it''s', `a b` CHARACTER VARYING(3) DEFAULT '''x'",
	"id INT, m MAP<STRING, ROW<a INT 'note', b ARRAY<BYTES NOT NULL>>>, s INT MULTISET ARRAY, r ROW(x DOUBLE PRECISION)",
	`"id" DATE, t TIME(3), at TIMESTAMP(9) WITH LOCAL TIME ZONE, u TIMESTAMP WITHOUT TIME ZONE, ok BOOL DEFAULT TRUE, b BINARY(2)`,
}

func spell(fields []Field) string {
	texts := make([]string, len(fields))
	for i, f := range fields {
		texts[i] = f.String()
	}
	return strings.Join(texts, ", ")
}

// Columns and their types read back from their SQL, and from a schema file.
func FuzzColumns(f *testing.F) {
	for _, text := range columnLists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := ParseColumns(text)
		if err != nil {
			if !errors.Is(err, errs.Invalid) && !errors.Is(err, errors.ErrUnsupported) {
				t.Fatal(err)
			}
			return
		}
		want := spell(fields)
		if again, err := ParseColumns(want); err != nil || spell(again) != want {
			t.Fatalf("%s reads back as %s, %v", want, spell(again), err)
		}
		for _, field := range fields {
			if again, err := ParseType(field.Type.String()); err != nil || again.String() != field.Type.String() {
				t.Fatalf("%s reads back as %s, %v", field.Type, again, err)
			}
		}
		created, err := New(Definition{Columns: fields, PrimaryKey: []string{fields[0].Name}})
		if err != nil {
			return
		}
		var stored Schema
		if err := json.Unmarshal(must(json.Marshal(created)), &stored); err != nil || spell(stored.Fields) != spell(created.Fields) {
			t.Fatalf("%q is stored as %q, %v", spell(created.Fields), spell(stored.Fields), err)
		}
	})
}

// A schema file that is taken has an Arrow schema, and is written as one that reads the same.
func FuzzSchemaFile(f *testing.F) {
	for _, text := range columnLists {
		f.Add(must(json.Marshal(must(New(Definition{Columns: must(ParseColumns(text)), PrimaryKey: []string{"id"}})))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s, again Schema
		if json.Unmarshal(data, &s) != nil || len(s.Fields) == 0 {
			return
		}
		written := must(json.Marshal(&s))
		if err := json.Unmarshal(written, &again); err != nil || !bytes.Equal(must(json.Marshal(&again)), written) || !again.Arrow().Equal(s.Arrow()) {
			t.Fatalf("%s reads back as %s, %v", written, spell(again.Fields), err)
		}
	})
}
