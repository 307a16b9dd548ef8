package jsontext

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"testing"
	"unicode/utf8"
)

// The scanner takes what encoding/json takes, and finds the same strings and records.
func FuzzScanner(f *testing.F) {
	for _, text := range []string{
		`{"a":[1,-0.5e+3,true,null,{}],"b":"x"}`, `"\ud83d\ude00 \u00e9\n\"\/ and a longer tail"`, "{\n \"a\": \"}\"\n}\n{\"b\":[\n{}]} {}", `[{"a":1}, {"b":"]"}]`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := Scanner{Data: data}
		_, err := s.Raw()
		if errors.Is(err, errDeep) || errors.Is(err, errSurrogate) || !utf8.Valid(data) ||
			bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
			return // where the two are meant to differ
		}
		if s.Peek(); (err == nil && s.Pos == len(data)) != json.Valid(data) {
			t.Fatalf("stopped at %d with %v; encoding/json says valid is %v", s.Pos, err, json.Valid(data))
		}
		var want, again string
		if s.Reset(data); s.Peek() == '"' && json.Unmarshal(data, &want) == nil {
			got, _ := s.Text()
			if err := json.Unmarshal(AppendString(nil, want), &again); err != nil || string(got) != want || again != want {
				t.Fatalf("read %q and wrote %q (%v), want %q", got, again, err, want)
			}
		}
		var records []string
		err = Each(bytes.NewReader(data), "input", func(s *Scanner) error {
			raw, err := s.Raw()
			records = append(records, string(raw))
			return err
		})
		if objects, ok := objectsIn(data); ok && !errors.Is(err, errDeep) && !errors.Is(err, errSurrogate) && (err != nil || !slices.Equal(records, objects)) {
			t.Fatalf("found %q (%v), want %q", records, err, objects)
		}
	})
}

// objectsIn reads objects that follow one another, or are the elements of one array.
func objectsIn(data []byte) (objects []string, ok bool) {
	var values []json.RawMessage
	if !bytes.HasPrefix(data, []byte("[")) || json.Unmarshal(data, &values) != nil {
		for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
			var value json.RawMessage
			if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, false
			}
			values = append(values, value)
		}
	}
	for _, value := range values {
		if objects = append(objects, string(value)); value[0] != '{' {
			return nil, false
		}
	}
	return objects, true
}
