package evolve_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/evolve"
	"github.com/tablestore/tablestore/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestChanges(t *testing.T) {
	s := must(schema.New(schema.Definition{PrimaryKey: []string{"id"}, Columns: must(schema.ParseColumns(
		"id INT, n INT NOT NULL, price DECIMAL(10, 2), tags ARRAY<INT>, place ROW<x INT>, seen TIME(3)"))}))
	for given, want := range map[string]string{
		"ID SMALLINT, n INT, price DECIMAL(4, 1), tags ARRAY<TINYINT>, seen TIME(0)": "",
		"n BIGINT":                         "n BIGINT NOT NULL",
		"price DECIMAL(6, 4)":              "price DECIMAL(12, 4)",
		"tags ARRAY<BIGINT>":               "tags ARRAY<BIGINT>",
		"place ROW<x BIGINT, y INT>":       "place ROW<x BIGINT, y INT>",
		"added STRING NOT NULL":            "added STRING",
		"n STRING":                         `refused: column "n" is INT`,
		"tags INT":                         `refused: column "tags"`,
		"id BIGINT":                        `refused: widen column "id"`,
		"added STRING, place ROW<x BYTES>": `refused: column "place.x"`,
	} {
		columns := must(schema.ParseColumns(given))
		got := ""
		if changes, err := evolve.Changes(s, columns); err != nil {
			got = "refused: " + err.Error()
		} else if len(changes) > 0 {
			next := must(s.Apply(changes...))
			got = fmt.Sprint(columns[0].Name, " ", next.Fields[next.Index(columns[0].Name)].Type)
		}
		if got != want && (!strings.HasPrefix(want, "refused") || !strings.HasPrefix(got, want)) {
			t.Errorf("%s gave %s, want %s", given, got, want)
		}
	}
}

func TestChangesByWireID(t *testing.T) {
	numbered := func(names ...string) (fields []schema.Field) {
		for i, name := range names {
			fields = append(fields, schema.Field{Name: name, WireID: new(int32(i + 1)), Type: schema.Type{Kind: schema.Int}})
		}
		return fields
	}
	s, err := schema.New(schema.Definition{Columns: numbered("id", "a"), PrimaryKey: []string{"id"}})
	if err != nil {
		t.Fatal(err)
	}
	// The second version renames a to b and gives its name to a new field.
	for _, version := range [][]schema.Field{numbered("id", "b", "a"), numbered("id", "a")} {
		changes, err := evolve.Changes(s, version)
		if err == nil {
			s, err = s.Apply(changes...)
		}
		if err != nil {
			t.Fatal(err)
		}
		stored, err := json.Marshal(s)
		if err == nil {
			s = new(schema.Schema)
			err = json.Unmarshal(stored, s)
		}
		if got := fmt.Sprint(s.Fields[1:]); err != nil || got != "[b INT a INT]" || s.Fields[1].ID != 1 {
			t.Fatalf("got %s, %v", got, err)
		}
	}
	moved := numbered("id", "b")
	*moved[1].WireID = 9
	if _, err := evolve.Changes(s, moved); err == nil || !strings.Contains(err.Error(), `"b" has the id 2`) {
		t.Errorf("a field with a new id gave %v", err)
	}
}
